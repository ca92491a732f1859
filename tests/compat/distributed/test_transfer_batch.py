import mmap
import unittest

from paddle.base import libpaddle


class TestTransferBatch(unittest.TestCase):
    """tests/distributed has two ranks that both send first, and would hang without the fix."""

    def test_a_plugins_group_still_has_no_batches_of_its_own(self):
        """Searches the library for the mangled names of a method that it has, and of that one."""
        with open(libpaddle.__file__, "rb") as file:
            library = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        with library:
            self.assertGreater(library.find(b"18ProcessGroupCustom7Barrier"), 0)
            self.assertEqual(library.find(b"18ProcessGroupCustom15StartCoalescing"), -1)
