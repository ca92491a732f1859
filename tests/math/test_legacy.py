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

    def test_product(self):
        values = self.rng.normal(size=(2, 3))
        with running("prod_infer"):
            self.assert_close(legacy.reduce_prod(to_device(values), "dim", [1]), values.prod(1))

    def test_triangles(self):
        values = self.rng.normal(size=(3, 4))
        for lower, reference in ((True, np.tril), (False, np.triu)):
            x = to_device(values, grad=True)
            with running("tril_triu", "tril_triu_grad"):
                got = legacy.tril_triu(x, "diagonal", 1, "lower", lower)
                got.backward(to_device(2 * values))
            self.assert_close(got, reference(values, 1))
            self.assert_close(x.grad, reference(2 * values, 1))

    def test_top_k(self):
        with running("topk_v1"):
            values, indices = legacy.top_k(to_device([[1.0, 5, 3], [9, 2, 4]]), "k", 2)
        self.assert_close(values, [[5, 3], [9, 4]])
        self.assert_close(indices, [[1, 2], [0, 2]])

    def test_one_hot(self):
        with running("one_hot_raw"):
            self.assert_close(legacy.one_hot_v2(to_device([2, 0]), "depth", 3), np.eye(3)[[2, 0]])
        outside = to_device([1, -1, 2])
        got = legacy.one_hot_v2(outside, "depth", 2, "allow_out_of_range", True)
        self.assert_close(got, [[0, 1], [0, 0], [0, 0]])
        with self.assertRaises(IndexError):
            legacy.one_hot_v2(outside, "depth", 2).numpy()

    def test_sequence_mask(self):
        for given, width in ((None, 3), (to_device([4], "int32"), 4)):
            with running("sequence_mask"):
                got = legacy.sequence_mask(to_device([1, 2]), given, "maxlen", 3, "out_dtype", 3)
            self.assert_close(got, np.arange(width) < [[1], [2]])

    def test_uniform_with_a_diagonal(self):
        diagonal = ("diag_num", 2, "diag_step", 3, "diag_val", 7.0)
        with running("uniform_raw"):
            got = legacy.uniform_random("shape", [3, 3], "min", 1.0, "max", 2.0, *diagonal)
        self.assert_close(got.floor(), 1 + np.diag([6, 6, 0]))

    def test_strided_slice(self):
        values = self.rng.normal(size=(3, 5))
        x = to_device(values, grad=True)
        window = ("axes", [0, 1], "starts", [1, 4], "ends", [2, 0], "strides", [1, -2])
        with running("strided_slice_raw", "strided_slice_raw_grad"):
            got = legacy.strided_slice(
                x, *[None] * 6, *window, "infer_flags", [1, 1], "decrease_axis", [0]
            )
            got.backward(to_device([5.0, 7.0]))
        self.assert_close(got, values[1, 4:0:-2])
        self.assert_close(x.grad, np.outer([0, 1, 0], [0, 0, 7, 0, 5]))
