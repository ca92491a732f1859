import inspect

import paddle
from paddle import static
from paddle.base.libpaddle.pir import build_while_op

from tests.support.device import DeviceCase


class TestLoopArguments(DeviceCase):
    def read_twice(self, arguments_of):
        paddle.enable_static()
        self.addCleanup(paddle.disable_static)
        self.program = static.Program()  # owns the values that are returned
        with static.program_guard(self.program):
            body = build_while_op(paddle.full([], True, "bool"), [paddle.ones([1])]).body()
        return *arguments_of(body), *arguments_of(body)

    def test_each_read_is_a_handle_of_its_own_to_the_same_value(self):
        first, second = self.read_twice(paddle.pir.Block.args)
        self.assertIsNot(first, second)
        self.assertTrue(first.is_same(second))

    def test_paddle_still_needs_the_fix(self):
        first, second = self.read_twice(inspect.unwrap(paddle.pir.Block.args))
        self.assertIs(first, second)
