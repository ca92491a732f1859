import os
import unittest

from tests.support.device import run_python


@unittest.skipUnless("libasan" in os.environ.get("LD_PRELOAD", ""), "for `make sanitize`")
class TestSanitizers(unittest.TestCase):
    def test_reading_one_element_too_many_is_caught(self):
        program = """
            import paddle
            paddle._C_ops.as_strided(paddle.ones([4]), [3], [2], 0).contiguous()
        """
        errors = run_python(program).stderr
        self.assertIn("heap-buffer-overflow", errors)
        self.assertIn("0 bytes to the right of 16-byte", errors.replace("after", "to the right of"))
