import functools

import numpy as np
import paddle

from tests.math.binary import Binary
from tests.support.device import to_device, to_host
from tests.support.dtypes import FLOATS, INTEGERS, REALS
from tests.support.inputs import nonzero, normal


class Division(Binary):
    inputs = [normal(4, grad=False), nonzero(grad=False)]

    def test_the_lowest_integer_over_minus_one_wraps(self):
        for dtype in INTEGERS:
            low = np.iinfo(dtype).min
            x, y = np.array([[7, low], [-1, -1]]).astype(dtype)
            self.assert_close(self.op(to_device(x), to_device(y)), self.reference(x, y))

    def test_floats_at_the_edges(self):
        edges = np.array([0.0, -0.0, 0.1, 1, -1, 2, -2, np.inf, -np.inf])
        x, y = np.meshgrid(edges, edges)
        got, want = to_host(self.op(to_device(x), to_device(y))), self.reference(x, y)
        np.testing.assert_array_equal(got, want)
        np.testing.assert_array_equal(np.signbit(got[want == 0]), np.signbit(want[want == 0]))


class TestFloorDivide(Division):
    op = paddle.floor_divide
    in_place = paddle.Tensor.floor_divide_
    reference = np.floor_divide

    def test_by_a_number(self):
        for dtype in ("int32", "int64", "float32"):
            self.assert_close(to_device([7, -7], dtype) // 2, [3, -4])
            self.assert_close(paddle.floor_divide(to_device([7, -7], dtype), 2), [3, -4])


class TestTruncDivide(Division):
    op = functools.partial(paddle.divide, rounding_mode="trunc")

    def reference(x, y):
        return np.trunc(x / y) if x.dtype.kind == "f" else (x - np.fmod(x, y)) // y


class TestRemainder(Division):
    op = paddle.remainder
    in_place = paddle.Tensor.remainder_
    reference = np.remainder
    inputs = [normal(4), nonzero()]
    dtypes = REALS
    grad_dtypes = FLOATS

    def test_complex_numbers_leave_the_least(self):
        for dtype in ("complex64", "complex128"):
            got = to_device([7 + 3j, 5, -8j], dtype) % to_device([2 + 1j, 3, 3], dtype)
            self.assert_close(got, [1, -1, 1j])
