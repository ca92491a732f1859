"""What the compiler folds and drops, and what it leaves alone."""

import numpy as np
import paddle
import paddle.nn.functional as F
from paddle import nn
from paddle_nvgpu.compiler.settings import runners

from tests.support.device import FUSES_PRODUCTS, counting_calls, native, to_device
from tests.support.exported import ExportedCase, launches, predict, weight

IMAGES = [None, 3, None, None]


class PassCase(ExportedCase):
    def check(self, model, arrays, count=None):
        predictor = model.compiled()
        self.assert_near(predict(predictor, *arrays), predict(model.on_cpu(), *arrays), 1e-5)
        if count and FUSES_PRODUCTS:
            self.assertEqual(launches(predictor, *arrays), count)
        return predictor


class TestFolding(PassCase):
    def test_batch_norm_and_scales_leave_one_kernel_for_each_convolution(self):
        def network(x):
            for channels in (3, 8):
                x = F.conv2d(x, weight(self.normal(8, channels, 3, 3)), weight(self.normal(8)))
                statistics = [weight(self.rng.uniform(0.5, 2, 8)) for _ in range(4)]
                x = F.batch_norm(x, *statistics, training=False)
                x = F.hardswish(weight([0.7]) * x + weight([0.1])) * weight([1.5]) + weight([-0.2])
                x = F.dropout(x, 0.3, training=False, mode="downscale_in_infer")
            return x

        for old_format in (False, True):
            self.check(
                self.export(network, IMAGES, old_format=old_format), [self.normal(2, 3, 9, 8)], 2
            )

    def test_a_result_that_is_also_read_unscaled(self):
        def network(x):
            plain = F.conv2d(x, weight(self.normal(4, 3, 1, 1)))
            return plain, plain * weight(self.normal(4, 1, 1))

        self.check(self.export(network, IMAGES), [self.normal(1, 3, 4, 4)], 2)

    def test_a_scale_along_the_width_is_not_one_for_each_channel(self):
        model = self.export(
            lambda x: F.conv2d(x, weight(self.normal(4, 3, 1, 1))) * weight(self.normal(4)), IMAGES
        )
        self.check(model, [self.normal(1, 3, 4, 4)], 1)

    def test_a_huge_scale_does_not_overflow_the_weights(self):
        model = self.export(lambda x: (x @ weight([[1e20], [1e20]])) * weight([1e30]), [None, 2])
        self.assert_near(predict(model.compiled(), np.float32([[1e-30, 2e-30]])), [[3e20]])

    def test_batch_norm_far_from_zero_keeps_its_digits(self):
        statistics = [1e4] * 3, [1e-4] * 3, [1.0] * 3, [0.0] * 3
        model = self.export(
            lambda x: F.batch_norm(x, *map(weight, statistics), epsilon=0.0), IMAGES
        )
        x = 1e4 + self.normal(1, 3, 2, 2) / 100
        self.assert_near(predict(model.compiled(), x), (x.astype(np.float64) - 1e4) * 100)

    def test_a_weight_that_many_products_read_is_stored_once(self):
        def network(x):
            shared = weight(self.normal(256, 256) / 16)
            for _ in range(20):
                x = (paddle.matmul(x, shared, transpose_y=True) + 1).tanh()
                x = (x @ shared * 0.5).tanh()
            return x

        model, before = self.export(network, [None, 256]), paddle.device.memory_allocated()
        predictor = self.check(model, [self.normal(1, 256)])
        self.assertLess(paddle.device.memory_allocated() - before, 4 * 4 * 256**2, predictor)

    def test_a_constant_that_adds_an_axis(self):
        model = self.export(
            lambda x: (x @ weight(self.normal(3, 4))) * weight(np.full((1, 1, 1), 2)), [None, 3]
        )
        self.check(model, [self.normal(5, 3)])


