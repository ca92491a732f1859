import numpy as np
import paddle
from scipy import fft, signal

from tests.support.device import to_device
from tests.support.inputs import normal
from tests.support.op_case import OpCase


def frames_of(x, length, hop):
    """[..., time within the frame, frame]"""
    return np.stack([x[..., t : t + length] for t in range(0, x.shape[-1] - length + 1, hop)], -1)


class TestFrame(OpCase):
    op = paddle.signal.frame
    inputs = [normal()]
    shapes = [(6, 2, 9), (11,), (5, 300), (5, 0, 7)]
    options = [
        {"frame_length": length, "hop_length": hop, "axis": axis}
        for length, hop in ((4, 1), (2, 3))
        for axis in (0, -1)
    ]

    def reference(x, frame_length, hop_length, axis):
        if axis == 0:
            return frames_of(x.T, frame_length, hop_length).T
        return frames_of(x, frame_length, hop_length)


class TestOverlapAdd(OpCase):
    op = paddle.signal.overlap_add
    inputs = [normal()]
    shapes = [(2, 4, 5), (3, 7), (3, 3), (40, 30), (1, 3, 4, 1)]
    options = [{"hop_length": hop, "axis": axis} for hop in (1, 2, 3) for axis in (0, -1)]

    def reference(x, hop_length, axis):
        frames = x.T if axis == 0 else x
        *batch, length, count = frames.shape
        out = np.zeros((*batch, (count - 1) * hop_length + length), x.dtype)
        for frame in range(count):
            out[..., frame * hop_length :][..., :length] += frames[..., frame]
        return out.T if axis == 0 else out


class TestStft(OpCase):
    inputs = [normal(special=()), normal(shape=lambda _: (6,), grad=False, special=())]
    shapes = [(2, 19), (1, 6), (3, 200)]
    options = [{"normalized": True, "onesided": True}, {"normalized": False, "onesided": False}]

    def op(x, window, normalized, onesided):
        return paddle._C_ops.stft(x, window, 6, 4, normalized, onesided)

    def reference(x, window, normalized, onesided):
        transform = fft.rfft if onesided else fft.fft
        frames = frames_of(x, 6, 4) * window[:, None]
        return transform(frames, axis=1, norm="ortho" if normalized else None)

    def test_there_and_back_with_paddle_signal(self):
        values, window = self.rng.normal(size=(2, 256)), signal.get_window("hann", 32)
        x = to_device(values, grad=True)
        spectra = paddle.signal.stft(x, 32, 8, window=to_device(window))
        padded = np.pad(values, [(0, 0), (16, 16)], "reflect")
        self.assert_close(spectra, fft.rfft(frames_of(padded, 32, 8) * window[:, None], axis=1))
        restored = paddle.signal.istft(spectra, 32, 8, window=to_device(window))
        self.assert_close(restored, values)
        restored.backward(to_device(values[::-1]))
        self.assert_close(x.grad, values[::-1])
