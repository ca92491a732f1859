"""Where a tensor lies, and where and how an op on it will run."""

from __future__ import annotations

from typing import Any

import paddle
from paddle.base.framework import _current_expected_place_, in_pir_mode


def runs_on_device(tensor: Any) -> bool:
    """A static graph's values have no place, so for them the current device decides."""
    if paddle.in_dynamic_mode():
        return bool(tensor.place.is_custom_place())
    place = paddle.base.core.Place()
    place.set_place(_current_expected_place_())
    return bool(in_pir_mode() and place.is_custom_place())


def is_eager_on_device(value: Any) -> bool:
    """A result that an op was not asked for has no memory, and raises if asked for its place."""
    return (
        isinstance(value, paddle.Tensor)
        and value.is_dense()
        and value._is_dense_tensor_hold_allocation()
        and value.place.is_custom_place()
    )


def is_autocast_on() -> bool:
    return bool(paddle.base.core._get_amp_attrs()._amp_level != paddle.base.core.AmpLevel.O0)


def dense_copy(tensor: Any) -> Any:
    """`contiguous` would change the tensor itself."""
    return tensor.detach().clone()
