import itertools
import math

import numpy as np
import paddle
import paddle.nn.functional as F

from tests.support.channels import channels_last, is_channels_last
from tests.support.device import DeviceCase, index_limit, on_cpu, to_device, to_host
from tests.support.graphs import as_graph, running
from tests.support.inputs import Kind, indices, normal, positive
from tests.support.op_case import OpCase, as_list

# Whole packs of channels or not, and rows wide enough for threads to share a window.
IMAGES = [(2, 3, 5, 6), (1, 8, 4, 37), (0, 2, 4, 4)]
VOLUMES = [(2, 2, 4, 5, 4), (1, 8, 3, 3, 4)]


def sliding(sizes, kernel_size, stride=None, padding=0, ceil_mode=False):
    """For each axis, each window's ends, which may lie in the padding."""
    settings = np.broadcast_arrays(sizes, kernel_size, stride or kernel_size)
    for d, (size, width, step) in enumerate(zip(*settings, strict=True)):
        if padding == "SAME":
            total = max((size - 1) // step * step + width - size, 0)
            before, after = total // 2, total - total // 2
        else:
            before, after = [padding] * 2 if isinstance(padding, int) else padding[2 * d :][:2]
        count = (math.ceil if ceil_mode else math.floor)((size + before + after - width) / step) + 1
        yield [(i * step - before, i * step - before + width) for i in range(count)]


def adaptive(sizes, output_size):
    for size, count in zip(*np.broadcast_arrays(sizes, output_size), strict=True):
        yield [(i * size // count, math.ceil((i + 1) * size / count)) for i in range(count)]


def pooled(x, windows, reduce):
    """Calls reduce(values, their indices in the plane, the ends) for each window."""
    windows = list(windows)
    positions = np.arange(math.prod(x.shape[2:])).reshape(x.shape[2:])
    results = []
    for ends in itertools.product(*windows):
        where = positions[tuple(slice(max(begin, 0), end) for begin, end in ends)].ravel()
        results.append(reduce(x.reshape(*x.shape[:2], positions.size)[..., where], where, ends))
    return np.stack(results, -1).reshape(*x.shape[:2], *map(len, windows))


def windows_of(x, **options):
    return (adaptive if "output_size" in options else sliding)(x.shape[2:], **options)


def max_pool(x, **options):
    return pooled(x, windows_of(x, **options), lambda values, *_: values.max(-1))


def max_pool_with_index(x, **options):
    index = pooled(x, windows_of(x, **options), lambda values, where, _: where[values.argmax(-1)])
    return max_pool(x, **options), index


def average_pool(x, exclusive=True, **options):
    def average(values, where, ends):
        limits = np.add(x.shape[2:], 0 if exclusive else options["padding"])
        padded = math.prod(
            min(end, most) - begin for (begin, end), most in zip(ends, limits, strict=True)
        )
        return values.sum(-1) / (where.size if exclusive else padded)

    return pooled(x, windows_of(x, **options), average)


class PoolCase(OpCase):
    inputs = [normal()]
    shapes = IMAGES

    def test_channels_last_memory(self):
        for shape, options in self.each(self.shapes[:2]):
            self.check_gradients(self.draw(shape, "float64"), options, channels_last)
            for dtype in ("float32", "bfloat16"):
                self.check(self.draw(shape, dtype, Kind.SPECIAL), options, channels_last)
                arrays = self.draw(shape, dtype, Kind.TIED)
                self.check(arrays, options, channels_last)
                weights = self.draw_weights(arrays, options)
                want = to_host(self.backward(arrays, options, weights)[0])
                self.assert_close(self.backward(arrays, options, weights, channels_last)[0], want)

    def test_memory_order_is_kept(self):
        tensors = self.place(self.draw(self.shapes[1], "float16"), channels_last)
        self.assertTrue(is_channels_last(as_list(self.op(*tensors, **self.options[0]))[0]))

    def test_paths_for_huge_tensors(self):
        with index_limit(64):
            self.check(self.draw(self.shapes[0], "float32"), self.options[0])
            self.check_gradients(self.draw(self.shapes[0], "float64"), self.options[0])

    def check_channels_last_format(self):
        op, reference = self.op, self.reference
        name = {4: "NHWC", 5: "NDHWC"}[len(self.shapes[0])]
        self.op = lambda x, **options: op(x, data_format=name, **options)
        self.reference = lambda x, **options: np.moveaxis(
            reference(np.moveaxis(x, -1, 1), **options), 1, -1
        )
        for (options,) in self.each():
            arrays = [(np.moveaxis(self.draw(self.shapes[0], "float64")[0][0], 1, -1), "float64")]
            self.check(arrays, options)
            self.check_gradients(arrays, options)


class TestMaxPool2d(PoolCase):
    kernel = "pool2d"
    op = F.max_pool2d
    reference = max_pool
    options = [
        {"kernel_size": 3, "stride": 2, "padding": 1},
        {"kernel_size": [2, 3], "stride": [3, 1], "padding": [1, 0, 0, 2]},
        {"kernel_size": [3, 4], "stride": 2, "padding": "SAME"},
        {"kernel_size": 3, "stride": 2, "ceil_mode": True},
    ]
    test_channels_last_format = PoolCase.check_channels_last_format

    def test_a_tie_gives_the_gradient_to_the_first(self):
        x = to_device([[[[1, 5, 5, 5, 0]]]], "float32", grad=True)
        F.max_pool2d(x, [1, 3], 1).sum().backward()
        self.assert_close(x.grad, [[[[0, 2, 1, 0, 0]]]])


class TestAveragePool2d(PoolCase):
    kernel = "pool2d"
    op = F.avg_pool2d
    reference = average_pool
    options = [
        {"kernel_size": 3, "stride": 2, "padding": 1},
        {"kernel_size": [3, 4], "stride": 2, "padding": 1, "exclusive": False, "ceil_mode": True},
        {"kernel_size": 2, "padding": "SAME"},
    ]
    test_channels_last_format = PoolCase.check_channels_last_format

    def test_second_derivative(self):
        x, u = self.rng.normal(size=(2, 2, 3, 5, 6))
        x, dy = to_device(x, grad=True), to_device(np.ones((2, 3, 3, 3)), grad=True)
        (dx,) = paddle.grad(self.op(x, **self.options[0]), x, dy, create_graph=True)
        self.assert_close(paddle.grad(dx, dy, to_device(u))[0], average_pool(u, **self.options[0]))


class TestAdaptiveAveragePool2d(PoolCase):
    kernel = "pool2d"
    op = F.adaptive_avg_pool2d
    reference = average_pool
    options = [{"output_size": [3, 2]}, {"output_size": 1}, {"output_size": [7, 4]}]
    test_channels_last_format = PoolCase.check_channels_last_format

    def test_size_from_a_tensor_in_a_graph(self):
        x = self.rng.normal(size=IMAGES[0])
        graph = as_graph(lambda x, size: F.adaptive_avg_pool2d(x, [size[0], size[1]]))
        with running("pool2d"):
            out = graph(to_device(x), to_device([3, 2], "int32"))
        self.assert_close(out, average_pool(x, output_size=[3, 2]))


class TestMaxPool3d(PoolCase):
    kernel = "pool3d"
    op = F.max_pool3d
    reference = max_pool
    shapes = VOLUMES
    options = [{"kernel_size": [2, 3, 2], "stride": [1, 2, 3], "padding": 1}]


class TestAveragePool3d(TestMaxPool3d):
    op = F.avg_pool3d
    reference = average_pool
    test_channels_last_format = PoolCase.check_channels_last_format


class TestMaxPool2dWithIndex(PoolCase):
    reference = max_pool_with_index
    options = [
        {"kernel_size": 3, "stride": 2, "padding": 1},
        {"output_size": [3, 2]},
        {"output_size": 1},
    ]

    def op(x, **options):
        name = "adaptive_" * ("output_size" in options) + f"max_pool{x.ndim - 2}d"
        return getattr(F, name)(x, return_mask=True, **options)


class TestMaxPool3dWithIndex(TestMaxPool2dWithIndex):
    kernel = "max_pool3d_with_index"
    shapes = VOLUMES
    options = [{"kernel_size": 2, "stride": [1, 2, 1]}, {"output_size": [2, 2, 3]}]


class TestLpPool2d(PoolCase):
    op = F.lp_pool2d
    inputs = [positive(special=(np.nan, np.inf, 0.0))]
    options = [
        {"norm_type": 2, "kernel_size": 3, "stride": 2, "padding": 1},
        {"norm_type": 1.5, "kernel_size": 2},
        {"norm_type": np.inf, "kernel_size": 2},
    ]
    test_channels_last_format = PoolCase.check_channels_last_format

    def reference(x, norm_type, **options):
        windows = windows_of(x, **options)
        return pooled(x, windows, lambda values, *_: np.linalg.norm(values, norm_type, -1))

    def test_a_window_of_zeros_passes_no_gradient(self):
        x = to_device([[[0, 0, 3, -4]]], "float32", grad=True)
        F.lp_pool1d(x, 2, 2).sum().backward()
        self.assert_close(x.grad, [[[0, 0, 0.6, -0.8]]])


class TestFractionalMaxPool2d(PoolCase):
    """Only Paddle defines where the windows lie, so its CPU kernel says, on a ramp."""

    options = [
        {"output_size": 3, "random_u": 0.3},
        {"output_size": [1, 3], "kernel_size": 2, "random_u": 0.9},
    ]

    def op(x, **options):
        return getattr(F, f"fractional_max_pool{x.ndim - 2}d")(x, return_mask=True, **options)

    def reference(x, **options):
        sizes = x.shape[2:]
        ramp = np.arange(math.prod(sizes), dtype="float64").reshape(1, 1, *sizes)
        with on_cpu():
            first, last = (
                TestFractionalMaxPool2d.op(paddle.to_tensor(values), **options)[1].numpy()[0, 0]
                for values in (-ramp, ramp)
            )
        begins, ends = np.unravel_index(first, sizes), np.unravel_index(last, sizes)
        along = [
            tuple(slice(None) if a == d else 0 for a in range(len(sizes)))
            for d in range(len(sizes))
        ]
        windows = [
            list(zip(begins[d][i], ends[d][i] + 1, strict=True)) for d, i in enumerate(along)
        ]
        return (
            pooled(x, windows, lambda values, *_: values.max(-1)),
            pooled(x, windows, lambda values, where, _: where[values.argmax(-1)]),
        )

    def test_random_windows_follow_the_seed(self):
        x = to_device(np.arange(40.0**2).reshape(1, 1, 40, 40))

        def draws():
            paddle.seed(5)
            return [F.fractional_max_pool2d(x, 17).numpy().tobytes() for _ in range(8)]

        self.assertEqual(draws(), draws())
        self.assertGreater(len(set(draws())), 1)

    def test_too_small_an_input_is_refused(self):
        with self.assertRaisesRegex(ValueError, "too small"):
            F.fractional_max_pool2d(to_device(np.ones((1, 1, 3, 3))), 3, 2)


class TestFractionalMaxPool3d(TestFractionalMaxPool2d):
    kernel = "fractional_max_pool3d"
    shapes = VOLUMES
    options = [{"output_size": [2, 2, 3], "random_u": 0.6}]
    test_random_windows_follow_the_seed = test_too_small_an_input_is_refused = None


def unpooled_size(shape):
    return math.prod(2 * size for size in shape[2:])


class TestUnpool(OpCase):
    inputs = [normal(), indices(unpooled_size, negative=False, unique=True)]
    shapes = [(2, 2, 3, 2), (0, 2, 2, 2)]

    def op(x, index):
        return getattr(F, f"max_unpool{x.ndim - 2}d")(x, index, 2)

    def reference(x, index):
        out = np.zeros((*x.shape[:2], unpooled_size(x.shape)), x.dtype)
        planes = (*x.shape[:2], math.prod(x.shape[2:]))
        np.put_along_axis(out, index.reshape(planes), x.reshape(planes), 2)
        return out.reshape(*x.shape[:2], *(2 * size for size in x.shape[2:]))


class TestUnpool3d(TestUnpool):
    kernel = "unpool3d"
    shapes = [(2, 2, 2, 1, 3)]


class TestEdges(DeviceCase):
    def test_one_dimension(self):
        x = self.rng.normal(size=(2, 3, 90))
        options = {"kernel_size": 41, "stride": 7, "padding": 3}
        self.assert_close(F.avg_pool1d(to_device(x), **options), average_pool(x, **options))
        got = F.max_pool1d(to_device(x), return_mask=True, **options)
        for result, want in zip(got, max_pool_with_index(x, **options), strict=True):
            self.assert_close(result, want)

    def test_a_window_wholly_in_the_padding(self):
        x = to_device([[[1, 2, 3]]], "float32", grad=True)
        out, index = F.max_pool1d(x, 2, padding=1, ceil_mode=True, return_mask=True)
        out.backward(paddle.ones_like(out))
        self.assert_close(out, [[[1, 3, np.finfo("float32").min]]], scale=0)
        self.assert_close(index, [[[0, 2, -1]]])
        self.assert_close(x.grad, [[[1, 0, 1]]])

    def test_an_input_without_positions(self):
        image, volume = to_device(np.ones((1, 1, 0, 2))), to_device(np.ones((1, 1, 0, 2, 2)))
        for got, want in (
            (F.max_pool2d(image, 2, padding=1), 0),
            (F.max_pool2d(image, 2, padding=1, return_mask=True)[0], np.nan),
            (F.lp_pool2d(image, 2, 2, padding=1), 0),
            (F.avg_pool2d(image, 2, padding=1), np.nan),
            (F.avg_pool3d(volume, 2, padding=1), 0),
            (F.adaptive_avg_pool3d(volume, 1), np.nan),
        ):
            self.assertGreater(got.size, 0)
            self.assert_close(got, np.full(got.shape, want))

    def test_negative_padding_is_refused(self):
        with self.assertRaisesRegex(ValueError, r"padding must be .* but is \[-1, -1\]"):
            F.avg_pool2d(to_device(np.ones((1, 1, 6, 6))), 2, padding=-1)
