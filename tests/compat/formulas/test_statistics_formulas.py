from unittest import mock

import numpy as np
import paddle
from paddle_nvgpu._compat.formulas import statistics_formulas

from tests.support.device import needs_gpu, to_device
from tests.support.dtypes import rounded

from .formula_case import FormulaCase


class TestStatisticsFormulas(FormulaCase):
    def test_covariance_around_a_large_mean(self):
        x = rounded(self.rng.normal(1e4, 1, (3, 20)), "float32")
        self.check(paddle.linalg.cov, [x], np.cov(x), scale=1)
        self.check(lambda x: paddle.linalg.corrcoef(x, False), [x.T], np.corrcoef(x), scale=1)

    def test_trapezoid_keeps_a_float64_step(self):
        self.check(lambda y: paddle.trapezoid(y, dx=0.1), [[1, 2, 4]], 0.45, dtype="float64")

    def test_quantiles_that_are_found_in_float64(self):
        x, out = self.rng.normal(size=(3, 9)), paddle.empty([2, 3])
        with mock.patch.object(statistics_formulas, "LONG", 8):
            paddle.quantile(to_device(x, "float32"), [0.3, 1], axis=-1, out=out)
        self.assert_close(out, np.quantile(x, [0.3, 1], -1))

    @needs_gpu
    def test_the_largest_of_more_numbers_than_float32_counts(self):
        x = paddle.zeros([2**24 + 2])
        x[5] = 1
        self.assert_close(paddle.quantile(x, 1.0), 1)
