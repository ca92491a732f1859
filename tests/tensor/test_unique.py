import numpy as np
import paddle

from tests.support.device import to_device
from tests.support.inputs import Input
from tests.support.op_case import OpCase


def slices(x, axis):
    """The tensor that the op sees, its axis, and a matrix with a row for each slice."""
    x, axis = (x.ravel(), 0) if axis is None else (x, axis)
    return x, axis, np.moveaxis(x, axis, 0).reshape(x.shape[axis], -1)


def runs(rows):
    """Where each run of equal rows starts, each row's run, and the runs' lengths."""
    is_start = np.append(True, (rows[1:] != rows[:-1]).any(1))
    starts = np.flatnonzero(is_start)
    return starts, is_start.cumsum() - 1, np.diff(starts, append=len(rows))


class Distinct(OpCase):
    inputs = [
        Input(
            lambda rng, shape, _: rng.integers(-1, 2, shape),
            grad=False,
            integer_range=(0, 2),
            special=(np.inf, -np.inf, -0.0),
        )
    ]
    options = [{"axis": None}, {"axis": 0, "dtype": "int32"}, {"axis": -1}]
    ranks = range(1, 10)
    allows_empty = False

    def test_wide_slices_that_differ_in_one_place(self):
        rows = np.eye(37, dtype="int32")[np.repeat(self.rng.integers(0, 37, 50), 2)]
        self.check([(rows, "int32")], {"axis": 0})


class TestUnique(Distinct):
    def op(x, **options):
        return paddle.unique(x, True, True, True, **options)

    def reference(x, axis, dtype=None):
        x, axis, rows = slices(x, axis)
        order = np.lexsort(rows.T[::-1])
        starts, numbers, counts = runs(rows[order])
        return x.take(order[starts], axis), order[starts], numbers[order.argsort()], counts

    def test_no_nan_equals_another(self):
        self.check([(np.array([3, np.nan, 1, np.nan, 1]), "float32")], {"axis": None})

    def test_nothing(self):
        results = paddle._C_ops.unique(paddle.zeros([0, 3]), True, True, True, [], paddle.int64)
        self.assertEqual([result.shape for result in results], [[0]] * 4)

    def test_values_alone(self):
        self.assert_close(paddle.unique(to_device([[3, 1], [3, 0]])), [0, 1, 3])
        self.assert_close(paddle.unique(to_device(3)), [3])

    def test_in_a_static_graph(self):
        @paddle.jit.to_static(full_graph=True)
        def unique(x):
            return paddle.unique(x, return_counts=True)

        values, counts = unique(to_device([3.0, 1, 3]))
        self.assert_close(values, [1, 3])
        self.assert_close(counts, [1, 2])


class TestUniqueConsecutive(Distinct):
    def op(x, **options):
        return paddle.unique_consecutive(x, True, True, **options)

    def reference(x, axis, dtype=None):
        x, axis, rows = slices(x, axis)
        starts, numbers, counts = runs(rows)
        return x.take(starts, axis), numbers, counts
