"""Sharing memory with PyTorch and CuPy. Each race here is lost unless the streams are ordered."""

import unittest

import numpy as np
import paddle
import pytest

from tests.support.device import DeviceCase, needs_gpu, to_device

SIZE = 1 << 25  # so that the host gets far ahead of the GPU
STEPS = 100


class Torch:
    def __init__(self):
        self.module = torch = pytest.importorskip("torch")
        if not torch.cuda.is_available():
            raise unittest.SkipTest("PyTorch has no GPU")
        self.importers = [
            torch.from_dlpack,
            lambda x: torch.from_dlpack(paddle.to_dlpack(x)),
            lambda x: torch.as_tensor(x, device="cuda"),
        ]
        self.exporters = [
            paddle.from_dlpack,
            lambda array: paddle.from_dlpack(torch.to_dlpack(array)),
            paddle.to_tensor,
        ]

    def zeros(self, *shape):
        return self.module.zeros(shape, device="cuda")

    def new_stream(self):
        return self.module.cuda.stream(self.module.cuda.Stream())

    def address(self, array):
        return array.data_ptr()


class CuPy:
    def __init__(self):
        self.module = cupy = pytest.importorskip("cupy")
        self.importers = [cupy.from_dlpack, cupy.asarray]
        self.exporters = [paddle.from_dlpack, paddle.to_tensor]

    def zeros(self, *shape):
        return self.module.zeros(shape, "float32")

    def new_stream(self):
        return self.module.cuda.Stream(non_blocking=True)

    def address(self, array):
        return array.data.ptr


def count_up(array):
    for _ in range(STEPS):
        array += 1
    return array


def count_up_in_paddle(tensor):
    for _ in range(STEPS):
        tensor.scale_(bias=1.0)
    return tensor


def extremes(array):
    return float(array.min()), float(array.max())


class Exchange:
    def test_their_view_of_our_tensor(self):
        values = np.arange(24.0).reshape(4, 6)
        for take in self.library.importers:
            view = to_device(values)[1:, ::2]
            theirs = take(view)
            self.assertEqual(self.library.address(theirs), view.data_ptr())
            del view
            self.assertEqual(theirs.tolist(), values[1:, ::2].tolist())

    def test_our_view_of_their_array(self):
        for take in self.library.exporters:
            theirs = self.library.zeros(4, 6)
            theirs[1] = 5
            ours = take(theirs.T)
            self.assertEqual(ours.data_ptr(), self.library.address(theirs))
            del theirs
            _others = [self.library.zeros(4, 6) for _ in range(8)]
            self.assert_close(ours + ours, [[0, 10, 0, 0]] * 6)

    def test_they_wait_for_our_kernels(self):
        for take in self.library.importers:
            for _ in range(2):  # the first time, loading kernels waits for the device
                ours = count_up_in_paddle(paddle.zeros([SIZE]))
                with self.library.new_stream():
                    self.assertEqual(extremes(take(ours)), (STEPS, STEPS))

    def test_we_wait_for_their_kernels(self):
        for take in self.library.exporters:
            with self.library.new_stream():
                for _ in range(2):
                    ours = take(count_up(self.library.zeros(SIZE)))
                    self.assertEqual(extremes(ours), (STEPS, STEPS))

    def test_we_reuse_memory_only_after_their_kernels(self):
        for take in self.library.importers:
            with self.library.new_stream():
                for _ in range(2):
                    count_up(take(paddle.zeros([SIZE])))
                    self.assertEqual(extremes(paddle.zeros([SIZE])), (0, 0))

    def test_they_reuse_memory_only_after_our_kernels(self):
        for take in self.library.exporters:
            with self.library.new_stream():
                for _ in range(2):
                    count_up_in_paddle(take(self.library.zeros(SIZE)))
                    self.assertEqual(extremes(self.library.zeros(SIZE)), (0, 0))


@needs_gpu
class TestTorch(Exchange, DeviceCase):
    @classmethod
    def setUpClass(cls):
        cls.library = Torch()

    def test_dtypes_that_numpy_lacks(self):
        torch = self.library.module
        for dtype in ("bfloat16", "float8_e4m3fn", "float8_e5m2"):
            theirs = torch.tensor([1.5, -2.0], device="cuda").to(getattr(torch, dtype))
            ours = paddle.from_dlpack(theirs)
            self.assert_close(ours.astype("float32"), [1.5, -2])
            self.assertEqual(torch.from_dlpack(ours).dtype, theirs.dtype)

    def test_paddle_runs_on_their_default_stream(self):
        theirs = self.library.zeros(SIZE)
        ours = paddle.from_dlpack(theirs)
        handle = self.library.module.cuda.current_stream().cuda_stream
        with paddle.device.stream_guard(paddle.device.get_stream_from_external(handle)):
            count_up_in_paddle(ours)
        self.assertEqual(extremes(theirs), (STEPS, STEPS))


@needs_gpu
class TestCuPy(Exchange, DeviceCase):
    @classmethod
    def setUpClass(cls):
        cls.library = CuPy()

    def test_a_reversed_array(self):
        for take in self.library.exporters:
            self.assert_close(take(self.library.module.arange(4.0)[::-1]), [3, 2, 1, 0])
