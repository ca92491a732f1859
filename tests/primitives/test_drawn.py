"""Each primitive, through a plain op, on drawn shapes, strides, axes and dtypes."""

import numpy as np
import paddle
import scipy.special
from hypothesis import strategies as st

from tests.support.device import DeviceCase, native, to_device, to_host
from tests.support.dtypes import (
    ALL_TYPES,
    FLOATS,
    INDICES,
    NUMBERS,
    REALS,
    rounded,
    stored,
    widened,
)
from tests.support.strategies import (
    SIZES,
    axes,
    broadcast_to,
    drawn,
    placed,
    shapes,
    small_integers,
)

# What Paddle's Python lets through to most ops.
COMMON = (*FLOATS, *INDICES)


class DrawnCase(DeviceCase):
    def tensor(self, draw, shape, dtype):
        values = small_integers(self.rng, shape, dtype)
        return values, placed(draw, values, dtype)

    def any_tensor(self, draw, dtypes, **limits):
        dtype = draw(st.sampled_from(dtypes))
        return *self.tensor(draw, draw(shapes(**limits)), dtype), dtype

    def assert_equal(self, got, want):
        self.assert_close(got, want, slack=0)

    def assert_rounded_once(self, got, want, dtype):
        self.assert_equal(got, rounded(want, dtype))


class TestElementwise(DrawnCase):
    @drawn
    def test_map(self, draw):
        a, x, dtype = self.any_tensor(draw, NUMBERS)
        b, y = self.tensor(draw, draw(broadcast_to(a.shape)), dtype)
        self.assert_equal(x + y if draw(st.booleans()) else y + x, a + b)

    @drawn
    def test_map_onto_an_input_that_it_overlaps(self, draw):
        a, x, _ = self.any_tensor(draw, COMMON, least_rank=1, most_rank=6, empty=False)
        mirror = (slice(None),) * draw(st.integers(0, a.ndim - 1)) + (slice(None, None, -1),)
        self.assert_equal(x.add_(x[mirror]), a + a[mirror])

    @drawn
    def test_copy(self, draw):
        a, x, _ = self.any_tensor(draw, ALL_TYPES)
        self.assert_equal(x.contiguous(), a)

    @drawn
    def test_transpose(self, draw):
        sides = st.integers(16, 140)
        shape = (draw(st.integers(1, 2)), draw(sides), draw(sides))
        a, x = self.tensor(draw, shape, draw(st.sampled_from(ALL_TYPES)))
        self.assert_equal(x.transpose([0, 2, 1]).contiguous(), a.transpose(0, 2, 1))

    @drawn
    def test_convert(self, draw):
        dtypes = st.sampled_from([*REALS, "bool"])
        source, target = draw(dtypes), draw(dtypes)
        a = abs(small_integers(self.rng, draw(shapes()), source))
        self.assert_rounded_once(placed(draw, np.asarray(a), source).astype(target), a, target)

    @drawn
    def test_concat_and_split(self, draw):
        a, x, dtype = self.any_tensor(draw, ALL_TYPES, least_rank=1, empty=False)
        axis = draw(axes(a.shape))
        cuts = sorted(draw(st.lists(st.integers(0, a.shape[axis]), max_size=6)))
        parts = np.split(a, cuts, axis)
        self.assert_equal(paddle.concat([placed(draw, part, dtype) for part in parts], axis), a)
        parts = [part for part in parts if part.size]
        pieces = paddle.split(x, [part.shape[axis] for part in parts], axis)
        for got, want in zip(pieces, parts, strict=True):
            self.assert_equal(got, want)

    @drawn
    def test_for_range(self, draw):
        count = draw(st.sampled_from(SIZES) | st.integers(0, 3000))
        visits, _ = native.for_range(count, 0, count + 300)
        np.testing.assert_array_equal(visits, np.arange(count + 300) < count)

    @drawn
    def test_tensor_batch(self, draw):
        dtype = draw(st.sampled_from(["float32", "float16"]))
        sizes = draw(st.lists(st.sampled_from(SIZES), min_size=1, max_size=4))
        sizes += [3] * draw(st.sampled_from([0, 70]))  # more than one table holds
        values, gradients = ([small_integers(self.rng, n, dtype) for n in sizes] for _ in "vg")
        parameters = [paddle.create_parameter([n], dtype) for n in sizes]
        for parameter, value, gradient in zip(parameters, values, gradients, strict=True):
            parameter.set_value(stored(value, dtype))
            parameter.backward(to_device(gradient, dtype))
        optimizer = paddle.optimizer.Momentum(0.5, 0.5, parameters, use_multi_tensor=True)
        optimizer.step()
        optimizer.step()
        for parameter, value, gradient in zip(parameters, values, gradients, strict=True):
            self.assert_equal(parameter, value - 1.25 * gradient)

    @drawn
    def test_random_values_depend_only_on_their_position(self, draw):
        shape, dtype = draw(shapes()), draw(st.sampled_from(FLOATS))
        count = int(np.prod(shape))
        paddle.seed(7)
        longer = to_host(paddle.rand([count + 1000], dtype))
        paddle.seed(7)
        self.assert_equal(paddle.rand(shape, dtype), longer[:count].reshape(shape))
        self.assertTrue(0 <= longer.min() < 0.05 and 0.95 < longer.max() < 1)


