import itertools

import numpy as np
import paddle

from tests.support import layouts
from tests.support.device import to_device
from tests.support.inputs import normal
from tests.support.op_case import OpCase
from tests.support.reductions import Reduction, over


class TestSum(Reduction):
    op = paddle.sum
    reference = over(np.sum)

    def test_every_set_of_axes(self):
        values = self.rng.integers(-9, 10, (3, 8, 5, 16)).astype("float64")
        sets = [axes for count in range(1, 5) for axes in itertools.combinations(range(4), count)]
        for axes, layout in itertools.product(sets, (layouts.dense, *layouts.VIEWS)):
            got = layouts.place(values, "float32", layout).sum(axes)
            self.assert_close(got, values.sum(axes), slack=0)

    def test_tall_and_wide_matrices(self):
        shapes = [(1031, 3), (1030, 6), (523, 129), (600, 264), (3, 9001), (70, 1027), (1, 40000)]
        for shape, dtype, axis in itertools.product(shapes, ("float32", "float16", "int8"), (0, 1)):
            values = self.rng.integers(-2, 3, shape)
            self.assert_close(to_device(values, dtype).sum(axis), values.sum(axis), slack=0)

    def test_partial_sums_beyond_float16(self):
        values = np.repeat([30000, -30000, 1], 64)
        self.assert_close(to_device(values, "float16").sum(), 64, slack=0)

    def test_into_another_dtype(self):
        values = np.array([[1.5, 2.5, 60000], [-1.5, 0, 60000]])
        x = to_device(values, "float16", grad=True)
        self.assert_close(x.sum(0, dtype="int64"), values.astype("int64").sum(0))
        total = x.sum(0, dtype="float32")
        self.assert_close(total, values.sum(0))
        total.backward()
        self.assertEqual(x.grad.dtype, paddle.float16)
        self.assert_close(x.grad, np.ones((2, 3)))


class TestNansum(Reduction):
    reference = over(np.nansum)

    def op(x, axis=None, keepdim=False):
        return paddle._C_ops.nansum(x, axis, None, keepdim)

    def test_nans_get_no_gradient(self):
        x = to_device([1, np.nan, 2], grad=True)
        self.op(x).backward()
        self.assert_close(x.grad, [1, 0, 1])


class TestReduceAs(OpCase):
    op = paddle.reduce_as
    inputs = [normal(), normal(shape=lambda shape: (*shape[1:-1], 1)[: len(shape)], grad=False)]

    def reference(x, target):
        return np.sum(x, (0, -1)[: x.ndim]).reshape(target.shape)


class TestMean(Reduction):
    op = paddle.mean
    inputs = [normal(special=(np.nan, np.inf, 0))]
    dtypes = ("float32", "float64", "float16", "bfloat16", "complex64", "complex128")
    reference = over(lambda x, **how: np.sum(x, **how) / np.sum(np.ones(x.shape), **how))

    def test_integers_round_towards_zero(self):
        got = paddle._C_ops.mean(to_device([[1, 2], [-1, -2]]), [1], False)
        self.assert_close(got, [1, -1])


class TestMeanAll(OpCase):
    op = paddle._C_ops.mean_all
    inputs = [normal()]

    def reference(x):
        return x.sum() / np.float64(x.size)


class TestAll(Reduction):
    op = paddle.all
    reference = over(np.all)
    inputs = [normal(grad=False)]


class TestAny(Reduction):
    op = paddle.any
    reference = over(np.any)
    inputs = [normal(grad=False)]

    def test_one_true_among_many(self):
        for position in (0, 4097, 70000):
            self.assert_close(to_device(np.arange(70001) == position).any(), True)
