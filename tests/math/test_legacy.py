"""The kernels that programs from before Paddle 3 call."""

import numpy as np
from paddle import _legacy_C_ops as legacy

from tests.support.device import DeviceCase, dtype_of, to_device
from tests.support.graphs import running

ELEMENTWISE = {
    "add_raw": (legacy.elementwise_add, np.add),
    "subtract_raw": (legacy.elementwise_sub, np.subtract),
    "multiply_raw": (legacy.elementwise_mul, np.multiply),
    "divide_raw": (legacy.elementwise_div, np.divide),
    "floor_divide_raw": (legacy.elementwise_floordiv, np.floor_divide),
    "remainder_raw": (legacy.elementwise_mod, np.remainder),
    "elementwise_pow_raw": (legacy.elementwise_pow, np.power),
    "maximum_raw": (legacy.elementwise_max, np.maximum),
    "minimum_raw": (legacy.elementwise_min, np.minimum),
    "equal_raw": (legacy.equal, np.equal),
    "not_equal_raw": (legacy.not_equal, np.not_equal),
    "less_than_raw": (legacy.less_than, np.less),
    "less_equal_raw": (legacy.less_equal, np.less_equal),
    "greater_than_raw": (legacy.greater_than, np.greater),
    "greater_equal_raw": (legacy.greater_equal, np.greater_equal),
}
REDUCTIONS = {
    "sum_raw": (legacy.reduce_sum, np.sum),
    "mean_raw": (legacy.reduce_mean, np.mean),
    "max_raw": (legacy.reduce_max, np.max),
    "min_raw": (legacy.reduce_min, np.min),
    "amax_raw": (legacy.reduce_amax, np.max),
    "amin_raw": (legacy.reduce_amin, np.min),
    "all_raw": (legacy.reduce_all, np.all),
    "any_raw": (legacy.reduce_any, np.any),
}


class TestLegacy(DeviceCase):
    def test_an_operand_starts_at_the_axis(self):
        # With equal sizes, NumPy's rule would fit too and give other values.
        large, small = (self.rng.integers(1, 5, shape) * 1.0 for shape in ((2, 3, 3), 3))
        for kernel, (op, reference) in ELEMENTWISE.items():
            for dtype in ("float32", "float64", "float16"):
                x, y = to_device(large, dtype), to_device(small, dtype)
                with self.subTest(kernel=kernel, dtype=dtype), running(kernel):
                    self.assert_close(op(x, y, "axis", 1), reference(large, small[:, None]))
                    self.assert_close(op(y, x, "axis", 1), reference(small[:, None], large))

    def test_gradients_follow_the_axis(self):
        large, small, dout = (self.rng.uniform(1, 2, s) for s in ((2, 3, 3), (3, 1), (2, 3, 3)))
        for op, x_slope, y_slope in (
            (legacy.elementwise_add, 1, 1),
            (legacy.elementwise_sub, 1, -1),
            (legacy.elementwise_mul, small, large),
            (legacy.elementwise_div, 1 / small, -large / small**2),
        ):
            x, y = to_device(large, grad=True), to_device(small[:, 0], grad=True)
            op(x, y, "axis", 1).backward(to_device(dout))
            self.assert_close(x.grad, dout * x_slope)
            self.assert_close(y.grad, (dout * y_slope).sum((0, 2)))

    def test_reductions(self):
        values = self.rng.integers(0, 3, (2, 3, 4))
        for kernel, (op, reference) in REDUCTIONS.items():
            x = to_device(values, "bool" if kernel in ("all_raw", "any_raw") else "float64")
            with self.subTest(kernel), running(kernel):
                got = op(x, "dim", [1], "keep_dim", True, "reduce_all", True)
                self.assertEqual(dtype_of(got), dtype_of(x))
                self.assert_close(got, reference(values, keepdims=True))
                got = op(x, "dim", [0, -1], "keep_dim", False, "reduce_all", False)
                self.assert_close(got, reference(values, (0, 2)))
