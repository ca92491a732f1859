"""One process with two devices. The emulator has one unless it is told otherwise as it starts."""

import ctypes
import unittest
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import paddle

from tests.runtime.test_cuda_graphs import capturing
from tests.support.device import DeviceCase, native, run_python

DEVICES = len(native.devices())
# On a GPU, enough that each stream runs well behind the host.
SIZE = 3 if native.emulated else 1 << 26


def devices_with_contexts():
    bits = ctypes.CDLL(native.__file__).nvgpu_emulator_contexts()
    return [device for device in range(DEVICES) if bits >> device & 1]


@unittest.skipUnless(native.emulated, "it needs emulated devices")
class TestInAnotherProcess(unittest.TestCase):
    @unittest.skipIf(DEVICES > 1, "they run in this one")
    def test_the_others_pass_with_two_devices(self):
        program = f"import unittest; unittest.main({__name__!r}, 'TestTwoDevices')"
        done = run_python(program, NVGPU_EMULATED_DEVICES="2")
        self.assertTrue(done.stderr.endswith("OK\n"), done.stderr)

    def test_a_program_on_the_second_device_leaves_the_first_alone(self):
        program = """
            import threading, paddle
            from tests.runtime.test_two_devices import devices_with_contexts

            def work():
                paddle.device.synchronize()
                with paddle.device.stream_guard(paddle.device.Stream()):
                    paddle.ones([2]).sum().item()

            paddle.set_device("nvgpu:1")
            work()
            (thread := threading.Thread(target=work)).start(), thread.join()
            list(paddle.io.DataLoader(paddle.io.TensorDataset([paddle.ones([4, 2]).cpu()])))
            print(devices_with_contexts())
        """
        done = run_python(program, NVGPU_EMULATED_DEVICES="2")
        self.assertEqual(done.stdout, "[1]\n", done.stderr)


@unittest.skipIf(DEVICES < 2, "it needs two devices")
class TestTwoDevices(DeviceCase):
    def setUp(self):
        super().setUp()
        self.first = paddle.ones([SIZE])
        self.second = self.first.to("nvgpu:1")

    def assert_all(self, tensor, value, device):
        self.assertEqual(str(tensor.place), f"Place(nvgpu:{device})")
        np.testing.assert_array_equal(tensor.numpy(), np.full(SIZE, value))

    def test_ops_run_where_their_inputs_are(self):
        self.assert_all(self.second + self.second, 2, device=1)
        with self.assertRaisesRegex(ValueError, "two devices, nvgpu:0 and nvgpu:1"):
            self.first + self.second

    def test_gradients_and_writes_cross_between_them(self):
        self.first.stop_gradient = False
        for _ in range(2):
            ((self.first * 2).to("nvgpu:1") * self.second).backward()
        self.assert_all(self.first.grad, 4, device=0)
        base = paddle.zeros([2, SIZE])
        paddle.add(self.second, self.second, out=base[1])
        self.assert_all(base[1], 2, device=0)
        on_host = base.cpu()
        on_host[1].add_(self.second)
        np.testing.assert_array_equal(on_host.numpy()[1], np.full(SIZE, 3))

    def test_copies_are_in_order_on_both_devices(self):
        def there_and_back():
            for blocking in (True, False):
                there = (self.first * 2).to("nvgpu:1", blocking=blocking)
                back = self.first * 0
                back.copy_(there * 3, blocking)
                self.assert_all(back + 1, 7, device=0)

        def on_side_streams():
            paddle.set_device("nvgpu:0")
            for device in ("nvgpu:0", "nvgpu:1"):
                with paddle.device.stream_guard(paddle.device.Stream(device)):
                    there_and_back()

        there_and_back()
        with ThreadPoolExecutor(1) as pool:
            pool.submit(on_side_streams).result()

    def test_a_graph_refuses_them_and_stays_intact(self):
        with capturing() as graph:
            for blocking in (True, False):
                with self.assertRaisesRegex(NotImplementedError, "copies to another device"):
                    self.first.copy_(self.second, blocking)
            doubled = self.first * 2
        graph.replay()
        self.assert_all(doubled, 2, device=0)

    def test_a_stream_waits_for_one_of_the_other_device(self):
        here, there = (paddle.device.current_stream(device) for device in (0, 1))
        done = there.record_event()
        here.wait_stream(there)
        here.synchronize()
        self.assertTrue(done.query())

    def test_paddle_alone_could_not(self):
        here, there = (paddle.device.current_stream(device) for device in (0, 1))
        with self.assertRaisesRegex(OSError, "could not record an event"):
            paddle.device.Stream.wait_stream.__wrapped__(here, there)
        with self.assertRaisesRegex(OSError, "could not record an event"):
            paddle.device.Stream.record_event.__wrapped__(there)