class TestRecognising(PassCase):
    def test_a_transformer_layer_is_seven_kernels(self):
        with paddle.device.device_guard("cpu"):
            layer = nn.TransformerEncoderLayer(32, 2, 48, activation="gelu")
            model = self.export_layer(layer, [None, None, 32], [None, 1, 1, None])
        self.check(model, [self.normal(2, 9, 32), self.normal(2, 1, 1, 9)], 7)

    def test_attention_whose_weights_are_an_output_too(self):
        def network(q, k):
            weights = F.softmax(paddle.matmul(q, k, transpose_y=True))
            return weights @ k, weights

        shape = [None, 2, None, 8]
        self.check(
            self.export(network, shape, shape), [self.normal(1, 2, 3, 8), self.normal(1, 2, 5, 8)]
        )

    def test_more_tensors_than_one_kernel_takes(self):
        model = self.export(
            lambda *xs: sum(x * (at + 2) for at, x in enumerate(xs)).sin(), *[[None]] * 20
        )
        self.check(model, [self.normal(7) for _ in range(20)])


class TestOrderInMemory(PassCase):
    def test_images_stay_channels_last_through_paddles_ops(self):
        def network(x):
            x = F.relu(F.conv2d(x, weight(self.normal(8, 3, 3, 3)), padding=1))
            small = F.conv2d(F.max_pool2d(x, 2), weight(self.normal(4, 8, 1, 1)))
            both = paddle.concat([x, F.interpolate(small, scale_factor=2)], 1)
            return F.conv2d(both, weight(self.normal(2, 12, 3, 3)))

        before = native.settled_count()
        self.check(self.export(network, IMAGES), [self.normal(2, 3, 8, 6)], 6)
        self.assertEqual(native.settled_count(), before)


class TestLeavingAlone(PassCase):
    def test_ops_and_dtypes_that_it_does_not_know(self):
        def network(x, n):
            return F.relu(x.cumsum(0) + 1).sort(), x.astype("float64").exp() + 1, n.T[1:].T * 3 + 1

        model = self.export(network, [None], ([None, None], "int64"))
        n = np.array([[2**60 + 1, 2**60 + 3]])
        predictor = self.check(model, [self.normal(6), n])
        self.assertEqual(predict(predictor, self.normal(6), n)[2].tolist(), [[3 * 2**60 + 10]])
        reasons = dict(runners[predictor].compiled.unfused.keys())
        self.assertEqual(reasons["cumsum"], "the compiler has no rule for it")
        self.assertEqual(reasons["exp"], "it works on float64")

    def test_a_value_is_read_before_it_is_overwritten(self):
        def network(x):
            doubled = x * 2
            earlier = doubled.reshape([-1]) + 1
            paddle.assign(paddle.zeros_like(x), doubled)
            return earlier * (doubled.reshape([-1]) + 3)

        model, x = self.export(network, [2, 3]), self.normal(2, 3)
        self.assert_near(predict(model.compiled(), x), predict(model.uncompiled(), x))

    def test_sizes_are_still_computed_on_the_host(self):
        def network(x):
            half = (paddle.shape(x)[0].astype("float32") * 0.5).astype("int64")
            return F.relu(x.reshape([half, -1]) + 1)

        model = self.export(network, [None])
        self.check(model, [self.normal(6)], 1)

    def test_outputs_that_are_inputs_constants_or_each_other(self):
        def network(x):
            y = F.relu(x)
            return paddle.assign(x), y * 1.0, y * 1.0, weight([1, 2]) * 2

        predictor = self.export(network, [None]).compiled()
        for _ in range(5):
            x = self.normal(4)
            self.assert_near(predict(predictor, x), [x, x.clip(0), x.clip(0), [2, 4]])
            outputs = predictor.run([to_device(x)])
            outputs[1].zero_(), outputs[3].zero_()
            self.assert_near(outputs[2].numpy(), x.clip(0))

    def test_control_flow(self):
        def network(x):
            y = F.relu(x * 2 + 1)
            return paddle.static.nn.cond(y.sum() > 3, lambda: y - 1, lambda: y + 1).exp() * 2

        model = self.export(network, [None])
        for x in ([5, 1], [-1, 0]):
            with counting_calls() as calls:
                self.check(model, [np.float32(x)])
            self.assertTrue(calls["nvgpu_fused"])
