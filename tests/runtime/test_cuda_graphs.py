import contextlib
import gc
import tempfile
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import paddle
import paddle.nn.functional as F
from paddle import nn
from paddle.device.cuda.cuda_graphed_layer import CUDAGraphedLayer
from paddle.device.cuda.graphs import CUDAGraph

from tests.support.device import DeviceCase, counting_calls, needs_gpu, to_device, to_host


@contextlib.contextmanager
def capturing(**options):
    graph = CUDAGraph(**options)
    graph.capture_begin()
    try:
        yield graph
    finally:
        graph.capture_end()


class TestReplay(DeviceCase):
    def setUp(self):
        super().setUp()
        self.values = self.rng.normal(size=(5, 7)).astype("float32")
        self.x = to_device(self.values)

    def test_nothing_runs_until_a_replay_which_calls_no_op(self):
        for mode in ("global", "thread_local", "relaxed"):
            self.x.set_value(self.values)
            with capturing(mode=mode) as graph:
                self.assertTrue(paddle.device.is_current_stream_capturing())
                self.x.add_(self.x)
            self.assert_close(self.x, self.values)
            with counting_calls() as calls:
                graph.replay()
                graph.replay()
            self.assertFalse(calls)
            self.assert_close(self.x, 4 * self.values)

    def test_a_replay_reads_its_inputs_anew(self):
        with capturing() as graph:
            out = F.softmax(self.x @ self.x.T).cumsum(1)[:, -2]
        for scale in (0.5, -0.25):
            self.x.set_value(scale * self.values)
            graph.replay()
            weights = np.exp(scale**2 * (self.values @ self.values.T))
            self.assert_close(out, weights[:, :-1].sum(1) / weights.sum(1), slack=4)

    def test_temporaries_and_scratch_memory_belong_to_the_graph(self):
        with capturing() as graph:
            out = paddle.einsum("ij,kl->ik", self.x + 1, self.x * 2)  # sums in scratch memory
        bystanders = [paddle.full([size], 7.0) for size in (5, 35, 25) * 300]
        graph.replay()
        self.assert_close(out, np.outer((self.values + 1).sum(1), 2 * self.values.sum(1)), slack=4)
        self.assert_close(paddle.concat(bystanders), np.full(65 * 300, 7))

    def test_a_result_outlives_its_graph(self):
        with capturing() as graph:
            out = self.x * 2
        graph.replay()
        graph.reset()
        with self.assertRaisesRegex(Exception, "after reset"):
            graph.replay()
        del graph
        paddle.device.empty_cache()
        self.assert_close(out, 2 * self.values)

    def test_a_graph_gives_its_memory_back(self):
        paddle.device.synchronize()
        gc.collect()
        before = paddle.device.memory_reserved()
        for _ in range(3):
            with capturing() as graph:
                paddle.empty([1 << 22]).fill_(1)
            del graph
        self.assertLessEqual(paddle.device.memory_reserved(), before)

    def test_one_graph_may_go_while_another_is_captured(self):
        with capturing() as old:
            self.x * 2
        with capturing() as graph:
            out = self.x + 1
            old.reset()
            out = out * 3
        graph.replay()
        self.assert_close(out, 3 * self.values + 3)

    def test_copies(self):
        host, copies = np.arange(7, dtype="float32"), [paddle.zeros([5, 7]) for _ in range(3)]
        with capturing() as graph:
            total = self.x + paddle.to_tensor(host) + paddle.assign(host)
            total[1] = 0
            copies[0].copy_(total, True)
            copies[1].copy_(total, False)
            paddle.assign(total, copies[2])
        host[:] = -1
        self.x.set_value(3 * self.values)
        graph.replay()
        want = 3 * self.values + 2 * np.arange(7)
        want[1] = 0
        for copy in copies:
            self.assert_close(copy, want)

    def test_an_empty_graph(self):
        with capturing() as graph:
            pass
        graph.replay()
        self.assert_close(self.x, self.values)

    def test_a_static_function(self):
        def function(x):
            return (x * 2).tanh().sum(1)

        for full_graph in (False, True):
            static = paddle.jit.to_static(function, full_graph=full_graph, backend=None)
            static(self.x.zero_())
            with capturing() as graph:
                out = static(self.x)
            self.x.set_value(self.values)
            graph.replay()
            self.assert_close(out, np.tanh(2 * self.values).sum(1))

    def test_bad_data_is_reported_after_the_replay(self):
        index, weights = to_device([1]), to_device([0.0, 1.0], "float32")
        with capturing() as graph:
            results = [self.x.gather(index), paddle.multinomial(weights)]
        for tensor, bad, text in [
            (index, [5], "index 5 "),
            *((weights, bad, "probabilit") for bad in ([0, 0], [1, -1], [1, np.nan])),
        ]:
            good = tensor.numpy()
            tensor.set_value(np.array(bad, good.dtype))
            graph.replay()
            with self.assertRaisesRegex(IndexError if tensor is index else ValueError, text):
                results[0].numpy()
            tensor.set_value(good)
        graph.replay()
        self.assert_close(results[0], self.values[1:2])
        self.assert_close(results[1], [1])

    def test_random_ops_draw_what_they_would_without_a_graph(self):
        heads = to_device(self.rng.normal(size=(1, 16, 2, 8)), "float16")

        def draw():
            return [
                *(paddle.rand([9]), paddle.randn([9]), paddle.randint(0, 1000, [9])),
                *(paddle.randperm(20), F.dropout(self.x), paddle.bernoulli(self.x.sigmoid())),
                paddle.multinomial(self.x.abs(), 4, replacement=True),
                paddle.multinomial(self.x.abs(), 4),
                F.scaled_dot_product_attention(heads, heads, heads, dropout_p=0.5),
            ]

        with capturing() as graph:
            results = draw()

        def replay():
            graph.replay()
            return results

        for seed in (1, 2):
            runs = []
            for steps in ([draw] * 4, [replay, replay, draw, replay]):
                paddle.seed(seed)
                runs.append([[to_host(each) for each in step()] for step in steps])
            np.testing.assert_equal(*runs)
            for first, second in zip(*runs[1][:2], strict=True):
                self.assertFalse(np.array_equal(first, second))

    def test_what_a_graph_cannot_hold_raises_and_spoils_nothing(self):
        cases = [
            (self.x.numpy, "reads a tensor on the host"),
            (lambda: self.x.sum().item(), "reads a tensor on the host"),
            (self.x.nonzero, "nonzero: .* on the host"),
            (paddle.device.synchronize, "CUDA graph"),
        ]
        with capturing() as graph:
            for action, reason in cases:
                with self.assertRaisesRegex(NotImplementedError, reason):
                    action()
            out = self.x + 1
        graph.replay()
        self.assert_close(out, self.values + 1)

    def test_other_streams_and_threads_are_refused(self):
        errors, side = [], paddle.device.Stream()

        def compute():
            try:
                self.x * 2
            except NotImplementedError as error:
                errors.append(str(error))

        with capturing():
            thread = threading.Thread(target=compute)
            thread.start()
            thread.join()
            with paddle.device.stream_guard(side):
                compute()
        self.assertEqual(["one stream and one thread" in error for error in errors], [True, True])

    def test_capturing_on_a_side_stream_in_any_thread(self):
        def run():
            paddle.set_device("nvgpu")
            with paddle.device.stream_guard(paddle.device.Stream()):
                self.test_copies()
                self.x.set_value(self.values)
                self.test_temporaries_and_scratch_memory_belong_to_the_graph()
                self.test_a_result_outlives_its_graph()

        run()
        with ThreadPoolExecutor(1) as pool:
            pool.submit(run).result()

    def test_the_cpu_route_is_refused(self):
        paddle.set_flags({"FLAGS_enable_api_kernel_fallback": True})
        self.addCleanup(paddle.set_flags, {"FLAGS_enable_api_kernel_fallback": False})
        self.enter_context(warnings.catch_warnings())
        warnings.simplefilter("ignore")
        with capturing(), self.assertRaisesRegex(NotImplementedError, "it runs on the CPU"):
            paddle._C_ops.partial_sum([paddle.ones([1, 2])], 0, 2)

    def test_a_spoilt_capture_raises_at_its_replay(self):
        with capturing() as graph, contextlib.suppress(OSError):
            self.x * 2
            paddle.device.current_stream().query()
        with self.assertRaisesRegex(OSError, "could not capture this graph"):
            graph.replay()
        self.assert_close(self.x * 2, 2 * self.values)


