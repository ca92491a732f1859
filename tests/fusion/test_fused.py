"""The generated kernels of fused groups, against NumPy in float64."""

import os
import subprocess
import sys

import numpy as np
import paddle
import paddle.nn.functional as F
from scipy import special

from tests.support.convolution import conv
from tests.support.device import FUSES_PRODUCTS, index_limit, native
from tests.support.exported import ExportedCase, environment, launches, predict, weight

MAY_COMPILE = os.environ.get("NVGPU_COMPILE") != "0"
IS_UNFUSED = not (MAY_COMPILE and FUSES_PRODUCTS)
# The libraries add a long sum's terms one after another, which rounds more.
BY_THE_LIBRARY = {"tolerance": 1e-5, "count": None}
IMAGES = [None, None, None, None]


def convolved(x, *weight_and_options, **options):
    return conv(x.astype(np.float64), *weight_and_options, **options)


def hard_swish(x):
    return x * np.clip(x + 3, 0, 6) / 6


def images(channels):
    return [None, channels, None, None]


class FusedCase(ExportedCase):
    def check(self, predictor, arrays, want, count=1, tolerance=2e-6):
        least = BY_THE_LIBRARY["tolerance"] if IS_UNFUSED else 0
        self.assert_near(predict(predictor, *arrays), want, max(tolerance, least))
        if count and not IS_UNFUSED:
            self.assertEqual(launches(predictor, *arrays), count)


