import numpy as np
import paddle

from tests.math.binary import Binary
from tests.support.device import to_device
from tests.support.inputs import normal
from tests.support.unary import Unary


def integers_unchanged(function):
    return lambda x: function(x) if x.dtype.kind in "fc" else x


class Rounding(Unary):
    inputs = [normal(3)]

    def test_halves_and_the_sign_of_zero(self):
        values = np.array([-2.5, -1.5, -0.5, -0.25, -0.0, 0.5, 1.5, 2.5, 2**23 + 1])
        got, want = self.op(to_device(values, "float32")), self.reference(values)
        self.assert_close(got, want, slack=0)
        np.testing.assert_array_equal(np.signbit(got.numpy()), np.signbit(want))


class TestFloor(Rounding):
    op = paddle.floor
    in_place = paddle.Tensor.floor_
    reference = integers_unchanged(np.floor)


class TestCeil(Rounding):
    op = paddle.ceil
    in_place = paddle.Tensor.ceil_
    reference = integers_unchanged(np.ceil)


class TestTrunc(Rounding):
    op = paddle.trunc
    in_place = paddle.trunc_
    reference = integers_unchanged(np.trunc)


class TestRint(Rounding):
    op = paddle._C_ops.rint
    in_place = paddle._C_ops.rint_
    reference = integers_unchanged(np.rint)


class TestRound(Rounding):
    op = paddle.round
    in_place = paddle.Tensor.round_
    reference = integers_unchanged(np.round)

    def test_decimals(self):
        values = np.array([1.234, -15.678, 125, 135, 0.004])
        for dtype in ("float32", "float64"):
            for decimals in (2, 1, -1, -2):
                got = paddle.round(to_device(values, dtype), decimals)
                self.assert_close(got, np.round(values.astype(dtype), decimals), slack=0)

    def test_decimals_beyond_the_range(self):
        x = to_device([3e38, -1.5, 0, np.inf], "float32")
        self.assert_close(paddle.round(x, 2), x.numpy(), slack=0)
        self.assert_close(paddle.round(x, 400), x.numpy(), slack=0)
        self.assert_close(paddle.round(x, -400), [0, 0, 0, np.inf], slack=0)


class TestNextafter(Binary):
    op = paddle.nextafter
    reference = np.nextafter
    inputs = [normal(grad=False, special=(np.nan,))] * 2

    def test_every_bit(self):
        values = [0.0, -0.0, 1, -1, 2.5, np.inf, -np.inf, np.nan]
        for dtype in ("float16", "float32", "float64"):
            ends = np.finfo(dtype)
            x = np.array([*values, ends.max, -ends.smallest_subnormal], dtype)
            got = paddle.nextafter(to_device(x[:, None]), to_device(x)).numpy()
            np.testing.assert_array_equal(got, np.nextafter(x[:, None], x))

    def test_bfloat16(self):
        x, y = to_device([1, 1, -2], "bfloat16"), to_device([2, 0, -np.inf], "bfloat16")
        self.assert_close(paddle.nextafter(x, y), [1 + 2**-7, 1 - 2**-8, -2 - 2**-6], slack=0)
