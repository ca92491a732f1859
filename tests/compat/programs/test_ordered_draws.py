import itertools

import numpy as np
import paddle
import paddle.nn.functional as F
from paddle import static

from tests.support.device import DeviceCase
from tests.support.exported import environment

ONES = np.ones((4, 64), "float32")
FLAGS = ["FLAGS_enable_pir_in_executor_trace_run", "FLAGS_new_executor_sequential_run"]


def rrelu(x):
    return F.rrelu(-x)


def side_by_side(draw, x):
    """The later a draw stands, the sooner its input is ready."""
    doubled = x * 2 * 2 * 2
    return [draw(paddle.reshape(doubled, [paddle.shape(x)[0], 64])), draw(doubled), draw(x)]


def in_a_loop(draw, x):
    start = [paddle.zeros([1]), *(x * 0 for _ in range(3))]
    return static.nn.while_loop(
        lambda step, *_: step < 2, lambda step, *_: [step + 1, *side_by_side(draw, x)], start
    )[1:]


class TestOrderedDraws(DeviceCase):
    def check(self, prepare):
        before = paddle.get_flags(FLAGS)
        for draw, model in itertools.product((F.dropout, rrelu), (side_by_side, in_a_loop)):
            with self.subTest(draw=draw.__name__, model=model.__name__):
                paddle.seed(1)
                wanted = np.array(model(draw, paddle.to_tensor(ONES)))
                run = prepare(lambda x, draw=draw, model=model: model(draw, x))
                for _ in range(20):
                    paddle.seed(1)
                    np.testing.assert_array_equal(run(), wanted)
        self.assertEqual(paddle.get_flags(FLAGS), before)

    def check_executor(self, guard):
        def prepare(function):
            with guard(), static.program_guard(program := static.Program()):
                results = function(static.data("x", [-1, 64]))
            executor = static.Executor(paddle.CustomPlace("nvgpu", 0))

            def run():
                with guard():
                    return executor.run(program, {"x": ONES}, results)

            return run

        self.check(prepare)

    def test_an_executor_draws_what_eager_mode_does(self):
        self.check_executor(paddle.pir_utils.IrGuard)

    def test_so_does_one_for_the_old_ir(self):
        self.check_executor(paddle.pir_utils.OldIrGuard)

    def test_so_does_to_static_where_it_is_not_compiled(self):
        def prepare(function):
            spec = [static.InputSpec([-1, 64])]
            graph = paddle.jit.to_static(paddle.jit.not_to_static(function), spec, full_graph=True)
            return lambda: np.array(graph(paddle.to_tensor(ONES)))

        with environment(NVGPU_OPTIMIZE="0"):
            self.check(prepare)
