import paddle

from tests.support.device import DeviceCase, to_device


def repeated(x, detach):
    total = paddle.zeros([], "float64")
    while total < 5:
        total = total + x
    return (total.detach() if detach else total) + x


class TestLoopGradients(DeviceCase):
    def slope(self, full_graph, detach):
        x = to_device(2.0, grad=True)
        paddle.jit.to_static(repeated, full_graph=full_graph, backend=None)(x, detach).backward()
        return x.grad

    def test_a_gradient_that_would_be_lost_is_refused(self):
        with self.assertRaisesRegex(NotImplementedError, "while_loop: .* gradient of a loop"):
            self.slope(full_graph=True, detach=False)

    def test_the_two_ways_out(self):
        self.assert_close(self.slope(full_graph=False, detach=False), 4)
        self.assert_close(self.slope(full_graph=True, detach=True), 1)
