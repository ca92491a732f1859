"""Makes `convert_to_mixed_precision` convert for the GPU, in either format of model.

Paddle converts an op only if it finds a kernel of a CUDA build for it, and so converts nothing.
"""

from __future__ import annotations

from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any

import paddle
from paddle.inference import PlaceType

from paddle_nvgpu._fix import Fix, Kind
from paddle_nvgpu.compiler import settings

fix = Fix(__name__, Kind.FEATURE)


@fix.around("paddle.inference.convert_to_mixed_precision")
def _convert(
    original: Callable[..., None],
    model_file: str,
    params_file: str,
    mixed_model_file: str,
    mixed_params_file: str,
    mixed_precision: Any,
    backend: Any,
    keep_io_types: bool = True,
    black_list: Collection[str] = frozenset(),
    **kwargs: Any,
) -> None:
    from paddle_nvgpu.compiler import converting

    files = model_file, params_file, mixed_model_file, mixed_params_file
    if backend not in (PlaceType.GPU, PlaceType.CUSTOM):
        return original(*files, mixed_precision, backend, keep_io_types, set(black_list), **kwargs)
    if (dtype := settings.precision_named(mixed_precision)) == "float32":
        raise ValueError(f"mixed_precision must be Half or Bfloat16, but is {mixed_precision.name}")
    model, mixed = Path(model_file), Path(mixed_model_file)
    if not model.is_file():
        raise FileNotFoundError(f"there is no model {model}")
    if params_file and not Path(params_file).is_file():
        raise FileNotFoundError(f"there are no parameters {params_file}")
    mixed_params = Path(mixed_params_file or mixed.with_suffix(".pdiparams"))
    return converting.convert(
        (model, Path(params_file)),
        (mixed, mixed_params),
        dtype,
        excluded=black_list,
        narrows_ends=not keep_io_types,
    )


@fix.probe
def _is_needed() -> bool:
    return bool(paddle.version.cuda() == "False")
