import numpy as np
import paddle

from tests.support.device import to_device
from tests.support.dtypes import INEXACT
from tests.support.inputs import normal
from tests.support.op_case import OpCase
from tests.support.unary import Unary


class Comparison(OpCase):
    inputs = [normal(grad=False)] * 2
    broadcasts = True

    def test_neighbours_and_equals(self):
        pairs = [
            ([1e-20, 2e-20, 0.0, np.inf], [2e-20, 2e-20, -0.0, np.inf]),
            ([2**60, 2**60 + 1, 2**60], [2**60 + 1, 2**60, 2**60]),
            ([1 + 1j, 1 + 2j, 1 + 2j, complex(0, np.nan)], [1 + 2j, 1 + 2j, 1 + 1j, 1]),
        ]
        for x, y in pairs:
            self.assert_close(self.op(to_device(x), to_device(y)), self.reference(x, y))


class TestEqual(Comparison):
    op = paddle.equal
    in_place = paddle.Tensor.equal_
    reference = np.equal


class TestNotEqual(Comparison):
    op = paddle.not_equal
    in_place = paddle.Tensor.not_equal_
    reference = np.not_equal


class TestLessThan(Comparison):
    op = paddle.less_than
    in_place = paddle.Tensor.less_than_
    reference = np.less

    def test_with_a_number(self):
        values = self.rng.normal(size=5003).astype("float32")
        self.assert_close(to_device(values) < 0.25, values < 0.25)

    def test_in_place_changes_the_dtype_and_spares_other_views(self):
        values = self.rng.normal(size=(3, 700))
        matrix = to_device(values)
        row = matrix[1]
        row.less_than_(matrix[2])
        self.assertEqual(row.dtype, paddle.bool)
        self.assert_close(row, values[1] < values[2])
        self.assert_close(matrix, values, slack=0)


class TestLessEqual(Comparison):
    op = paddle.less_equal
    in_place = paddle.Tensor.less_equal_
    reference = np.less_equal


class TestGreaterThan(Comparison):
    op = paddle.greater_than
    in_place = paddle.Tensor.greater_than_
    reference = np.greater


class TestGreaterEqual(Comparison):
    op = paddle.greater_equal
    in_place = paddle.Tensor.greater_equal_
    reference = np.greater_equal


class TestIsclose(OpCase):
    op = paddle.isclose
    reference = np.isclose
    inputs = [normal(grad=False)] * 2
    dtypes = INEXACT
    options = [{}, {"rtol": 0.5, "atol": 0.25, "equal_nan": True}]

    def test_integers(self):
        x, y = to_device([100, 100, -128], "int8"), to_device([101, 104, 127], "int8")
        self.assert_close(paddle.isclose(x, y, atol=2.0), [True, False, False])


class WholeTensors(OpCase):
    inputs = [normal(grad=False, special=(np.nan, np.inf))] * 2

    def test_one_difference_among_many(self):
        zeros = to_device(np.zeros(70001))
        self.assert_close(self.op(zeros, zeros), True)
        for position in (0, 4097, 70000):
            self.assert_close(self.op(zeros, to_device(np.eye(1, 70001, position)[0])), False)


class TestAllclose(WholeTensors):
    op = paddle.allclose
    reference = np.allclose
    options = [{}, {"atol": 20.0, "equal_nan": True}]


class TestEqualAll(WholeTensors):
    op = paddle.equal_all
    reference = np.array_equal

    def test_other_shapes_differ(self):
        self.assert_close(self.op(to_device(np.ones((2, 3))), to_device(np.ones((1, 3)))), False)


class TestIsEmpty(OpCase):
    op = paddle.is_empty
    inputs = [normal(grad=False)]

    def reference(x):
        return x.size == 0


class Classification(Unary):
    inputs = [normal(grad=False)]

    def test_either_part_of_a_complex_number(self):
        parts = (1, np.nan, -np.inf)
        self.assert_every_digit([complex(a, b) for a in parts for b in parts], ["complex64"])


class TestIsnan(Classification):
    op = paddle.isnan
    reference = np.isnan


class TestIsinf(Classification):
    op = paddle.isinf
    reference = np.isinf


class TestIsfinite(Classification):
    op = paddle.isfinite
    reference = np.isfinite
