"""The base of the tests of elementwise ops with one input."""

import numpy as np

from tests.support.device import dtype_of, to_device
from tests.support.dtypes import rounded
from tests.support.inputs import normal
from tests.support.op_case import OpCase


class Unary(OpCase):
    inputs = [normal()]
    # All of these ops run on one engine, whose own tests have the large shapes.
    shapes = [(3, 5, 7), (), (3, 0), (2100,)]

    def assert_every_digit(self, values, dtypes=("float32", "float64"), slack=1.0, **options):
        """Holds each result to its own size, where other checks allow for a typical one's."""
        for dtype in dtypes:
            x = rounded(values, dtype)
            got = self.op(to_device(x, dtype), **options)
            self.assert_close(got, self.reference(x, **options), slack, scale=0)

    def gradient_at(self, values, dtype="float64", **options):
        x = to_device(values, dtype, grad=True)
        y = self.op(x, **options)
        y.backward(to_device(np.ones(y.shape), dtype_of(y)))
        return x.grad
