import numpy as np
import paddle

from tests.support.device import DeviceCase, dtype_of, to_device, to_host
from tests.support.dtypes import ALL_TYPES
from tests.support.graphs import as_graph, running


class TestEmpty(DeviceCase):
    def test_empty(self):
        for dtype in (*ALL_TYPES, "float8_e4m3fn"):
            x = paddle.empty([2, 3], dtype)
            for made in (x, paddle.empty_like(x)):
                self.assertEqual((made.shape, dtype_of(made)), ([2, 3], dtype))
                self.assertTrue(made.place.is_custom_place())

    def test_the_kernel_for_empty_like(self):
        x = to_device([[1j, 2]])
        with running("empty_like"):
            made = paddle._C_ops.empty_like(x, x.dtype, x.place)
        self.assertEqual((made.shape, made.dtype), (x.shape, x.dtype))

    def test_sizes_whose_bytes_overflow(self):
        for shape in ([2**62], [2**62 + 1], [2**32, 2**32]):
            with self.assertRaisesRegex(MemoryError, str(shape[0])):
                paddle.empty(shape)


class TestNumel(DeviceCase):
    def test_every_dtype(self):
        for dtype in ALL_TYPES:
            self.assertEqual(paddle.numel(paddle.zeros([2, 3], dtype)).item(), 6)


class TestSharing(DeviceCase):
    def test_detach(self):
        x = to_device([1.0, 2.0], grad=True)
        with running("share_data"):
            as_graph(lambda x: x * x.detach())(x).backward()
        self.assert_close(x.grad, to_host(x))

    def test_set_shares_memory(self):
        for dtype in ALL_TYPES:
            x, source = paddle.zeros([5], dtype), paddle.zeros([2, 3], dtype)
            x.set_(source)
            source[1] = 1
            self.assert_close(x, [[0, 0, 0], [1, 1, 1]])

    def test_set_to_a_view(self):
        values = np.arange(12).reshape(3, 4)
        source = to_device(values, "int32")
        for arguments, want in (
            ((source[1],), values[1]),
            ((source.T,), values.T),
            ((source[::-1, 1:],), values[::-1, 1:]),
            ((source, [2, 2]), [[0, 1], [2, 3]]),
            ((source, [3], [5], 4), [1, 6, 11]),
            ((), []),
        ):
            self.assert_close(paddle.ones([2], "int32").set_(*arguments), want)

    def test_set_outside_the_source(self):
        for shape, strides in (([9999], [1]), ([2], [-1])):
            with self.assertRaisesRegex(ValueError, "reaches outside"):
                paddle.ones([1]).set_(paddle.ones([2]), shape, strides)

    def test_resize(self):
        self.assert_close(to_device([1, 2, 3]).resize_([2, 1]), [[1], [2]])
        self.assert_close(to_device([1, 2, 3]).resize_([2, 2], fill_zero=True), [[1, 2], [3, 0]])
        for kept in ([], [1.0, 2.0, 3.0]):
            x, neighbour = to_device(kept), to_device([7.0])
            x.resize_([9999])[len(kept) :] = 0
            self.assert_close(x, np.pad(kept, (0, 9999 - len(kept))))
            self.assert_close(neighbour, [7])