class TestConvolutions(FusedCase):
    def convolution(self, shape, stride=1, padding=(0, 0, 0, 0), dilation=1, groups=1, **how):
        w, bias = self.normal(*shape), self.normal(shape[0])
        channels = shape[1] * groups

        def network(x):  # channels-last, so that nothing has to be turned
            options = stride, list(padding), dilation, groups, "NHWC"
            return F.hardswish(F.conv2d(x, weight(w), weight(bias), *options))

        predictor = self.export(network, [None, None, None, channels]).compiled(
            how.get("precision", "float32")
        )
        for batch, height, width in how.get("sizes", [(1, 9, 8), (3, 12, 17)]):
            x = self.normal(batch, channels, height, width)
            want = hard_swish(
                convolved(x, w, stride, padding, dilation, groups) + bias[:, None, None]
            )
            last = [each.transpose(0, 2, 3, 1) for each in (x, want)]
            self.check(
                predictor, last[:1], last[1], how.get("count", 1), how.get("tolerance", 2e-6)
            )

    def test_one_by_one(self):
        self.convolution((40, 24, 1, 1))
        self.convolution((12, 8, 1, 1), stride=2)

    def test_windows(self):
        self.convolution((36, 8, 3, 3), padding=(1, 1, 1, 1))
        self.convolution((36, 12, 2, 3), stride=2, padding=(0, 2, 3, 1), dilation=2)

    def test_channels_that_fill_no_pack(self):
        self.convolution((7, 3, 7, 7), stride=2, padding=(3, 3, 3, 3))
        self.convolution((1, 6, 1, 1))

    def test_a_long_sum_that_warps_share(self):
        self.convolution((20, 260, 3, 3), sizes=[(1, 3, 3), (2, 5, 4)])

    def test_enough_positions_for_the_large_tiles(self):
        side = 40 if native.emulated else 160
        for shape in ((16, 16, 3, 3), (72, 16, 2, 4)):  # whose sums no card leaves to the library
            self.convolution(shape, sizes=[(2, side, side + 3)])

    def test_a_large_layer_that_slower_tensor_cores_leave_to_the_library(self):
        how = {} if native.devices()[0]["capability"] in (80, 90, 100) else BY_THE_LIBRARY
        self.convolution((72, 16, 3, 3), sizes=[(2, 160, 163)], **how)

    def test_groups(self):
        self.convolution((24, 4, 3, 3), groups=3)
        self.convolution((10, 1, 3, 3), groups=5)

    def test_depthwise(self):
        self.convolution((8, 1, 3, 3), padding=(1, 1, 1, 1), groups=8)
        self.convolution((12, 1, 5, 5), stride=2, padding=(2, 1, 0, 2), groups=12)
        self.convolution((6, 1, 7, 3), padding=(3, 3, 2, 2), dilation=2, groups=6)

    def test_depthwise_on_enough_positions_for_more_pixels(self):
        side = 64 if native.emulated else 200
        self.convolution((48, 1, 5, 5), stride=1, groups=48, sizes=[(1, side, side + 1)])

    def test_half_precision(self):
        self.convolution((24, 16, 3, 3), precision="float16", tolerance=3e-3)
        self.convolution((24, 6, 1, 1), precision="bfloat16", tolerance=3e-2)

    def test_same_padding_and_a_residual(self):
        w = self.normal(4, 4, 4, 3)
        model = self.export(
            lambda x, y: F.relu(F.conv2d(x, weight(w), None, 2, "SAME") + y), images(4), images(4)
        )
        predictor, x = model.compiled(), self.normal(2, 4, 7, 8)
        convolution = convolved(x, w, 2, (1, 2, 0, 1))
        for shape in [(2, 4, 4, 4), (1, 4, 1, 4), (2, 4, 1, 1)]:
            y = self.normal(*shape)
            self.check(predictor, [x, y], np.maximum(convolution + y, 0), count=2)

    def test_a_residual_that_is_larger_than_the_convolution(self):
        w, x, y = self.normal(4, 4, 3, 3), self.normal(1, 4, 3, 3), self.normal(2, 4, 5, 6)
        model = self.export(lambda x, y: F.conv2d(x, weight(w)) * y, images(4), images(4))
        self.check(model.compiled(), [x, y], convolved(x, w) * y, count=None)

    def test_transposed(self):
        for filters, taps in [(8, (2, 2)), (1, (2, 3))]:
            w, x = self.normal(6, filters, *taps), self.normal(2, 6, 5, 7)
            model = self.export(
                lambda x, w=w: F.sigmoid(F.conv2d_transpose(x, weight(w), stride=w.shape[2:])),
                images(6),
            )
            spread = np.einsum("nchw,coij->nohiwj", x.astype(np.float64), w)
            want = special.expit(spread.reshape(2, filters, 5 * taps[0], 7 * taps[1]))
            self.check(model.compiled(), [x], want, count=2)

    def test_infinities_and_nans_stay_what_they_are(self):
        w, x = np.abs(self.normal(8, 4, 3, 3)), self.normal(1, 4, 12, 12)
        x[0, 0, 1, 1], x[0, 1, 5, 5], x[0, 2, 10, 10] = np.inf, -np.inf, np.nan
        model = self.export(lambda x: F.conv2d(x, weight(w), padding=1), images(4))
        if not IS_UNFUSED:  # a library may transform its inputs, which spreads them further
            self.check(model.compiled(), [x], convolved(x, w, padding=(1, 1, 1, 1)), count=2)

    def test_tf32_when_it_is_asked_for(self):
        w, x = self.normal(16, 32, 3, 3), self.normal(1, 32, 6, 6)
        predictor = self.export(lambda x: F.conv2d(x, weight(w)), images(32)).compiled()
        with environment(FLAGS_cudnn_allow_tf32="1", NVIDIA_TF32_OVERRIDE="1"):
            got = predict(predictor, x)
        self.assert_near(got, convolved(x, w), 2e-3)
        self.assertTrue(IS_UNFUSED or np.abs(got - convolved(x, w)).max() > 1e-3)

    def test_inputs_that_do_not_fit(self):
        w = self.normal(4, 3, 3, 3)
        predictor = self.export(lambda x: F.conv2d(x, weight(w)), images(3)).compiled()
        with self.assertRaisesRegex(ValueError, r"\[4, 3, 3, 3\].*\[1, 5, 4, 4\]"):
            predict(predictor, self.normal(1, 5, 4, 4))
        with self.assertRaisesRegex(ValueError, "smaller than the window"):
            predict(predictor, self.normal(1, 3, 2, 4))
        self.assertEqual(predict(predictor, self.normal(0, 3, 4, 5)).shape, (0, 4, 2, 3))

    def test_tensors_past_32_bit_offsets(self):
        w, x = self.normal(4, 4, 3, 3), self.normal(2, 4, 9, 9)
        predictor = self.export(lambda x: F.relu(F.conv2d(x, weight(w))), images(4)).compiled()
        with index_limit(255):
            self.check(predictor, [x], np.maximum(convolved(x, w), 0), count=None)


class TestProducts(FusedCase):
    def test_ranks_and_widths(self):
        for shape, width in [
            ((5, 48), 40),
            ((2, 33, 48), 40),
            ((48,), 40),
            ((2, 3, 4, 5, 48), 40),
            ((19, 7), 9),
        ]:
            with self.subTest(shape=shape):
                w, bias, x = self.normal(shape[-1], width), self.normal(width), self.normal(*shape)
                model = self.export(
                    lambda x, w=w, b=bias: F.gelu(x @ weight(w) + weight(b)), list(shape)
                )
                linear = x.astype(np.float64) @ w + bias
                self.check(
                    model.compiled(), [x], linear * special.ndtr(linear), count=int(len(shape) < 5)
                )

    def test_transposed_factors(self):
        w, x = self.normal(12, 20), self.normal(2, 20, 9)
        model = self.export(lambda x: paddle.matmul(x, weight(w), True, True), [2, 20, None])
        self.check(model.compiled(), [x], x.transpose(0, 2, 1).astype(np.float64) @ w.T, count=2)

    def test_a_long_sum_is_as_accurate_as_float32(self):
        w, x = np.abs(self.normal(4096, 16)), np.abs(self.normal(16, 4096))
        predictor = self.export(lambda x: x @ weight(w), [None, 4096]).compiled()
        self.check(predictor, [x], x.astype(np.float64) @ w, tolerance=4e-7)


