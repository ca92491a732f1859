"""Tensors whose shape has the channels second, and whose memory has them last."""

import numpy as np

from tests.support.device import to_device


def channels_last(values, dtype):
    """A layout, like those in layouts.py."""
    if values.ndim < 3:
        return to_device(values, dtype)
    last = values.ndim - 1
    return to_device(np.moveaxis(values, 1, -1), dtype).transpose([0, last, *range(1, last)])


def is_channels_last(tensor):
    return tensor.transpose([0, *range(2, tensor.ndim), 1]).squeeze().is_contiguous()
