"""The ops that are views in eager mode: as copies, in graphs, and as the views themselves."""

import itertools

import numpy as np
import paddle

from tests.support.device import DeviceCase, to_device, uncompiled
from tests.support.dtypes import ALL_TYPES, COMPLEXES, INEXACT, rounded
from tests.support.graphs import as_graph, running, without_views

SHAPE = (4, 5, 1, 6)


def same(function):
    return function, function


def windows(x):
    return np.lib.stride_tricks.sliding_window_view(x, 3, axis=1)[:, ::1]


# Each is (kernels, op, reference).
SLICES = [
    (["slice", "slice_grad"], *same(lambda x: x[1:3, -2:])),
    (["slice", "slice_grad"], *same(lambda x: x[-1, :, 0, 2:99])),
    (["slice", "slice_grad"], *same(lambda x: x[2, 3, 0, -1])),
    (["slice"], *same(lambda x: x[3:1])),
    (["strided_slice", "strided_slice_grad"], *same(lambda x: x[::2, 1::3])),
    (["strided_slice", "strided_slice_grad"], *same(lambda x: x[::-1, 3:0:-2, :, -2::-3])),
    (["strided_slice", "strided_slice_grad"], *same(lambda x: x[-1, 99:-99:-2, None])),
]
OTHERS = [
    (["transpose", "transpose_grad"], *same(lambda x: x.transpose([3, 0, -2, 1]))),
    (["squeeze", "squeeze_grad"], *same(lambda x: x.squeeze(2))),
    (["unsqueeze", "unsqueeze_grad"], lambda x: x.unsqueeze([0, -1]), lambda x: x[None, ..., None]),
    (["diagonal", "diagonal_grad"], *same(lambda x: x.diagonal(1, 3, 0))),
    (["diagonal", "diagonal_grad"], *same(lambda x: x.diagonal(-2, 0, 1))),
    (["unbind"], lambda x: x.unbind(1)[3], lambda x: x[:, 3]),
    (["split"], lambda x: x.split([1, 3, 2], -1)[1], lambda x: x[..., 1:4]),
    (["split_with_num"], lambda x: x.split(2, 0)[1], lambda x: x[2:]),
]
OVERLAPPING = [
    (["tensor_unfold_grad"], lambda x: x.unfold(1, 3, 1), windows),
    (
        ["tensor_unfold_grad"],
        lambda x: x.unfold(1, 2, 3),
        lambda x: windows(np.pad(x, PAD_ONE))[:, ::3, ..., :2],
    ),
    (["as_strided_grad"], lambda x: x.as_strided([3, 4], [2, 1]), lambda x: x.ravel()[STEPS]),
    (
        ["as_strided_grad"],
        lambda x: x.as_strided([3, 2], [7, 2]),
        lambda x: x.ravel()[[[0, 2], [7, 9], [14, 16]]],
    ),
    (["tensor_unfold_grad"], lambda x: x[::-2].unfold(-3, 3, 1), lambda x: windows(x[::-2])),
    (
        ["as_strided_grad"],
        lambda x: x.as_strided([2, 2], [0, 1]),
        lambda x: x.ravel()[[[0, 1]] * 2],
    ),
    # The offset and the strides count in the memory, whatever view of it the input is.
    (
        ["as_strided_grad"],
        lambda x: x[1:].T.as_strided([3, 4], [2, 1], 31 * x.element_size()),
        lambda x: x.ravel()[31 + STEPS],
    ),
]
PAD_ONE = [(0, 0), (0, 1), (0, 0), (0, 0)]
STEPS = 2 * np.arange(3)[:, None] + np.arange(4)