FORMULAS = {
    "arithmetic": (
        lambda x, y: (x + y) * (x - 2) / (y.abs() + 1),
        lambda x, y: (x + y) * (x - 2) / (abs(y) + 1),
    ),
    "extremes": (
        lambda x, y: paddle.maximum(x, y).clip(-0.5, 1) + paddle.minimum(x, y) + F.relu6(9 * x),
        lambda x, y: np.maximum(x, y).clip(-0.5, 1) + np.minimum(x, y) + (9 * x).clip(0, 6),
    ),
    "powers": (
        lambda x, y: (
            x**2
            + x**3
            + y.abs() ** 1.5
            + x.abs() ** y
            + y.abs().sqrt()
            + x.square().add(x * 0 + 1).rsqrt()
        ),
        lambda x, y: (
            x**2 + x**3 + abs(y) ** 1.5 + abs(x) ** y + abs(y) ** 0.5 + (x * x + 1) ** -0.5
        ),
    ),
    "waves": (
        lambda x, y: x.sin() + x.cos() * y.erf() + x.exp().reciprocal() + y.abs().log() + y.tanh(),
        lambda x, y: (
            np.sin(x) + np.cos(x) * special.erf(y) + np.exp(-x) + np.log(abs(y)) + np.tanh(y)
        ),
    ),
    "activations": (
        lambda x, y: (
            F.silu(x)
            + F.mish(y)
            + F.hardsigmoid(x, 0.2, 0.5)
            + F.leaky_relu(y, 0.1)
            + F.gelu(x, True)
        ),
        lambda x, y: (
            x * special.expit(x)
            + y * np.tanh(np.log1p(np.exp(y)))
            + (0.2 * x + 0.5).clip(0, 1)
            + np.where(y > 0, y, 0.1 * y)
            + x / 2 * (1 + np.tanh((2 / np.pi) ** 0.5 * (x + 0.044715 * x**3)))
        ),
    ),
    "choices": (
        lambda x, y: paddle.where(x > y, x, 2 * y) + (x <= y).astype("float32"),
        lambda x, y: np.where(x > y, x, 2 * y) + (x <= y),
    ),
}


class TestElementwise(FusedCase):
    def test_formulas(self):
        x, y = self.normal(3, 1, 37), self.normal(5, 37)
        for name, (network, reference) in FORMULAS.items():
            with self.subTest(name):
                predictor = self.export(network, [None, None, None], [None, None]).compiled()
                self.check(predictor, [x, y], reference(x.astype(np.float64), y), count=None)

    def test_a_cast_rounds_even_inside_a_group(self):
        x, counts = self.normal(50), np.arange(50)
        model = self.export(
            lambda x, n: x.astype("float16").astype("float32") * n.astype("float32"),
            [None],
            ([None], "int64"),
        )
        self.check(model.compiled(), [x, counts], x.astype(np.float16) * counts.astype(np.float64))

    def test_a_product_is_rounded_before_it_is_subtracted(self):
        x = self.normal(100)
        predictor = self.export(lambda x, y: (x * x - y * y).sqrt(), [None], [None]).compiled()
        self.check(predictor, [x, x], np.zeros(100))

    def test_views_cost_no_launch(self):
        def network(x):
            first, second = x.reshape([0, 2, -1, 6]).transpose([0, 2, 1, 3]).chunk(2, -1)
            return first[:, 1:] * second[:, :-1] + x[:, 0, -3:].unsqueeze([1, 2])

        x = self.normal(2, 8, 6)
        first, second = np.split(x.reshape(2, 2, -1, 6).transpose(0, 2, 1, 3), 2, -1)
        want = first[:, 1:].astype(np.float64) * second[:, :-1] + x[:, 0, None, None, -3:]
        self.check(self.export(network, [None, None, 6]).compiled(), [x], want)


