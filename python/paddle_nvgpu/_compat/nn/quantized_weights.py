"""Tells `paddle.nn.quant` the card's architecture, which decides quantised weights' layout."""

from __future__ import annotations

import functools
from collections.abc import Callable

from paddle.base import framework
from paddle.nn.quant import quantized_linear

from paddle_nvgpu import _backend, _places
from paddle_nvgpu._fix import Fix, Kind

fix = Fix(__name__, Kind.FEATURE)


@functools.cache
def _capability(device: int) -> int:
    return int(_backend.native().devices()[device]["capability"])


@fix.around("paddle.nn.quant.quantized_linear._get_arch_info")
def _architecture(original: Callable[[], int]) -> int:
    place = framework._current_expected_place_()
    return _capability(_places.index_of(place)) if _places.is_ours(place) else original()


@fix.probe
def _is_needed() -> bool:
    return bool(quantized_linear._get_arch_info() == 0)
