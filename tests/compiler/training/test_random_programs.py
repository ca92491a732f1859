"""Seeded random programs have the same values and gradients compiled and op by op.

NVGPU_RANDOM_MODELS counts them.
"""

import os

import numpy as np
import paddle
import paddle.nn.functional as F
from paddle.base.dygraph.base import in_to_static_mode

from tests.support.device import native
from tests.support.exported import RECORDED_RUN, environment, weight
from tests.support.training import TrainingCase, run_both_passes, static

COUNT = int(os.environ.get("NVGPU_RANDOM_MODELS", 8 if native.emulated else 24))
STEPS = 14
UNARY = (
    F.relu,
    F.sigmoid,
    F.hardswish,
    F.silu,
    F.gelu,
    F.softsign,
    paddle.tanh,
    paddle.assign,
    paddle.sin,
)
BINARY = (paddle.add, paddle.subtract, paddle.multiply, lambda x, y: x / (y * y + 1))


class Program:
    """Every value has the input's shape, [batch, 4, 4, 8], or broadcasts to it."""

    def __init__(self, seed):
        self.seed = seed
        self.shapes = [(8,), (4, 1, 1), (8, 8), (4, 4, 3, 3), (4,), (1,)]

    def pick(self, choices):
        return choices[self.rng.integers(len(choices))]

    def whole(self, x):
        return x if tuple(x.shape[1:]) == (4, 4, 8) else x + self.values[0]

    def unary(self, x):
        return self.pick(UNARY)(x)

    def binary(self, x):
        return self.pick(BINARY)(*[x, self.pick(self.values)][:: self.pick((1, -1))])

    def affine(self, x):
        return self.pick(BINARY)(x, self.weights[self.pick((0, 1, 5))])

    def reduction(self, x):
        axes = self.pick(([-1], [2, 3], [1], [0, 2], [1, 2, 3]))
        return self.pick((paddle.mean, paddle.sum))(self.whole(x), axes, keepdim=True).tanh()

    def product(self, x):
        return (
            paddle.matmul(self.whole(x), self.weights[2], transpose_y=self.pick((True, False))) / 2
        )

    def attention(self, x):
        x = self.whole(x)
        scores = paddle.matmul(x, self.whole(self.pick(self.values)), transpose_y=True) / 8
        terms = self.pick((0, self.weights[4], self.values[0][..., :4].detach()))
        weights = F.dropout(F.softmax(scores + terms), self.pick((0.0, 0.25)))
        return weights @ self.whole(self.pick(self.values))

    def softmax(self, x):
        return F.softmax(self.whole(x)) * 4

    def group_norm(self, x):
        x, vector = self.whole(x) + self.values[0], self.weights[4]
        return F.group_norm(x, self.pick((1, 2, 4)), weight=vector, bias=self.pick((None, vector)))

    def join(self, x):
        x, axis = self.whole(x), self.pick((1, 2))
        first, second = x.chunk(2, axis) if self.rng.integers(2) else x.split([2, 2], axis)
        if self.rng.integers(2):
            return paddle.concat([second, self.unary(first)], axis)
        rows = [self.unary(x[:, at] if axis == 1 else x[:, :, at]) for at in (2, 0, 3, 2)]
        return paddle.stack(rows, self.pick((1, 2)))

    def convolution(self, x):
        return F.conv2d(self.whole(x), self.weights[3], padding=1) / 6

    def norm(self, x):
        x = self.whole(x) + self.values[0]  # so that its variance is not zero
        if self.rng.integers(2):
            return F.layer_norm(x, [8], self.weights[0], self.pick((None, self.weights[0])))
        return F.batch_norm(
            x, paddle.zeros([4]), paddle.ones([4]), self.weights[4], self.weights[4], True
        )

    def pool(self, x):
        return F.adaptive_avg_pool2d(self.whole(x), 1)

    def transpose(self, x):
        return self.whole(x).transpose([0, 2, 1, 3])

    def regroup(self, x):
        return self.unary(self.whole(x).reshape([-1, 8, 16]) * 2).reshape([-1, 4, 4, 8])

    def parts(self, x):
        x, at = self.whole(x), self.pick((4, 4, 3))
        parts = x.chunk(2, -1) if self.rng.integers(2) else (x[..., :at], x[..., at:])
        return paddle.concat([self.unary(parts[1]), -parts[0]], -1)

    def dropout(self, x):
        return F.dropout(self.whole(x), 0.25)

    def choice(self, x):
        x, other = self.whole(x), self.whole(self.pick(self.values))
        return paddle.where(self.values[0] > 0, x, other)

    def detach(self, x):
        return x.detach() * self.values[0]

    def overwrite(self, x):
        changed = self.whole(x).clone()
        if paddle.in_dynamic_mode() or in_to_static_mode():
            changed[:, 1] = 0.5
            return changed
        return paddle.static.setitem(changed, (slice(None), 1), 0.5)

    def run(self, x, *weights):
        self.rng, self.values, self.weights = np.random.default_rng(self.seed), [x], weights
        kinds = [self.unary, self.binary, self.affine] * 3 + [
            *(self.reduction, self.product, self.attention, self.convolution, self.norm, self.pool),
            *(self.transpose, self.regroup, self.parts, self.dropout, self.choice, self.detach),
            *(self.overwrite, self.attention, self.softmax, self.group_norm, self.join),
        ]
        for _ in range(STEPS):
            self.values.append(self.pick(kinds)(self.pick(self.values[-3:])))
        return [self.values[-1] + sum(self.values[1:-1:3]), self.pick(self.values[1:])]


