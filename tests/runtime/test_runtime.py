import inspect

import numpy as np
import paddle

from tests.support.device import DeviceCase, native, to_device


class TestMemory(DeviceCase):
    def test_copies_both_ways(self):
        values = self.rng.normal(size=100_003)
        for blocking in (True, False):
            there = paddle.to_tensor(values, place="cpu")._copy_to(to_device(0).place, blocking)
            self.assert_close(there, values, slack=0)
            back = there._copy_to(paddle.CPUPlace(), blocking)
            paddle.device.synchronize()
            np.testing.assert_array_equal(back.numpy(), values)

    def test_views_are_copied_both_ways(self):
        values = self.rng.normal(size=(3, 3))
        for move in (paddle.Tensor.cpu, paddle.Tensor.cuda):
            source = move(to_device(values))
            target = paddle.zeros([3, 3], "float64")
            target = target if move is paddle.Tensor.cpu else target.cpu()
            target.copy_(other=source.T)
            np.testing.assert_array_equal(target.numpy(), values.T)
            target[:, 1].copy_(source[2], False)
            np.testing.assert_array_equal(target.numpy(), values[[0, 2, 2]].T)

    def test_paddle_alone_could_not_copy_them(self):
        with self.assertRaisesRegex(ValueError, "is not on the device"):
            inspect.unwrap(paddle.Tensor.copy_)(paddle.ones([2, 2]).cpu(), paddle.ones([2, 2]).T)

    def test_figures_follow_allocations(self):
        before = paddle.device.memory_allocated()
        tensor = paddle.empty([1 << 20], "float32")
        self.assertGreaterEqual(paddle.device.memory_allocated() - before, 4 << 20)
        del tensor
        self.assertLessEqual(paddle.device.memory_allocated(), before)


class TestStreams(DeviceCase):
    def test_an_event_orders_two_streams(self):
        x = to_device(np.arange(100_000.0))
        producer, consumer = paddle.device.Stream(), paddle.device.Stream()
        producer.wait_stream(paddle.device.current_stream())
        with paddle.device.stream_guard(producer):
            doubled = x + x
            done = producer.record_event()
        consumer.wait_event(done)
        with paddle.device.stream_guard(consumer):
            total = doubled.sum()
        consumer.synchronize()
        self.assertTrue(done.query() and consumer.query())
        self.assert_close(total, 99_999 * 100_000.0)


class TestDevices(DeviceCase):
    def test_properties(self):
        found = paddle.base.core.get_device_properties("nvgpu", 0)
        [ours, *_] = native.devices()
        self.assertEqual(found.name, ours["name"])
        self.assertEqual(10 * found.major + found.minor, ours["capability"])
        self.assertGreater(found.total_memory, 1 << 30)
