import numpy as np
import paddle

from tests.support.device import DeviceCase, to_device

VALUES = np.arange(9.0).reshape(3, 3)


class TestOutArgument(DeviceCase):
    def test_out_is_the_input(self):
        ones = paddle.ones([2, 3, 3])
        cases = [
            (lambda x: paddle.mean(x, 1, out=x), VALUES.mean(1)),
            (lambda x: paddle.sum(x=x, axis=0, out=x), VALUES.sum(0)),
            (lambda x: paddle.amax(x, out=x), VALUES.max()),
            (lambda x: paddle.matmul(x, x, out=x), VALUES @ VALUES),
            (lambda x: paddle.cat([x, x], out=x), np.vstack([VALUES, VALUES])),
            (lambda x: paddle.add(x, ones, out=x), VALUES + np.ones((2, 3, 3))),
            (lambda x: paddle.greater_than(x, ones[0], out=x), VALUES > 1),
        ]
        for number, (call, want) in enumerate(cases):
            with self.subTest(number):
                call(x := to_device(VALUES, "float32"))
                self.assert_close(x, want)

    def test_out_is_part_of_the_input(self):
        x = to_device(VALUES, "float32")
        paddle.sum(x, 1, out=x[2])
        self.assert_close(x, [*VALUES[:2], VALUES.sum(1)])
