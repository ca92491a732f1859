import itertools

import numpy as np
import paddle

from tests.support.device import native, to_device, to_host
from tests.support.inputs import Kind, normal
from tests.support.op_case import OpCase
from tests.support.ordering import stable_order

# One dtype for each width of key.
KEY_TYPES = ("bfloat16", "float32", "int64")


def best(x, k, axis, descending):
    if x.ndim == 0:
        return x, np.int64(0)
    order = np.take(stable_order(x, axis, descending), np.arange(k), axis)
    return np.take_along_axis(x, order, axis), order


class TestArgsort(OpCase):
    inputs = [normal(100)]
    options = [{"axis": -1, "descending": False}, {"axis": 0, "descending": True}]

    def op(x, **options):
        return paddle.sort(x, **options), paddle.argsort(x, **options)

    def reference(x, axis, descending):
        return best(x, x.shape[axis] if x.ndim else 1, axis, descending)

    def test_rows_around_each_size_of_run(self):
        lengths = (2, 15, 16, 17, 33, 128, 256, 257, 1023, 4096, 4097, 8192, 12289)
        for length, dtype in itertools.product(lengths, KEY_TYPES):
            arrays = self.draw((3, length), dtype, Kind.SPECIAL)
            self.check(arrays, {"axis": 1, "descending": bool(length % 2)})

    def test_positions_past_16_bits(self):
        for length in (65535, 65536):
            arrays = self.draw((length,), "float16", Kind.SPECIAL)
            self.check(arrays, {"axis": 0, "descending": False})

    def test_enough_long_rows_for_a_radix_sort(self):
        rows = 2 if native.emulated else 100
        for dtype, descending in zip(KEY_TYPES, (True, False, True), strict=True):
            arrays = self.draw((rows, 33333), dtype, Kind.SPECIAL)
            self.check(arrays, {"axis": 1, "descending": descending})
        self.check([(self.rng.normal(size=rows * 33333), "float64")], self.options[0])

    def test_runs_that_do_not_interleave(self):
        rising = np.arange(20000.0)
        self.check([(np.stack([rising, -rising, 0 * rising]), "float32")], self.options[0])

    def test_zeros_keep_their_signs(self):
        result = to_host(paddle.sort(to_device([0.0, -0.0, -1, 0.0, -0.0], "float32")))
        self.assertEqual(np.signbit(result).tolist(), [True, False, True, False, True])


class TestTopk(OpCase):
    inputs = [normal(100)]
    options = [{"k": 3, "axis": -1, "largest": True}, {"k": 1, "axis": 0, "largest": False}]
    allows_empty = False

    def op(x, k, axis, largest):
        return paddle.topk(x, min(k, x.shape[axis]) if x.ndim else 1, axis, largest)

    def reference(x, k, axis, largest):
        return best(x, min(k, x.shape[axis]) if x.ndim else 1, axis, largest)

    def test_each_way_of_selecting(self):
        cases = [(513, 1), (1023, 100), (4096, 128), (4096, 129), (4100, 9), (9000, 256)]
        cases += [(9000, 257), (20000, 1024), (9000, 1025), (70000, 300), (33000, 1025)]
        for (length, k), dtype, kind in itertools.product(
            cases, KEY_TYPES, (Kind.SPECIAL, Kind.TIED)
        ):
            self.check(
                self.draw((2, length), dtype, kind), {"k": k, "axis": 1, "largest": k % 2 == 1}
            )

    def test_one_warp_holds_only_poor_elements(self):
        values = self.rng.integers(0, 999, 5000) - 1000.0 * (np.arange(5000) % 256 < 32)
        self.check([(values, "float32")], {"k": 5, "axis": 0, "largest": True})

    def test_no_rows(self):
        self.check(self.draw((0, 5), "float32"), self.options[0])

    def test_k_in_a_tensor(self):
        self.assert_close(paddle.topk(to_device([1.0, 3, 2]), to_device(2, "int32"))[0], [3, 2])

    def test_k_too_large(self):
        with self.assertRaisesRegex(ValueError, "4"):
            paddle.topk(to_device([1.0, 3, 2]), 4)
