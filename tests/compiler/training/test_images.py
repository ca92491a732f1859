"""Padding and shuffling between convolutions give eager mode's values, and keep channels last."""

import numpy as np
import paddle
import paddle.nn.functional as F

from tests.support.device import native
from tests.support.training import run_both_passes, static
from tests.support.training_rules import RuleCase

MODES = {"constant": "constant", "reflect": "reflect", "replicate": "edge", "circular": "wrap"}


def shuffled(api, x, groups):
    batch, channels, *sides = x.shape
    parts = x.reshape([batch, groups, channels // groups, *sides])
    return api.transpose(parts, [0, 2, 1, 3, 4]).reshape(x.shape)


class TestImages(RuleCase):
    def test_each_mode_of_padding(self):
        for mode, name in MODES.items():
            options = {"constant_values": 1.5} if mode == "constant" else {}
            self.check(
                lambda x, mode=mode: F.pad(x * x, [2, 1, 0, 3], mode, 1.5).sin(),
                lambda x, name=name, options=options: np.sin(
                    np.pad(x * x, [(0, 0), (0, 0), (0, 3), (2, 1)], name, **options)
                ),
                self.normal(1, 2, 10, 9),
            )

    def test_a_shuffle(self):
        self.check(
            lambda x: shuffled(paddle, x * x, 2).sin(),
            lambda x: np.sin(shuffled(np, x * x, 2)),
            self.normal(2, 6, 2, 3),
        )

    def test_between_convolutions_under_autocast(self):
        def layers(x, first, depthwise, second, bias):
            x = F.pad(F.conv2d(x, first, bias).tanh(), [1, 2, 1, 1], "reflect")
            left, right = F.conv2d(x, second).chunk(2, 1)
            right = F.conv2d(right, depthwise, padding=1, groups=6).astype(left.dtype)
            return F.conv2d(shuffled(paddle, paddle.concat([left, right], 1), 2), second).mean(
                [2, 3]
            )

        shapes = (2, 4, 7, 8), (12, 4, 1, 1), (6, 1, 3, 3), (12, 12, 3, 3), (12,)
        arrays = [self.normal(*shape) / 3 for shape in shapes]
        wanted, settled = run_both_passes(layers, arrays), native.settled_count()
        with paddle.amp.auto_cast(dtype="bfloat16"):
            got = run_both_passes(static(layers), arrays)
        for result, value in zip(got, wanted, strict=True):
            np.testing.assert_allclose(result, value, atol=2**-5 * abs(value).max())
        self.assertEqual(self.unfused(), {"conv2d", "conv2d_grad"})
        # Only the input's gradient leaves in another order.
        self.assertLessEqual(native.settled_count() - settled, 1)
