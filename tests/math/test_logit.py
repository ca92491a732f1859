import itertools

import numpy as np
import paddle
from scipy import special

from tests.support.device import to_device, to_host
from tests.support.dtypes import FLOATS, HALVES, widened
from tests.support.inputs import uniform
from tests.support.op_case import OpCase

INF, NAN = np.inf, np.nan


class TestLogit(OpCase):
    op = paddle.logit
    in_place = paddle.Tensor.logit_
    inputs = [uniform(0.02, 0.98, special=(NAN, INF, -INF, 0, -0.0, 1, -0.5, 1.5, 3e38, -3e38))]
    options = [{}, {"eps": 0.125}]

    def reference(x, eps=None):
        return special.logit(np.clip(x, eps, 1 - eps) if eps else x)

    def test_float64_is_within_one_unit_of_the_formula(self):
        x = self.rng.uniform(0.01, 0.99, 200_000)
        error = np.abs(to_host(paddle.logit(to_device(x))) - np.log(x / (1 - x)))
        self.assertLessEqual(error.max(), 8.9e-16)

    def test_every_half_value(self):
        bits = np.arange(2**16, dtype="uint16")
        for dtype in HALVES:
            x = widened(bits.view("float16") if dtype == "float16" else bits, dtype)
            self.assert_close(paddle.logit(to_device(x, dtype)), special.logit(x), scale=0)

    def test_gradient_at_the_edges(self):
        values = [-INF, -0.5, -0.0, 0, 0.125, 0.5, 0.875, 1, 1.5, NAN]
        slopes = {
            None: [NAN, NAN, INF, INF, 64 / 7, 4, 64 / 7, INF, NAN, NAN],
            0.125: [0, 0, 0, 0, 64 / 7, 4, 64 / 7, 0, 0, NAN],
            -0.25: [0, 0, INF, INF, 64 / 7, 4, 64 / 7, INF, 0, NAN],
            0.75: [0] * 9 + [NAN],
        }
        for dtype, (eps, want) in itertools.product(FLOATS, slopes.items()):
            x = to_device(values, dtype, grad=True)
            paddle.logit(x, eps).backward()
            self.assert_close(x.grad, want)

    def test_unusual_eps(self):
        x = to_device([0, 0.25, 1, 1.5], "float32")
        self.assert_close(paddle.logit(x, 0.75), [np.log(3)] * 4)
        self.assert_close(paddle.logit(x, -0.25), [-INF, -np.log(3), INF, NAN])
        # 1 - eps rounds to 1 in float32.
        self.assert_close(paddle.logit(x, 1e-8), [np.log(1e-8), -np.log(3), INF, INF])
