import itertools

import numpy as np
import paddle

from tests.support import layouts
from tests.support.device import DeviceCase, dtype_of, to_device
from tests.support.dtypes import ALL_TYPES, COMPLEXES, rounded
from tests.support.graphs import as_graph, running
from tests.support.inputs import normal
from tests.support.op_case import OpCase


class TestFull(DeviceCase):
    def test_every_dtype_and_shape(self):
        for dtype, shape in itertools.product(ALL_TYPES, [(), (0, 3), (7,), (33, 129)]):
            got = paddle.full(shape, 3, dtype)
            self.assertEqual(dtype_of(got), dtype)
            self.assert_close(got, rounded(np.full(shape, 3), dtype), slack=0)

    def test_values_keep_every_digit(self):
        for value, dtype in [(2**62 + 1, "int64"), (0.1, "float64"), (1 - 2j, "complex64")]:
            self.assert_close(paddle.full([2], value, dtype), [value] * 2, slack=0)
        self.assert_close(paddle.full([1], -np.inf, "float16"), [-np.inf])


class TestFullLike(OpCase):
    op = paddle.full_like
    reference = np.full_like
    inputs = [normal(grad=False)]
    options = [{"fill_value": 1}]


class TestFill(DeviceCase):
    def test_a_view_is_filled_where_it_lies(self):
        for dtype in ("float32", "bfloat16", "int64", "uint8"):
            want = np.ones((5, 8))
            x = to_device(want, dtype)
            x[1:4, ::3].fill_(7)
            x[4].zero_()
            want[1:4, ::3], want[4] = 7, 0
            self.assert_close(x, want, slack=0)

    def test_no_gradient_reaches_what_was_overwritten(self):
        x = to_device([1.0, 2.0], grad=True)
        (x * 2).fill_(7).backward()
        self.assert_close(x.grad, [0, 0])


class TestAssign(OpCase):
    op = paddle.assign
    reference = np.copy
    inputs = [normal()]
    slack = 0

    def test_in_a_static_graph(self):
        with running("assign_raw"):
            self.assert_close(as_graph(paddle.assign)(to_device([1.5, -2.0])), [1.5, -2])


class TestContiguous(DeviceCase):
    def test_every_permutation(self):
        values = self.rng.integers(0, 100, (3, 70, 1, 37))
        sizes = ("uint8", "float16", "float32", "int64", "complex128")
        for order, dtype in itertools.product(itertools.permutations(range(4)), sizes):
            got = to_device(values, dtype).transpose(order).contiguous()
            self.assertTrue(got.is_contiguous())
            self.assert_close(got, values.transpose(order), slack=0)


class TestCast(OpCase):
    op = paddle.cast
    inputs = [normal(special=())]
    options = [{"dtype": "float64"}]
    dtypes = [dtype for dtype in ALL_TYPES if dtype not in (*COMPLEXES, "float64")]
    test_gradients = test_gradients_of_shapes_and_views = test_gradients_of_every_dtype = None

    def reference(x, dtype):
        return x.astype(dtype)

    def test_every_pair(self):
        values = np.array([0, 1, 2.75, 100, 0.25, 37.5] * 50)
        for source, target in itertools.product(ALL_TYPES, ALL_TYPES):
            held = rounded(values, source)
            got = layouts.offset(held, source).cast(target)
            self.assertEqual(dtype_of(got), target)
            self.assert_close(got, rounded(held.real, target), slack=0)

    def test_storage_types(self):
        values = [0, 1, 3, 96]
        for dtype in ("uint32", "uint64", "float8_e4m3fn", "float8_e5m2"):
            for other in ("float16", "int32"):
                there = paddle._C_ops.cast(to_device(values, other), getattr(paddle, dtype))
                self.assert_close(paddle._C_ops.cast(there, getattr(paddle, other)), values, 0)

    def test_narrow_integers_wrap(self):
        self.assert_close(to_device([300.0, -1.5], "float32").cast("uint8"), [44, 255])

    def test_an_imaginary_number_is_true(self):
        self.assert_close(to_device([1j, 0]).cast("bool"), [True, False])

    def test_in_place(self):
        values = np.arange(3000.0)
        for dtype in ("int16", "float64"):
            self.assert_close(to_device(values, "float32").cast_(dtype), values, slack=0)

    def test_gradient_has_the_input_dtype(self):
        x = to_device([1, 2], "float16", grad=True)
        x.cast("float64").backward(to_device([0.5, 3.0]))
        self.assertEqual(dtype_of(x.grad), "float16")
        self.assert_close(x.grad, [0.5, 3])
