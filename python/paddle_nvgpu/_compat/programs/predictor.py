"""Tells the kernels when a predictor runs, so that its float32 convolutions do not use TF32.

A deployed model should give the CPU's answers, and TF32's rounding changes what OCR reads.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import paddle

from paddle_nvgpu._backend import native
from paddle_nvgpu._fix import Fix, Kind

fix = Fix(__name__, Kind.FAULT, after=["compiled_predictors"])


@fix.around("paddle.inference.Predictor.run")
def _run(original: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    previous = native().set_in_predictor(True)
    try:
        return original(*args, **kwargs)
    finally:
        native().set_in_predictor(previous)


@fix.probe
def _is_needed() -> bool:
    return not any("tf32" in name.lower() for name in dir(paddle.inference.Config))