class TestRows(FusedCase):
    def test_a_layer_norm_in_plain_ops(self):
        def network(x, y):
            centred = (x + y) - (x + y).mean(-1, keepdim=True)
            return centred / (centred.square().mean(-1, keepdim=True) + 1e-5).sqrt()

        predictor = self.export(network, [None, None], [None]).compiled()
        for shape in [(7, 1), (70, 5), (3, 768), (2, 5000), (2, 40000)]:
            x, y = self.normal(*shape), self.normal(shape[1])
            total = x.astype(np.float64) + y
            want = (total - total.mean(-1, keepdims=True)) / np.sqrt(
                total.var(-1, keepdims=True) + 1e-5
            )
            self.check(predictor, [x, y], want, count=None, tolerance=2e-5)

    def test_a_residual_and_a_layer_norm(self):
        scale, shift = self.normal(4, 6), self.normal(4, 6)
        model = self.export(
            lambda x, y: F.layer_norm(x + y, [4, 6], weight(scale.ravel()), weight(shift.ravel())),
            [None, 4, 6],
            [None, 4, 6],
        )
        x, y = self.normal(9, 4, 6), self.normal(9, 4, 6)
        total, axes = x.astype(np.float64) + y, {"axis": (1, 2), "keepdims": True}
        want = (total - total.mean(**axes)) / np.sqrt(total.var(**axes) + 1e-5) * scale + shift
        self.check(model.compiled(), [x, y], want)

    def test_a_softmax_along_the_channels(self):
        x = self.normal(2, 5, 3, 4)
        x[0, 1] = -np.inf
        predictor = self.export(lambda x: F.softmax(x * 3, 1), IMAGES).compiled()
        self.check(predictor, [x], special.softmax(3 * x.astype(np.float64), 1))

    def test_results_of_one_value_for_each_row(self):
        x = self.normal(3, 4, 50)
        model = self.export(
            lambda x: [x.exp().sum(-1), x.abs().max([1, 2], keepdim=True).log()], [None] * 3
        )
        want = [np.exp(x.astype(np.float64)).sum(-1), np.log(np.abs(x).max((1, 2), keepdims=True))]
        self.check(model.compiled(), [x], want, count=2)

    def test_a_row_is_summed_before_it_is_broadcast(self):
        predictor = self.export(
            lambda x, y: x.sin().sum(-1, keepdim=True) * y, [None, None], [None, None]
        ).compiled()
        x, y = self.normal(3, 1), self.normal(3, 8)
        self.check(predictor, [x, y], np.sin(x.astype(np.float64)) * y, count=None)


class TestAttention(FusedCase):
    def attention(self, width, value_width, sizes, hidden=-1e4):
        def network(q, k, v, mask):
            weights = F.softmax(paddle.matmul(q * 0.5, k, transpose_y=True) / 3 + mask)
            return (weights @ v).transpose([0, 2, 1, 3])

        shapes = [[None, None, None, size] for size in (width, width, value_width, None)]
        predictor = self.export(network, *shapes).compiled()
        for batch, heads, queries, keys in sizes:
            q, k = self.normal(batch, heads, queries, width), self.normal(batch, 1, keys, width)
            v = self.normal(batch, heads, keys, value_width)
            mask = np.where(self.rng.random((batch, 1, queries, keys)) < 0.3, hidden, 0).astype(
                "float32"
            )
            mask[..., 0] = 0
            scores = q.astype(np.float64) @ k.swapaxes(2, 3) / 6 + mask
            if hidden == np.finfo(np.float32).min:  # which swallows the scores
                mask[0, 0, 0], scores[0, :, 0] = hidden, 0
            want = (special.softmax(scores, -1) @ v).transpose(0, 2, 1, 3)
            self.check(predictor, [q, k, v, mask], want, count=int(batch < 3), tolerance=4e-6)

    def test_odd_widths(self):
        self.attention(15, 10, [(2, 3, 1, 1), (1, 2, 33, 150), (2, 2, 20, 20)])

    def test_few_blocks_and_many(self):
        self.attention(
            16, 16, [(1, 2, 17, 40), (20, 2 if native.emulated else 16, 33, 35)], -np.inf
        )

    def test_a_query_whose_keys_are_all_hidden_by_the_lowest_float(self):
        sizes = [(1, 2, 17, 40), (20, 2 if native.emulated else 16, 33, 35)]
        self.attention(16, 16, sizes, np.finfo(np.float32).min)


class TestBeforeKernelsAreReady(ExportedCase):
    def test_all_of_these_run_step_by_step(self):
        if not MAY_COMPILE:
            self.assertEqual(native.kernels_loaded(), 0)
            return
        command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", __file__]
        variables = os.environ | {"NVGPU_COMPILE": "0", "NVGPU_CACHE_MIB": "0"}
        done = subprocess.run(command, env=variables, capture_output=True, text=True)
        self.assertEqual(done.returncode, 0, done.stdout[-6000:])
