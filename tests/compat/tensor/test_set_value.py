import numpy as np
import paddle

from tests.support.device import DeviceCase, to_device


class TestSetValue(DeviceCase):
    def test_a_view_writes_its_own_elements(self):
        for parts in (np.s_[0], np.s_[1], np.s_[:, 1], np.s_[::2, ::-1], np.s_[2, 1]):
            for convert in (np.array, to_device, lambda value: to_device(value).cpu()):
                want = np.arange(9.0).reshape(3, 3)
                x, value = to_device(want), self.rng.random(np.shape(want[parts]))
                want[parts] = value
                x[parts].set_value(convert(value))
                self.assert_close(x, want, slack=0)

    def test_a_view_of_a_parameter(self):
        weight = paddle.nn.Parameter(paddle.zeros([2, 2]))
        weight.T.set_value(np.array([[1, 2], [3, 4]], "float32"))
        self.assert_close(weight, [[1, 3], [2, 4]])

    def test_the_shape_is_still_checked(self):
        with self.assertRaisesRegex(AssertionError, "Shape not match"):
            paddle.zeros([2, 2])[:, 0].set_value(np.zeros(1, "float32"))
