import numpy as np
import paddle

from tests.support.device import DeviceCase, on_cpu

VALUES = np.arange(27.0).reshape(3, 3, 3)


def agreements():
    """Whether each subscript that Paddle gets wrong gives what NumPy does."""
    x, index = paddle.to_tensor(VALUES), np.array([0, 0])
    mask, written, expected = np.array([True, False, False]), x.clone(), VALUES.copy()
    written[:, mask] = expected[:, mask] = -1
    pairs = (
        (written, expected),
        (x.transpose([2, 1, 0])[:, index], VALUES.T[:, index]),
        (x[None, index], VALUES[None, index]),
        (x[:2, index[:0]], VALUES[:2, index[:0]]),
    )
    return [np.array_equal(got.numpy(), want) for got, want in pairs]


class TestSubscript(DeviceCase):
    def test_the_right_axes_are_indexed(self):
        self.assertEqual(agreements(), [True] * 4)

    def test_paddle_still_needs_the_fix(self):
        with on_cpu():
            self.assertEqual(agreements(), [False] * 4)
