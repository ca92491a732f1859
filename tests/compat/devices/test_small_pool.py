import unittest

from tests.support.device import run_python

PROGRAM = """
    import paddle

    paddle.empty([64 << 20], "uint8")
    kept = paddle.ones([1000])
    paddle.device.empty_cache()
    print(paddle.device.memory_reserved() >> 20)
"""


class TestSmallPool(unittest.TestCase):
    def mebibytes_held(self, **environment):
        done = run_python(PROGRAM, FLAGS_use_system_allocator=None, **environment)
        self.assertEqual(done.returncode, 0, done.stderr)
        return int(done.stdout)

    def test_a_small_tensor_keeps_no_large_block(self):
        self.assertEqual(self.mebibytes_held(), 2)

    def test_the_users_own_flags_stand(self):
        self.assertEqual(self.mebibytes_held(FLAGS_small_pool_size_in_mb="0"), 64)
        self.assertEqual(self.mebibytes_held(FLAGS_small_pool_auto_growth_chunk_size_in_mb="8"), 8)
