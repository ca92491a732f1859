"""Replaying a model's run as a CUDA graph."""

import gc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import paddle
import paddle.nn.functional as F
from paddle import inference
from paddle.device.cuda.graphs import CUDAGraph

from tests.support.device import native, to_device
from tests.support.exported import (
    RECORDED_RUN,
    ExportedCase,
    environment,
    feed,
    predict,
    replay_figures,
    weight,
)

RUNS = RECORDED_RUN + 3


class ReplayCase(ExportedCase):
    def setUp(self):
        super().setUp()
        self.w = self.normal(8, 8)

    def model(self):
        """A fused kernel, one of Paddle's ops and a library's product."""

        def network(x):
            hidden = F.relu(x @ weight(self.w) + 1).cumsum(0)
            return paddle.matmul(hidden, x, transpose_x=True) @ hidden.T

        return self.export(network, [None, 8])

    def want(self, x):
        hidden = np.maximum(x.astype(np.float64) @ self.w + 1, 0).cumsum(0)
        return hidden.T @ x @ hidden.T

    def check(self, predictor, rows, rng=None):
        x = (rng or self.rng).standard_normal((rows, 8), "float32")
        self.assert_near(predict(predictor, x), self.want(x), 2e-5)


class TestReplay(ReplayCase):
    def test_shapes_that_repeat_launch_one_graph(self):
        predictor = self.model().compiled()
        for _ in range(RUNS):
            self.check(predictor, 3), self.check(predictor, 50)
        self.assertEqual(replay_figures(predictor), (2, 2 * (RUNS - RECORDED_RUN), ""))
        before = native.launch_count()
        self.check(predictor, 3)
        self.assertEqual(native.launch_count() - before, 2)  # the copies in and out

    def test_other_work_between_replays_is_not_disturbed(self):
        predictor, others = self.model().compiled(), []
        for run in range(RUNS):
            self.check(predictor, 16)
            others += [(run, paddle.full([size], run)) for size in (16, 128, 1024)]
        self.check(predictor, 16)
        self.assertTrue(all((tensor == run).all() for run, tensor in others))

    def test_outputs_and_inputs_that_the_program_holds(self):
        predictor = self.model().compiled()
        arrays = [self.normal(4, 8) for _ in range(RUNS)]
        inputs = [to_device(x) for x in arrays]
        outputs = [predictor.run([x])[0] for x in inputs]
        self.check(predictor, 4)
        for x, given, got in zip(arrays, inputs, outputs, strict=True):
            self.assert_near(got.numpy(), self.want(x), 2e-5)
            np.testing.assert_array_equal(given.numpy(), x)
        self.assertEqual(replay_figures(predictor)[0], 1)

    def test_memory_that_the_program_shares(self):
        predictor = self.model().compiled()
        x, out = paddle.zeros([4, 8]), paddle.zeros([8, 4])
        predictor.get_input_handle("x0").share_external_data(x)
        result = predictor.get_output_handle(predictor.get_output_names()[0])
        for run in range(2 * RUNS):
            if run == RUNS:
                result.share_external_data(out)
            paddle.assign(to_device(self.normal(4, 8)), x)
            predictor.run()
            got = out.numpy() if run >= RUNS else result.copy_to_cpu()
            self.assert_near(got, self.want(x.numpy()), 2e-5)

    def test_sizes_that_are_uploaded_in_each_run(self):
        predictor = self.export(
            lambda x: x / paddle.shape(x)[0].astype("float32") + 1, [None]
        ).compiled()
        for size in [2, 5] * RUNS:
            x = self.normal(size)
            self.assert_near(predict(predictor, x), x / size + 1)
        self.assertEqual(replay_figures(predictor)[0::2], (2, ""))

    def test_clones_and_pools_in_threads(self):
        model = self.model()
        first, pool = model.compiled(), inference.PredictorPool(model.config(), 2)
        predictors = [first, first.clone(), pool.retrieve(0), pool.retrieve(1)]

        def serve(number):
            if number % 2:
                paddle.device.set_stream(paddle.device.Stream())
            rng = np.random.default_rng(number)
            for run in range(10 * RUNS):
                self.check(predictors[number], 3 + run % 5, rng)
                if number == 0:
                    paddle.device.synchronize()

        with ThreadPoolExecutor(len(predictors)) as threads:
            list(threads.map(serve, range(len(predictors))))
        self.assertEqual([replay_figures(each)[0] for each in predictors], [5] * 4)

    def test_inside_the_programs_own_graph(self):
        predictor, x = self.model().compiled(), paddle.zeros([4, 8])
        for _ in range(RUNS):
            predictor.run([x])
        graph = CUDAGraph()
        graph.capture_begin()
        [out] = predictor.run([x])
        graph.capture_end()
        paddle.assign(to_device(self.normal(4, 8)), x)
        graph.replay()
        self.assert_near(out.numpy(), self.want(x.numpy()), 2e-5)

    def test_random_numbers_are_those_of_ops_run_one_by_one(self):
        model = self.export(lambda x: x + paddle.rand(paddle.shape(x)), [None])
        draws, compiled = [], model.compiled()
        for predictor in (compiled, model.uncompiled()):
            paddle.seed(5)
            draws.append([predict(predictor, np.zeros(64, "float32")) for _ in range(RUNS)])
        np.testing.assert_array_equal(*draws)
        self.assertEqual(len({each.tobytes() for each in draws[0]}), RUNS)
        self.assertEqual(replay_figures(compiled)[1], RUNS - RECORDED_RUN)

    def test_a_bad_index_is_raised_from_a_replay(self):
        predictor = self.export(
            lambda n: F.embedding(n, weight(self.w)) * 2, ([None], "int64")
        ).compiled()
        for _ in range(RUNS):
            self.assert_near(predict(predictor, np.array([1, 7])), 2 * self.w[[1, 7]])
        with self.assertRaisesRegex(IndexError, "index 9"):
            predict(predictor, np.array([1, 9]))
        self.assert_near(predict(predictor, np.array([0, 2])), 2 * self.w[[0, 2]])


