"""What we know of each `paddle.inference.Config` and predictor, which cannot be asked."""

from __future__ import annotations

import dataclasses
import sys
import weakref
from typing import Any


@dataclasses.dataclass
class Settings:
    # None unless the predictor is for our device.
    device: int | None = None
    device_precision: str = "float32"
    # What was asked of TensorRT.
    engine_precision: str = "float32"
    excluded: frozenset[str] = frozenset()
    narrows_ends: bool = False
    own_passes: tuple[str, ...] = ()
    only_own_passes: bool = False
    refuses_new_ir: bool = False
    saves_model: bool = False
    loads_saved_model: bool = False
    # What `set_model_buffer` was given, which Paddle can return only if it is text.
    program_in_memory: bytes = b""

    @property
    def precision(self) -> str:
        is_plain = self.engine_precision == "float32"
        return self.device_precision if is_plain else self.engine_precision


_settings: weakref.WeakKeyDictionary[Any, Settings] = weakref.WeakKeyDictionary()
# The predictors.Runner of each compiled predictor.
runners: weakref.WeakKeyDictionary[Any, Any] = weakref.WeakKeyDictionary()
_announced: set[str] = set()


def of(config: Any) -> Settings:
    return _settings.setdefault(config, Settings())


def inherit(config: Any, original: Any) -> None:
    _settings[config] = dataclasses.replace(of(original))


def precision_named(precision: Any) -> str:
    """Takes a `PrecisionType`. A quantized model brings its own ops, so Int8 changes nothing."""
    return {"Half": "float16", "Bfloat16": "bfloat16"}.get(precision.name, "float32")


def announce_stand_in(missing: str) -> None:
    if missing not in _announced:
        _announced.add(missing)
        print(
            f"paddle-nvgpu: the plugin's own compiler serves in place of {missing}", file=sys.stderr
        )
