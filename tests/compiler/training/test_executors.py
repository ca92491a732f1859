"""A program that `static.Executor` trains with gives what it does uncompiled."""

from unittest import mock

import numpy as np
import paddle
import paddle.nn.functional as F
from paddle import nn, static

from tests.support.device import counting_calls
from tests.support.exported import environment, weight
from tests.support.training import TrainingCase

STEPS = 4


def mixed_network(x):
    layers = nn.Conv2D(3, 4, 3), nn.BatchNorm2D(4), nn.GELU(), nn.Flatten(), nn.Dropout(0.2)
    hidden = nn.Sequential(*layers, nn.Linear(64, 8), nn.LayerNorm(8))(x)
    return F.silu(hidden) * hidden


def shared_gradient(x):
    """Both weights get the very same gradient, which the optimizer must not change for both."""
    return ((weight(np.ones(6)) + weight(np.full(6, 2))) * x).tanh()


class TestExecutors(TrainingCase):
    def train(self, network, make_optimizer, batches):
        paddle.seed(2)
        with (
            paddle.pir_utils.IrGuard(),
            static.scope_guard(static.Scope()),
            paddle.utils.unique_name.guard(),
        ):
            program, startup = static.Program(), static.Program()
            with static.program_guard(program, startup):
                out = network(static.data("x", [None, 3, 6, 6]))
                loss = out.square().mean()
                _, pairs = make_optimizer().minimize(loss)
            executor = static.Executor(paddle.CustomPlace("nvgpu", 0))
            executor.run(startup)
            fetched = [loss, out, *(each for pair in pairs for each in pair)]
            with counting_calls() as calls:
                results = [
                    each for x in batches for each in executor.run(program, {"x": x}, fetched)
                ]
        self.assertNotIn("nvgpu.fused", str(program))
        return results, calls

    def compare(self, network, make_optimizer):
        batches = [self.normal(2 + step, 3, 6, 6) for step in range(STEPS)]
        got, calls = self.train(network, make_optimizer, batches)
        with environment(NVGPU_OPTIMIZE="0"):
            want, usual_calls = self.train(network, make_optimizer, batches)
        for each, wanted in zip(got, want, strict=True):
            np.testing.assert_allclose(each, wanted, 1e-3, 1e-5)
        self.assertGreater(calls["nvgpu_fused"], 0)
        self.assertLess(calls.total(), usual_calls.total())

    def test_a_network_with_statistics_and_dropout(self):
        self.compare(mixed_network, lambda: paddle.optimizer.Momentum(0.05))

    def test_a_program_with_a_loop_meets_no_pass_which_would_verify_it(self):
        def network(x):
            start = [paddle.zeros([1], "int64"), x]
            _, x = static.nn.while_loop(lambda i, _: i < 2, lambda i, x: (i + 1, 2 * x), start)
            return x.detach() * weight(np.ones(6))

        x = self.normal(2, 3, 6, 6)
        with mock.patch("paddle_nvgpu.compiler.hook.compile_now", side_effect=AssertionError):
            (_, out, *_), _ = self.train(network, lambda: paddle.optimizer.SGD(0.5), [x])
        self.assert_near(out, 4 * x)

    def test_clipping_and_decay(self):
        clip = nn.ClipGradByGlobalNorm(0.01)
        self.compare(shared_gradient, lambda: paddle.optimizer.AdamW(0.05, grad_clip=clip))

    def test_one_step_against_numpy(self):
        x = self.normal(2, 3, 6, 6)
        (_, out, first, gradient, second, _), _ = self.train(
            shared_gradient, lambda: paddle.optimizer.SGD(0.5), [x]
        )
        want = np.tanh(3 * x.astype(np.float64))
        slope = np.sum(2 * want * (1 - want**2) * x, (0, 1, 2)) / x.size
        self.assert_near([out, gradient, first + second], [want, slope, 3 - slope], 1e-5)
