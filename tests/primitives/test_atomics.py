import itertools

import numpy as np

from tests.support.device import DeviceCase, native
from tests.support.dtypes import FLOATS, INTEGERS, REALS, rounded, stored, widened

HOST = {"add": np.add, "mul": np.multiply, "min": np.fmin, "max": np.fmax}


class TestAtomics(DeviceCase):
    def check(self, operation, dtype, cells, slots, values):
        """The values are such that every order of updates gives the same result."""
        want = rounded(cells, dtype)
        HOST[operation].at(want, slots, rounded(values, dtype))
        got = stored(cells, dtype)
        native.atomic(operation, dtype, got, np.asarray(slots, "int64"), stored(values, dtype))
        np.testing.assert_array_equal(widened(got, dtype), want, f"{operation} {dtype}")

    def test_integers_wrap_under_heavy_contention(self):
        for operation, dtype in itertools.product(HOST, INTEGERS):
            ends = np.iinfo(dtype)
            # Odd values, so that products never reach 0.
            cells, values = (self.rng.integers(ends.min, ends.max, n, dtype) | 1 for n in (7, 5000))
            self.check(operation, dtype, cells, self.rng.integers(0, 7, 5000), values)

    def test_floats_under_heavy_contention(self):
        slots = self.rng.integers(0, 5, 1000)
        signs = self.rng.choice([-1.0, 1.0], 1000)
        values = {
            "add": signs,  # about 200 a cell, so partial sums are exact in bfloat16 too
            "mul": signs * np.where(np.arange(1000) % 100, 1, 2),
            "min": self.rng.normal(size=1000),
            "max": -np.abs(self.rng.normal(size=1000)),
        }
        for operation, dtype in itertools.product(HOST, FLOATS):
            self.check(operation, dtype, np.full(5, -3.0), slots, values[operation])

    def test_neighbours_in_the_word_are_untouched(self):
        for operation, dtype, slot in itertools.product(HOST, REALS, range(8)):
            cells = [-1, 0, -128, 127, -1, -1, 0, 3]
            values = [-1, 1, -1, 2, -1] if dtype in FLOATS else [-1, 127, -128 + 1, 3] * 20
            self.check(operation, dtype, cells, [slot] * len(values), values)

    def test_nan_neither_hangs_nor_spreads_sideways(self):
        cells, slots = [np.nan, 1, 1, np.inf], [0, 0, 1, 1, 3]
        values = [2, np.nan, np.nan, 2, -np.inf]
        wanted = {
            "add": [np.nan, np.nan, 1, np.nan],
            "mul": [np.nan, np.nan, 1, -np.inf],
            "min": [np.nan, np.nan, 1, -np.inf],
            "max": [np.nan, np.nan, 1, np.inf],
        }
        for (operation, want), dtype in itertools.product(wanted.items(), FLOATS):
            got = stored(cells, dtype)
            native.atomic(operation, dtype, got, np.array(slots), stored(values, dtype))
            np.testing.assert_array_equal(widened(got, dtype), want)

    def test_bad_arguments(self):
        one = np.ones(1, "int32")
        with self.assertRaisesRegex(ValueError, "outside"):
            native.atomic("add", "int32", one, np.array([1]), one)
        with self.assertRaisesRegex(ValueError, "'xor'"):
            native.atomic("xor", "int32", one, np.array([0]), one)