class ViewChecks:
    """`run` is a context in which to call, and `prepare` turns an op into what is called."""

    def check(self, kernels, op, reference, dtype="float32"):
        values = rounded(self.rng.integers(0, 9, SHAPE), dtype)
        sources = reference(np.arange(values.size).reshape(SHAPE))
        weights = self.rng.integers(1, 9, np.shape(sources))
        x = to_device(values, dtype, grad=True)
        with running(*self.expected_kernels(kernels)):
            out = self.prepare(op)(x)
            out.backward(to_device(weights, dtype))
        self.assert_close(out, reference(values), slack=0)
        want = np.bincount(np.ravel(sources), weights.ravel(), values.size).reshape(SHAPE)
        self.assert_close(x.grad, want, slack=0)

    def prepare(self, op):
        return op

    def expected_kernels(self, kernels):
        return kernels

    def test_slices(self):
        for case in SLICES:
            with self.subTest(case[0]):
                self.check(*case)

    def test_other_views(self):
        for case in OTHERS:
            with self.subTest(case[0]):
                self.check(*case)

    def test_parts_of_complex_numbers(self):
        values, weights = np.array([1 + 2j, 3 - 4j]), np.array([5.0, 6.0])
        pairs = np.stack([values.real, values.imag], -1)
        cases = [
            (["real", "real_grad"], paddle.real, values.real, weights, weights),
            (["imag", "imag_grad"], paddle.imag, values.imag, weights, 1j * weights),
            (["as_real", "as_complex"], paddle.as_real, pairs, pairs, values),
        ]
        for (kernels, op, want, dout, dx), dtype in itertools.product(cases, COMPLEXES):
            with self.subTest(kernels):
                x = to_device(values, dtype, grad=True)
                with running(*self.expected_kernels(kernels)):
                    out = self.prepare(op)(x)
                    out.backward(to_device(dout).cast(out.dtype))
                self.assert_close(out, want, slack=0)
                self.assert_close(x.grad, dx, slack=0)


class TestAsCopies(ViewChecks, DeviceCase):
    def setUp(self):
        super().setUp()
        self.enter_context(without_views())

    def test_every_dtype(self):
        for (_, op, reference), dtype in itertools.product(SLICES + OTHERS, ALL_TYPES):
            values = rounded(self.rng.integers(0, 9, SHAPE), dtype)
            self.assert_close(op(to_device(values, dtype)), reference(values), slack=0)

    def test_slices_follow_python(self):
        x = to_device(np.arange(4))
        for start, end, step in itertools.product(range(-6, 6), range(-6, 6), (1, 3, -1, -2)):
            got = paddle.strided_slice(x, [0], [start], [end], [step])
            self.assert_close(got, np.arange(4)[start:end:step])

    def test_in_place(self):
        x = to_device([[1, 2, 3]])
        self.assert_close(x.squeeze_(0), [1, 2, 3])
        self.assert_close(x.unsqueeze_(1), [[1], [2], [3]])


@uncompiled
class TestInGraphs(ViewChecks, DeviceCase):
    prepare = staticmethod(as_graph)

    def test_positions_that_are_known_only_at_run_time(self):
        def pick(x, i):
            return x[i], x[i:], paddle.unsqueeze(x, i), paddle.split(x, 2, i)[1]

        values = np.arange(8).reshape(4, 2)
        with running("slice", "unsqueeze", "split_with_num"):
            got = as_graph(pick)(to_device(values), to_device(-1))
        want = values[-1], values[-1:], values[..., None], values[:, 1:]
        for tensor, array in zip(got, want, strict=True):
            self.assert_close(tensor, array)

    def test_sizes_that_are_known_only_at_run_time(self):
        def regroup(x):
            rows = paddle.shape(x)[0]
            return x.reshape([rows, 1, -1]).squeeze(1)[: rows - 1] + paddle.full(
                [rows - 1, 1], rows
            )

        spec = paddle.static.InputSpec([None, 2], "float32")
        graph = as_graph(regroup, [spec])
        for rows in (3, 5):
            self.assert_close(graph(paddle.zeros([rows, 2])), np.full((rows - 1, 2), rows))


class TestAsViews(ViewChecks, DeviceCase):
    """Paddle's own kernels, whose gradients call our fill and strided_copy."""

    def expected_kernels(self, kernels):
        return []

    def test_half_and_complex_gradients(self):
        for case, dtype in itertools.product(SLICES + OTHERS, ("bfloat16", "complex64")):
            self.check(*case, dtype)

    def test_gradients_add_up_where_windows_overlap(self):
        for (position, case), dtype in itertools.product(enumerate(OVERLAPPING), INEXACT):
            with self.subTest(position, dtype=dtype), running(*case[0]):
                self.check(*case, dtype)
