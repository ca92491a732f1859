import numpy as np
import paddle

from tests.support.device import DeviceCase, to_device
from tests.support.inputs import indices, normal
from tests.support.op_case import OpCase

COUNT = 9


def rows(shape):
    return shape[0]


def shortest(shape):
    return min(shape[:2])


def listed(shape):
    """The shape of a list of indices. An empty axis has none that is valid."""
    return (COUNT if min(shape[:2]) else 0,)


def assigned(x, where, values):
    x[where] = values
    return x


def added(x, where, values):
    np.add.at(x, where, values)
    return x


class Selecting(OpCase):
    ranks = range(2, 10)


class AlongAnAxis(Selecting):
    inputs = [normal(), indices(lambda shape: shape[1], shape=listed)]
    options = [{"axis": 1}]
    reference = np.take

    def test_other_axes(self):
        x, index = self.rng.normal(size=(4, 5, 6)), np.array([3, -4, 3])
        for axis in (0, -1):
            self.check_gradients([(x, "float64"), (index, "int64")], {"axis": axis})

    def test_column_of_indices(self):
        x = self.rng.normal(size=(4, 5))
        self.assert_close(self.op(to_device(x), to_device([[3], [0]]), axis=1), x[:, [3, 0]])


class TestIndexSelect(AlongAnAxis):
    op = paddle.index_select


class TestGather(AlongAnAxis):
    op = paddle.gather

    def test_scalar_index_drops_the_axis(self):
        self.check_gradients(
            [(self.rng.normal(size=(3, 4)), "float64"), (np.array(-2), "int64")], {"axis": 1}
        )


class ByCoordinates(Selecting):
    def test_index_out_of_range(self):
        for bad in ([3, 0], [0, -6]):
            arrays = self.draw((3, 5, 7), "float32")
            arrays[1][0][-1] = bad
            with self.assertRaisesRegex(IndexError, f"index {sum(bad)} "):
                self.op(*(to_device(*array) for array in arrays)).numpy()


PAIRS = indices(shortest, shape=lambda shape: (*listed(shape), 2))
PER_PAIR = normal(shape=lambda shape: (*listed(shape), *shape[2:]), special=(np.nan, np.inf))


class TestGatherNd(ByCoordinates):
    op = paddle.gather_nd
    inputs = [normal(), PAIRS]

    def reference(x, index):
        return x[tuple(index.T)]

    def test_no_coordinates_select_everything(self):
        x = self.rng.normal(size=(3, 2))
        self.assert_close(paddle.gather_nd(to_device(x), paddle.zeros([2, 0], "int64")), [x, x])


class TestScatterNdAdd(ByCoordinates):
    op = paddle.scatter_nd_add
    inputs = [normal(), PAIRS, PER_PAIR]

    def reference(x, index, updates):
        return added(x, tuple(index.T), updates)

    def test_coordinates_of_no_axes_name_the_whole_tensor(self):
        x, updates = to_device([1.0, 2.0]), to_device([[10.0, 20.0], [30.0, 40.0]], grad=True)
        out = paddle.scatter_nd_add(x, paddle.zeros([2, 0], "int64"), updates)
        self.assert_close(out, [41, 62])
        self.assert_close(paddle.grad(out, updates, x)[0], [[1, 2], [1, 2]])


class TestScatter(Selecting):
    op = paddle.scatter
    in_place = paddle.scatter_
    inputs = [
        normal(),
        indices(rows, shape=listed),
        normal(shape=lambda shape: (*listed(shape), *shape[1:])),
    ]
    options = [{"overwrite": True}, {"overwrite": False}]

    def reference(x, index, updates, overwrite):
        updates = updates[: len(index)]
        if overwrite:
            return assigned(x, index, updates)
        return added(assigned(x, index, 0), index, updates)

    def test_more_updates_than_indices(self):
        x, (index, _), updates = self.draw((3, 2), "float64")
        for options in self.options:
            self.check_gradients([x, (index[:4], "int64"), updates], options)

    def test_updates_do_not_broadcast(self):
        with self.assertRaisesRegex(ValueError, r"\[2, 1\] do not match .* \[2, 4\]"):
            paddle.scatter(paddle.ones([3, 4]), to_device([1, 2]), paddle.ones([2, 1]))


class TestIndexAdd(Selecting):
    inputs = [
        normal(),
        indices(lambda shape: shape[1], shape=listed),
        normal(shape=lambda shape: (shape[0], *listed(shape), *shape[2:])),
    ]

    def op(x, index, values):
        return paddle.index_add(x, index, 1, values)

    def in_place(x, index, values):
        return paddle.index_add_(x, index, 1, values)

    def reference(x, index, values):
        return added(x, (slice(None), index), values)

    def test_values_do_not_broadcast(self):
        with self.assertRaisesRegex(ValueError, r"\[1, 4\] do not match .* \[2, 4\]"):
            paddle.index_add(paddle.ones([3, 4]), to_device([1, 2]), 0, paddle.ones([1, 4]))


class TestIndexPut(Selecting):
    inputs = [
        normal(),
        indices(rows, shape=listed),
        indices(lambda shape: shape[1], shape=listed),
        PER_PAIR,
    ]
    options = [{"accumulate": False}, {"accumulate": True}]

    def op(x, i, j, values, accumulate):
        return paddle.index_put(x, (i, j), values, accumulate)

    def test_a_mask_of_nothing_takes_values_of_any_shape(self):
        x, values = to_device(np.ones((3, 4)), grad=True), to_device(np.ones((2, 1)), grad=True)
        out = paddle.index_put(x, (paddle.zeros([3, 4], "bool"),), values)
        for got, want in zip((out, *paddle.grad(out, [x, values])), (1, 1, 0), strict=True):
            self.assert_close(got, np.full(got.shape, want))

    def in_place(x, i, j, values, accumulate):
        return paddle.index_put_(x, (i, j), values, accumulate)

    def reference(x, i, j, values, accumulate):
        return (added if accumulate else assigned)(x, (i, j), values)

    def test_indices_and_values_broadcast(self):
        x, i, j = self.rng.normal(size=(3, 4, 2)), np.array([[0], [2], [0]]), np.array([1, -3])
        for options in self.options:
            for shape in ((2,), (3, 1, 1), (1,)):
                values = (self.rng.normal(size=shape), "float64")
                arrays = [(x, "float64"), (i, "int64"), (j, "int64"), values]
                self.check(arrays, options)
                self.check_gradients(arrays, options)

    def test_masks(self):
        x, mask = self.rng.normal(size=(3, 4, 5)), np.arange(12).reshape(3, 4) % 5 == 1
        values = self.rng.normal(size=3)
        for accumulate in (False, True):
            arrays = [(x, "float64"), (mask, "bool"), (np.array([4, 0, -2]), "int64")]
            self.check([*arrays, (values, "float64")], {"accumulate": accumulate})
            self.check_gradients([*arrays, (values, "float64")], {"accumulate": accumulate})
        with self.assertRaisesRegex(ValueError, r"mask of shape \[4, 3\]"):
            paddle.index_put(to_device(x), (to_device(mask.T),), to_device(values[:1]))


class TestIndexFill(DeviceCase):
    def test_each_axis(self):
        x, index = self.rng.normal(size=(3, 4, 5)), np.array([2, -3])
        for axis in range(3):
            want = assigned(x.copy(), (*[slice(None)] * axis, index), 7)
            self.assert_close(paddle.index_fill(to_device(x), to_device(index), axis, 7), want)
            self.assert_close(paddle.index_fill_(to_device(x), to_device(index), axis, 7), want)
