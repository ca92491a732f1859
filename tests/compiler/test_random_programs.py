"""Seeded random models give the same results compiled and not. NVGPU_RANDOM_MODELS counts them."""

import os

import numpy as np
import paddle
import paddle.nn.functional as F

from tests.support.device import native
from tests.support.exported import RECORDED_RUN, ExportedCase, predict, weight

COUNT = int(os.environ.get("NVGPU_RANDOM_MODELS", 8 if native.emulated else 24))
STEPS = 14
UNARY = (
    F.relu,
    F.sigmoid,
    F.hardswish,
    F.silu,
    paddle.tanh,
    paddle.abs,
    F.gelu,
    paddle.assign,
    F.softsign,
)
BINARY = (paddle.add, paddle.subtract, paddle.multiply, paddle.maximum)


class Builder:
    """Every value is an image of the input's size, or one that broadcasts to it."""

    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)

    def pick(self, choices):
        return choices[self.rng.integers(len(choices))]

    def constant(self, *shape, low=-1.0):
        return weight(self.rng.uniform(low, 1, shape))

    def alike(self, x):
        return self.pick([each for each in self.values if each.shape[1] in (1, x.shape[1])] or [x])

    def unary(self, x):
        return self.pick(UNARY)(x)

    def binary(self, x):
        return self.pick(BINARY)(*[x, self.alike(x)][:: self.pick((1, -1))])

    def affine(self, x):
        shape = self.pick([(1,), (x.shape[1], 1, 1), (1, x.shape[1], 1, 1)])
        return self.pick((paddle.add, paddle.multiply))(x, self.constant(*shape))

    def scale(self, x):
        return paddle.scale(
            x, self.pick((1.0, -0.5)), self.pick((0.0, 0.25)), self.pick((True, False))
        )

    def convolution(self, x):
        taps, groups = self.pick((1, 3)), self.pick((1, 1, x.shape[1]))
        filters = x.shape[1] if groups > 1 else self.pick((3, 4, 8))
        w = self.rng.normal(size=(filters, x.shape[1] // groups, taps, taps))
        bias = self.constant(filters) if self.pick((True, False)) else None
        return F.conv2d(x, weight(w / np.sqrt(w[0].size)), bias, padding=taps // 2, groups=groups)

    def batch_norm(self, x):
        vectors = [self.constant(x.shape[1], low=low) for low in (-1, 0.5, -1, -1)]
        return F.batch_norm(x, *vectors, training=False)

    def linear(self, x):
        last = x.transpose([0, 2, 3, 1]) @ self.constant(x.shape[1], self.pick((4, 5)))
        return (last * 0.5).transpose([0, 3, 1, 2])

    def reduction(self, x):
        reduced = self.pick((paddle.mean, paddle.max))(
            x, self.pick(([1], [-1], [2, 3])), keepdim=True
        )
        return self.pick((x - reduced, reduced, F.softmax(x, self.pick((1, -1)))))

    def pooling(self, x):
        return self.pick((F.max_pool2d, F.avg_pool2d))(x, 3, 1, 1)

    def parts(self, x):
        first, second = paddle.concat([x, self.unary(x)], 1).chunk(2, 1)
        return self.pick((first * second, second[:, :1]))

    def in_place(self, x):
        changed = paddle.assign(x)
        before = changed * 2
        changed = paddle.static.setitem(changed, (slice(None), 0), 0.5)
        return before + changed

    def __call__(self, x):
        self.values = [x]
        kinds = [self.unary, self.binary, self.affine, self.convolution] * 2
        kinds += [
            self.scale,
            self.batch_norm,
            self.linear,
            self.reduction,
            self.pooling,
            self.parts,
            self.in_place,
        ]
        for _ in range(STEPS):
            recent = self.values[-1] if self.rng.random() < 0.7 else self.pick(self.values)
            self.values.append(self.pick(kinds)(recent))
        return [self.values[-1] * 1.0, self.pick(self.values[1:]) * 1.0]


class TestRandomModels(ExportedCase):
    def check(self, seed):
        channels = (3, 4, 8)[seed % 3]
        model = self.export(Builder(seed), [None, channels, None, None])
        compiled, plain = model.compiled(), model.uncompiled()
        for shape in [(1, channels, 2, 9)] + [(2, channels, 5, 4)] * (RECORDED_RUN + 1):
            x = self.normal(*shape)
            for got, want in zip(predict(compiled, x), predict(plain, x), strict=True):
                self.assertEqual(got.shape, want.shape)
                np.testing.assert_allclose(got, want, rtol=1e-4, atol=1e-5)


for _seed in range(COUNT):
    setattr(TestRandomModels, f"test_seed_{_seed}", lambda self, seed=_seed: self.check(seed))
