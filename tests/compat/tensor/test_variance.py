import itertools
from unittest import mock

import numpy as np
import paddle
from paddle_nvgpu._compat.tensor import variance

from tests.support.device import DeviceCase, counting_calls, dtype_of, never_waiting, to_device
from tests.support.dtypes import FLOATS, rounded
from tests.support.graphs import as_graph


class TestVariance(DeviceCase):
    def setUp(self):
        super().setUp()
        self.values = rounded(self.rng.normal(50, 150, (5, 30, 20)), "bfloat16")

    def test_values(self):
        for name, dtype, axis, unbiased, grad in itertools.product(
            ("var", "std"), FLOATS, (None, 1, (0, -1)), (True, False), (True, False)
        ):
            x = to_device(self.values, dtype, grad=grad)
            with never_waiting():
                got = getattr(x, name)(axis, unbiased, keepdim=unbiased)
            self.assertEqual((dtype_of(got), got.stop_gradient), (dtype, not grad))
            want = getattr(np, name)(self.values, axis, ddof=unbiased, keepdims=unbiased)
            self.assert_close(got, want, slack=2)

    def test_it_is_one_kernel(self):
        x = to_device(self.values)
        with counting_calls() as calls:
            got = paddle.var(input=x, dim=0, correction=2)
        self.assertEqual(calls, {"var": 1})
        self.assert_close(got, self.values.var(0, ddof=2))

    def test_two_derivatives(self):
        x = to_device([1.0, 2.0, 6.0], grad=True)
        [slope] = paddle.grad(paddle.var(x), x, create_graph=True)
        slope[0].backward()
        self.assert_close(slope, [-2, -1, 3])
        self.assert_close(x.grad, [2 / 3, -1 / 3, -1 / 3])

    def test_autocast_does_not_narrow_it(self):
        with paddle.amp.auto_cast(level="O2"):
            self.assertEqual(dtype_of(paddle.var(to_device(self.values, "float32"))), "float32")

    def test_other_cases_are_left_to_paddle(self):
        with self.assertWarnsRegex(UserWarning, "Degrees of freedom"):
            self.assert_close(paddle.var(to_device([1.0])), np.nan)
        out = paddle.zeros([], "float64")
        paddle.var(to_device([1.0, 3.0]), out=out)
        self.assert_close(out, 2)
        self.assertTrue(paddle.std(to_device([1.0, 3.0]).cpu()).place.is_cpu_place())

    def test_equal_numbers_have_a_gradient_of_zero(self):
        x = to_device([2.0, 2.0], grad=True)
        x.std().backward()
        self.assert_close(x.grad, [0, 0])

    def test_complex_numbers(self):
        x = np.array([1j, -1j, 2])
        self.assert_close(paddle.var(to_device(x)), np.var(x, ddof=1))

    def test_float16_in_a_graph_of_any_size(self):
        x = np.array([[-300.0, 0, 300], [1, 2, 6]])
        graph = as_graph(lambda x: x.std(1), [paddle.static.InputSpec([None, None], "float16")])
        self.assert_close(graph(to_device(x, "float16")), x.std(1, ddof=1))


class TestLargeTensors(TestVariance):
    """Their gradient takes a shorter way."""

    def setUp(self):
        super().setUp()
        self.enter_context(mock.patch.object(variance, "LARGE", 1))

    def test_the_gradient_is_of_the_values_at_the_time(self):
        leaf = to_device(self.values, grad=True)
        x = leaf * 1
        spread = x.var(1)
        x.zero_()
        spread.sum().backward(retain_graph=True)
        spread.sum().backward()
        self.assert_close(leaf.grad, 4 / 29 * (self.values - self.values.mean(1, keepdims=True)))
