import itertools

import numpy as np
import paddle

from tests.support import layouts
from tests.support.device import DeviceCase, dtype_of, to_device
from tests.support.dtypes import FLOATS, INDICES
from tests.support.inputs import Input, Kind, uniform
from tests.support.op_case import OpCase


class TestBincount(DeviceCase):
    def test_counts(self):
        places = (layouts.dense, layouts.stepped)
        for bins, dtype, layout in itertools.product((1, 7, 4096, 5000), INDICES, places):
            x = self.rng.integers(0, bins, 9000)
            counts = paddle.bincount(layouts.place(x, dtype, layout), minlength=5)
            self.assertEqual(dtype_of(counts), "int64")
            self.assert_close(counts, np.bincount(x, minlength=5))

    def test_weights(self):
        for bins, dtype in itertools.product((7, 5000), (*FLOATS, *INDICES)):
            x, weights = self.rng.integers(0, bins, 9000), self.rng.integers(-9, 99, 9000)
            sums = paddle.bincount(to_device(x), to_device(weights, dtype))
            is_wide = dtype in ("float64", *INDICES)
            self.assertEqual(dtype_of(sums), "float64" if is_wide else "float32")
            self.assert_close(sums, np.bincount(x, weights))

    def test_empty(self):
        self.assert_close(paddle.bincount(to_device([], "int32"), minlength=3), [0, 0, 0])

    def test_negative_value(self):
        with self.assertRaisesRegex(ValueError, "from -2"):
            paddle.bincount(to_device([1, -2]))

    def test_a_length_whose_bytes_overflow(self):
        for largest, minlength in ((1, 2**61), (2**61, 0)):
            with self.assertRaises(MemoryError):
                paddle.bincount(to_device([largest]), minlength=minlength)


# Eighths, so that binning rounds nothing.
EIGHTHS = Input(lambda rng, shape, _: rng.integers(-40, 41, shape) / 8, grad=False)


class TestHistogram(OpCase):
    op = paddle.histogram
    inputs = [EIGHTHS]
    options = [{"bins": 16, "min": -4, "max": 4}, {"bins": 8192, "min": -0.5, "max": 7.5}]

    def reference(x, bins, min, max):
        return np.histogram(x.astype("float64"), bins, (min, max))[0]

    def test_range_of_the_data(self):
        self.assert_close(self.op(to_device([1.0, 2, 2, 5]), 4), [1, 2, 0, 1])
        self.assert_close(self.op(to_device([3, 3]), 3), [0, 2, 0])
        self.assert_close(self.op(to_device([1e30, 1e30], "float32"), 3), [0, 2, 0])

    def test_range_that_is_not_finite(self):
        for bad in (np.nan, np.inf):
            with self.assertRaisesRegex(ValueError, "range"):
                self.op(to_device([1, bad]), 3)

    def test_weights_and_density(self):
        x = EIGHTHS.draw(self.rng, (30, 70), "float32", Kind.PLAIN)
        weights = uniform(0, 1).draw(self.rng, x.shape, "float32", Kind.PLAIN)
        for weighted, density in ((True, False), (True, True), (False, True)):
            given = to_device(weights, "float32") if weighted else None
            got = self.op(to_device(x, "float32"), 16, -4, 4, given, density)
            want = np.histogram(x, 16, (-4, 4), density, weights if weighted else None)[0]
            self.assert_close(got, want)
