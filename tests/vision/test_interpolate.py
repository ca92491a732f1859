import numpy as np
import paddle
import paddle.nn.functional as F
from paddle import _legacy_C_ops
from paddle.static import InputSpec

from tests.support.channels import channels_last, is_channels_last
from tests.support.device import DeviceCase, on_cpu, to_device
from tests.support.graphs import as_graph, running
from tests.support.inputs import normal
from tests.support.op_case import OpCase


def cubic(distance, a):
    x = np.abs(distance)
    near, far = (a + 2) * x**3 - (a + 3) * x**2 + 1, a * (x**3 - 5 * x**2 + 8 * x - 4)
    return np.select([x < 1, x < 2], [near, far])


def axis_matrix(inputs, outputs, step, mode, align_corners=False, align_mode=0, antialias=False):
    o = np.arange(outputs)
    if mode == "nearest":
        return np.eye(inputs)[(np.float32(step) * o.astype("float32")).astype(int)]
    if align_corners:
        step = (inputs - 1) / max(outputs - 1, 1)
    shift = 0.5 * (antialias or not (align_corners or (align_mode and mode != "bicubic")))
    margin = 0 if antialias else 3
    pixels = np.arange(-margin, inputs + margin)
    distance = (pixels - ((o + shift) * step - shift)[:, None]) / (max(step, 1) if antialias else 1)
    if mode == "bicubic":
        weights = cubic(distance, -0.5 if antialias else -0.75)
    else:
        weights = np.maximum(1 - np.abs(distance), 0)
    return weights / weights.sum(1, keepdims=True) @ np.eye(inputs)[pixels.clip(0, inputs - 1)]


def resized(x, size=None, scale_factor=None, data_format="NCHW", **how):
    result = x if how["mode"] == "nearest" else x.astype("float64")
    first = 1 if data_format.endswith("C") else 2
    for i in range(x.ndim - 2):
        inputs = x.shape[first + i]
        outputs = size[i] if size else int(inputs * scale_factor)
        matrix = axis_matrix(inputs, outputs, inputs / outputs if size else 1 / scale_factor, **how)
        if how["mode"] == "nearest":
            result = result.take(matrix.argmax(1), first + i)
        else:
            result = np.moveaxis(np.tensordot(matrix, result, (1, first + i)), 0, first + i)
    if result.dtype == x.dtype:
        return result
    if how.get("antialias"):
        return np.floor(result + 0.5).clip(0, 255)
    return np.trunc(result.round(7))


def in_mode(mode, *options):
    return [{"mode": mode, **each} for each in options]


class Resizing(OpCase):
    op = F.interpolate
    reference = resized
    # A matrix would spread a NaN over the whole image.
    inputs = [normal(special=(0.0,))]
    shapes = [(2, 5, 6, 7), (1, 1, 2, 3), (0, 3, 4, 4), (1, 259, 3, 2), (1, 16, 9, 11)]
    test_ties = None

    def test_channels_last(self):
        for dtype, options in self.each(self.main_dtypes()):
            for shape in self.shapes[-2:]:
                self.check(self.draw(shape, dtype), options, channels_last)
        self.check_gradients(self.draw(self.shapes[-1], "float64"), self.options[0], channels_last)

    def test_agrees_with_the_cpu(self):
        for (options,) in self.each():
            x = self.rng.normal(size=self.shapes[0])
            with on_cpu():
                theirs = self.op(to_device(x), **options).numpy()
            self.assert_close(self.op(to_device(x), **options), theirs, 4, dtype="float32")


class TestNearestInterp(Resizing):
    inputs = [normal()]
    options = in_mode(
        "nearest",
        {"scale_factor": 2},
        {"size": [4, 23]},
        {"scale_factor": 1.7, "data_format": "NHWC"},
    )

    def test_volumes(self):
        arrays, options = (
            self.draw((2, 3, 2, 4, 3), "float64"),
            {"mode": "nearest", "size": [5, 2, 4]},
        )
        self.check(arrays, options)
        self.check_gradients(arrays, options)


class TestLinearInterp(Resizing):
    shapes = [(2, 5, 7), (1, 1, 1), (1, 8, 300)]
    options = in_mode(
        "linear", {"size": [1]}, {"scale_factor": 2.5}, {"size": [4], "data_format": "NWC"}
    )


