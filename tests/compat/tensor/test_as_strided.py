import inspect

import paddle

from tests.support.device import DeviceCase


class TestAsStrided(DeviceCase):
    def test_paddle_still_does_not_check(self):
        x = paddle.ones([4])
        self.assertEqual(inspect.unwrap(paddle.as_strided)(x, [1000], [1000]).shape, [1000])
        with self.assertRaisesRegex(ValueError, "elements 0 to 999000,"):
            paddle.as_strided(x, [1000], [1000])

    def test_a_view_may_reach_beyond_the_slice_that_it_was_made_from(self):
        x = paddle.arange(6, dtype="float32")
        self.assert_close(x[:2].as_strided([3], [2]), [0, 2, 4])
