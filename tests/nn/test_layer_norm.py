import itertools

import numpy as np
import paddle
import paddle.incubate.nn.functional as fused
import paddle.nn.functional as F

from tests.support.device import DeviceCase, dtype_of, to_device
from tests.support.inputs import normal
from tests.support.normalization import EPSILON, NormCase, standardized
from tests.support.op_case import OpCase

PER_COLUMN = normal(shape=lambda shape: shape[-1:])
# Whole packs or not, several rows to a warp or several warps to a row, and too long for registers.
SHAPES = [(2, 5, 24), (3, 7), (70, 8), (37, 768), (3, 4096), (2, 8200), (1, 20600), (0, 8)]


def layer_norm(x, weight=1.0, bias=0.0):
    return standardized(x, -1) * weight + bias


def rms_norm(x, weight=1.0, bias=0.0, epsilon=EPSILON):
    return x / np.sqrt((x * x).sum(-1, keepdims=True) / x.shape[-1] + epsilon) * weight + bias


class TestLayerNorm(NormCase):
    reference = layer_norm
    inputs = [normal(), PER_COLUMN, PER_COLUMN]
    shapes = SHAPES

    def op(x, weight, bias):
        return F.layer_norm(x, x.shape[-1], weight, bias)

    def test_more_rows_than_the_gradient_has_blocks(self):
        self.check_narrow_gradients(self.draw((9000, 64), "float32"), {}, "float32")
        self.check_narrow_gradients(self.draw((150, 7), "float32"), {}, "float32")


class TestLayerNormOfTwoAxesWithoutParameters(OpCase):
    kernel = "layer_norm"
    inputs = [normal()]
    shapes = [(3, 2, 8), (2, 3, 3)]

    def op(x):
        return F.layer_norm(x, x.shape[1:], epsilon=2**-10)

    def reference(x):
        return standardized(x, (1, 2), 2**-10)


class TestRmsNorm(NormCase):
    inputs = [normal(), PER_COLUMN]
    shapes = SHAPES

    def op(x, weight):
        return F.rms_norm(x, x.shape[-1:], weight)[0]

    def reference(x, weight):
        return rms_norm(x, weight, epsilon=1e-5)

    def test_inverse_root_mean_square(self):
        x = self.rng.normal(size=(2, 3, 8))
        out, inverse = F.rms_norm(to_device(x), [8], eps=1e-4)
        self.assert_close(out, rms_norm(x, epsilon=1e-4))
        self.assert_close(inverse.flatten(), (np.mean(x * x, -1).ravel() + 1e-4) ** -0.5)


class IncubatingCase(OpCase):
    """Other names for the same maths."""

    inputs = [normal(), PER_COLUMN]
    shapes = [(5, 16)]
    dtypes = ["float32", "bfloat16"]
    reference = rms_norm
    test_gradients = test_gradients_of_shapes_and_views = None
    test_result_dtypes_are_those_of_the_cpu = None

    def test_gradients_of_every_dtype(self):
        for dtype in self.dtypes:
            arrays = self.draw(self.shapes[0], dtype)
            weights = self.draw_weights(arrays, {})
            for position, got in self.backward(arrays, {}, weights).items():
                steps = self.directions(arrays[position][0].ravel()[:40])
                slopes = [
                    self.slope(arrays, {}, weights, position, self.spread(step, arrays[position]))
                    for step in steps
                ]
                self.assert_close(got.flatten()[:40], slopes, self.grad_slack)

    @staticmethod
    def spread(step, array):
        return np.pad(step, (0, array[0].size - step.size)).reshape(array[0].shape)


class TestFastRmsNorm(IncubatingCase):
    def op(x, weight):
        return fused.fast_rms_norm(x, weight)[0]


class TestFusedRmsNormExt(IncubatingCase):
    def op(x, weight):
        return fused.fused_rms_norm_ext(x, weight)[0]

    def test_the_result_has_the_dtype_and_the_digits_of_the_weight(self):
        for length, dtypes in itertools.product((7, 8), itertools.permutations(self.dtypes)):
            x, weight = self.rng.integers(-9, 9, (2, length)).astype("float64")
            out = self.op(to_device(x[None], dtypes[0]), to_device(weight, dtypes[1]))
            self.assertEqual(dtype_of(out), dtypes[1])
            self.assert_close(out[0], rms_norm(x, weight))


class TestFusedRmsNormQuant(IncubatingCase):
    inputs = [normal(), PER_COLUMN, PER_COLUMN]

    def op(x, weight, bias):
        return fused.fused_rms_norm(x, weight, bias, 1e-5, 1)[0]


class TestFastLn(IncubatingCase):
    reference = layer_norm
    inputs = [normal(), PER_COLUMN, PER_COLUMN]

    def op(x, weight, bias):
        return fused.fast_ln(x, weight, bias)[0]


class TestFusedResiduals(DeviceCase):
    def setUp(self):
        super().setUp()
        self.values = [*self.rng.normal(size=(2, 3, 8)), *self.rng.normal(size=(3, 8))]
        self.tensors = [to_device(values, "float32") for values in self.values]

    def test_sum_is_normalized_and_returned(self):
        x, residual, bias, weight, shift = self.values
        arguments = (self.tensors[0], *self.tensors[3:], 1e-5)
        added = {"begin_norm_axis": 1, "residual": self.tensors[1], "bias": self.tensors[2]}

        out, total = fused.fused_rms_norm(*arguments, **added)[:2]
        self.assert_close(total, x + residual + bias)
        self.assert_close(out, rms_norm(x + residual + bias, weight, shift))

        out, total = fused.fused_layer_norm(*arguments, residual_alpha=2, **added)[:2]
        self.assert_close(total, x + 2 * residual + bias)
        self.assert_close(out, layer_norm(x + 2 * residual + bias, weight, shift))

        for unused in ({}, {"quant_scale": 0.2, "quant_max_bound": 127, "quant_min_bound": -127}):
            out = fused.fused_layer_norm(self.tensors[0], None, None, 1e-5, **added, **unused)[0]
            self.assert_close(out, x + residual + bias)

    def test_quantized_output(self):
        limits = {"quant_scale": 0.5, "quant_max_bound": 127, "quant_min_bound": -127}
        out = fused.fused_rms_norm(self.tensors[0], *self.tensors[3:], 1e-5, 1, **limits)[0]
        want = np.clip(rms_norm(self.values[0], *self.values[3:]) * 0.5 * 127, -127, 127)
        self.assertEqual(out.dtype, paddle.int8)
        np.testing.assert_allclose(out.numpy(), want, atol=0.501)


class TestStaticGraph(DeviceCase):
    def test_half_input_and_float_parameters(self):
        layer = paddle.jit.to_static(paddle.nn.LayerNorm(8), full_graph=True)
        x = self.rng.integers(-9, 9, (3, 8)).astype("float64")
        out = layer(to_device(x, "float16"))
        out.sum().backward()
        self.assert_close(out, layer_norm(x))
        self.assert_close(layer.weight.grad, layer_norm(x).sum(0), dtype="float16")
