import itertools

import numpy as np
import paddle

from tests.support.device import to_device
from tests.support.dtypes import REALS
from tests.support.inputs import Kind, indices, nonzero, normal, uniform
from tests.support.op_case import OpCase

MODES = ("assign", "add", "mul", "mean", "amax", "amin")


def cells(index, axis):
    where = list(np.indices(index.shape))
    where[axis] = index
    return tuple(where)


def put(arr, index, values, axis, reduce="assign", include_self=True):
    where, out = cells(index, axis), arr.copy()
    values = values[tuple(slice(size) for size in index.shape)]
    if reduce == "assign":
        out[where] = values
        return out
    if not include_self:
        ends = np.iinfo(arr.dtype) if arr.dtype.kind in "iu" else None
        low, high = (ends.min, ends.max) if ends else (-np.inf, np.inf)
        out[where] = {"mul": 1, "amax": low, "amin": high}.get(reduce, 0)
    if reduce in ("amax", "amin"):
        (np.maximum if reduce == "amax" else np.minimum).at(out, where, values)
        return out
    (np.multiply if reduce == "mul" else np.add).at(out, where, values)
    if reduce != "mean":
        return out
    count = np.zeros(arr.shape, "int64")
    np.add.at(count, where, 1)
    count = np.where(count, count + include_self, 1)
    return out // count if arr.dtype.kind in "iu" else out / count


class TestTakeAlongAxis(OpCase):
    op = paddle.take_along_axis
    reference = np.take_along_axis
    inputs = [normal(), indices(lambda shape: shape[-1])]
    options = [{"axis": -1}]
    ranks = range(1, 10)
    slack = 0.25  # of a gradient's sums; the values themselves are copies

    def test_any_axis_with_smaller_indices(self):
        arr = self.rng.normal(size=(5, 4, 6))
        for axis in (0, -2, 2):
            index = self.rng.integers(-arr.shape[axis], arr.shape[axis], (3, 2, 5))
            x = to_device(arr, grad=True)
            out = paddle.take_along_axis(x, to_device(index), axis, broadcast=False)
            self.assert_close(out, arr[cells(index, axis)], slack=0)
            out.backward()
            hits = np.zeros_like(arr)
            np.add.at(hits, cells(index, axis), 1)
            self.assert_close(x.grad, hits, slack=0)

    def test_both_inputs_broadcast(self):
        arr, index = self.rng.normal(size=(1, 7, 16)), self.rng.integers(-7, 7, (3, 4, 1))
        for grad in (False, True):
            out = paddle.take_along_axis(to_device(arr, grad=grad), to_device(index), 1)
            self.assert_close(out, np.take_along_axis(arr, index, 1), slack=0)

    def test_an_empty_axis_gives_zeros(self):
        out = paddle.take_along_axis(to_device(np.ones((2, 0))), to_device([[0], [0]]), 1, False)
        self.assert_close(out, np.zeros((2, 1)))

    def test_inputs_may_change_before_the_backward_pass(self):
        x, index = to_device([1.0, 2.0], grad=True), to_device([0, 0])
        out = paddle.take_along_axis(x, index, 0)
        index.fill_(1)
        out.backward()
        self.assert_close(x.grad, [2, 0])


