import itertools

import numpy as np
import paddle

from tests.support.device import DeviceCase, to_device
from tests.support.inputs import normal
from tests.support.movement import MovementCase
from tests.support.op_case import OpCase

OFFSETS = [{"offset": 0}, {"offset": 2}, {"offset": -1}]


class TriangleCase(MovementCase):
    options = [{"diagonal": 0}, {"diagonal": 2}, {"diagonal": -(2**31)}]
    ranks = range(2, 6)


class TestTril(TriangleCase):
    op = paddle.tril
    in_place = paddle.tril_

    def reference(x, diagonal):
        return np.tril(x, diagonal)


class TestTriu(TriangleCase):
    op = paddle.triu
    in_place = paddle.triu_

    def reference(x, diagonal):
        return np.triu(x, diagonal)


class TestDiag(MovementCase):
    op = paddle.diag
    options = OFFSETS
    shapes = [(5, 7), (7, 2), (1, 1), (6,), (1,)]

    def reference(x, offset):
        return np.diag(x, offset)

    def test_a_padding_value_and_a_0d_input(self):
        self.assert_close(paddle.diag(to_device(3.0), 1, padding_value=7), [[7, 3], [7, 7]])


class TestDiagEmbed(MovementCase):
    op = paddle.diag_embed
    inputs = [normal(grad=False)]
    options = [{"offset": 0, "dim1": -2, "dim2": -1}, {"offset": -2, "dim1": 2, "dim2": 0}]
    shapes = [(2, 3, 5), (4, 1), (0, 3)]

    def reference(x, offset, dim1, dim2):
        size = x.shape[-1] + abs(offset)
        out = np.zeros((*x.shape[:-1], size, size), x.dtype)
        out[..., np.eye(size, k=offset, dtype=bool)] = x
        return np.moveaxis(out, (-2, -1), (dim1, dim2))


class TestTrace(OpCase):
    op = paddle.trace
    reference = np.trace
    inputs = [normal()]
    options = [*OFFSETS, {"offset": 1, "axis1": -1, "axis2": 0}]
    ranks = range(2, 6)

    def test_half_precision_accumulation(self):
        self.assert_close(paddle.trace(paddle.ones([600, 600], "bfloat16")), 600, slack=0)


class TestFillDiagonal(DeviceCase):
    def check(self, shape, offset, wrap, cells):
        for dtype in ("float32", "bfloat16"):
            x = to_device(np.ones(shape), dtype, grad=True)
            out = (x * 1).fill_diagonal_(5, offset, wrap)
            out.backward()
            self.assert_close(out, np.where(cells, 5, 1), slack=0)
            self.assert_close(x.grad, ~cells, slack=0)

    def test_matrices(self):
        shapes = [(3, 3), (2, 5), (7, 3), (8, 3), (5, 1)]
        for shape, offset, wrap in itertools.product(shapes, (-1, 0, 2), (False, True)):
            row, column = np.indices(shape)
            row = row % (shape[1] + 1) if wrap else row
            self.check(shape, offset, wrap, (column == row + offset) & (row < shape[1]))

    def test_more_than_two_axes(self):
        i, j, k, last = np.indices((3, 3, 3, 3))
        for offset in (-1, 0, 1):
            self.check(i.shape, offset, False, (i == j) & (j == k) & (last == i + offset))


class TestFillDiagonalTensor(MovementCase):
    inputs = [normal(), normal(shape=lambda s: (s[1], min(s[0] - 1, s[2])), grad=False)]
    shapes = [(4, 3, 5), (6, 1, 2)]

    def op(x, y):
        return x.fill_diagonal_tensor(y, 1, 2, 0)

    def in_place(x, y):
        x.fill_diagonal_tensor_(y, 1, 2, 0)

    def reference(x, y):
        i = np.arange(y.shape[1])
        x[i + 1, :, i] = y.T
        return x
