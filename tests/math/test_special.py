import paddle
from scipy import special

from tests.support.unary import Unary


class TestErf(Unary):
    op = paddle.erf
    in_place = paddle.erf_
    reference = special.erf
