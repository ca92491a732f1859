import itertools

import numpy as np
import paddle

from tests.support.device import to_device
from tests.support.inputs import normal
from tests.support.reductions import Reduction, over


class Choice(Reduction):
    allows_empty = False

    def test_nothing_to_choose_from(self):
        x = to_device(np.zeros((2, 0)))
        with self.assertRaises(ValueError):
            self.op(x, axis=1)


class Extreme(Choice):
    def test_no_results(self):
        self.assert_close(self.op(to_device(np.zeros((2, 0))), axis=0), np.zeros(0))

    def test_ties_share_the_gradient(self):
        x = to_device([[1, 5, 5, 1], [np.nan, 0, 1, 2]], "float32", grad=True)
        self.op(x, axis=1).backward()
        halves = (np.array([1, 5, 5, 1]) == self.reference(np.array([1, 5]))) / 2
        self.assert_close(x.grad, [halves, [1, 0, 0, 0]])

    def test_gradients_of_every_dtype(self):
        for dtype in self._dtypes():
            x = to_device(np.ones((2, 300)), dtype, grad=True)
            self.op(x, axis=1).backward(to_device([600, 1200], dtype))
            self.assert_close(x.grad, np.repeat([[2], [4]], 300, 1))


class TestMax(Extreme):
    op = paddle.max
    reference = over(np.max)


class TestMin(Extreme):
    op = paddle.min
    reference = over(np.min)


class TestAmax(Extreme):
    op = paddle.amax
    reference = over(np.max)


class TestAmin(Extreme):
    op = paddle.amin
    reference = over(np.min)


class Position(Choice):
    inputs = [normal(grad=False)]

    def test_first_of_equals_in_tall_and_wide_matrices(self):
        shapes = [(1031, 3), (600, 264), (3, 9001), (1, 40000)]
        for shape, dtype, axis in itertools.product(shapes, ("float32", "float16"), (0, 1)):
            values = self.rng.integers(-200, 200, shape)
            got = self.op(to_device(values, dtype), axis, dtype="int32")
            self.assertEqual(got.dtype, paddle.int32)
            self.assert_close(got, self.reference(values, axis))

    def test_all_elements_at_one_end_of_the_range(self):
        for value in (np.inf, -np.inf, np.nan, -(2**63), 2**63 - 1):
            self.assert_close(self.op(to_device(np.full(700, value))), 0)


class TestArgmax(Position):
    op = paddle.argmax
    reference = over(np.argmax)


class TestArgmin(Position):
    op = paddle.argmin
    reference = over(np.argmin)

    def test_zeros_of_both_signs_tie_and_subnormals_do_not(self):
        rows = np.array([[0.0, -0.0, 1], [-0.0, 0.0, 1], [0, -1e-45, 1e-45], [-1, -np.nan, np.nan]])
        for op, reference in ((paddle.argmin, np.argmin), (paddle.argmax, np.argmax)):
            for values in (rows, -rows):
                self.assert_close(op(to_device(values, "float32"), 1), reference(values, 1))


class WithIndex(Choice):
    options = Reduction.options[:2]
    ranks = range(1, 10)

    def test_the_first_of_equals_takes_the_gradient(self):
        x = to_device([2.0, 2.0], grad=True)
        self.op(x, axis=0)[0].backward()
        self.assert_close(x.grad, [1, 0])

    def test_flattened(self):
        values = self.rng.normal(size=(5, 3))
        got = getattr(paddle._C_ops, self.kernel)(to_device(values).t(), 0, False, True)
        self.assert_results(got, [(values.T, "float64")], {})


class TestMaxWithIndex(WithIndex):
    def op(x, axis, keepdim=False):
        return paddle._C_ops.max_with_index(x, axis, keepdim, False)

    def reference(x, **how):
        return over(np.max)(x, **how), over(np.argmax)(x, **how)


class TestMinWithIndex(WithIndex):
    def op(x, axis, keepdim=False):
        return paddle._C_ops.min_with_index(x, axis, keepdim, False)

    def reference(x, **how):
        return over(np.min)(x, **how), over(np.argmin)(x, **how)
