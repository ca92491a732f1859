import numpy as np
import paddle
import paddle.nn.functional as F
from scipy import stats

from tests.support.device import to_device, to_host
from tests.support.inputs import normal
from tests.support.op_case import OpCase
from tests.support.randomness import SAMPLES, RandomCase


class TestRrelu(OpCase):
    inputs = [normal()]

    def op(x):
        return F.rrelu(x, 0.125, 0.375, training=False)

    def reference(x):
        return np.where(x < 0, x / 4, x)


class TestRreluSlopes(RandomCase):
    def test_distribution_and_gradient(self):
        x = to_device(np.tile([-2.0, 3.0], SAMPLES), "float32", grad=True)
        out = F.rrelu(x, 0.125, 0.375)
        out.backward()
        slopes = to_host(out) / to_host(x)
        self.assert_follows(slopes[::2], stats.uniform(0.125, 0.25))
        np.testing.assert_array_equal(slopes[1::2], 1)
        self.assert_close(x.grad, slopes)

    def test_replays(self):
        self.assert_replays(lambda: F.rrelu(paddle.full([999], -1.0)))
