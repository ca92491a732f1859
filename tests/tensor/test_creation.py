import itertools
import warnings

import numpy as np
import paddle

from tests.support.device import DeviceCase, dtype_of, index_limit, to_device
from tests.support.dtypes import ALL_TYPES, FLOATS, INDICES, rounded
from tests.support.graphs import as_graph, running


class TestArange(DeviceCase):
    def test_every_dtype_and_direction(self):
        ranges = [(0, 200, 1), (-5, 6, 3), (9, -2, -4), (3, 3, 1), (5, 0, 1), (0, 5, -1)]
        for bounds, dtype in itertools.product(ranges, (*FLOATS, *INDICES)):
            got = paddle.arange(*bounds, dtype=dtype)
            self.assertEqual(dtype_of(got), dtype)
            self.assert_close(got, np.arange(*bounds), slack=0)

    def test_errors_do_not_add_up(self):
        got = paddle.arange(0, 9999.95, 0.1, "float32")
        self.assert_close(got, np.arange(100_000) * 0.1, slack=0.03, scale=0)

    def test_the_length_is_worked_out_in_the_dtype(self):
        self.assertEqual(paddle.arange(1, 1.3, 0.1, "float32").shape, [3])
        self.assertEqual(paddle.arange(1, 1.3, 0.1, "float64").shape, [4])

    def test_integers_keep_every_digit(self):
        for bounds in [(2**62 + 1, 2**62 + 4, 1), (-(2**63) + 1, 2**63 - 1, 2**62)]:
            got = paddle.arange(*(to_device(bound, "int64") for bound in bounds))
            self.assert_close(got, np.array(list(range(*bounds)), "int64"))

    def test_a_step_of_zero(self):
        with self.assertRaisesRegex(ValueError, "step"):
            paddle.arange(0, 1, 0)

    def test_in_a_graph(self):
        with running("arange"):
            self.assert_close(as_graph(lambda: paddle.arange(1, 8, 3))(), [1, 4, 7])


class TestRange(DeviceCase):
    def setUp(self):
        super().setUp()
        self.enter_context(warnings.catch_warnings())
        warnings.simplefilter("ignore")  # it is deprecated

    def test_the_end_is_included(self):
        for dtype in (*FLOATS, *INDICES):
            self.assert_close(paddle.range(0, 6, 2, dtype), [0, 2, 4, 6])
            self.assert_close(paddle.range(5, 0, -2, dtype), [5, 3, 1])
            self.assert_close(paddle.range(5, 5, 2, dtype), [5])

    def test_in_a_graph(self):
        with running("range"):
            self.assert_close(as_graph(lambda: paddle.range(0, 1, 0.5))(), [0, 0.5, 1])


class TestLinspace(DeviceCase):
    def test_every_dtype_and_count(self):
        for count, dtype in itertools.product([0, 1, 2, 7, 1000], FLOATS):
            self.assert_close(paddle.linspace(-2, 9, count, dtype), np.linspace(-2, 9, count))

    def test_the_ends_are_exact_and_do_not_overflow(self):
        self.assert_close(paddle.linspace(0.1, 0.7, 50, "float64")[::49], [0.1, 0.7], slack=0)
        self.assert_close(paddle.linspace(-1e308, 1e308, 3, "float64"), [-1e308, 0, 1e308], 0)

    def test_integers_are_truncated(self):
        for dtype in INDICES:
            self.assert_close(paddle.linspace(0, -10, 4, dtype), [0, -3, -6, -10])
            self.assert_close(paddle.linspace(1, 50, 148, dtype), 1 + np.arange(148) // 3)

    def test_tensors_on_the_device(self):
        got = paddle.linspace(to_device(1.0), to_device([2], "int64"), to_device([3], "int32"))
        self.assert_close(got, [1, 1.5, 2])


class TestLogspace(DeviceCase):
    def test_floats(self):
        for count, dtype in itertools.product([1, 9], FLOATS):
            want = np.logspace(-2, 3, count, base=2)
            self.assert_close(paddle.logspace(-2, 3, count, 2, dtype), want, scale=0)

    def test_integers(self):
        self.assert_close(paddle.logspace(0, 9, 10, 10, "int64"), 10 ** np.arange(10))
        self.assert_close(paddle.logspace(0, 3, 3, 10, "int32"), [1, 31, 1000])


class TestEye(DeviceCase):
    def test_every_dtype_and_shape(self):
        for shape, dtype in itertools.product([(3,), (2, 5), (5, 2), (0, 3)], ALL_TYPES):
            self.assert_close(paddle.eye(*shape, dtype=dtype), np.eye(*shape), slack=0)


class TestValuesFromElsewhere(DeviceCase):
    def test_full_with_tensor(self):
        value = to_device([3], "int32")
        for dtype in ALL_TYPES:
            got = paddle._C_ops.full_with_tensor(value, [2, 3], getattr(paddle, dtype))
            self.assert_close(got, rounded(np.full((2, 3), 3), dtype), slack=0)

    def test_full_batch_size_like(self):
        x = paddle.zeros([2, 5])
        got = paddle._C_ops.full_batch_size_like(x, [-1, 3], paddle.int64, 7, 1, 0, x.place)
        self.assert_close(got, np.full((5, 3), 7))

    def test_assign_value(self):
        cases = [([2**52 + 1, -1], "int64"), ([0.1, np.inf], "float64"), ([1.5, -2], "float16")]
        cases += [([1 - 2j, 3j], "complex64"), ([True, False], "bool"), ([], "float32")]
        for values, dtype in cases:
            out = paddle.zeros([len(values)], dtype)
            paddle._C_ops.assign_value_(out, out.shape, out.dtype, values, out.place)
            self.assert_close(out, np.array(values, dtype), slack=0)


class TestTriangleIndices(DeviceCase):
    def test_every_shape_and_offset(self):
        shapes = [(0, 3), (3, 0), (1, 1), (4, 4), (3, 7), (7, 3), (40, 30)]
        for (rows, columns), offset in itertools.product(shapes, range(-8, 9)):
            for name, dtype in zip(("tril_indices", "triu_indices"), INDICES, strict=True):
                got = getattr(paddle, name)(rows, columns, offset, dtype)
                self.assertEqual(dtype_of(got), dtype)
                self.assert_close(got, getattr(np, name)(rows, offset, columns))

    def test_a_small_corner_of_a_huge_matrix(self):
        last = 2**31 - 2
        self.assert_close(paddle.tril_indices(last + 1, last + 1, -last), [[last], [0]])

    def test_paths_for_huge_tensors(self):
        with index_limit(256):
            self.assert_close(paddle.triu_indices(30, 40, 2), np.triu_indices(30, 2, 40))