class TestPutAlongAxis(OpCase):
    op = paddle.put_along_axis
    in_place = paddle.Tensor.put_along_axis_
    reference = put
    inputs = [nonzero(), indices(lambda shape: shape[-1]), nonzero()]
    options = [
        {"axis": -1, "reduce": reduce, "include_self": include_self}
        for reduce in MODES
        for include_self in (True, False)
    ]
    ranks = range(1, 10)

    def assert_put(self, arr, index, values, dtype, axis, **options):
        tensors = to_device(arr, dtype), to_device(index), to_device(values, dtype)
        got = paddle.put_along_axis(*tensors, axis, broadcast=False, **options)
        self.assert_close(got, put(arr, index, values, axis, **options))

    def test_three_different_shapes_along_any_axis(self):
        for dtype, axis, reduce, include_self in itertools.product(REALS, (0, 1), MODES, (0, 1)):
            arr, values = (
                nonzero().draw(self.rng, s, dtype, Kind.PLAIN) for s in [(6, 5, 4), (9, 9, 3)]
            )
            index = self.rng.integers(-5, 5, (4, 3, 2))
            options = {"reduce": reduce, "include_self": bool(include_self)}
            self.assert_put(arr, index, values, dtype, axis, **options)

    def test_thousands_of_writers_to_neighbouring_cells(self):
        """By rows in shared memory (axis 1), and with atomics in global memory (axis 0)."""
        odd = uniform(-100, 100)
        for dtype, reduce, axis in itertools.product(("uint8", "int16", "int64"), MODES, (0, 1)):
            arr, values = (odd.draw(self.rng, (n, 3), dtype, Kind.PLAIN) | 1 for n in (11, 1000))
            index = self.rng.choice([0, 1, 2, 4, -4, 8, -1], values.shape)
            arrays = [array.T if axis else array for array in (arr, index, values)]
            self.assert_put(*arrays, dtype, axis, reduce=reduce)

    def test_many_half_values_are_summed_in_float(self):
        for dtype, axis in itertools.product(("float16", "bfloat16"), (0, 1)):
            shape = (4096, 2) if axis == 0 else (2, 4096)
            arrays = np.zeros((2, 2)), np.zeros(shape, "int64")
            self.assert_put(*arrays, np.ones(shape), dtype, axis, reduce="add")
            self.assert_put(*arrays, np.full(shape, 1024.0), dtype, axis, reduce="mean")

    def test_indices_and_values_broadcast(self):
        got = paddle.put_along_axis(
            to_device(np.zeros((2, 3)), "float32"), to_device([[1]]), 7.0, 0
        )
        self.assert_close(got, [[0, 0, 0], [7, 7, 7]])

    def test_tied_extremes_share_the_gradient(self):
        for include_self, share in (True, 1 / 3), (False, 1 / 2):
            arr, values = to_device([5.0, 1.0], grad=True), to_device([5.0, 5.0, 2.0], grad=True)
            paddle.put_along_axis(
                arr, to_device([0, -2, 0]), values, 0, "amax", include_self
            ).backward()
            self.assert_close(arr.grad, [share * include_self, 1])
            self.assert_close(values.grad, [share, share, 0])

    def test_a_factor_of_zero_gets_the_product_of_the_others(self):
        arr, values = (self.rng.integers(-1, 3, (4, 9)) * 1.5 for _ in range(2))
        index = self.rng.integers(-4, 4, arr.shape)
        arrays = [(arr, "float64"), (index, "int64"), (values, "float64")]
        for include_self in (True, False):
            self.check_gradients(arrays, {"axis": 0, "reduce": "mul", "include_self": include_self})

    def test_a_product_that_float16_cannot_hold(self):
        arr, values = (to_device([300], "float16", grad=True) for _ in range(2))
        paddle.put_along_axis(arr, to_device([0]), values, 0, "mul").backward()
        self.assert_close(values.grad, [300])

    def test_an_extreme_passes_on_a_nan_and_gives_it_the_gradient(self):
        for reduce, include_self in itertools.product(("amax", "amin"), (True, False)):
            arr, values = to_device([7.0] * 3), to_device([np.nan, 2, np.nan], grad=True)
            got = paddle.put_along_axis(arr, to_device([0, 1, 1]), values, 0, reduce, include_self)
            self.assert_close(got, [np.nan, np.nan, 7])
            got.backward()
            self.assert_close(values.grad, [1, 0, 1])

    def test_the_gradient_of_values_that_are_larger_than_the_indices(self):
        for reduce in MODES:
            arr, values = to_device(np.ones((2, 2))), to_device(np.full((3, 3), 2.0), grad=True)
            paddle.put_along_axis(
                arr, to_device([[1, 0]]), values, 0, reduce, False, False
            ).backward()
            self.assert_close(values.grad, [[1, 1, 0], [0, 0, 0], [0, 0, 0]])

    def test_the_gradient_of_a_product_that_is_out_of_range(self):
        for dtype, tiny in ("float32", 1e-30), ("float64", 1e-200):
            factors = [tiny, 1 / tiny, np.inf]
            arr, values = (to_device(x, dtype, grad=True) for x in ([tiny, 1 / tiny, -2], factors))
            paddle.put_along_axis(arr, to_device([0, 1, 2]), values, 0, "mul").backward()
            self.assert_close(arr.grad, factors, scale=0)
            self.assert_close(values.grad, [tiny, 1 / tiny, -2], scale=0)

    def test_an_unknown_mode(self):
        with self.assertRaisesRegex(ValueError, "'sum'"):
            paddle.put_along_axis(to_device([1.0]), to_device([0]), to_device([1.0]), 0, "sum")


class TestIndexSample(OpCase):
    op = paddle.index_sample
    inputs = [
        normal(),
        indices(lambda shape: shape[1], False, shape=lambda shape: (shape[0], 9 * all(shape))),
    ]
    ranks = [2]

    def reference(x, index):
        return np.take_along_axis(x, index, 1)


class TestMultiplex(OpCase):
    inputs = [normal(), normal(), indices(lambda _: 2, False, shape=lambda shape: (shape[0], 1))]
    ranks = range(2, 10)
    allows_empty = False

    def op(a, b, ids):
        return paddle.multiplex([a, b], ids.astype("int32"))

    def reference(a, b, ids):
        return np.stack([a, b])[ids[:, 0], np.arange(len(ids))]
