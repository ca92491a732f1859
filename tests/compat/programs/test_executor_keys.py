"""An executor notices each change to a program, and is not built again otherwise."""

from unittest import mock

import numpy as np
import paddle
from paddle import static

from tests.support.device import DeviceCase


class TestExecutorKeys(DeviceCase):
    def setUp(self):
        super().setUp()
        self.enter_context(paddle.pir_utils.IrGuard())
        self.program = static.Program()
        self.enter_context(static.program_guard(self.program, static.Program()))
        self.executor = static.Executor(paddle.CustomPlace("nvgpu", 0))
        self.x = static.data("x", [3], "float64")
        self.array = np.array([-1.0, 2, 3])

    def value_of(self, out):
        return self.executor.run(self.program, {"x": self.array}, [out])[0]

    def test_an_unchanged_program_is_neither_printed_nor_built_again(self):
        out = self.x.exp()
        self.value_of(out)
        with (
            mock.patch.object(static.Program, "__str__", side_effect=AssertionError),
            mock.patch.object(static.Program, "clone", side_effect=AssertionError),
        ):
            np.testing.assert_allclose(self.value_of(out), np.exp(self.array))

    def test_a_changed_attribute(self):
        out = paddle.cumsum(self.x, 0)
        np.testing.assert_array_equal(self.value_of(out), [-1, 1, 4])
        out.get_defining_op().set_bool_attr("reverse", True)
        np.testing.assert_array_equal(self.value_of(out), [4, 5, 3])

    def test_a_changed_operand(self):
        first, second = self.x.abs(), self.x.square()
        out = first + second
        np.testing.assert_array_equal(self.value_of(out), [2, 6, 12])
        out.get_defining_op().operand(0).set_source(second)
        np.testing.assert_array_equal(self.value_of(out), [2, 8, 18])

    def test_a_change_inside_a_branch(self):
        inner = []

        def branch():
            inner.append(paddle.cumsum(self.x, 0))
            return inner[0]

        out = static.nn.cond(self.x.sum() > 0, branch, self.x.abs)
        np.testing.assert_array_equal(self.value_of(out), [-1, 1, 4])
        inner[0].get_defining_op().set_bool_attr("reverse", True)
        np.testing.assert_array_equal(self.value_of(out), [4, 5, 3])
