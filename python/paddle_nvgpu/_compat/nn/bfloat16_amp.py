"""Lets `auto_cast` and `decorate` use bfloat16, which Paddle allows four other plugins by name."""

from __future__ import annotations

from collections.abc import Callable

import paddle

from paddle_nvgpu import _places
from paddle_nvgpu._fix import Fix, Kind

fix = Fix(__name__, Kind.FEATURE)


@fix.around("paddle.amp.auto_cast._is_custom_device_bfloat16_supported")
def _is_supported(original: Callable[[], bool]) -> bool:
    return _places.is_ours(paddle.framework._current_expected_place_()) or original()


@fix.probe
def _is_needed() -> bool:
    with paddle.amp.auto_cast(dtype="bfloat16"):
        return bool((paddle.eye(2) @ paddle.eye(2)).dtype != paddle.bfloat16)
