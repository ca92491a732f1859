import numpy as np
import paddle

from tests.support.device import DeviceCase


class TestToStatic(DeviceCase):
    def test_a_layer_of_paddles_that_calls_a_fix(self):
        loss = paddle.jit.to_static(paddle.nn.CrossEntropyLoss(), full_graph=False)
        self.assert_close(loss(paddle.zeros([2, 3]), paddle.zeros([2], "int64")), np.log(3))
