import numpy as np
import paddle
import paddle.nn.functional as F
from scipy import stats

from tests.support.device import to_device, to_host
from tests.support.inputs import normal
from tests.support.op_case import OpCase
from tests.support.randomness import SAMPLES, RandomCase

SEED = 5


def seeded_dropout(x, mode="upscale_in_train"):
    return paddle._C_ops.dropout(x, None, 0.25, False, mode, SEED, True)


class TestDropout(OpCase):
    """One seed drops the same positions whatever the dtype, the layout and the values."""

    op = seeded_dropout
    inputs = [normal()]
    options = [{"mode": "upscale_in_train"}, {"mode": "downgrade_in_infer"}]
    test_half_precision_accumulation = None

    def reference(x, mode):
        kept = to_host(paddle.uniform(x.shape, "float32", 0, 1, SEED)) >= 0.25
        return np.where(kept, x / (0.75 if mode == "upscale_in_train" else 1), 0)

    def in_place(x, mode):
        paddle._C_ops.dropout_(x, None, 0.25, False, mode, SEED, True)


class TestDropoutInInference(OpCase):
    kernel = "dropout"
    inputs = [normal()]
    options = [{"mode": "upscale_in_train"}, {"mode": "downscale_in_infer"}]
    shapes = [(3, 5, 7), (), (0, 2)]

    def op(x, mode):
        return F.dropout(x, 0.25, training=False, mode=mode)

    def reference(x, mode):
        return x * (1 if mode == "upscale_in_train" else 0.75)


class TestDropoutMask(RandomCase):
    def test_distribution(self):
        for rate in (0.01, 0.5, 0.9):
            kept = to_host(F.dropout(paddle.ones([SAMPLES], "bfloat16"), rate)) != 0
            self.assert_follows(kept.reshape(-1, 40).sum(1), stats.binom(40, 1 - rate))

    def test_replays(self):
        self.assert_replays(lambda: F.dropout(paddle.ones([999])))

    def test_dropping_everything(self):
        x = to_device([1.0, np.inf, np.nan], grad=True)
        out = F.dropout(x, 1.0)
        out.backward(x.detach())
        self.assert_close(out, [0, 0, 0])
        self.assert_close(x.grad, [0, 0, 0])

    def test_a_seed_in_a_tensor(self):
        x, seed = paddle.ones([99]), to_device([SEED], "int32")
        for place in (seed, seed.cpu()):
            got = paddle._C_ops.dropout(x, place, 0.25, False, "upscale_in_train", 0, False)
            self.assert_close(got, to_host(seeded_dropout(x)), slack=0)
