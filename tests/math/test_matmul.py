import itertools

import numpy as np
import paddle

from tests.support import layouts
from tests.support.device import to_device
from tests.support.inputs import normal
from tests.support.op_case import OpCase

# A case's shape is (batch..., m, k, n).
PRODUCTS = [(3, 5, 7), (16, 32, 24), (1, 1, 1), (1, 9, 1), (70, 1, 3), (33, 300, 17)]
PRODUCTS += [(0, 3, 2), (2, 0, 3), (2, 3, 0)]
BATCHED = [(batch, *shape) for batch in (3, 1) for shape in PRODUCTS[:4]] + [(0, 2, 3, 2)]


def left(shape):
    return shape[:-1]


def right(shape):
    return (*shape[:-3], *shape[-2:])


def swapped(x, swap):
    return np.swapaxes(x, -1, -2) if swap and x.ndim > 1 else x


class Product(OpCase):
    # Libraries differ in where inf * 0 and inf - inf arise among complex parts, but not in NaNs.
    inputs = [normal(shape=left, special=(np.nan, 0)), normal(shape=right, special=(0,))]
    reference = np.matmul


class TestMatmul(Product):
    op = paddle.matmul
    shapes = PRODUCTS + BATCHED

    def reference(x, y, transpose_x=False, transpose_y=False):
        return swapped(x, transpose_x) @ swapped(y, transpose_y)

    def test_every_broadcast_and_transpose(self):
        batches = [None, (), (1,), (3,), (2, 1), (2, 3)]  # None stands for a vector
        for a, b, *flags in itertools.product(batches, batches, (False, True), (False, True)):
            x = self.rng.normal(size=(4,) if a is None else (*a, 2, 4))
            y = self.rng.normal(size=(4,) if b is None else (*b, 4, 3))
            arrays = [(swapped(v, flag), "float64") for v, flag in zip((x, y), flags, strict=True)]
            options = dict(zip(("transpose_x", "transpose_y"), flags, strict=True))
            self.check(arrays, options)
            self.check_gradients(arrays, options)

    def test_batched_views(self):
        for layout, dtype in itertools.product(layouts.VIEWS, ("float32", "bfloat16", "complex64")):
            self.check(self.draw((2, 3, 8, 16, 8), dtype), {}, layout)

    def test_more_batches_than_a_grid_has(self):
        self.check(self.draw((66000, 2, 2, 2), "float32"), {})

    def test_half_precision_accumulation(self):
        for dtype in ("float16", "bfloat16"):
            x, y = to_device(np.ones((2, 16384)), dtype), to_device(np.ones((16384, 8)), dtype)
            self.assert_close(x @ y, np.full((2, 8), 16384), slack=0)

    def test_inner_sizes_that_differ(self):
        with self.assertRaises(ValueError):
            to_device(np.ones((2, 3))) @ to_device(np.ones((4, 2)))


class TestBmm(Product):
    op = paddle.bmm
    shapes = BATCHED


class TestMv(Product):
    op = paddle.mv
    inputs = [normal(), normal(shape=lambda shape: shape[1:])]
    shapes = [(5, 7), (1, 1), (300, 33), (0, 3)]


class TestLinearV2(Product):
    inputs = [normal(shape=left), normal(shape=lambda s: s[-2:]), normal(shape=lambda s: s[-1:])]
    shapes = PRODUCTS + BATCHED
    options = [{"transposed": False}, {"transposed": True}]

    def op(x, weight, bias, transposed):
        return paddle._C_ops.linear_v2(x, weight.T if transposed else weight, bias, transposed)

    def reference(x, weight, bias, transposed):
        return x @ weight + bias
