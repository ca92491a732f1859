"""A program that `static.Executor` compiles and replays gives what it does op by op."""

import concurrent.futures
import contextlib
import functools
import tempfile
from unittest import mock

import numpy as np
import paddle
import paddle.nn.functional as F
from paddle import nn, static
from paddle_nvgpu.compiler import executors

from tests.support.device import counting_calls, run_python
from tests.support.exported import RECORDED_RUN, environment, weight
from tests.support.training import TrainingCase

STEPS = 6
REPLAYED_STEPS = STEPS - RECORDED_RUN
PLACE = paddle.CustomPlace("nvgpu", 0)


def mixed_network(x):
    layers = nn.Conv2D(3, 4, 3), nn.BatchNorm2D(4), nn.GELU(), nn.Flatten(), nn.Dropout(0.2)
    hidden = nn.Sequential(*layers, nn.Linear(64, 8), nn.Dropout(0.1), nn.LayerNorm(8))(x)
    return F.silu(hidden) * hidden


def shared_gradient(x):
    """Both weights get the very same gradient, which the optimizer must not change for both."""
    return ((weight(np.ones(6)) + weight(np.full(6, 2))) * x).tanh()


def deep_network(x):
    layers = [each for _ in range(3) for each in (nn.Linear(6, 6), nn.Tanh())]
    return nn.Sequential(*layers)(x)


def momentum():
    return paddle.optimizer.Momentum(0.05)


class Model:
    """A program that trains, and one that only runs the same network."""

    def __init__(self, network, make_optimizer, first_place=PLACE):
        paddle.seed(2)
        self.scope, self.executor = static.Scope(), static.Executor(PLACE)
        self.program, startup = static.Program(), static.Program()
        with paddle.utils.unique_name.guard(), static.program_guard(self.program, startup):
            self.x = static.data("x", [None, 3, 6, 6])
            self.out = network(self.x)
            self.loss = self.out.square().mean()
            self.forward = self.program.clone(copies := paddle.pir.IrMapping())
            self.forward_out = copies.look_up(self.out)
            _, self.pairs = make_optimizer().minimize(self.loss)
        static.Executor(first_place).run(startup, scope=self.scope)

    def step(self, x, fetched=None):
        everything = [self.loss, self.out, *(each for pair in self.pairs for each in pair)]
        fetched = everything if fetched is None else fetched
        return self.executor.run(self.program, {"x": x}, fetched, scope=self.scope)

    def evaluate(self, x):
        return self.executor.run(self.forward, {"x": x}, [self.forward_out], scope=self.scope)

    def tensors(self):
        """Of the parameters and the running statistics."""
        ops = self.program.global_block().ops
        names = [op.attrs()["parameter_name"] for op in ops if op.name() == "builtin.parameter"]
        return [self.scope.find_var(name).get_tensor() for name in names]


class ExecutorCase(TrainingCase):
    def setUp(self):
        super().setUp()
        self.enter_context(paddle.pir_utils.IrGuard())
        self.passes = passes = []

        class NotedPasses(executors.Passes):
            def __init__(self, *arguments):
                super().__init__(*arguments)
                passes.append(self)

        self.enter_context(mock.patch.object(executors, "Passes", NotedPasses))
        self.batches = [self.normal(2, 3, 6, 6) for _ in range(STEPS)]

    def replayed(self):
        return sum(each.replays.figures()[1] for each in self.passes if each.replays)

    def compare(self, work, *arguments, is_fused=True):
        """`work` gives lists of arrays from a model. Returns the kernels that ran compiled."""

        def results():
            model = Model(*arguments)
            with counting_calls() as calls:
                made = [each for arrays in work(model) for each in arrays]
            self.assertNotIn("nvgpu", str(model.program).replace("nvgpu:0", ""))
            return made + [np.array(each) for each in model.tensors()], calls

        got, calls = results()
        with environment(NVGPU_OPTIMIZE="0"):
            want, usual_calls = results()
        for each, wanted in zip(got, want, strict=True):
            np.testing.assert_allclose(each, wanted, 1e-3, 1e-5)
        self.assertEqual(calls["nvgpu_fused"] > 0, is_fused)
        if is_fused:
            self.assertLess(calls.total(), usual_calls.total())
        return calls

    def train(self, model):
        return [model.step(x) for x in self.batches]


