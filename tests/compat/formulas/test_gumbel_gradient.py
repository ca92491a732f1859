import functools

import numpy as np
import paddle
import paddle.nn.functional as F

from tests.support.device import DeviceCase, to_device, to_host
from tests.support.graphs import as_graph


class TestGumbelGradient(DeviceCase):
    def test_it_is_that_of_the_soft_sample(self):
        logits, weights = self.rng.normal(size=(2, 5, 3))
        logits[0] = -np.inf
        paddle.seed(1)
        soft = to_host(F.gumbel_softmax(to_device(logits), 0.5, axis=0))
        gradient = soft * (weights - (soft * weights).sum(0)) / 0.5
        for hard in (False, True):
            draw = functools.partial(F.gumbel_softmax, temperature=0.5, hard=hard, axis=0)
            for run in (draw, as_graph(draw)):
                x = to_device(logits, grad=True)
                paddle.seed(1)
                sample = run(x)
                sample.backward(to_device(weights))
                self.assert_close(sample, soft == soft.max(0) if hard else soft, slack=not hard)
                self.assert_close(x.grad, gradient)
