import numpy as np
import paddle
import pytest
from paddle import _C_ops

from tests.support.device import to_device
from tests.support.dtypes import FLOATS
from tests.support.inputs import normal
from tests.support.op_case import OpCase
from tests.support.ordering import stable_order

NAN = np.nan


class Picking(OpCase):
    """An op that gives one element of each row, and its position."""

    inputs = [normal(100)]
    options = [{"axis": -1, "keepdim": False}, {"axis": 0, "keepdim": True}]
    allows_empty = False

    @classmethod
    def reference(cls, x, axis, keepdim):
        if x.ndim == 0:
            return x, np.int64(0)
        order = stable_order(x, axis)
        ranks = cls.rank_to_pick(np.moveaxis(np.take_along_axis(x, order, axis), axis, -1))
        positions = np.take_along_axis(order, np.expand_dims(ranks, axis), axis)
        results = np.take_along_axis(x, positions, axis), positions
        return [result if keepdim else result.squeeze(axis) for result in results]


class TestKthvalue(Picking):
    def op(x, axis, keepdim):
        return paddle.kthvalue(x, x.shape[axis] // 3 + 1 if x.ndim else 1, axis, keepdim)

    @staticmethod
    def rank_to_pick(rows):
        return np.full(rows.shape[:-1], rows.shape[-1] // 3)

    def test_k_out_of_range(self):
        for k in (0, 4):
            with self.assertRaises(ValueError):
                paddle.kthvalue(to_device([1.0, 2, 3]), k)


class TestMode(Picking):
    op = paddle.mode

    def test_an_empty_axis_is_refused_even_if_there_are_no_rows(self):
        with self.assertRaisesRegex(ValueError, "has no elements"):
            paddle.mode(paddle.zeros([0, 0]), 0)

    @staticmethod
    def rank_to_pick(rows):
        repeats = np.zeros(rows.shape, int)
        for i in range(1, rows.shape[-1]):
            repeats[..., i] = (repeats[..., i - 1] + 1) * (rows[..., i] == rows[..., i - 1])
        return repeats.argmax(-1)


class TestLowerMedian(Picking):
    kernel = "median"

    def op(x, axis, keepdim):
        return paddle.median(x, axis, keepdim, mode="min")

    @staticmethod
    def rank_to_pick(rows):
        is_nan = rows != rows
        return np.where(is_nan.any(-1), is_nan.argmax(-1), (rows.shape[-1] - 1) // 2)


class Averaging(OpCase):
    inputs = [normal(100)]
    dtypes = FLOATS
    allows_empty = False

    def gradient(self, values, **options):
        x = to_device(values, "float32", grad=True)
        self.op(x, **options).backward()
        return x.grad


class TestMedian(Averaging):
    op = paddle.median
    options = [{"axis": None}, {"axis": -1}, {"axis": 0, "keepdim": True}]

    def reference(x, axis, keepdim=False):
        return np.median(x, axis if x.ndim else None, keepdims=keepdim)

    def test_equal_elements_share_the_gradient(self):
        self.assert_close(self.gradient([1, 2, 2, 2, 5, 7]), np.array([0, 1, 1, 1, 0, 0]) / 3)
        self.assert_close(self.gradient([1, NAN, 3, NAN]), [0, 0.5, 0, 0.5])
        self.assert_close(self.gradient([2, 2, 5], mode="min"), [0.5, 0.5, 0])

    def test_the_average_does_not_overflow(self):
        self.assert_close(paddle.median(to_device([3e38, 3.2e38], "float32")), 3.1e38)
        rows = to_device([[2**63 - 1, 2**63 - 3], [-3, 0], [1, 2]], "int64")
        self.assert_close(_C_ops.median(rows, [1], False, "avg")[0], [2**63 - 2, -1, 1])


@pytest.mark.filterwarnings("ignore:All-NaN slice")
class TestNanmedian(Averaging):
    op = paddle.nanmedian
    options = [{"axis": None}, {"axis": 1, "keepdim": True}, {"axis": (0, 2)}]
    ranks = range(3, 10)

    def reference(x, axis, keepdim=False):
        return np.nanmedian(x, axis, keepdims=keepdim)

    def test_lower_element_and_its_position(self):
        x = to_device([[NAN, 4, 1, NAN], [NAN] * 4], "float32")
        values, positions = paddle.nanmedian(x, 1, mode="min")
        self.assert_close(values, [1, NAN])
        self.assert_close(positions, [2, -1])

    def test_gradient_skips_nan(self):
        self.assert_close(self.gradient([1, NAN, 3, NAN, 2, 0]), [0.5, 0, 0, 0, 0.5, 0])

    def test_empty_rows(self):
        self.assert_close(paddle.nanmedian(to_device(np.zeros((2, 0))), 1), [NAN, NAN])
