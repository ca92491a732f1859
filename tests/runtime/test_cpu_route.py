"""The CPU route, tried on ops that are too rare ever to get a native kernel."""

import contextlib
import itertools
import json
import threading
import warnings

import numpy as np
import paddle
import paddle_nvgpu
from paddle import _C_ops
from paddle_nvgpu import _registry

from tests.support import layouts
from tests.support.device import DeviceCase, dtype_of, run_python, to_device
from tests.support.dtypes import HALVES, rounded


@contextlib.contextmanager
def fallback_allowed():
    paddle.set_flags({"FLAGS_enable_api_kernel_fallback": True})
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", paddle_nvgpu.FallbackWarning)
            yield
    finally:
        paddle.set_flags({"FLAGS_enable_api_kernel_fallback": False})


def match(scores):
    """For each column, the row that it is greedily paired with or -1, and their score."""
    return _C_ops.bipartite_match(scores, "bipartite", 0.5)


def affine(x, scale, bias):
    return _C_ops.affine_channel(x, scale, bias, "NCHW")


def eager(function):
    return function


def to_static(function):
    return paddle.jit.to_static(function, full_graph=True, backend=None)


class RouteCase(DeviceCase):
    def setUp(self):
        super().setUp()
        self.enter_context(fallback_allowed())

    @contextlib.contextmanager
    def assert_routed(self, op):
        with paddle_nvgpu.fallbacks() as counts:
            yield
        self.assertIn(op, counts, "it has a native kernel now, so this test needs another op")


class TestResults(RouteCase):
    def test_views_and_several_outputs(self):
        values = np.array([[0.1, 0.9, 0.3], [0.8, 0.2, 0.4]])
        for layout in (layouts.dense, *layouts.VIEWS):
            with self.assert_routed("bipartite_match"):
                rows, scores = match(layouts.place(values, "float32", layout))
            self.assert_close(rows, [[1, 0, -1]])
            self.assert_close(scores, [[0.8, 0.9, 0]])

    def test_lists_of_tensors(self):
        a, b = self.rng.normal(size=(2, 3, 5))
        x, y = to_device(a, grad=True), to_device(b, grad=True)
        with self.assert_routed("partial_sum_grad"):
            total = _C_ops.partial_sum([x, y], 1, 2)
            total.sum().backward()
        self.assert_close(total, (a + b)[:, 1:3])
        self.assert_close(y.grad, np.tile([0, 1, 1, 0, 0], (3, 1)))

    def test_gradients_in_both_modes_and_half_types(self):
        self.assertEqual(_registry.registered_dtypes("affine_channel", "CPU") & set(HALVES), set())
        for dtype, mode in itertools.product(("float64", *HALVES), (eager, to_static)):
            values = rounded(self.rng.normal(size=(2, 3, 4, 5)), dtype)
            factors = rounded(self.rng.normal(size=3), dtype)
            x = to_device(values, dtype)  # its gradient arrives null
            scale, bias = (to_device(factors, dtype, grad=True) for _ in range(2))
            with self.assert_routed("affine_channel_grad"):
                out = mode(affine)(x, scale, bias)
                out.sum().backward()
            self.assertEqual((dtype_of(out), dtype_of(scale.grad)), (dtype, dtype))
            self.assert_close(out, (values + 1) * factors[:, None, None])
            self.assert_close(scale.grad, values.sum((0, 2, 3)))

    def test_more_arguments_than_registers_and_a_shape_from_the_data(self):
        for labels, merged in (([1, 1, 0, 1, 2], [1, 1, 2]), ([0, 3, 3, 3, 0], [3])):
            x = to_device(np.c_[labels], "int32")
            x.get_tensor().set_recursive_sequence_lengths([[5]])
            with self.assert_routed("ctc_align"):
                self.assert_close(_C_ops.ctc_align(x, None, 0, True, 0)[0], np.c_[merged])

    def test_string_attribute_and_sequence_lengths(self):
        values = self.rng.normal(size=(5, 2))
        x = to_device(values)
        x.get_tensor().set_recursive_sequence_lengths([[2, 3]])
        with self.assert_routed("sequence_pool"):
            sums = _C_ops.sequence_pool(x, True, "SUM", 0.0)
        self.assert_close(sums, [values[:2].sum(0), values[2:].sum(0)])

    def test_errors_of_the_cpu_kernel_reach_python(self):
        with self.assertRaisesRegex(ValueError, "LoD"):
            _C_ops.sequence_pool(paddle.ones([5, 2]), True, "SUM", 0.0)
        self.assert_close(match(to_device([[2.0]], "float32"))[1], [[2]])


class TestNanChecks(DeviceCase):
    """Paddle's own check reads each result on the host."""

    def setUp(self):
        super().setUp()
        paddle.set_flags({"FLAGS_check_nan_inf": True})
        self.addCleanup(paddle.set_flags, {"FLAGS_check_nan_inf": False})

    def test_the_op_is_named(self):
        for dtype in ("float32", "float64", *HALVES):
            x = to_device([1, -1, 2], dtype)
            self.assert_close(x[::2].log(), np.log([1, 2]))
            with self.assertRaisesRegex(RuntimeError, "num_nan=1, .* op=log"):
                x.log()

    def test_in_a_graph(self):
        def logarithm(x):
            return x.log()

        self.assert_close(to_static(logarithm)(to_device([1.0, 2.0])), np.log([1, 2]))
        with self.assertRaisesRegex(RuntimeError, "num_inf=1"):
            to_static(logarithm)(to_device([1.0, 0.0]))

    def test_however_the_flag_is_set(self):
        program = """
            import os, paddle
            if "FLAGS_check_nan_inf" not in os.environ:
                paddle.set_flags({"FLAGS_check_nan_inf": True})
            paddle.to_tensor([-1.0]).log()
        """
        for environment in ({"FLAGS_check_nan_inf": "1"}, {"NVGPU_COMPAT": "0"}):
            self.assertRegex(run_python(program, **environment).stderr, "num_nan=1, .* op=log")

    def test_on_the_cpu(self):
        with self.assertRaisesRegex(RuntimeError, "num_nan=1, .* op=sqrt"):
            to_device([-1.0]).cpu().sqrt()


