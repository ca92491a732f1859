import inspect

import paddle
from paddle import static
from paddle.base.libpaddle.pir import Block, WhileOp, build_while_op

from tests.support.device import DeviceCase


class TestBlockArguments(DeviceCase):
    def readings(self, choose):
        """Two readings of one argument by each of Paddle's ways to read it."""
        with paddle.pir_utils.IrGuard(), static.program_guard(program := static.Program()):
            loop = build_while_op(paddle.full([], True, "bool"), [start := paddle.ones([1])])
            program.global_block().add_kwarg("named", start.type())
            for read, owner, key in (
                (Block.args, loop.body(), 0),
                (WhileOp.block_arguments, loop, 0),
                (Block.kwargs, program.global_block(), "named"),
            ):
                yield read.__name__, choose(read)(owner)[key], choose(read)(owner)[key]

    def test_each_reading_is_a_handle_of_its_own_to_the_same_value(self):
        for name, first, second in self.readings(lambda read: read):
            with self.subTest(name):
                self.assertIsNot(first, second)
                self.assertTrue(first.is_same(second))

    def test_paddle_still_needs_the_fix(self):
        for name, first, second in self.readings(inspect.unwrap):
            with self.subTest(name):
                self.assertIs(first, second)
