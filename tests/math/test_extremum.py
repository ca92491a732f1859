import numpy as np
import paddle

from tests.math.binary import Binary
from tests.support.device import to_device


class TestMaximum(Binary):
    op = paddle.maximum
    reference = np.maximum

    def test_equal_inputs_share_the_gradient(self):
        self.assert_gradients([1, 2, 3], [2], [0, 0.5, 1], [1.5])

    def test_gradient_of_integers(self):
        self.assert_gradients([1, 3, 4], [2], [0, 1, 1], [1], "int32")


class TestMinimum(Binary):
    op = paddle.minimum
    reference = np.minimum

    def test_equal_inputs_share_the_gradient(self):
        self.assert_gradients([1, 2, 3], [2], [1, 0.5, 0], [1.5])


class TestFmax(Binary):
    op = paddle.fmax
    reference = np.fmax

    def test_gradient_at_ties_and_nans(self):
        self.assert_gradients([1, np.nan, 1], [1, 1, np.nan], [1, 0, 1], [0, 1, 0])

    def test_int64_keeps_every_digit(self):
        self.assert_close(paddle.fmax(to_device([2**60]), to_device([2**60 + 1])), [2**60 + 1])


class TestFmin(Binary):
    op = paddle.fmin
    reference = np.fmin

    def test_gradient_at_ties_and_nans(self):
        self.assert_gradients([1, np.nan, 1], [1, 1, np.nan], [1, 0, 1], [0, 1, 0])
