"""The fixes for device names, figures and streams."""

import json
import unittest

import numpy as np
import paddle

from tests.support.device import DeviceCase, native, needs_gpu, on_cpu, run_python, to_device
from tests.support.graphs import as_graph

MIB = 1 << 20


class TestNames(DeviceCase):
    def test_a_tensors_device(self):
        device = paddle.ones([2]).device
        self.assertEqual((device, device.type, device.index), ("nvgpu:0", "nvgpu", 0))
        self.assertEqual(paddle.ones([2]).cpu().device, "cpu")
        for same in (paddle.device("nvgpu"), paddle.device("nvgpu", 0)):
            self.assertEqual(same, device)
        self.assertEqual(paddle.get_default_device(), device)
        self.assertIs(paddle.get_device_module(device), paddle.device.custom_device)

    def test_a_device_can_be_passed_back(self):
        device = paddle.ones([2]).device
        with on_cpu():
            self.assert_close(paddle.ones([2]).to(device), [1, 1])
            self.assert_close(paddle.zeros([2], device=device), [0, 0])
            with device:
                self.assert_close(paddle.ones([1]), [1])

    def test_cuda_moves_a_tensor_from_any_current_device(self):
        with on_cpu():
            x = paddle.to_tensor([1.0, 2.0], stop_gradient=False)
            for moved in (x.cuda(), x.cuda(0)):
                self.assert_close(moved, [1, 2])
                self.assertFalse(moved.stop_gradient)
                self.assertIs(moved.cuda(), moved)
            with self.assertRaisesRegex(ValueError, "no device 99"):
                x.cuda(99)

    def test_cuda_in_a_traced_function(self):
        self.assert_close(as_graph(lambda x: x.cpu().cuda())(paddle.ones([2])), [1, 1])
        x = to_device([1.0, 2.0], grad=True)
        as_graph(lambda x: x.cuda() * 3)(x).sum().backward()
        self.assert_close(x.grad, [3, 3])


class TestFigures(DeviceCase):
    def test_name_and_properties(self):
        ours = native.devices()[0]
        for device in (None, 0, "nvgpu", "nvgpu:0", paddle.ones([1]).place):
            self.assertEqual(paddle.device.get_device_name(device), ours["name"])
            self.assertEqual(
                paddle.cuda.get_device_capability(device), divmod(ours["capability"], 10)
            )
            self.assertGreater(paddle.device.get_device_properties(device).multi_processor_count, 0)
        with self.assertRaisesRegex(ValueError, "expected an nvgpu device"):
            paddle.device.get_device_name("cpu")

    def test_free_memory(self):
        free, total = paddle.cuda.mem_get_info()
        self.assertEqual(total, native.devices()[0]["memory"])
        self.assertTrue(0 < free <= total)

    def test_peaks_and_empty_cache(self):
        size = paddle.device.memory_reserved() + 64 * MIB  # more than any cached block
        paddle.empty([size], "uint8")
        self.assertGreaterEqual(paddle.device.max_memory_allocated(), size)
        reserved = paddle.device.memory_reserved()
        paddle.device.empty_cache()
        self.assertLessEqual(paddle.device.memory_reserved(), reserved - size)
        paddle.device.reset_peak_memory_stats()
        self.assertEqual(paddle.device.max_memory_allocated(), paddle.device.memory_allocated())

    @unittest.skipIf(not native.emulated and len(native.devices()) < 2, "needs two GPUs")
    def test_figures_are_the_current_devices(self):
        program = """
            import paddle
            paddle.set_device("nvgpu:1")
            x = paddle.empty([1024], "uint8")
            print(x.device, paddle.device.memory_allocated(), paddle.device.memory_allocated(0))
        """
        done = run_python(program, NVGPU_EMULATED_DEVICES="2")
        self.assertEqual(done.stdout, "nvgpu:1 1024 0\n", done.stderr)


class TestStreams(DeviceCase):
    def test_events_measure_the_work_between_them(self):
        start, middle, end = (paddle.device.Event(enable_timing=True) for _ in range(3))
        for event in (start, middle, end):
            paddle.ones([10_000]).sum()
            event.record()
        first, second = start.elapsed_time(middle), middle.elapsed_time(end)
        self.assertGreater(min(first, second), 0)
        self.assertAlmostEqual(start.elapsed_time(end) / (first + second), 1, places=2)

    def test_an_event_that_was_never_recorded(self):
        recorded = paddle.device.current_stream().record_event()
        with self.assertRaisesRegex(ValueError, "must have been recorded"):
            recorded.elapsed_time(paddle.device.Event(enable_timing=True))
        self.assert_close(paddle.ones([2]), [1, 1])

    def test_any_name_of_the_device_serves(self):
        handle = paddle.device.current_stream().cuda_stream
        for device in (0, "nvgpu:0", paddle.ones([1]).place):
            self.assertEqual(paddle.device.current_stream(device).cuda_stream, handle)
            self.assertNotEqual(paddle.device.Stream(device).cuda_stream, handle)
            paddle.device.synchronize(device)

    def test_memory_freed_on_one_stream_is_not_given_to_another(self):
        with paddle.device.stream_guard(paddle.device.Stream()):
            address = paddle.empty([12_345]).data_ptr()
            self.assertEqual(paddle.empty([12_345]).data_ptr(), address)
        self.assertNotEqual(paddle.empty([12_345]).data_ptr(), address)

    def test_an_external_stream_is_used_and_left_alive(self):
        x, owner = to_device(np.arange(4.0)), paddle.device.Stream()
        with paddle.device.stream_guard(paddle.device.get_stream_from_external(owner.cuda_stream)):
            self.assertEqual(paddle.device.current_stream().cuda_stream, owner.cuda_stream)
            doubled = x + x
        owner.synchronize()
        self.assert_close(doubled, [0, 2, 4, 6])

    @needs_gpu
    def test_two_busy_streams_keep_their_own_temporaries(self):
        streams = [paddle.device.Stream() for _ in range(2)]
        totals = [paddle.zeros([4 * MIB]) for _ in streams]
        paddle.device.synchronize()
        for _ in range(100):
            for step, (stream, total) in enumerate(zip(streams, totals, strict=True), start=1):
                with paddle.device.stream_guard(stream):
                    total.add_(paddle.full([4 * MIB], step))
        paddle.device.synchronize()
        for step, total in enumerate(totals, start=1):
            self.assert_close(total, np.full(4 * MIB, 100 * step), slack=0)


class TestPaddleStillNeedsThem(unittest.TestCase):
    def test_each_call_fails_without_the_fixes(self):
        calls = [
            "x.device",
            "x.cuda(0)",
            "paddle.get_default_device()",
            "paddle.device.get_device_name()",
            "paddle.cuda.mem_get_info()",
            "paddle.device.Event().elapsed_time(paddle.device.Event())",
            "paddle.device.synchronize(0)",
            "paddle.set_flags({'FLAGS_cudnn_deterministic': True})",
            "x.__dlpack__()",
            "x.__cuda_array_interface__",
        ]
        program = f"""
            import contextlib, paddle
            x = paddle.ones([1])
            for call in {json.dumps(calls)}:
                with contextlib.suppress(Exception):
                    eval(call)
                    print(call)
        """
        done = run_python(program, NVGPU_COMPAT="0", NVGPU_ALIAS_GPU=None)
        self.assertEqual((done.returncode, done.stdout), (0, ""), done.stderr)
