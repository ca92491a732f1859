import numpy as np
import paddle
import paddle.nn.functional as F

from tests.support.device import DeviceCase, on_cpu, to_device


class TestView(DeviceCase):
    values = np.arange(48).reshape(2, 4, 2, 3)

    def activation(self, grad=False):
        self.x = to_device(self.values, "float16", grad=grad)
        return F.relu(F.conv2d(self.x, to_device(np.eye(4)[..., None, None], "float16")))

    def test_paddle_still_refuses(self):
        with self.assertRaisesRegex(ValueError, "can not be viewed"):
            paddle._C_ops.view_shape.__wrapped__(self.activation(), [2, 24])

    def test_the_view_shares_memory(self):
        y = self.activation()
        y.view([2, -1])[1] = 0
        self.assert_close(y, self.values * np.reshape([1, 0], (2, 1, 1, 1)))

    def test_gradient(self):
        weights = self.values[::-1].reshape(2, 24)
        self.activation(grad=True).view([2, -1]).backward(to_device(weights, "float16"))
        self.assert_close(self.x.grad, self.values[::-1] * (self.values > 0))

    def test_narrower_dtype(self):
        self.assert_close(
            self.activation().view("int8"), self.values.astype("float16").view("int8")
        )

    def test_item_counts_in_the_order_of_the_axes(self):
        y = self.activation()
        self.assertEqual((y.item(7), y.item(0, 1, 0, 1)), (7, 7))
        self.assertNotEqual(paddle.Tensor.item.__wrapped__(y, 7), 7)

    def test_other_tensors_are_still_refused(self):
        with self.assertRaisesRegex(ValueError, "can not be viewed"):
            to_device(self.values).transpose([0, 2, 1, 3]).view([-1])
        with on_cpu(), self.assertRaisesRegex(ValueError, "can not be viewed"):
            paddle.to_tensor(self.values).transpose([0, 3, 1, 2]).view([-1])

    def test_item_of_a_result_that_kept_a_transposed_order(self):
        result = paddle.arange(6).reshape([2, 3]).T + 0
        self.assertEqual([result.item(i) for i in range(6)], [0, 3, 1, 4, 2, 5])
