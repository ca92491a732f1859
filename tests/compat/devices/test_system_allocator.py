import unittest

from tests.support.device import native, run_python

PROGRAM = """
    import paddle
    from paddle_nvgpu import _backend

    def free():
        return _backend.native().free_and_total_memory(0)[0]

    paddle.ones([1])  # the first kernel makes the device's record of faults
    paddle.device.synchronize()
    before = free()
    x = paddle.empty([1000], "uint8")
    print(before - free())
"""


@unittest.skipUnless(native.emulated, "without the fix it would take all of a shared GPU's memory")
class TestSystemAllocator(unittest.TestCase):
    def bytes_taken(self, **environment):
        done = run_python(PROGRAM, FLAGS_use_system_allocator="1", **environment)
        self.assertEqual(done.returncode, 0, done.stderr)
        return int(done.stdout)

    def test_a_tensor_takes_a_block_of_its_own_size(self):
        self.assertEqual(self.bytes_taken(), 1000)