class TestTraining(ExecutorCase):
    def test_statistics_and_dropout_are_fused_and_replayed(self):
        calls = self.compare(self.train, lambda x: mixed_network(x.reshape([2, 3, 6, 6])), momentum)
        self.assertEqual((calls["batch_norm"], calls["dropout"]), (0, 0))
        self.assertEqual(self.replayed(), REPLAYED_STEPS)

    def test_changing_batch_sizes(self):
        self.batches = [self.normal(2 + step % 2, 3, 6, 6) for step in range(2 * STEPS)]
        self.compare(self.train, mixed_network, momentum)
        self.assertEqual(self.replayed(), 2 * REPLAYED_STEPS)

    def test_clipping_and_decay(self):
        clip = nn.ClipGradByGlobalNorm(0.01)
        self.compare(
            self.train, shared_gradient, lambda: paddle.optimizer.AdamW(0.05, grad_clip=clip)
        )
        self.assertEqual(self.replayed(), REPLAYED_STEPS)

    def test_a_schedule_of_learning_rates(self):
        def scheduled():
            return paddle.optimizer.SGD(paddle.optimizer.lr.ExponentialDecay(0.5, 0.5))

        def work(model):
            with static.scope_guard(model.scope):
                for x in self.batches:
                    yield model.step(x)
                    model.program.lr_scheduler.step()

        self.compare(work, deep_network, scheduled)
        self.assertEqual(self.replayed(), REPLAYED_STEPS)

    def test_loss_scaling(self):
        def scaled():
            scaler = paddle.amp.GradScaler(init_loss_scaling=8.0, incr_every_n_steps=2)
            _, optimizer = paddle.amp.decorate(nn.Layer(), momentum())
            return mock.Mock(minimize=functools.partial(scaler.minimize, optimizer))

        self.compare(lambda m: [m.step(x, [m.loss]) for x in self.batches], deep_network, scaled)
        self.assertEqual(self.replayed(), REPLAYED_STEPS)

    def test_fetching_nothing_or_the_input(self):
        def work(model):
            return [model.step(x, fetched) for x in self.batches for fetched in ([], [model.x])]

        self.compare(work, mixed_network, momentum)
        self.assertEqual(self.replayed(), 2 * REPLAYED_STEPS)

    def test_parameters_that_are_set_between_steps(self):
        def work(model):
            for place in (PLACE, paddle.CPUPlace()):
                yield from self.train(model)
                for tensor in model.tensors():
                    tensor.set(np.array(tensor) / 2, place)
            yield from self.train(model)

        self.compare(work, deep_network, momentum)

    def test_parameters_that_start_on_the_host(self):
        self.compare(self.train, mixed_network, momentum, paddle.CPUPlace(), is_fused=False)

    def test_a_sparse_gradient_is_fused_but_not_replayed(self):
        def network(x):
            rows = nn.Embedding(2, 6, sparse=True)((x[..., 0] > 0).astype("int64"))
            return deep_network(F.dropout(rows * x, 0.3))

        def work(model):
            return [model.step(x, [model.loss]) for x in self.batches]

        self.compare(work, network, lambda: paddle.optimizer.SGD(0.5))

    def test_an_assertion_is_made_in_every_step(self):
        def network(x):
            static.nn.control_flow.Assert((x.max() < 100).reshape([1]))
            return deep_network(x)

        model = Model(network, momentum)
        self.train(model)
        with self.assertRaisesRegex(ValueError, "(?i)condition"):
            model.step(self.batches[0] + 200)

    def test_a_program_with_a_loop_meets_no_pass_which_would_verify_it(self):
        def network(x):
            start = [paddle.zeros([1], "int64"), x]
            _, x = static.nn.while_loop(lambda i, _: i < 2, lambda i, x: (i + 1, 2 * x), start)
            return x.detach() * weight(np.ones(6))

        x = self.batches[0]
        with mock.patch("paddle_nvgpu.compiler.hook.compile_now", side_effect=AssertionError):
            _, out, *_ = Model(network, momentum).step(x)
        self.assert_near(out, 4 * x)

    def test_steps_against_numpy(self):
        model, total = Model(shared_gradient, lambda: paddle.optimizer.SGD(0.5)), np.full(6, 3.0)
        for x in self.batches:
            _, out, first, gradient, second, _ = model.step(x)
            want = np.tanh(total * x)
            slope = np.sum(2 * want * (1 - want**2) * x, (0, 1, 2)) / x.size
            total = total - slope
            self.assert_near([out, gradient, first + second], [want, slope, total], 1e-5)
        self.assertEqual(self.replayed(), REPLAYED_STEPS)

    def test_nan_is_found_once_it_is_looked_for(self):
        model = Model(deep_network, momentum)
        self.train(model)
        paddle.set_flags({"FLAGS_check_nan_inf": True})
        self.addCleanup(paddle.set_flags, {"FLAGS_check_nan_inf": False})
        with self.assertRaisesRegex(RuntimeError, "(?i)nan"):
            model.step(self.batches[0] * np.nan)

    def test_a_step_that_fails_leaves_the_flag_and_later_steps_alone(self):
        def network(x):
            return deep_network(x.reshape([2, 3, 6, 6]))

        def work(model):
            for x in self.batches:
                with contextlib.suppress(ValueError):
                    yield model.step(x[:1])
                yield model.step(x)

        self.compare(work, network, momentum)
        self.assertFalse(any(paddle.get_flags("FLAGS_enable_pir_in_executor_trace_run").values()))


