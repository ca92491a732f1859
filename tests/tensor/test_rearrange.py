import numpy as np
import paddle
import paddle.nn.functional as F

from tests.support.device import to_device
from tests.support.movement import MovementCase


class TestFlip(MovementCase):
    op = paddle.flip
    reference = np.flip
    options = [{"axis": -1}, {"axis": (0, 1)}]
    ranks = range(2, 6)

    def test_no_axes(self):
        self.assert_close(paddle.flip(to_device(3.0), []), 3.0)


class TestReverse(MovementCase):
    shapes = [(3, 5, 7)]

    def op(x):
        return paddle._C_ops.reverse(x, [0, -1])

    def reference(x):
        return x[::-1, :, ::-1]


class TestRoll(MovementCase):
    op = paddle.roll
    options = [{"shifts": -3}, {"shifts": [1, 100, -2], "axis": [0, -1, 0]}]
    ranks = range(1, 6)

    def reference(x, shifts, axis=None):
        return np.roll(x, shifts, axis)

    def test_shifts_in_a_tensor(self):
        self.assert_close(paddle.roll(to_device([1, 2, 3]), to_device(1)), [3, 1, 2])


class ImageCase(MovementCase):
    """`move` is the op on channels-first images."""

    options = [{"data_format": "NCHW"}, {"data_format": "NHWC"}]
    shapes = [(2, 12, 6, 12), (4, 4, 2, 4), (0, 4, 2, 4)]

    def expected(self, arrays, options):
        x = arrays[0][0]
        if options["data_format"] == "NCHW":
            return [self.move(x)]
        return [np.moveaxis(self.move(np.moveaxis(x, 3, 1)), 1, 3)]


class TestPixelShuffle(ImageCase):
    def op(x, data_format):
        return F.pixel_shuffle(x, 2, data_format)

    def move(self, x):
        n, c, h, w = x.shape
        out = np.empty((n, c // 4, 2 * h, 2 * w), x.dtype)
        for row, column in np.ndindex(2, 2):
            out[:, :, row::2, column::2] = x[:, 2 * row + column :: 4]
        return out


class TestPixelUnshuffle(ImageCase):
    def op(x, data_format):
        return F.pixel_unshuffle(x, 2, data_format)

    def move(self, x):
        n, c, h, w = x.shape
        out = np.empty((n, 4 * c, h // 2, w // 2), x.dtype)
        for row, column in np.ndindex(2, 2):
            out[:, 2 * row + column :: 4] = x[:, :, row::2, column::2]
        return out


class TestChannelShuffle(ImageCase):
    def op(x, data_format):
        return F.channel_shuffle(x, 2, data_format)

    def move(self, x):
        return x[:, np.arange(x.shape[1]).reshape(2, -1).T.ravel()]


class TestTemporalShift(ImageCase):
    shapes = [(6, 7, 2, 5), (3, 2, 1, 9)]

    def op(x, data_format):
        return F.temporal_shift(x, 3, 0.25, data_format=data_format)

    def move(self, x):
        clips = np.pad(x.reshape(-1, 3, *x.shape[1:]), [(0, 0), (1, 1), (0, 0), (0, 0), (0, 0)])
        a, b = x.shape[1] // 4, x.shape[1] // 2
        parts = [clips[:, :-2, :a], clips[:, 2:, a:b], clips[:, 1:-1, b:]]
        return np.concatenate(parts, 2).reshape(x.shape)