class TestState(RouteCase):
    def test_in_place_ops_write_through_views(self):
        for dtype in ("float32", "bfloat16"):
            rows, columns = paddle.ones([3, 1, 4], dtype), paddle.ones([1, 4, 3], dtype)
            scale, bias = to_device([1, 2, 3, 4], dtype), paddle.ones([4], dtype)
            for target in (rows[1], columns[:, :, 1]):
                with self.assert_routed("affine_channel"):
                    _C_ops.affine_channel_(target, scale, bias, "NCHW")
            want = np.array([[1, 1, 1, 1], [2, 3, 4, 5], [1, 1, 1, 1]])
            self.assert_close(rows[:, 0], want)
            self.assert_close(columns[0], want.T)

    def test_state_on_the_host_stays_there(self):
        state = paddle.ones([1, 2]).cpu()
        with self.assert_routed("affine_channel"):
            _C_ops.affine_channel_(state, to_device([2, 3], "float32"), paddle.ones([2]), "NCHW")
        self.assertEqual(state.tolist(), [[3, 4]])
        self.assertTrue(state.place.is_cpu_place())

    def test_running_statistics(self):
        class Observer(paddle.nn.Layer):
            def __init__(self):
                super().__init__()
                self.register_buffer("total", paddle.ones([1, 2]))

            def forward(self, x):
                _C_ops.affine_channel_(self.total, paddle.full([2], 0.5), x, "NCHW")
                return x * 2

        for mode in (eager, to_static):
            observer = Observer()
            run, alias = mode(observer), observer.total.reshape([2])
            with self.assert_routed("affine_channel"):
                run(to_device([1, -4], "float32"))
            self.assert_close(alias, [1.5, -3.5])


class TestRandom(RouteCase):
    def draw(self):
        with self.assert_routed("uniform_random_batch_size_like"):
            return _C_ops.uniform_random_batch_size_like(
                paddle.zeros([4]), [4], 0, 0, 0.0, 1.0, 0, 0, 0, 1.0, paddle.float32
            ).numpy()

    def test_seed_and_state_replay(self):
        paddle.seed(3)
        first, state, second = self.draw(), paddle.get_rng_state(), self.draw()
        self.assertFalse(np.array_equal(first, second))
        paddle.set_rng_state(state)
        np.testing.assert_array_equal(self.draw(), second)
        paddle.seed(3)
        np.testing.assert_array_equal(self.draw(), first)
        paddle.seed(4)
        self.assertFalse(np.array_equal(self.draw(), first))

    def test_other_ops_leave_the_generator_alone(self):
        paddle.seed(3)
        want = paddle.rand([4]).numpy()
        paddle.seed(3)
        match(paddle.ones([2, 2]))
        np.testing.assert_array_equal(paddle.rand([4]).numpy(), want)


class TestVisibility(RouteCase):
    def test_counts_nest_and_end_with_their_block(self):
        x = paddle.ones([2, 2])
        with paddle_nvgpu.fallbacks() as outer:
            x + x
            self.assertEqual(outer, {})
            _C_ops.partial_sum([x], 0, 1)
            with paddle_nvgpu.fallbacks() as inner:
                match(x)
            thread = threading.Thread(target=match, args=[x])
            thread.start()
            thread.join()
        match(x)
        self.assertEqual(inner, {"bipartite_match": 1})
        self.assertEqual(repr(outer), "{'bipartite_match': 2, 'partial_sum': 1}")

    def test_raises_if_fallback_is_off(self):
        paddle.set_flags({"FLAGS_enable_api_kernel_fallback": False})
        for op in (match, to_static(match)):
            with self.assertRaisesRegex(RuntimeError, "bipartite_match: .* for float16"):
                op(paddle.ones([2, 2], "float16"))

    def test_each_op_warns_once_at_the_users_line(self):
        program = """
            import sys, paddle_nvgpu
            assert "paddle" not in sys.modules
            import json, warnings, numpy as np, paddle
            x = paddle.ones([2, 2])

            with warnings.catch_warnings(record=True) as caught:
                warnings.simplefilter("always")
                for dtype in ("float32", "float32", "float16"):
                    paddle._C_ops.bipartite_match(x.astype(dtype), "bipartite", 0.5)
                paddle.enable_static()
                out = paddle._C_ops.shuffle_channel(paddle.static.data("x", [1, 1, 1, 1]), 1)
                paddle.static.Executor().run(feed={"x": np.ones([1] * 4, "f")}, fetch_list=[out])
                paddle.disable_static()
            ours = [w for w in caught if w.category is paddle_nvgpu.FallbackWarning]
            seen = [[str(w.message).split()[0], w.filename] for w in ours]

            warnings.simplefilter("error", paddle_nvgpu.FallbackWarning)
            try:
                paddle._C_ops.partial_concat([x], 0, 1).numpy()
            except paddle_nvgpu.FallbackWarning:
                print(json.dumps(seen))
        """
        result = run_python(program, FLAGS_enable_api_kernel_fallback=None)
        self.assertEqual(result.returncode, 0, result.stderr)
        self.assertEqual(
            json.loads(result.stdout),
            [["bipartite_match", "<string>"], ["shuffle_channel", "<string>"]],
        )
