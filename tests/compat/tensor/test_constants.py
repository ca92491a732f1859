import numpy as np
import paddle
import paddle.nn.functional as F

from tests.support.device import DeviceCase, never_waiting, on_cpu, to_device
from tests.support.dtypes import FLOATS

NUMBERS = (True, -3, 2**62 + 1, 0.1, -0.0, 1e-320, 1e39, np.inf, np.nan, [2.5], (7,), 1j)


class TestConstants(DeviceCase):
    def test_every_bit_is_that_of_the_cpu(self):
        cases = [(number, None) for number in NUMBERS]
        cases += [(number, dtype) for number in NUMBERS[:-1] for dtype in (*FLOATS, "bool")]
        for number, dtype in (*cases, (-2.7, "int32"), (200, "uint8")):
            got = paddle.to_tensor(number, dtype, stop_gradient=False)
            with on_cpu():
                want = paddle.to_tensor(number, dtype)
            self.assertTrue(got.place.is_custom_place() and want.place.is_cpu_place())
            self.assertEqual(
                (got.shape, got.dtype, got.stop_gradient), (want.shape, want.dtype, False)
            )
            if not np.isnan(number):
                self.assertEqual(got.numpy().tobytes(), want.numpy().tobytes(), (number, dtype))

    def test_functions_that_make_constants_do_not_wait(self):
        x, rows = to_device([[-1, 2], [3, -4]], "float32"), to_device([0])
        with never_waiting():
            chosen = paddle.where(x > 0, x, 0.5)
            paddle.lerp(x, x, 0.25), paddle.ldexp(x, x), paddle.sinc(x), paddle.quantile(x, 0.5)
            F.pairwise_distance(x, x), paddle.index_fill(x, rows, 0, 2)
        self.assert_close(chosen, [[0.5, 2], [3, 0.5]])
