import numpy as np
import paddle

from tests.support.device import DeviceCase, never_waiting, to_device
from tests.support.dtypes import FLOATS


class TestSignbit(DeviceCase):
    def test_it_does_not_wait(self):
        x = to_device([-np.inf, -2.0])
        with never_waiting():
            got = paddle.isneginf(x)
        self.assert_close(got, [True, False])

    def test_signs(self):
        values = np.array([-np.inf, -2, -0.0, 0.0, 3, np.inf])
        for dtype in FLOATS:
            for name in ("signbit", "isposinf", "isneginf"):
                self.assert_close(
                    getattr(to_device(values, dtype), name)(), getattr(np, name)(values)
                )
        self.assert_close(paddle.signbit(to_device([-128, 0, 5], "int8")), [True, False, False])
        self.assert_close(paddle.signbit(to_device(-1.0)), True)