class TestWhatIsNotReplayed(ReplayCase):
    def test_a_shape_that_depends_on_the_data(self):
        predictor = self.export(lambda x: x.masked_select(x > 0) * 2, [None]).compiled()
        for _ in range(RUNS):
            x = self.normal(20)
            self.assert_near(predict(predictor, x), 2 * x[x > 0])
        self.assertEqual(replay_figures(predictor), (0, 0, "it needs a result on the host"))

    def test_hooks_see_every_run(self):
        predictor, seen = self.model().compiled(), []
        predictor.register_output_hook(lambda op, *_: seen.append(op))
        for _ in range(RUNS):
            self.check(predictor, 3)
        self.assertEqual(sum("cumsum" in op for op in seen), RUNS)

    def test_a_run_that_fails_while_it_is_recorded(self):
        predictor = self.model().compiled()
        for _ in range(RUNS):
            feed(predictor, self.normal(3, 5))
            self.assertRaisesRegex(ValueError, "cannot multiply", predictor.run)
        for _ in range(RUNS):
            self.check(predictor, 3)
        self.assertEqual(replay_figures(predictor)[0], 1)


class TestMemory(ReplayCase):
    def test_the_bound(self):
        gc.collect()
        predictor, before = (
            self.export(lambda x: x.cumsum(0) * 2, [None]).compiled(),
            native.replay_bytes(),
        )
        with environment(NVGPU_REPLAY_MIB=str(before // 2**20 + 2)):
            for size in [2**20] * RUNS + [100] * RUNS:
                self.assertEqual(predict(predictor, np.ones(size, "float32"))[-1], 2 * size)
                self.assertLess(native.replay_bytes() - before, 2**20)
        self.assertEqual(replay_figures(predictor)[0], 1)
        predictor.try_shrink_memory()
        self.assertEqual(native.replay_bytes(), before)

    def test_it_stays_flat_over_ten_thousand_calls_with_changing_sizes(self):
        predictor = self.export(
            lambda x: F.relu(x @ weight(self.w)).cumsum(0), [None, 8]
        ).compiled()
        x, held = self.normal(100 if native.emulated else 3000, 8), []
        for call in range(10_001):
            predict(predictor, x[: self.rng.integers(1, len(x)) if call % 1000 else None])
            if call in (4000, 10_000):
                held.append((paddle.device.memory_allocated(), paddle.device.memory_reserved()))
        self.assertLessEqual(held[1][0] - held[0][0], 2**20)
        self.assertLessEqual(held[1][1] - held[0][1], 2**20)
        self.assertLessEqual(replay_figures(predictor)[0], 32)

    def test_a_predictor_takes_its_memory_with_it(self):
        model = self.model()
        gc.collect()
        before = paddle.device.memory_allocated(), native.replay_bytes()
        predictor = model.compiled()
        for _ in range(RUNS):
            self.check(predictor, 3)
        del predictor
        self.assertEqual((paddle.device.memory_allocated(), native.replay_bytes()), before)