class TestRandomPrograms(TrainingCase):
    def assert_alike(self, compiled, usual):
        for got, want in zip(compiled, usual, strict=True):
            np.testing.assert_allclose(got, want, 2e-4, 2e-4 * max(1, abs(want).max()))

    def check(self, seed):
        program = Program(seed)
        batch = None if seed % 2 else 3
        compiled = static(program.run, [batch, 4, 4, 8], *program.shapes)
        for size in [3] * (RECORDED_RUN + 1) + ([] if batch else [1, 5]):
            arrays = [self.normal(*shape) for shape in ((size, 4, 4, 8), *program.shapes)]
            results = []
            for function in (compiled, program.run):
                paddle.seed(size)
                results.append(run_both_passes(function, arrays))
            self.assert_alike(*results)

    def executed(self, seed, arrays, batches):
        """The outputs and the gradients of a few steps, and then the outputs alone."""
        paddle.seed(seed)
        program, startup = paddle.static.Program(), paddle.static.Program()
        with paddle.static.program_guard(program, startup):
            x = paddle.static.data("x", [None if seed % 2 else 3, 4, 4, 8])
            outputs = Program(seed).run(x, *map(weight, arrays))
            forward = program.clone(copies := paddle.pir.IrMapping())
            loss = sum(each.sin().mean() for each in outputs)
            _, pairs = paddle.optimizer.SGD(0.01).minimize(loss + weight([1.0]).sum())
        executor = paddle.static.Executor(paddle.CustomPlace("nvgpu", 0))
        runs = [(program, outputs + [gradient for _, gradient in pairs])]
        runs += [(forward, [copies.look_up(each) for each in outputs])]
        with paddle.static.scope_guard(paddle.static.Scope()):
            executor.run(startup)
            return [
                array
                for each, fetched in runs
                for batch in batches
                for array in executor.run(each, {"x": batch}, fetched)
            ]

    def check_executor(self, seed):
        self.enter_context(paddle.pir_utils.IrGuard())
        arrays = [self.normal(*shape) for shape in Program(seed).shapes]
        batches = [self.normal(3, 4, 4, 8) for _ in range(RECORDED_RUN + 1)]
        compiled = self.executed(seed, arrays, batches)
        with environment(NVGPU_OPTIMIZE="0"):
            self.assert_alike(compiled, self.executed(seed, arrays, batches))

    def test_a_constant_gradient_keeps_no_replaced_op_alive(self):
        self.enter_context(paddle.pir_utils.IrGuard())
        program, startup = paddle.static.Program(), paddle.static.Program()
        with paddle.static.program_guard(program, startup):
            x = paddle.static.data("x", [None, 4])
            dropped = F.dropout(x * weight(np.ones(4)), 0.5)
            loss = sum([dropped.mean(), dropped.sin().mean()])
            paddle.optimizer.SGD(0.0).minimize(loss)
        executor = paddle.static.Executor(paddle.CustomPlace("nvgpu", 0))
        with paddle.static.scope_guard(paddle.static.Scope()):
            executor.run(startup)
            paddle.seed(1)
            masks = [executor.run(program, {"x": np.ones([9, 4], "f")}, [dropped])[0] for _ in "ab"]
        with paddle.base.dygraph.guard(paddle.CustomPlace("nvgpu", 0)):
            paddle.seed(1)
            np.testing.assert_array_equal(masks, [F.dropout(paddle.ones([9, 4])) for _ in "ab"])


for number in range(COUNT // 2):
    setattr(
        TestRandomPrograms,
        f"test_executor_{number}",
        lambda self, seed=number: self.check_executor(seed),
    )
for number in range(COUNT):
    setattr(TestRandomPrograms, f"test_{number}", lambda self, seed=number: self.check(seed))
