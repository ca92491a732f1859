import paddle

from tests.support.device import DeviceCase, native

LENGTH = 1 << 18


def peak_bytes(function, *arguments):
    paddle.device.reset_max_memory_allocated()
    before = paddle.device.memory_allocated()
    function(*arguments)
    return paddle.device.max_memory_allocated() - before


class TestAlongAxis(DeviceCase):
    def setUp(self):
        super().setUp()
        self.x, self.index = paddle.ones([1, LENGTH]), paddle.zeros([8, 1], "int64")

    def test_expanding_takes_no_memory(self):
        for take in (paddle.take_along_axis, paddle.Tensor.take_along_axis):
            self.assertLess(peak_bytes(take, self.x, self.index, 1), LENGTH)
        put = paddle.Tensor.put_along_axis_
        self.assertLess(peak_bytes(put, self.x, self.index[:1], self.x[:, :1] * 2, 0), 2 * LENGTH)

    def test_other_calls_of_expand_still_copy_after_an_error(self):
        with self.assertRaises(ValueError):
            paddle.take_along_axis(self.x, self.index[0], 1)
        self.assertFalse(native.let_expand_borrow(False))
