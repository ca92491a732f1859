import paddle

from tests.support.device import DeviceCase, on_cpu, to_device
from tests.support.graphs import as_graph


class TestNames(DeviceCase):
    def test_a_tensors_device(self):
        device = paddle.ones([2]).device
        self.assertEqual((device, device.type, device.index), ("nvgpu:0", "nvgpu", 0))
        self.assertEqual(paddle.ones([2]).cpu().device, "cpu")
        for same in (paddle.device("nvgpu"), paddle.device("nvgpu", 0)):
            self.assertEqual(same, device)
        self.assertEqual(paddle.get_default_device(), device)
        self.assertIs(paddle.get_device_module(device), paddle.device.custom_device)

    def test_a_device_can_be_passed_back(self):
        device = paddle.ones([2]).device
        with on_cpu():
            self.assert_close(paddle.ones([2]).to(device), [1, 1])
            self.assert_close(paddle.zeros([2], device=device), [0, 0])
            with device:
                self.assert_close(paddle.ones([1]), [1])

    def test_cuda_moves_a_tensor_from_any_current_device(self):
        with on_cpu():
            x = paddle.to_tensor([1.0, 2.0], stop_gradient=False)
            for moved in (x.cuda(), x.cuda(0)):
                self.assert_close(moved, [1, 2])
                self.assertFalse(moved.stop_gradient)
                self.assertIs(moved.cuda(), moved)
            with self.assertRaisesRegex(ValueError, "no device 99"):
                x.cuda(99)

    def test_cuda_in_a_traced_function(self):
        self.assert_close(as_graph(lambda x: x.cpu().cuda())(paddle.ones([2])), [1, 1])
        x = to_device([1.0, 2.0], grad=True)
        as_graph(lambda x: x.cuda() * 3)(x).sum().backward()
        self.assert_close(x.grad, [3, 3])
