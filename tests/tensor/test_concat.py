import itertools

import numpy as np
import paddle

from tests.support import layouts
from tests.support.device import DeviceCase, index_limit, to_device
from tests.support.inputs import normal
from tests.support.op_case import OpCase

AXES = [{"axis": 0}, {"axis": -1}]
ONE_OF_EACH_SIZE = ("uint8", "bfloat16", "float32", "int64", "complex128")


class TestConcat(OpCase):
    inputs = [normal()] * 2
    options = AXES
    ranks = range(1, 6)
    slack = 0
    test_half_precision_accumulation = None

    def op(x, y, axis):
        return paddle.concat([x, y, x], axis)

    def reference(x, y, axis):
        return np.concatenate([x, y, x], axis)

    def test_gradients_of_every_dtype(self):
        for dtype in ("float32", "float16", "bfloat16", "complex64"):
            x, y = (to_device(np.ones((2, width)), dtype, grad=True) for width in (1, 2))
            weights = np.arange(10).reshape(2, 5)
            paddle.concat([x, y.detach(), y], 1).backward(to_device(weights, dtype))
            self.assert_close(x.grad, weights[:, :1], slack=0)
            self.assert_close(y.grad, weights[:, 3:], slack=0)

    def test_an_axis_in_a_tensor(self):
        x = to_device([[1], [2]])
        self.assert_close(paddle.concat([x, x], to_device([1])), [[1, 1], [2, 2]])

    def test_shapes_that_do_not_fit(self):
        with self.assertRaisesRegex(ValueError, "3"):
            paddle.concat([paddle.zeros([2, 2]), paddle.zeros([2, 3])])


class TestPiecesOfEveryWidth(DeviceCase):
    def check(self, rows, widths, dtype, places=(layouts.dense,)):
        whole = self.rng.integers(0, 200, (rows, sum(widths)))
        parts = np.split(whole, np.cumsum(widths)[:-1], 1)
        pieces = [layouts.place(p, dtype, at) for p, at in zip(parts, itertools.cycle(places))]
        self.assert_close(paddle.concat(pieces, 1), whole, slack=0)
        got = paddle.split(layouts.place(whole, dtype, places[-1]), widths, 1)
        for piece, part in zip(got, parts, strict=True):
            self.assert_close(piece, part, slack=0)

    def test_narrow_odd_and_aligned(self):
        widths = [(1, 1), (1, 2, 4), (3, 0, 5), (2, 6), (16, 48), (17, 300, 1, 33), (9,)]
        for case in itertools.product([1, 37], widths, ONE_OF_EACH_SIZE):
            self.check(*case)

    def test_more_pieces_than_one_launch_takes(self):
        for rows, dtype in itertools.product([1, 5], ("uint8", "float32")):
            self.check(rows, self.rng.integers(1, 12, 131).tolist(), dtype)

    def test_views_among_dense_pieces(self):
        for layout, dtype in itertools.product(layouts.VIEWS, ("bfloat16", "int64")):
            self.check(6, (8, 16, 8, 3, 5, 8), dtype, (layouts.dense, layouts.dense, layout))

    def test_rows_that_run_backwards(self):
        values = np.arange(24).reshape(3, 8)
        x = to_device(values, "int16")
        self.assert_close(paddle.concat([x[::-1], x], 1), np.hstack([values[::-1], values]))

    def test_a_whole_too_large_for_one_launch(self):
        with index_limit(256):
            self.check(7, (5, 6, 7, 40, 3, 2), "float32")

    def test_a_piece_large_enough_to_be_copied_alone(self):
        self.check(2, (3, 4, 140_000, 5), "complex128")


class TestStack(OpCase):
    inputs = [normal()] * 2
    options = AXES
    slack = 0
    test_half_precision_accumulation = None

    def op(x, y, axis):
        return paddle.stack([x, y], axis)

    def reference(x, y, axis):
        return np.stack([x, y], axis)


class Splitting(OpCase):
    inputs = [normal()]
    shapes = [(6, 5, 12), (3, 3), (3, 0, 3)]
    options = AXES
    slack = 0


class TestSplit(Splitting):
    def op(x, axis):
        return paddle.split(x, [1, -1, 1], axis)

    def reference(x, axis):
        return np.split(x, [1, -1], axis)


class TestSplitWithNum(Splitting):
    def op(x, axis):
        return paddle.split(x, 3, axis)

    def reference(x, axis):
        return np.split(x, 3, axis)


class TestUnstack(Splitting):
    op = paddle.unstack

    def reference(x, axis):
        return list(np.moveaxis(x, axis, 0))
