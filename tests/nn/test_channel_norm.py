import os
import unittest.mock

import numpy as np
import paddle
import paddle.nn.functional as F

from tests.support import layouts
from tests.support.channels import channels_last, is_channels_last
from tests.support.device import DeviceCase, dtype_of, to_device, to_host
from tests.support.graphs import running
from tests.support.inputs import normal
from tests.support.normalization import EPSILON, NormCase, standardized

PER_CHANNEL = normal(shape=lambda shape: shape[1:2])
# Whole packs of channels and of positions, neither, several tiles of channels, and long channels.
SHAPES = [(3, 8, 2, 4), (2, 6, 3, 5), (2, 136, 5), (2, 2, 2, 3, 400), (1, 8, 700)]


def per_channel(values, x):
    return values.reshape(-1, *[1] * (x.ndim - 2))


def other_axes(x):
    return (0, *range(2, x.ndim))


def running_statistics(channels):
    return np.arange(channels) / 4 - 1, np.arange(channels) / 8 + 0.5


class ChannelNormCase(NormCase):
    inputs = [normal(), PER_CHANNEL, PER_CHANNEL]
    shapes = SHAPES

    def test_channels_last_memory(self):
        for shape, options in self.each(self.shapes):
            self.check_gradients(self.draw(shape, "float64"), options, channels_last)
            for dtype in ("float32", "bfloat16"):
                arrays = self.draw(shape, dtype)
                weights = self.draw_weights(arrays, options)
                self.check(arrays, options, channels_last)
                dense = self.backward(arrays, options, weights)
                for position, got in self.backward(arrays, options, weights, channels_last).items():
                    self.assert_close(got, to_host(dense[position]), self.grad_slack)

    def test_memory_order_is_kept(self):
        tensors = self.place(self.draw(self.shapes[0], "float16"), channels_last)
        self.assertTrue(is_channels_last(self.op(*tensors, **self.options[0])))

    def check_channels_last_format(self):
        for dtype, options in self.each(["float32", "float16"]):
            arrays = self.draw(self.shapes[0], dtype)
            (weight,) = self.draw_weights(arrays, options)
            x = to_device(np.moveaxis(arrays[0][0], 1, -1), dtype, grad=True)
            out = self.op(x, *self.place(arrays[1:], layouts.dense), data_format="NHWC", **options)
            out.backward(to_device(np.moveaxis(weight, 1, -1), dtype))
            self.assert_results(out.moveaxis(-1, 1), arrays, options)
            want = to_host(self.backward(arrays, options, [weight])[0])
            self.assert_close(x.grad.moveaxis(-1, 1), want, self.grad_slack)

    def check_second_derivatives(self):
        """Against finite differences of the first, which other tests have tried."""
        for (options,) in self.each():
            arrays = self.draw((2, 3, 2, 2), "float64")
            values = [v for v, _ in arrays] + self.draw_weights(arrays, options)
            weights = [to_device(self.rng.normal(size=v.shape)) for v, _ in arrays]

            def penalty(values, options=options, weights=weights):
                *inputs, dout = tensors = [to_device(v, grad=True) for v in values]
                first = paddle.grad(self.op(*inputs, **options), inputs, dout, create_graph=True)
                return sum((g * w).sum() for g, w in zip(first, weights, strict=True)), tensors

            total, tensors = penalty(values)
            total.backward()
            for position in (0, 1, 3):
                step = 1e-6 * self.rng.normal(size=values[position].shape)
                ahead, behind = (
                    penalty([v + sign * step if i == position else v for i, v in enumerate(values)])
                    for sign in (1, -1)
                )
                np.testing.assert_allclose(
                    np.sum(to_host(tensors[position].grad) * step),
                    (ahead[0] - behind[0]).item() / 2,
                    rtol=1e-6,
                    err_msg=f"input {position} with {options}",
                )


class TestBatchNorm(ChannelNormCase):
    shapes = [*SHAPES, (300, 5), (0, 4, 2)]
    options = [{"training": True}, {"training": False}]
    test_channels_last_format = ChannelNormCase.check_channels_last_format
    test_second_derivatives = ChannelNormCase.check_second_derivatives

    def op(x, weight, bias, **options):
        dtype = "float64" if dtype_of(x) == "float64" else "float32"
        statistics = (to_device(values, dtype) for values in running_statistics(len(weight)))
        return F.batch_norm(x, *statistics, weight, bias, **options)

    def reference(x, weight, bias, training):
        mean, variance = (per_channel(values, x) for values in running_statistics(len(weight)))
        z = standardized(x, other_axes(x)) if training else (x - mean) / np.sqrt(variance + EPSILON)
        return z * per_channel(weight, x) + per_channel(bias, x)


class TestInstanceNorm(ChannelNormCase):
    test_each_gradient_alone = None  # Paddle insists on the gradient of x
    test_second_derivatives = ChannelNormCase.check_second_derivatives

    def op(x, weight, bias):
        return F.instance_norm(x, weight=weight, bias=bias)

    def reference(x, weight, bias):
        return standardized(x, other_axes(x)[1:]) * per_channel(weight, x) + per_channel(bias, x)


