"""An op that wants a real number takes an array of one element, and refuses any other."""

import numpy as np
import paddle.nn.functional as F

from tests.support.device import DeviceCase, to_device
from tests.support.graphs import as_graph


class TestNumbersFromArrays(DeviceCase):
    def test_one_element(self):
        x = to_device([-4, 2], "float32")
        for slope in (np.float16(0.5), np.array(0.5), np.array([0.5]), np.full((1, 1), 0.5, "f")):
            with self.subTest(repr(slope)):
                self.assert_close(F.leaky_relu(x, slope), np.array([-2, 2]))
        self.assert_close(as_graph(lambda x: F.leaky_relu(x, slope))(x), np.array([-2, 2]))

    def test_anything_else(self):
        for slope in (np.ones(2), np.ones(0), np.array([1j]), np.array(["half"]), np.array(None)):
            with self.subTest(repr(slope)), self.assertRaisesRegex(TypeError, "one real number"):
                F.leaky_relu(to_device([-4.0]), slope)