class TestReducing(DrawnCase):
    @drawn
    def test_sum(self, draw):
        a, x, dtype = self.any_tensor(draw, NUMBERS, least_rank=1)
        over = draw(st.lists(st.integers(0, a.ndim - 1), min_size=1, unique=True))
        keep = draw(st.booleans())
        want = a.sum(tuple(over), keepdims=keep)
        got = x.sum(over, keepdim=keep)
        self.assert_equal(got, rounded(want, dtype) if dtype in FLOATS else want)

    @drawn
    def test_first_maximum(self, draw):
        a, x, _ = self.any_tensor(draw, COMMON, least_rank=1, empty=False)
        axis = draw(axes(a.shape) | st.none())
        self.assert_equal(x.argmax(axis), a.argmax(axis))

    @drawn
    def test_sum_to(self, draw):
        a, x, dtype = self.any_tensor(draw, FLOATS, empty=False)
        shape = draw(broadcast_to(a.shape))
        y = to_device(np.zeros(shape), dtype, grad=True)
        (x + y).backward(x)
        padded = (1,) * (a.ndim - len(shape)) + shape
        want = a.sum(tuple(axis for axis, size in enumerate(padded) if size == 1))
        self.assert_rounded_once(y.grad, want.reshape(shape), dtype)

    def check_softmax(self, a, x, axis):
        self.assert_close(paddle.nn.functional.softmax(x, axis), scipy.special.softmax(a, axis), 2)

    @drawn
    def test_rows(self, draw):
        a, x, _ = self.any_tensor(draw, FLOATS, least_rank=1, empty=False)
        self.check_softmax(a, x, draw(axes(a.shape)))

    @drawn
    def test_long_rows(self, draw):
        shape = (draw(st.integers(1, 2)), draw(st.integers(16_000, 70_000)))
        dtype = draw(st.sampled_from(FLOATS))
        a = small_integers(self.rng, shape, dtype)
        self.check_softmax(a, to_device(a, dtype), -1)

    @drawn
    def test_scan(self, draw):
        a, x, dtype = self.any_tensor(draw, COMMON, least_rank=1)
        axis = draw(axes(a.shape))
        reverse, exclusive = draw(st.booleans()), draw(st.booleans())
        turn = (lambda array: np.flip(array, axis)) if reverse else np.asarray
        want = turn(turn(a).cumsum(axis)) - exclusive * a
        got = paddle._C_ops.cumsum(x, axis, False, exclusive, reverse)
        self.assert_rounded_once(got, want, dtype)

    @drawn
    def test_matrix_product(self, draw):
        dtype = draw(st.sampled_from(COMMON))
        m, n, k = (draw(st.integers(1, 20)) for _ in "mnk")
        batch = tuple(draw(st.lists(st.integers(1, 3), max_size=2)))
        a, x = self.tensor(draw, (*draw(broadcast_to(batch)), m, k), dtype)
        b, y = self.tensor(draw, (*draw(broadcast_to(batch)), k, n), dtype)
        self.assert_rounded_once(x @ y, a @ b, dtype)


