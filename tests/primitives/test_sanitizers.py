import os
import unittest

from tests.support.device import run_python


@unittest.skipUnless("libasan" in os.environ.get("LD_PRELOAD", ""), "for `make sanitize`")
class TestSanitizers(unittest.TestCase):
    def test_reading_one_element_too_many_is_caught(self):
        program = """
            import types, paddle
            x = paddle.ones([4])
            # Only another library's word can get such a view past the plugin's own checks.
            lie = x.__cuda_array_interface__ | {"shape": (3,), "strides": (8,)}
            paddle.to_tensor(types.SimpleNamespace(__cuda_array_interface__=lie)).contiguous()
        """
        errors = run_python(program).stderr
        self.assertIn("heap-buffer-overflow", errors)
        self.assertIn("0 bytes to the right of 16-byte", errors.replace("after", "to the right of"))
