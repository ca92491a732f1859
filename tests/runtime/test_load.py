"""Many threads at once, and many steps in a row."""

import concurrent.futures
import ctypes
import gc
import threading

import numpy as np
import paddle
import paddle.nn.functional as F

from tests.support.device import DeviceCase, native, to_device, to_host

THREADS = 8


def in_threads(work):
    """Runs work(number, barrier) in threads that each have a stream, and gives their results."""
    barrier = threading.Barrier(THREADS, timeout=120)

    def run(number):
        with paddle.device.stream_guard(paddle.device.Stream()):
            barrier.wait()
            return work(number, barrier)

    paddle.device.synchronize()
    with concurrent.futures.ThreadPoolExecutor(THREADS) as pool:
        return list(pool.map(run, range(THREADS)))


class TestThreads(DeviceCase):
    def test_each_keeps_its_own_stream(self):
        def work(_, barrier):
            barrier.wait()
            handle = paddle.device.current_stream().cuda_stream
            barrier.wait()
            return handle

        main = paddle.device.current_stream().cuda_stream
        for _ in range(2):  # the second threads inherit what the first leave behind
            self.assertEqual(len({main, *in_threads(work)}), THREADS + 1)
            self.assertEqual(paddle.device.current_stream().cuda_stream, main)

    def test_streams_never_share_freed_memory(self):
        turn, host = threading.Lock(), np.ones(1000, "float32")

        def work(_, barrier):
            with turn:
                makers = (paddle.to_tensor, lambda a: paddle.to_tensor(a) * 2)
                addresses = {make(host).data_ptr() for make in makers}
            barrier.wait()  # a stream that has ended may pass its pool on
            return addresses

        found = in_threads(work)
        self.assertEqual(len(set().union(*found)), sum(map(len, found)))

    def test_figures_count_every_stream(self):
        gc.collect()
        before = paddle.device.memory_allocated()
        held = in_threads(lambda *_: paddle.empty([1024], "uint8"))
        self.assertEqual(paddle.device.memory_allocated() - before, THREADS * 1024)
        held.clear()
        self.assertEqual(paddle.device.memory_allocated(), before)

    def test_results_are_those_of_one_thread(self):
        # On a GPU, enough work that each stream runs well behind its thread.
        side, steps = (6, 3) if native.emulated else (160, 30)
        weight = to_device(self.rng.normal(size=(8, 8, 3, 3)) / 8, "float32")
        matrix = to_device(self.rng.normal(size=(side, side)) / side, "float32")

        def work(number, _=None):
            rng = np.random.default_rng(number)
            total = paddle.zeros([2, 8, side, side])
            for _ in range(steps):
                x = to_device(rng.normal(size=total.shape), "float32", grad=True)
                y = F.layer_norm(F.conv2d(x + total, weight, padding=1) @ matrix, [side])
                F.softmax(y, -1).square().sum().backward()
                best = y.flatten().topk(50)[0].cumsum().mean()
                total.copy_(y.sort(-1) / best + x.grad, False)
            return to_host(total)

        # Some of cuDNN's gradients add in an order that varies.
        paddle.set_flags({"FLAGS_cudnn_deterministic": True})
        self.addCleanup(paddle.set_flags, {"FLAGS_cudnn_deterministic": False})
        for number, got in enumerate(in_threads(work)):
            np.testing.assert_array_equal(got, work(number))


class MallocFigures(ctypes.Structure):
    _fields_ = [("fields", ctypes.c_size_t * 10)]


def host_bytes_in_use():
    """Of the C heap, which unlike the resident size does not depend on fragmentation."""
    gc.collect()
    mallinfo2 = ctypes.CDLL(None).mallinfo2
    mallinfo2.restype = MallocFigures
    fields = mallinfo2().fields
    mapped, allocated = fields[4], fields[7]
    return mapped + allocated


class TestLongRuns(DeviceCase):
    def test_memory_stays_flat_while_shapes_change(self):
        layer = paddle.nn.Linear(4, 4)
        optimizer = paddle.optimizer.SGD(1e-3, layer.parameters())

        def figures_after(steps):
            for _ in range(steps):
                x = paddle.ones([self.rng.integers(1, 9), self.rng.integers(1, 5), 4])
                layer(x).mean().backward()
                optimizer.step()
                optimizer.clear_grad()
            paddle.device.synchronize()
            return host_bytes_in_use(), paddle.device.memory_reserved()

        host_before, device_before = figures_after(1000)
        host, device = figures_after(10_000)
        self.assertEqual(device, device_before)
        # The smallest leak, one heap block a step, would be 320 kB.
        self.assertLess(host - host_before, 200_000)
