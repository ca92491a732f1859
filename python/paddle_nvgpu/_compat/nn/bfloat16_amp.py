"""Lets `auto_cast` and `decorate` use bfloat16, which Paddle allows four other plugins by name."""

from __future__ import annotations

import sys
from collections.abc import Callable

import paddle

from paddle_nvgpu import _places
from paddle_nvgpu._patching import around


def _is_supported(original: Callable[[], bool]) -> bool:
    return _places.is_ours(paddle.framework._current_expected_place_()) or original()


def apply() -> None:
    module = sys.modules["paddle.amp.auto_cast"]  # the attribute of that name is a function
    around(module, "_is_custom_device_bfloat16_supported")(_is_supported)
