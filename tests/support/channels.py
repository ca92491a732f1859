"""Tensors whose shape has the channels second, and whose memory has them last."""

import numpy as np

from tests.support.device import native, to_device


def channels_last(values, dtype):
    """A layout, like those in layouts.py."""
    if values.ndim < 3:
        return to_device(values, dtype)
    last = values.ndim - 1
    return to_device(np.moveaxis(values, 1, -1), dtype).transpose([0, last, *range(1, last)])


def is_channels_last(tensor):
    """Only the plugin can tell."""
    return native.is_order_hidden(tensor)
