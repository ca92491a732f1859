import numpy as np
import paddle

from tests.support.device import dtype_of, to_device
from tests.support.dtypes import COMPLEXES
from tests.support.inputs import normal, positive
from tests.support.unary import Unary


class Exponential(Unary):
    inputs = [positive()]

    def test_integers_become_float32_in_place(self):
        x = to_device([1, 2, 3])
        alias = x.unsqueeze(0)
        self.in_place(x)
        self.assertEqual(dtype_of(x), "float32")
        self.assert_close(x, self.reference(np.array([1, 2, 3])))
        self.assert_close(alias, [[1, 2, 3]])


class TestExp(Exponential):
    op = paddle.exp
    in_place = paddle.Tensor.exp_
    reference = np.exp
    inputs = [normal()]

    def test_whole_range(self):
        self.assert_every_digit([-800, -85, 1e-9, 88.5, 100])


class TestExpm1(Exponential):
    op = paddle.expm1
    in_place = paddle.expm1_
    reference = np.expm1
    inputs = [normal()]

    def test_near_zero(self):
        self.assert_every_digit([1e-20, -1e-7])
        self.assert_every_digit([1e-20 + 1e-20j], COMPLEXES)


class TestLog(Exponential):
    op = paddle.log
    in_place = paddle.log_
    reference = np.log

    def test_near_one_and_at_the_ends(self):
        self.assert_every_digit([1 + 2**-20, 1e-44, 3e38, -1])

    def test_branch_cut(self):
        self.assert_every_digit([complex(-2, 0.0), complex(-2, -0.0)], COMPLEXES)


class TestLog2(Exponential):
    op = paddle.log2
    in_place = paddle.log2_
    reference = np.log2

    def test_powers_of_two_are_exact(self):
        self.assert_every_digit(2.0 ** np.arange(-100, 100), slack=0)


class TestLog10(Exponential):
    op = paddle.log10
    in_place = paddle.log10_
    reference = np.log10


class TestLog1p(Exponential):
    op = paddle.log1p
    in_place = paddle.log1p_
    reference = np.log1p

    def test_near_zero(self):
        self.assert_every_digit([1e-20, -1e-7, -1])
