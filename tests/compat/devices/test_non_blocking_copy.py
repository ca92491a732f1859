from unittest import mock

import numpy as np
import paddle

from tests.support.device import DeviceCase, native, never_waiting, on_cpu, to_device


class TestNonBlockingCopy(DeviceCase):
    def test_views_see_it_and_no_gradient_flows(self):
        for dtype in ("float32", "bfloat16", "int64", "complex64"):
            table, row = paddle.zeros([2, 3], dtype), to_device([1, 2, 3], dtype, grad=True)
            self.assertTrue(table[1].copy_(row, False).stop_gradient)
            self.assert_close(table, [[0, 0, 0], [1, 2, 3]])

    def test_other_cases_are_left_to_paddle(self):
        target = paddle.zeros([2, 2])
        for source in (paddle.ones([4]), target.astype("float64"), target.cpu(), target.T, None):
            self.assertFalse(native.copy_alike(target, source))
        target.copy_(paddle.ones([2, 2]).cpu(), blocking=False)
        self.assert_close(target, np.ones((2, 2)))

    def test_cpu_tensors(self):
        with on_cpu():
            target = paddle.zeros([2])
            target.copy_(paddle.ones([2]), False)
        self.assertTrue(target.place.is_cpu_place())
        self.assertEqual(target.tolist(), [1, 1])

    def test_it_never_waits(self):
        target, source = paddle.zeros([2]), paddle.ones([2])
        watching = mock.patch.object(native, "copy_alike", wraps=native.copy_alike)
        with watching as copy, never_waiting():
            target.copy_(source, False)
            target.copy_(source, blocking=False)
            target.copy_(source, non_blocking=True)
        self.assertEqual(copy.call_count, 3)
        self.assert_close(target, [1, 1])
