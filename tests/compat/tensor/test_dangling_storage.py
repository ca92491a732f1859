import numpy as np
import paddle

from tests.support.device import DeviceCase


class TestStorage(DeviceCase):
    def test_it_outlives_a_temporary_tensor_and_then_frees_it(self):
        before = paddle.device.memory_allocated()
        storage = paddle.full([300], 2.0).get_tensor()
        paddle.zeros([300])
        np.testing.assert_array_equal(np.array(storage), np.full(300, 2))
        del storage
        self.assertLessEqual(paddle.device.memory_allocated(), before)