class TestTraining(DeviceCase):
    def model(self):
        paddle.seed(3)
        return nn.Sequential(nn.Linear(6, 8), nn.GELU(), nn.Dropout(0.25), nn.Linear(8, 3))

    def train(self, make_optimizer, use_graph, model, shape=(4, 6), amp=False, set_to_zero=True):
        schedule = paddle.optimizer.lr.ExponentialDecay(0.05, 0.7)
        optimizer = make_optimizer(
            schedule, parameters=model.parameters(), grad_clip=nn.ClipGradByGlobalNorm(1.0)
        )
        rng = np.random.default_rng(0)
        x, labels = paddle.zeros(shape), to_device(rng.integers(0, 3, shape[0]))

        def step():
            with paddle.amp.auto_cast(amp, dtype="float16"):
                loss = F.cross_entropy(model(x), labels)
            loss.backward()
            optimizer.step()
            optimizer.clear_grad(set_to_zero)
            return loss

        losses = [step().item()]
        if use_graph:
            with capturing() as graph:
                loss = step()
        for replays in (True, True, False, True, True):
            x.set_value(rng.normal(size=shape).astype("float32"))
            schedule.step()
            if use_graph and replays:
                graph.replay()
            losses.append((loss if use_graph and replays else step()).item())
        return np.concatenate([losses, *(p.numpy().ravel() for p in model.state_dict().values())])

    def check(self, make_optimizer, make_model=None, tolerance=1e-6, **options):
        make_model = make_model or self.model
        eager, graphed = (self.train(make_optimizer, g, make_model(), **options) for g in (0, 1))
        np.testing.assert_allclose(graphed, eager, rtol=tolerance, atol=tolerance)

    def test_replays_equal_eager_steps(self):
        for name in ("SGD", "Momentum", "Adam", "AdamW", "Lamb"):
            with self.subTest(name):
                self.check(getattr(paddle.optimizer, name))

    def test_gradients_that_are_freed(self):
        self.check(paddle.optimizer.AdamW, set_to_zero=False)

    def test_a_transformer_in_mixed_precision(self):
        def model():
            paddle.seed(3)
            layer = nn.TransformerEncoderLayer(16, 2, 16, dropout=0.1)
            return nn.Sequential(layer, nn.Flatten(), nn.Linear(8 * 16, 3))

        self.check(paddle.optimizer.SGD, model, 1e-3, shape=(2, 8, 16), amp=True)

    def test_convolution_and_running_statistics(self):
        def model():
            paddle.seed(3)
            return nn.Sequential(
                nn.Conv2D(2, 4, 3), nn.BatchNorm2D(4), nn.Flatten(), nn.Linear(16, 3)
            )

        self.check(paddle.optimizer.Momentum, model, 1e-4, shape=(3, 2, 4, 4))

    def test_an_optimizer_that_has_never_stepped(self):
        model = self.model()
        optimizer = paddle.optimizer.Adam(parameters=model.parameters())
        model(paddle.ones([2, 6])).sum().backward()
        with capturing(), self.assertRaisesRegex(RuntimeError, "run one step"):
            optimizer.step()

    def test_powers_on_the_host_are_refused(self):
        """Paddle creates them there, and a step that a scaler skips does not move them."""
        model = self.model()
        optimizer = paddle.optimizer.Adam(parameters=model.parameters())
        model(paddle.ones([2, 6])).sum().backward()
        optimizer._set_auxiliary_var("found_inf", True)
        optimizer.step()
        optimizer._set_auxiliary_var("found_inf", False)
        with capturing(), self.assertRaisesRegex(NotImplementedError, "powers are on the host"):
            optimizer.step()

    def test_a_graphed_layer(self):
        results = []
        for wrap in (lambda layer: layer, lambda layer: CUDAGraphedLayer(layer, 1)):
            layer, steps = wrap(self.model()), []
            for step in range(4):
                x = paddle.full([2, 6], step / 4)
                x.stop_gradient = False
                out = layer(x)
                out.sum().backward()
                steps += [out.numpy(), x.grad.numpy()]
            results.append([*steps, *(p.grad.numpy() for p in layer.parameters())])
        np.testing.assert_equal(*results)


@needs_gpu
class TestPrinting(DeviceCase):
    def test_dot_files(self):
        x = paddle.ones([3])
        with capturing() as graph:
            x * 2
        with tempfile.TemporaryDirectory() as folder:
            graph.print_to_dot_files(folder)
            self.assertIn("digraph", Path(folder, "segment_0.dot").read_text())
