import paddle

from tests.support.device import DeviceCase, dtype_of, to_device
from tests.support.dtypes import ALL_TYPES
from tests.support.graphs import running


class TestBuiltInDtypes(DeviceCase):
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

    def test_numel(self):
        for dtype in ALL_TYPES:
            self.assertEqual(paddle.numel(paddle.zeros([2, 3], dtype)).item(), 6)
