import numpy as np
import paddle
from paddle import _C_ops

from tests.support.device import DeviceCase, to_device


def coalesced(tensors, copy=True, constant=None, alignment=None):
    filling = (constant is not None, False, constant or 0.0)
    aligning = (alignment is not None, alignment or -1)
    return _C_ops.coalesce_tensor(tensors, tensors[0].dtype, copy, *filling, *aligning, -1, [], [])


class TestCoalesceTensor(DeviceCase):
    def setUp(self):
        super().setUp()
        self.values = [np.arange(6.0).reshape(2, 3), np.array(7.0), np.array([8.0, 9.0])]

    def test_parts_are_views_of_the_block(self):
        for dtype in ("float32", "bfloat16", "int32"):
            parts, block = coalesced([to_device(each, dtype) for each in self.values])
            self.assert_close(block, [0, 1, 2, 3, 4, 5, 7, 8, 9])
            block.add_(paddle.ones_like(block))
            for part, values in zip(parts, self.values, strict=True):
                self.assert_close(part, values + 1)

    def test_gaps_hold_zeros(self):
        parts, block = coalesced([to_device(each) for each in self.values], alignment=32)
        self.assert_close(block, [0, 1, 2, 3, 4, 5, 0, 0, 7, 0, 0, 0, 8, 9, 0, 0])
        self.assert_close(parts[2], [8, 9])

    def test_constant(self):
        parts, _ = coalesced([to_device(each) for each in self.values], copy=False, constant=0.5)
        self.assert_close(parts[0], np.full((2, 3), 0.5))
