"""What the tests of all the norms share."""

import numpy as np

from tests.support import layouts
from tests.support.dtypes import HALVES
from tests.support.op_case import OpCase

EPSILON = float(np.float32(1e-5))  # most of Paddle's norms take it as a float


def standardized(x, axes, epsilon=EPSILON):
    if x.size == 0:
        return x
    return (x - x.mean(axes, keepdims=True)) / np.sqrt(x.var(axes, keepdims=True) + epsilon)


class NormCase(OpCase):
    """The inputs are x and then its parameters. `shapes` reach each of the kernels' paths."""

    slack = 2.0

    def test_ties(self):
        """A set with no variance is where epsilon matters, and gives the bias."""
        for dtype, options in self.each(self.main_dtypes()):
            (x, _), *parameters = self.draw(self.shapes[0], dtype)
            self.check([(np.full_like(x, 3), dtype), *parameters], options)

    def test_mean_far_larger_than_the_deviation(self):
        """The difference of a mean square and a squared mean would lose every digit."""
        self.slack = 100
        for shape, options in self.each(self.shapes[:2]):
            (x, dtype), *parameters = self.draw(shape, "float32")
            self.check([(np.round(x * 64) / 64 + 1000, dtype), *parameters], options)

    def test_every_path_in_every_dtype(self):
        self.options = self.options[:1]
        for shape, dtype, options in self.each(self.shapes, ["float32", "bfloat16"]):
            self.check_narrow_gradients(self.draw(shape, dtype), options, dtype)

    def test_float_parameters_with_half_inputs(self):
        for shape, dtype, options in self.each(self.shapes[:2], HALVES):
            x, *parameters = self.draw(shape, dtype)
            arrays = [x, *((values, "float32") for values, _ in parameters)]
            self.check(arrays, options)
            weights = self.draw_weights(arrays, options)
            exact = self.backward([(values, "float64") for values, _ in arrays], options, weights)
            for position, got in self.backward(arrays, options, weights).items():
                self.assertEqual(got.dtype, layouts.dense(*arrays[position]).dtype)
                self.assert_close(got, exact[position].numpy(), self.grad_slack, None, dtype)

    def test_each_gradient_alone(self):
        for shape, dtype, options in self.each(self.shapes[:2], ["float32"]):
            arrays = self.draw(shape, dtype)
            weights = self.draw_weights(arrays, options)
            for position, want in self.backward(arrays, options, weights).items():
                tensors = self.place(arrays, layouts.dense)
                tensors[position].stop_gradient = False
                self.op(*tensors, **options).backward(layouts.dense(weights[0], dtype))
                self.assert_close(tensors[position].grad, want.numpy())