class TestRunningOnly(ExecutorCase):
    def test_evaluation_follows_training(self):
        def work(model):
            return [run(x) for x in self.batches for run in (model.step, model.evaluate)]

        self.compare(work, deep_network, momentum)
        self.assertEqual(self.replayed(), 2 * REPLAYED_STEPS)

    def test_statistics_and_dropout_go_on(self):
        self.compare(lambda model: map(model.evaluate, self.batches), mixed_network, momentum)

    def test_a_saved_model_against_numpy(self):
        model = Model(deep_network, momentum)
        folder = self.enter_context(tempfile.TemporaryDirectory())
        with static.scope_guard(model.scope):
            static.save_inference_model(
                f"{folder}/model", [model.x], [model.out], model.executor, program=model.program
            )
        arrays = [np.array(each) for each in model.tensors()][::-1]
        with static.scope_guard(static.Scope()):
            program, [name], fetched = static.load_inference_model(
                f"{folder}/model", model.executor
            )
            for x in self.batches:
                [got], want = model.executor.run(program, {name: x}, fetched), x
                for matrix, bias in zip(arrays[::2], arrays[1::2], strict=True):
                    want = np.tanh(want @ matrix + bias)
                self.assert_near(got, want, 1e-5)
        self.assertEqual(self.replayed(), REPLAYED_STEPS)

    def test_models_in_several_threads(self):
        models = [Model(deep_network, momentum) for _ in range(3)]
        want = [model.evaluate(x) for model in models for x in self.batches]
        with concurrent.futures.ThreadPoolExecutor(3) as pool:
            got = pool.map(lambda model: [model.evaluate(x) for x in self.batches], models)
            np.testing.assert_allclose([out for each in got for out in each], want, 1e-5, 1e-6)

    def test_a_process_outlives_its_executors(self):
        """Their scopes belong to Paddle, which frees them at the exit."""
        program = """
import numpy as np, paddle
from tests.compiler.test_executors import Model, deep_network, momentum
paddle.enable_static()
for _ in range(2):
    [out] = Model(deep_network, momentum).evaluate(np.zeros([1, 3, 6, 6], "float32"))
    print(out.any())
"""
        ended = run_python(program)
        self.assertEqual((ended.returncode, ended.stdout.split()), (0, ["False"] * 2), ended.stderr)

    def test_a_small_program_is_left_alone(self):
        model, x = Model(shared_gradient, momentum), self.batches[0]
        self.assert_near(model.evaluate(x), [np.tanh(3 * x)], 1e-5)
        self.assertEqual(self.passes, [])