class TestOrdering(DrawnCase):
    @drawn
    def test_sort(self, draw):
        a, x, _ = self.any_tensor(draw, COMMON, least_rank=1)
        axis, descending = draw(axes(a.shape)), draw(st.booleans())
        want = np.argsort(-a if descending else a, axis, kind="stable")
        self.assert_equal(x.argsort(axis, descending, stable=True), want)

    @drawn
    def test_top_k(self, draw):
        a, x, _ = self.any_tensor(draw, COMMON, least_rank=1, empty=False)
        axis, largest = draw(axes(a.shape)), draw(st.booleans())
        k = draw(st.integers(1, a.shape[axis]))
        want = np.argsort(-a if largest else a, axis, kind="stable").take(range(k), axis)
        values, positions = x.topk(k, axis, largest)
        self.assert_equal(positions, want)
        self.assert_equal(values, np.take_along_axis(a, want, axis))

    @drawn
    def test_compact(self, draw):
        a, x, _ = self.any_tensor(draw, [*COMMON, "bool"], least_rank=1)
        self.assert_equal(x.nonzero(), np.argwhere(a))


class TestIndexing(DrawnCase):
    def indices(self, draw, shape):
        axis = draw(st.integers(0, len(shape) - 1))
        length, dtype = shape[axis], draw(st.sampled_from(INDICES))
        count = draw(st.integers(1, 2 * length))
        index = self.rng.integers(-length, length, (*shape[:axis], count, *shape[axis + 1 :]))
        return axis, index, placed(draw, index.astype(dtype), dtype)

    @drawn
    def test_gather(self, draw):
        a, x, _ = self.any_tensor(draw, [*COMMON, "uint8", "int16"], least_rank=1, empty=False)
        axis, index, positions = self.indices(draw, a.shape)
        got = x.take_along_axis(positions, axis, broadcast=False)
        self.assert_equal(got, np.take_along_axis(a, index, axis))

    @drawn
    def test_scatter(self, draw):
        a, x, dtype = self.any_tensor(draw, [*COMMON, "uint8", "int16"], least_rank=1, empty=False)
        axis, index, positions = self.indices(draw, a.shape)
        b, y = self.tensor(draw, index.shape, dtype)
        mode = draw(st.sampled_from(["assign", "add", "amax"]))
        cells = list(np.indices(index.shape))
        cells[axis] = index
        want = a.copy()
        if mode == "assign":
            want[tuple(cells)] = b
        else:
            {"add": np.add, "amax": np.maximum}[mode].at(want, tuple(cells), b)
        got = x.put_along_axis(positions, y, axis, mode, broadcast=False)
        self.assert_rounded_once(got, want, dtype)

    @drawn
    def test_atomics(self, draw):
        dtype, size = draw(st.sampled_from(REALS)), draw(st.integers(1, 40))
        name, ufunc = draw(st.sampled_from([("add", np.add), ("min", np.minimum)]))
        slots = self.rng.integers(0, size, draw(st.integers(1, 60)))
        want, values = (small_integers(self.rng, n, dtype) for n in (size, slots.size))
        cells = stored(want, dtype)
        native.atomic(name, dtype, cells, slots, stored(values, dtype))
        ufunc.at(want, slots, values)
        np.testing.assert_array_equal(widened(cells, dtype), want)
