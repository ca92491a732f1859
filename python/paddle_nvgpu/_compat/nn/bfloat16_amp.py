"""Lets `auto_cast` and `decorate` use bfloat16, which Paddle allows four other plugins by name."""

from __future__ import annotations

import functools
import sys

import paddle

from paddle_nvgpu._backend import DEVICE


def apply() -> None:
    # `paddle.amp.auto_cast` is the function of that name.
    module = vars(sys.modules["paddle.amp.auto_cast"])
    original = module["_is_custom_device_bfloat16_supported"]

    @functools.wraps(original)
    def is_supported() -> bool:
        place = paddle.framework._current_expected_place()
        return bool(place.get_device_type() == DEVICE or original())

    module["_is_custom_device_bfloat16_supported"] = is_supported
