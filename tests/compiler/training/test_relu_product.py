"""A half-precision product applies the relu that follows it."""

import itertools

import numpy as np
import paddle
import paddle.nn.functional as F

from tests.support.device import to_device
from tests.support.training import (
    TrainingCase,
    compiled_kernels,
    members_named,
    run_both_passes,
    seed_for,
    static,
)

# Rows, depth and columns. The library has other kernels for those that are not aligned.
SIZES = (3, 5, 7), (1, 64, 40), (8, 2048, 16), (256, 256, 256), (301, 24, 264), (301, 100, 1001)


def layer(x, weight, *bias):
    return F.relu(F.linear(x, weight, *bias))


class TestReluProduct(TrainingCase):
    def halves(self, *shapes):
        return [np.round(2 * self.normal(*each)) / 2 for each in shapes]

    def run_counting(self, function, arrays, dtype="bfloat16"):
        """The results of both passes, and how many products were compiled with a relu."""
        with compiled_kernels() as kernels, paddle.amp.auto_cast(dtype=dtype):
            results = run_both_passes(function, arrays)
        return results, len(members_named(kernels, "relu_product"))

    def test_values_gradients_and_nan(self):
        cases = itertools.product(SIZES, ((2, "bfloat16"), (3, "bfloat16"), (3, "float16")))
        for (rows, depth, columns), (operands, dtype) in cases:
            shapes = [(rows, depth), (depth, columns), (columns,)][:operands]
            x, w, *b = arrays = self.halves(*shapes)
            with self.subTest(shapes, dtype=dtype):
                function, sums = static(layer), x @ w + sum(b)
                (out, of_x, of_w, *_), count = self.run_counting(function, arrays, dtype)
                self.assertEqual(count, 1)
                seed = to_device(seed_for(out)).astype(dtype).astype("float64").numpy()
                passed = seed * (sums > 0)
                self.assert_near(
                    [out, of_x, of_w], [sums.clip(0), passed @ w.T, x.T @ passed], 2**-7
                )
                x[-1, 2] = np.nan
                (out, *_), _ = self.run_counting(function, arrays, dtype)
                np.testing.assert_array_equal(np.isnan(out), np.isnan(x @ w))

    def test_an_input_whose_columns_are_not_aligned_keeps_nan(self):
        x, w = arrays = self.halves((24, 301), (24, 1024))
        x[2, 0] = np.nan
        function = static(lambda x, w: F.relu(paddle.matmul(x, w, transpose_x=True)))
        (out, *_), count = self.run_counting(function, arrays)
        np.testing.assert_array_equal(out, (x.T @ w).clip(0))
        self.assertEqual(count, 1)

    def test_between_two_layers_of_a_batch(self):
        x, w, b, v = arrays = self.halves((2, 3, 8), (8, 16), (16,), (16, 4))
        function = static(lambda x, w, b, v: layer(x, w, b) @ v)
        (out, *_), count = self.run_counting(function, arrays)
        self.assert_near([out], [(x @ w + b).clip(0) @ v], 2**-7)
        self.assertEqual(count, 1)

    def test_a_product_that_is_a_result_too_keeps_its_negative_values(self):
        x, w = arrays = self.halves((3, 8), (8, 16))
        function = static(lambda x, w: [sums := x @ w, F.relu(sums)])
        (sums, out, *_), count = self.run_counting(function, arrays)
        self.assert_near([sums, out], [x @ w, (x @ w).clip(0)], 2**-7)
        self.assertEqual(count, 0)

    def test_a_relu_that_shares_a_kernel_stays_there(self):
        x, w = arrays = self.halves((3, 8), (8, 16))
        (out, *_), count = self.run_counting(static(lambda x, w: layer(x, w) * 3), arrays)
        self.assert_near([out], [(x @ w).clip(0) * 3], 2**-7)
        self.assertEqual(count, 0)
