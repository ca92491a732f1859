import numpy as np
import paddle

from tests.support.device import DeviceCase, to_device


class TestPythonNumbers(DeviceCase):
    def test_one_element(self):
        for shape in ((), (1,), (1, 1)):
            for dtype in ("float32", "bfloat16"):
                x = to_device(np.full(shape, 2.5), dtype)
                self.assertEqual((float(x), int(x), complex(x)), (2.5, 2, 2.5))

    def test_more_elements_are_refused(self):
        with self.assertRaisesRegex(AssertionError, "one element"):
            float(paddle.ones([2]))

    def test_functions_that_pass_on_the_shape_of_a_vector(self):
        x = paddle.arange(3.0)
        self.assert_close(paddle.fft.fftshift(x), [2, 0, 1])
        self.assert_close(paddle.normal(x, 0.0), [0, 1, 2])
