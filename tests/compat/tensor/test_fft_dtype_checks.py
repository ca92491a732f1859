import inspect

import paddle

from tests.support.device import DeviceCase, to_device
from tests.support.dtypes import ALL_TYPES

CHECKS = ("is_integer", "is_floating_point")


class TestFftDtypeChecks(DeviceCase):
    def test_paddle_still_needs_the_fix(self):
        for name in CHECKS:
            self.assertGreater(inspect.getsource(getattr(paddle, name)).count("dtype =="), 4)

    def test_the_answers_are_paddles_the_second_time_too(self):
        for dtype in 2 * ALL_TYPES:
            x = to_device([1], dtype)
            for name in CHECKS:
                self.assertEqual(getattr(paddle.fft, name)(x), getattr(paddle, name)(x), dtype)
