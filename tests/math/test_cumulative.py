import itertools

import numpy as np
import paddle
from paddle import _C_ops

from tests.support import layouts
from tests.support.device import to_device
from tests.support.dtypes import COMPLEXES, rounded
from tests.support.inputs import Input, Kind, normal
from tests.support.op_case import OpCase


def accumulate(combine, identity, x, axis, exclusive=False, reverse=False):
    if axis is None:
        x, axis = x.ravel(), 0
    rows = np.moveaxis(np.atleast_1d(x), axis, 0)[:: -1 if reverse else 1]
    result = combine.accumulate(rows, dtype=x.dtype)
    if exclusive:
        result = np.concatenate([np.full_like(result[:1], identity), result])[: len(rows)]
    return np.moveaxis(result[:: -1 if reverse else 1], 0, axis).reshape(x.shape)


class Running(OpCase):
    options = [
        {"axis": -1},
        {"axis": 0, "reverse": True},
        {"axis": -1, "exclusive": True, "reverse": True},
    ]


class TestCumsum(Running):
    inputs = [normal()]
    options = [*Running.options, {"axis": 0, "exclusive": True}, {"axis": None}]

    def op(x, axis, exclusive=False, reverse=False):
        return _C_ops.cumsum(x, axis or 0, axis is None, exclusive, reverse)

    def reference(x, **options):
        return accumulate(np.add, 0, x, **options)

    def check_exactly(self, shape, dtype, options, layout=layouts.dense):
        """Small whole numbers, so that one lost or doubled element shows."""
        values = self.rng.integers(-1, 2, shape).astype("float64")
        result = self.op(layouts.place(values, dtype, layout), **options)
        want = to_device(self.reference(values, **options), dtype)
        np.testing.assert_array_equal(result.numpy(), want.numpy(), str((shape, dtype, options)))

    def test_rows_that_cross_packs_strips_and_tiles(self):
        lengths = (3, 16, 127, 129, 1023, 4096, 4097, 8192, 8193, 16385, 20011)
        for length, dtype in itertools.product(lengths, ("float32", "float16", "int64")):
            self.check_exactly((max(3, 17000 // length), length), dtype, {"axis": 1})
        self.check_exactly((3, 9001), "float32", {"axis": 1}, layouts.offset)
        self.check_exactly((3, 9001), "float32", {"axis": 1, "reverse": True})

    def test_rows_of_many_tiles(self):
        for shape in ((1, 1_100_000), (3, 70_001), (50, 1500)):
            self.check_exactly(shape, "complex128", {"axis": 1})

    def test_columns_in_parts(self):
        for shape, reverse in itertools.product([(2, 129, 3), (1, 9001, 2), (3, 300, 70)], (0, 1)):
            self.check_exactly(shape, "float32", {"axis": 1, "reverse": bool(reverse)})

    def test_in_place(self):
        x = to_device(np.ones((3, 5000)), "float32")
        x[1:].cumsum_(1)
        self.assert_close(x[:, -1], [1, 5000, 5000])


def near_one(rng, shape, _):
    """Long products of these stay in range."""
    return rng.choice([-1, 1], shape) * np.exp(rng.normal(0, 0.02, shape))


class TestCumprod(Running):
    inputs = [Input(near_one)]
    slack = 8  # every factor adds its rounding error

    def draw(self, shape, dtype, kind=Kind.PLAIN):
        [(values, _)] = super().draw(shape, dtype, kind)
        return [(rounded(values / np.sqrt(2), dtype) if dtype in COMPLEXES else values, dtype)]

    def op(x, axis, exclusive=False, reverse=False):
        return _C_ops.cumprod(x, axis, exclusive, reverse)

    def reference(x, **options):
        return accumulate(np.multiply, 1, x, **options)

    def test_gradient_with_zeros(self):
        values = self.rng.normal(size=(6, 6)) * (self.rng.random((6, 6)) < 0.7)
        for options in self.options:
            self.check_gradients([(values, "float64")], options)

    def test_an_infinite_factor_has_a_finite_gradient(self):
        x = to_device([[2, -np.inf, 3], [np.inf, 2, 3], [2, 0, 5]], grad=True)
        self.op(x, 1).backward()
        self.assert_close(x.grad, [[-np.inf, 8, -np.inf], [9, np.inf, np.inf], [1, 12, 0]])

    def test_products_that_leave_the_range_on_the_way(self):
        """Powers of two, so that float64 is exact. The rows cross packs, tiles and parts."""
        swing = 2.0 ** np.array(
            [-100, 100, 100, -100, -100, -100, 0, 100, 100, 100, 100, -100, -100]
        )
        for repeats, axis in ((1, 1), (700, 1), (30, 0)):
            values = np.tile(swing, (2, repeats))
            products = values.cumprod(1)
            weights = np.where(
                np.abs(np.log2(products)) > 100, 0, self.rng.uniform(1, 2, values.shape)
            )
            slopes = (products * weights)[:, ::-1].cumsum(1)[:, ::-1] / values
            turned = np.transpose if axis == 0 else np.asarray
            x = to_device(turned(values), "float32", grad=True)
            out = self.op(x, axis)
            out.backward(to_device(turned(weights), "float32"))
            self.assert_close(out, turned(products), scale=1e-38)
            self.assert_close(x.grad, turned(slopes), slack=8, scale=1e-38)

    def test_gradient_where_the_last_product_vanishes(self):
        x = to_device([1e-30, 1e-30, 3], "float32", grad=True)
        self.op(x, 0)[-1].backward()
        self.assert_close(x.grad, [3e-30, 3e-30, 0], scale=0)


class TestLogcumsumexp(Running):
    inputs = [normal(2)]
    options = [{"axis": -1}, {"axis": 0, "reverse": True}]
    grad_slack = 16  # it is a difference of two sums, each held as a logarithm

    def op(x, axis, exclusive=False, reverse=False):
        return _C_ops.logcumsumexp(x, axis or 0, axis is None, exclusive, reverse)

    def reference(x, **options):
        return accumulate(np.logaddexp, -np.inf, x, **options)

    def test_flat_and_far_apart(self):
        arrays = [(np.array([[-1000.0, -1001], [1000, 999]]), "float64")]
        self.check(arrays, {"axis": None})
        self.check_gradients(arrays, {"axis": None})

    def test_exclusive(self):
        self.check(self.draw((3, 5), "float32"), {"axis": 1, "exclusive": True})
        x = to_device([0, 0, 0], "float32", grad=True)
        self.op(x, 0, exclusive=True).backward()
        self.assert_close(x.grad, [1.5, 0.5, 0])


def running_extreme(combine, x, axis, dtype):
    extremes = accumulate(combine, None, x, axis)
    positions = accumulate(np.add, 0, np.ones(x.shape, dtype), axis) - 1
    latest = np.where((x == extremes) | (x != x), positions, 0)
    return extremes, accumulate(np.maximum, None, latest, axis)


class RunningExtreme(OpCase):
    inputs = [normal()]
    options = [{"axis": -1, "dtype": "int64"}, {"axis": 0, "dtype": "int32"}]


class TestCummax(RunningExtreme):
    op = paddle.cummax

    def reference(x, **options):
        return running_extreme(np.maximum, x, **options)

    def test_positions_across_tiles_and_parts(self):
        for shape, axis in (((3, 20011), 1), ((7, 3001), 1), ((2, 9001, 2), 1)):
            rising = np.cumsum(self.rng.integers(-2, 4, shape), axis).astype("float64")
            rising[0, -40] = np.nan
            self.check([(rising, "float32")], {"axis": axis, "dtype": "int64"})


class TestCummin(RunningExtreme):
    op = paddle.cummin

    def reference(x, **options):
        return running_extreme(np.minimum, x, **options)
