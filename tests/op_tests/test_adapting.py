"""Where the command takes an OpTest's numeric gradient."""

import sys
import types
import unittest
from unittest import mock

import numpy as np
import paddle
from paddle_nvgpu.op_tests.adapting import adapt_op_test

DEVICE = paddle.CustomPlace("nvgpu", 0)


class TestNumericGradients(unittest.TestCase):
    def places(self, op="tanh", dtype="float64", cpu_agrees=True, device_agrees=True):
        helpers, places = types.ModuleType("op_test"), []
        helpers.get_numeric_gradient = lambda place, scope, op, inputs: place

        class OpTest:
            def check_grad_with_place(self, place):
                inputs, operator = {"X": np.ones(2, dtype)}, mock.Mock(type=lambda: op)
                used = helpers.get_numeric_gradient(place, None, operator, inputs)
                places.append("cpu" if isinstance(used, paddle.CPUPlace) else "device")
                assert cpu_agrees if places[-1] == "cpu" else device_agrees

        helpers.OpTest = OpTest
        with mock.patch.dict(sys.modules, op_test=helpers):
            adapt_op_test()
        OpTest().check_grad_with_place(DEVICE)
        return places

    def test_the_cpu_comes_first(self):
        self.assertEqual(self.places(), ["cpu"])

    def test_the_device_has_the_last_word(self):
        self.assertEqual(self.places(cpu_agrees=False), ["cpu", "device"])
        with self.assertRaises(AssertionError):
            self.places(cpu_agrees=False, device_agrees=False)

    def test_what_the_cpu_lacks(self):
        self.assertEqual(self.places(dtype="float16"), ["device"])
        self.assertEqual(self.places(op="flash_attn"), ["device"])
