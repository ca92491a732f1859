"""Ways in which the same values can lie in device memory."""

import numpy as np

from tests.support.device import to_device
from tests.support.dtypes import INEXACT


def _surrounded(shape, values, dtype):
    """A kernel that strays outside its view picks this up."""
    return np.full(shape, np.nan if dtype in INEXACT else 101).astype(values.dtype)


def dense(values, dtype):
    return to_device(values, dtype)


def offset(values, dtype):
    """Dense, at an address that no wide load can use."""
    memory = _surrounded(values.size + 9, values, dtype)
    memory[1 : values.size + 1] = values.ravel()
    return to_device(memory, dtype)[1 : values.size + 1].reshape(values.shape)


def padded(values, dtype):
    """Dense rows with gaps between them."""
    width = values.shape[-1]
    memory = _surrounded((*values.shape[:-1], width + 8), values, dtype)
    memory[..., :width] = values
    return to_device(memory, dtype)[..., :width]


def stepped(values, dtype):
    memory = _surrounded((*values.shape[:-1], 2 * values.shape[-1]), values, dtype)
    memory[..., 1::2] = values
    return to_device(memory, dtype)[..., 1::2]


def transposed(values, dtype):
    return to_device(values.T, dtype).transpose(list(range(values.ndim))[::-1])


def backwards(values, dtype):
    return to_device(values[..., ::-1], dtype)[..., ::-1]


def hidden(values, dtype):
    """Dense as far as Paddle knows, in a block that lies channels-last, as a convolution's does."""
    width = values.shape[-1]
    rows = to_device(values.reshape(1, -1, width, 1).transpose(0, 2, 3, 1), dtype)
    return rows.transpose([0, 3, 1, 2]).clone().reshape(values.shape)


VIEWS = (offset, padded, stepped, transposed, backwards, hidden)


def place(values, dtype, layout):
    return (layout if values.ndim and values.size else dense)(values, dtype).detach()
