"""Keeps four losses in float32 under autocast.

Paddle's lists leave them out, since it counts on their having no half-precision kernels. Ours do,
and a CTC loss of several hundred would have no decimals left in bfloat16.
"""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import Any

import paddle

from paddle_nvgpu._fix import Fix, Kind

fix = Fix(__name__, Kind.FAULT)


LOSSES = frozenset({"bce_loss", "kldiv_loss", "warpctc", "warprnnt"})
Lists = tuple[set[str], set[str]]


@fix.around("paddle.amp.auto_cast._update_list")
def _with_losses(original: Callable[..., Lists], *args: Any, **kwargs: Any) -> Lists:
    white, black = original(*args, **kwargs)
    if isinstance(paddle.framework._current_expected_place_(), paddle.CPUPlace):
        return white, black
    return white, black | (LOSSES - white)


@fix.probe
def _is_needed() -> bool:
    return not sys.modules["paddle.amp.auto_cast"]._update_list(None, None)[1] >= LOSSES