class TestBilinearInterp(Resizing):
    options = in_mode(
        "bilinear",
        {"scale_factor": 2},
        {"size": [4, 11], "align_corners": True},
        {"scale_factor": 0.7 * 2.5, "align_mode": 1},
        {"size": [3, 5], "data_format": "NHWC"},
    )

    def test_gradient_of_a_large_enlargement(self):
        for shape in ((2, 3, 1, 1), (1, 2, 2, 3)):
            options = {"mode": "bilinear", "size": [40, 33]}
            self.check_gradients(self.draw(shape, "float64"), options)
            self.check_narrow_gradients(self.draw(shape, "bfloat16"), options, "bfloat16")

    def test_positions_that_rounding_leaves_just_short_of_a_pixel(self):
        ramp = [(np.arange(50.0).reshape(1, 1, 5, 10), "float64")]
        for options in in_mode(
            "bilinear",
            *({"scale_factor": factor} for factor in (3, 5, 7)),
            {"size": [197, 442], "align_corners": True},
            {"size": [245, 3], "align_mode": 1},
        ):
            self.check(ramp, options)
            self.check_gradients(ramp, options)

    def test_lone_row_comes_from_the_edge(self):
        x = self.rng.normal(size=(1, 2, 4, 4))
        self.assert_close(F.interpolate(to_device(x), [1, 4], mode="bilinear"), x[:, :, :1])

    def test_nan_stays_local(self):
        x = np.zeros((1, 1, 2, 6))
        x[..., 3] = np.nan
        got = F.interpolate(to_device(x), scale_factor=2, mode="bilinear")
        self.assert_close(got[0, 0, 0], [0] * 5 + [np.nan] * 4 + [0] * 3)

    def test_an_infinite_edge_stays_infinite(self):
        got = F.interpolate(to_device([[[[-np.inf, 1, 1]]]]), scale_factor=2, mode="bilinear")
        self.assert_close(got[0, 0], [[-np.inf] * 3 + [1] * 3] * 2)

    def test_flat_bytes_stay_flat(self):
        x = to_device(np.full((1, 1, 7, 9), 255), "uint8")
        self.assert_close(F.interpolate(x, [23, 13], mode="bilinear"), np.full((1, 1, 23, 13), 255))

    def test_result_stays_channels_last(self):
        x = channels_last(self.rng.normal(size=(2, 3, 4, 5)), "float32")
        self.assertTrue(is_channels_last(F.interpolate(x, scale_factor=2, mode="bilinear")))


class TestTrilinearInterp(Resizing):
    shapes = [(2, 3, 3, 4, 5), (1, 5, 2, 1, 3)]
    options = in_mode(
        "trilinear",
        {"size": [4, 1, 7]},
        {"size": [2, 5, 3], "align_corners": True, "data_format": "NDHWC"},
    )


class TestBicubicInterp(Resizing):
    options = in_mode("bicubic", {"scale_factor": 2.5}, {"size": [4, 11], "align_corners": True})


class TestInterpAntialias(Resizing):
    shapes = [(2, 3, 14, 23), (1, 5, 3, 2)]
    options = [
        {"antialias": True, **each}
        for mode in ("bilinear", "bicubic")
        for each in in_mode(mode, {"size": [5, 29]}, {"size": [1, 3]})
    ] + [{"antialias": True, "mode": "bilinear", "size": [6, 9], "align_corners": True}]

    def assert_results(self, results, arrays, options):
        if arrays[0][1] != "uint8":
            return super().assert_results(results, arrays, options)
        exact = resized(arrays[0][0].astype("float64"), **options).clip(0, 255)
        self.assertLessEqual(np.abs(results.numpy() - exact).max(), 0.5 + 1e-9)


class Legacy(Resizing):
    """Models saved by Paddle 1 give one scale for both axes."""

    shapes = [(2, 5, 6, 7), (1, 8, 2, 3)]
    # Paddle's old op interface tries to make a view dense after freeing its data.
    test_gradients_of_shapes_and_views = None

    def op(x, mode, scale_factor):
        run = getattr(_legacy_C_ops, f"{mode}_interp")
        settings = ("interp_method", mode, "align_corners", False, "align_mode", 0)
        return run(x, None, "scale", scale_factor, *settings)


class TestLegacyNearestInterp(Legacy):
    options = in_mode("nearest", {"scale_factor": 2.0})


class TestLegacyBilinearInterp(Legacy):
    options = in_mode("bilinear", {"scale_factor": 2.0})
    inputs = [normal(special=())]


class TestSizesFromTensors(DeviceCase):
    def test_in_a_graph(self):
        def program(x, like, size, scale):
            return [
                F.interpolate(x, paddle.shape(like)[2:], mode="bilinear"),
                F.interpolate(x, size, mode="bilinear"),
                F.interpolate(x, [size[0], 9], mode="bilinear"),
                F.interpolate(x, scale_factor=scale, mode="bilinear"),
            ]

        images = InputSpec([None, 3, None, None], "float32", stop_gradient=False)
        graph = as_graph(program, [images, images, InputSpec([2], "int32"), InputSpec([1])])
        values = self.rng.normal(size=(2, 3, 4, 6))
        x = to_device(values, "float32", grad=True)
        others = paddle.zeros([2, 3, 6, 9]), to_device([6, 9], "int32"), to_device([1.5], "float32")
        with running("bilinear_interp", "bilinear_interp_grad"):
            results = graph(x, *others)
            paddle.add_n(results).sum().backward()
        for result in results:
            self.assert_close(result, resized(values, [6, 9], mode="bilinear"))
        rows, columns = (axis_matrix(n, n * 3 // 2, 2 / 3, "bilinear").sum(0) for n in (4, 6))
        self.assert_close(x.grad, np.broadcast_to(4 * np.outer(rows, columns), values.shape))

    def test_size_that_rounds_to_nothing(self):
        with self.assertRaisesRegex(ValueError, r"\[1, 1, 2, 2\] cannot be resized to \[0, 0\]"):
            F.interpolate(paddle.ones([1, 1, 2, 2]), scale_factor=0.1)