class TestGroupNorm(ChannelNormCase):
    shapes = [*SHAPES, (3, 12), (0, 4, 2)]
    options = [{"groups": 2}]
    test_channels_last_format = ChannelNormCase.check_channels_last_format

    def op(x, weight, bias, groups, **options):
        return F.group_norm(x, groups, weight=weight, bias=bias, **options)

    def reference(x, weight, bias, groups):
        sets = x.reshape(len(x), groups, np.prod(x.shape[1:]) // groups)
        z = standardized(sets, -1, 1e-5).reshape(x.shape)
        return z * per_channel(weight, x) + per_channel(bias, x)

    def test_groups_must_divide_the_channels(self):
        with self.assertRaisesRegex(ValueError, "group"):
            F.group_norm(to_device(np.ones((1, 5, 2))), 2)


class TestLayers(DeviceCase):
    def setUp(self):
        super().setUp()
        self.x = self.rng.integers(-9, 9, (3, 4, 2, 5)).astype("float64")

    def test_running_statistics(self):
        def static(channels):
            return paddle.jit.to_static(paddle.nn.BatchNorm2D(channels), full_graph=True)

        mean, variance = 0.19 * self.x.mean((0, 2, 3)), 0.81 + 0.19 * self.x.var((0, 2, 3))
        for make in (paddle.nn.BatchNorm2D, paddle.nn.BatchNorm, paddle.nn.SyncBatchNorm, static):
            for dtype in ("float32", "float16"):
                layer, x = make(4), to_device(self.x, dtype)
                for _ in range(2):
                    out = layer(x)
                    self.assert_close(out, standardized(self.x, (0, 2, 3)))
                out.backward(x)
                self.assert_close(layer.bias.grad, self.x.sum((0, 2, 3)))
                layer.eval()
                deviation = np.sqrt(per_channel(variance, self.x) + EPSILON)
                self.assert_close(layer(x), (self.x - per_channel(mean, self.x)) / deviation)
                self.assert_close(layer._mean, mean)
                self.assert_close(layer._variance, variance)

    def test_inference_in_a_legacy_program(self):
        feed = dict(zip(("Mean", "Variance"), running_statistics(4), strict=True))
        feed |= {"X": self.x, "Scale": np.full(4, 2.0), "Bias": np.full(4, 3.0)}
        with paddle.pir_utils.OldIrGuard(), running("batch_norm_infer"):
            program = paddle.static.Program()
            block = program.global_block()
            inputs = {
                name: block.create_var(name=name, shape=values.shape, dtype="float64")
                for name, values in feed.items()
            }
            outputs = {
                name: block.create_var(name=name, dtype="float64")
                for name in ("Y", "SavedMean", "SavedVariance")
            }
            outputs |= {"MeanOut": inputs["Mean"], "VarianceOut": inputs["Variance"]}
            block.append_op(
                type="batch_norm", inputs=inputs, outputs=outputs, attrs={"is_test": True}
            )
            (out,) = paddle.static.Executor(paddle.CustomPlace("nvgpu", 0)).run(
                program, feed, ["Y"]
            )
        mean, variance = (per_channel(values, self.x) for values in running_statistics(4))
        np.testing.assert_allclose(out, 2 * (self.x - mean) / np.sqrt(variance + EPSILON) + 3)

    def test_without_parameters(self):
        absent = {"weight_attr": False, "bias_attr": False}
        for layer, axes in (
            (paddle.nn.BatchNorm2D(4, **absent), (0, 2, 3)),
            (paddle.nn.InstanceNorm2D(4, **absent), (2, 3)),
            (paddle.nn.GroupNorm(1, 4, **absent), (1, 2, 3)),
        ):
            x = to_device(self.x, "float32", grad=True)
            out = layer(x)
            out.sum().backward()
            self.assert_close(out, standardized(self.x, axes))
            self.assert_close(x.grad, 0 * self.x, scale=1)

    def test_one_value_per_channel_passes_through(self):
        layer, x = paddle.nn.BatchNorm1D(2), to_device([[3, 4]], "float32", grad=True)
        out = layer(x)
        (2 * out).sum().backward()
        self.assert_close(out, [[3, 4]])
        self.assert_close(x.grad, [[2, 2]])
        self.assert_close(layer.bias.grad, [0, 0])
        self.assert_close(layer._variance, [1, 1])

    def test_sync_batch_norm_kernel_refuses_to_train_on_several_ranks(self):
        self.enter_context(unittest.mock.patch.dict(os.environ, PADDLE_TRAINERS_NUM="2"))
        with self.assertRaisesRegex(NotImplementedError, "among 2 ranks"):
            paddle.nn.SyncBatchNorm.forward.__wrapped__(
                paddle.nn.SyncBatchNorm(4), to_device(self.x, "float32")
            )
