import paddle
from paddle.base import core

from tests.support.device import DeviceCase, to_device


class TestEventErrors(DeviceCase):
    def test_only_the_fix_makes_a_wait_raise(self):
        paddle.gather(paddle.ones([1]), to_device([7]))
        event = paddle.device.current_stream().record_event()
        core.CustomDeviceEvent.synchronize.__wrapped__(event.event_base)
        with self.assertRaisesRegex(IndexError, "index 7"):
            event.synchronize()
