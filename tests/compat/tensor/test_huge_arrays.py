import paddle

from tests.support.device import DeviceCase


class TestHugeArrays(DeviceCase):
    def test_a_view_that_the_host_cannot_hold(self):
        for size in (2**50, 2**62):
            with self.assertRaisesRegex(MemoryError, rf"numpy: a tensor of shape \[{size}\]"):
                paddle.ones([1]).as_strided([size], [0]).numpy()
