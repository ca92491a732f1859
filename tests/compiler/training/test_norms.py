"""Group, instance and batch norms against NumPy."""

import numpy as np
import paddle
import paddle.nn.functional as F
from paddle import nn

from tests.support.device import to_device
from tests.support.training import (
    run_both_passes,
    static,
)
from tests.support.training_rules import RuleCase, differences


class TestGroupNorm(RuleCase):
    @staticmethod
    def normalized(x, groups, scale=(1,), shift=(0,)):
        sets = x.reshape(len(x), groups, -1)
        normal = (sets - sets.mean(-1, keepdims=True)) / np.sqrt(sets.var(-1, keepdims=True) + 1e-5)
        return np.tanh(
            (normal.reshape(x.shape).T.swapaxes(-1, -2) * scale + shift).swapaxes(-1, -2).T
        )

    def test_each_rank_and_number_of_groups(self):
        for shape, groups in (
            ((2, 6, 3, 4), 3),
            ((3, 4, 5), 1),
            ((1, 4, 2, 1, 3), 4),
            ((2, 6, 1, 1), 2),
        ):
            data_format = {3: "NCL", 4: "NCHW", 5: "NCDHW"}[len(shape)]
            self.check(
                lambda x, w, b, g=groups, f=data_format: F.group_norm(
                    x, g, w, b, data_format=f
                ).tanh(),
                lambda x, w, b, g=groups: self.normalized(x, g, w, b),
                self.normal(*shape) + 3,
                *self.normal(2, shape[1]),
                tolerance=1e-4,
            )

    def test_channels_last_with_no_scale(self):
        self.check(
            lambda x: F.group_norm(x, 2, data_format="NHWC").tanh(),
            lambda x: np.moveaxis(self.normalized(np.moveaxis(x, 3, 1), 2), 1, 3),
            self.normal(2, 3, 2, 4),
        )

    def test_after_a_bias(self):
        self.check(
            lambda x, b: F.group_norm(x + b.reshape([1, -1, 1, 1]), 2).tanh(),
            lambda x, b: self.normalized(x + b.reshape(1, -1, 1, 1), 2),
            self.normal(2, 6, 2, 3),
            3 * self.normal(6),
        )

    def test_instance_norm(self):
        self.check(
            lambda x, w, b: F.instance_norm(x, weight=w, bias=b).tanh(),
            lambda x, w, b: self.normalized(x, 3, w, b),
            self.normal(2, 3, 2, 4),
            *self.normal(2, 3),
        )

    def test_unknown_sizes(self):
        compiled = static(lambda x, w: F.group_norm(x, 2, w, w).tanh(), [None, 4, None, None], [4])
        for shape in ((2, 4, 3, 2), (1, 4, 1, 5)):
            arrays = self.normal(*shape), self.normal(4)
            wanted = differences(lambda x, w: self.normalized(x, 2, w, w), arrays)
            self.assert_near(run_both_passes(compiled, arrays), wanted, 1e-4)
        self.assertEqual(self.unfused(), set())


class TestBatchNorm(RuleCase):
    def test_each_format(self):
        for data_format, axes in (("NCHW", (0, 2, 3)), ("NHWC", (0, 1, 2))):
            running = [paddle.zeros([4]), paddle.ones([4])]

            def ours(x, scale, shift, data_format=data_format, running=running):
                return F.batch_norm(
                    x, *running, scale, shift, True, 0.75, data_format=data_format
                ).tanh()

            def theirs(x, scale, shift, axes=axes):
                normal = (x - x.mean(axes, keepdims=True)) / np.sqrt(
                    x.var(axes, keepdims=True) + 1e-5
                )
                return np.tanh(normal * np.expand_dims(scale, axes) + np.expand_dims(shift, axes))

            x = self.normal(2, 4, 3, 4) + 2
            self.check(ours, theirs, x, self.normal(4), self.normal(4))
            want = [0.25 * x.mean(axes), 0.75 + 0.25 * x.var(axes)]
            self.assert_near([each.numpy() for each in running], want, 1e-5)

    def test_frozen_statistics(self):
        mean, variance = self.normal(4), abs(self.normal(4)) + 0.5
        for options in ({"training": False}, {"training": True, "use_global_stats": True}):
            running = [to_device(each) for each in (mean, variance)]

            def ours(x, scale, shift, options=options, running=running):
                return F.batch_norm(x, *running, scale, shift, data_format="NCL", **options).tanh()

            def theirs(x, scale, shift):
                normal = (x.swapaxes(1, 2) - mean) / np.sqrt(variance + 1e-5)
                return np.tanh(normal * scale + shift).swapaxes(1, 2)

            self.check(ours, theirs, self.normal(2, 4, 3), self.normal(4), self.normal(4))
            np.testing.assert_array_equal([each.numpy() for each in running], [mean, variance])

    def test_one_layer_both_frozen_and_not(self):
        def twice(x, running):
            first = F.batch_norm(x, *running, None, None, True, use_global_stats=True)
            return first * F.batch_norm(x, *running, None, None, True, 0.5)

        x, results = self.normal(6, 3) + 2, []
        for wrap in (static, lambda function: function):
            running = [paddle.zeros([3]), paddle.ones([3])]
            results.append(run_both_passes(wrap(lambda x, r=running: twice(x, r)), [x]))
        self.assert_near(*results, 1e-4)

    def test_statistics_move_even_if_the_result_is_unused(self):
        norm, x = nn.BatchNorm1D(3, momentum=0.5), self.normal(6, 3)
        run_both_passes(static(lambda x: (norm(x), x * 2)[1]), [x])
        self.assert_near(norm._mean.numpy(), x.mean(0) / 2, 1e-5)
