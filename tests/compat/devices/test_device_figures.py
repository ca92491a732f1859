import unittest

import paddle

from tests.support.device import DeviceCase, native, run_python

MIB = 1 << 20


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
