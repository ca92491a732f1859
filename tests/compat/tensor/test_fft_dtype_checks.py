import paddle

from tests.support.device import DeviceCase, to_device
from tests.support.dtypes import ALL_TYPES

CHECKS = (paddle.fft.is_integer, paddle.fft.is_floating_point)


class TestFftDtypeChecks(DeviceCase):
    def test_the_answers_are_paddles_the_second_time_too(self):
        for dtype in 2 * ALL_TYPES:
            x = to_device([1], dtype)
            for check in CHECKS:
                self.assertEqual(check(x), check.__wrapped__(x), dtype)
