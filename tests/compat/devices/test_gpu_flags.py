import os
import unittest
from unittest import mock

import paddle


class TestGpuFlags(unittest.TestCase):
    def setUp(self):
        self.addCleanup(mock.patch.stopall)
        mock.patch.dict(os.environ, FLAGS_cudnn_deterministic="").start()

    def test_a_flag_reaches_the_environment_that_kernels_read(self):
        name = "FLAGS_cudnn_deterministic"
        self.assertEqual(paddle.get_flags(name), {name: False})
        for value in (True, False):
            paddle.set_flags({name: value})
            self.assertEqual(os.environ[name], str(int(value)))
            self.assertIs(paddle.get_flags(name)[name], value)

    def test_they_mix_with_paddles_own(self):
        flags = {"FLAGS_conv_workspace_size_limit": 4000, "FLAGS_check_nan_inf": False}
        paddle.set_flags(flags)
        self.assertEqual(paddle.get_flags(list(flags)), flags)

    def test_numbers_and_text(self):
        flags = {"FLAGS_flash_attn_version": 2, "FLAGS_selected_gpus": ""}
        self.assertEqual(paddle.base.framework.get_flags(list(flags)), flags)
        paddle.set_flags(flags := {"FLAGS_flash_attn_version": 3, "FLAGS_deny_cinn_ops": "add"})
        self.assertEqual(paddle.get_flags(list(flags)), flags)

    def test_bad_names_and_values(self):
        with self.assertRaisesRegex(ValueError, "FLAGS_cudnn_deterministic takes a bool, not 'x'"):
            paddle.set_flags({"FLAGS_cudnn_deterministic": "x"})
        with self.assertRaisesRegex(ValueError, "FLAGS_absent"):
            paddle.set_flags({"FLAGS_absent": 1})

    def test_every_spelling_of_a_switch(self):
        name = "FLAGS_cublas_allow_tf32"
        for value, words in ((True, "1 yes True ON y"), (False, "0 no FALSE off n")):
            for word in words.split():
                os.environ[name] = word
                self.assertIs(paddle.get_flags(name)[name], value)
        os.environ[name] = "tomorrow"
        with self.assertRaisesRegex(ValueError, f"{name} is 'tomorrow', and must be 1, true"):
            paddle.get_flags(name)
