import numpy as np

from tests.support.device import DeviceCase, index_limit, native, needs_gpu

BLOCK = 256


class TestForRange(DeviceCase):
    def check(self, count, index_bytes, first=0, size=None):
        size = size or count + BLOCK
        visits, found_bytes = native.for_range(count, first, size)
        np.testing.assert_array_equal(visits, np.arange(first, first + size) < count)
        self.assertEqual(found_bytes, index_bytes)

    def test_forms(self):
        forms = {
            0: "no launch",
            1: "one block",
            BLOCK: "one block",
            BLOCK + 1: "32-bit",
            2**31 + 1: "32-bit",
            2**32 - BLOCK: "32-bit",
            2**32 - BLOCK + 1: "64-bit",  # rounded up, the launch no longer fits
        }
        self.assertEqual({count: native.range_form(count) for count in forms}, forms)

    def test_each_index_runs_once(self):
        self.check(0, index_bytes=0)
        for count in (1, 31, BLOCK, BLOCK + 1, 70001):
            self.check(count, index_bytes=4)

    def test_either_side_of_a_lowered_limit(self):
        with index_limit(4 * BLOCK - 1):
            self.check(3 * BLOCK, index_bytes=4)
            self.check(3 * BLOCK + 1, index_bytes=8)

    @needs_gpu
    def test_past_two_and_four_billion(self):
        for count, index_bytes in (
            (2**31 + 5, 4),
            (2**32 - BLOCK, 4),
            (2**32 - 1, 8),
            (2**32 + 5, 8),
        ):
            self.check(count, index_bytes, first=count - 1000, size=2000)
            self.check(count, index_bytes, first=0, size=2000)

    def test_a_negative_count(self):
        with self.assertRaisesRegex(ValueError, "-1"):
            native.for_range(-1, 0, 1)
