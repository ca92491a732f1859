"""Sends a Fourier transform with no options straight to its kernel.

Paddle checks and sorts the default axes at every call, which takes longer than a small transform.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import paddle
from paddle import _C_ops

from paddle_nvgpu._compat._placement import is_eager_on_device
from paddle_nvgpu._compat._probing import mentions
from paddle_nvgpu._fix import Fix, Kind

fix = Fix(__name__, Kind.SPEED)

Transform = Callable[..., Any]
COMPLEXES = frozenset(map(int, (paddle.complex64, paddle.complex128)))
REALS = frozenset(map(int, (paddle.float32, paddle.float64)))


def _declare(name: str, axis_count: int, forward: bool, onesided: bool) -> None:
    @fix.rebuilds(f"paddle.fft.{name}")
    def _directly(original: Transform) -> Transform:
        def transform(*args: Any, **kwargs: Any) -> Any:
            if len(args) == 1 and not kwargs and is_eager_on_device(x := args[0]):
                rank, dtype = x.ndim, int(x.dtype)
                if rank >= axis_count:
                    axes = list(range(rank - axis_count, rank))
                    if dtype in REALS:
                        return _C_ops.fft_r2c(x, axes, "backward", forward, onesided)
                    if dtype in COMPLEXES and not onesided:
                        return _C_ops.fft_c2c(x, axes, "backward", forward)
            return original(*args, **kwargs)

        return transform


for _suffix, _axis_count in (("", 1), ("2", 2)):
    _declare(f"fft{_suffix}", _axis_count, forward=True, onesided=False)
    _declare(f"ifft{_suffix}", _axis_count, forward=False, onesided=False)
    _declare(f"rfft{_suffix}", _axis_count, forward=True, onesided=True)


@fix.probe
def _is_needed() -> bool:
    return mentions(paddle.fft.fftn_c2c, "argsort")
