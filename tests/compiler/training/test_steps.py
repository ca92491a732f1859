"""A training loop behaves as it does op by op, in the steps that are recorded and replayed too."""

import copy
import gc

import numpy as np
import paddle
import paddle.nn.functional as F
from paddle import nn
from paddle.device.cuda.graphs import CUDAGraph
from paddle.distributed.fleet.utils import recompute
from paddle_nvgpu.compiler.training.families import MOST_AT_ONCE

from tests.support.device import native, on_cpu, to_device
from tests.support.exported import RECORDED_RUN, environment
from tests.support.training import TrainingCase, static

STEPS = RECORDED_RUN + 3


class Network(nn.Layer):
    def __init__(self):
        super().__init__()
        self.conv, self.norm = nn.Conv2D(3, 8, 3, bias_attr=False), nn.BatchNorm2D(8)
        self.drop, self.head, self.unused = nn.Dropout(0.25), nn.Linear(8, 4), nn.Linear(2, 2)

    def forward(self, x):
        hidden = F.silu(self.norm(self.conv(x)))
        pooled = F.adaptive_avg_pool2d(hidden * F.sigmoid(hidden), 1).flatten(1)
        return self.head(self.drop(pooled) + pooled)


class Block(nn.Layer):
    def __init__(self):
        super().__init__()
        self.norm, self.qkv, self.out = nn.LayerNorm(32), nn.Linear(32, 96), nn.Linear(32, 32)

    def forward(self, x):
        q, k, v = self.qkv(self.norm(x)).reshape([0, 0, 3, 2, 16]).unbind(2)
        mixed = F.scaled_dot_product_attention(q, k, v, None, 0.1, True, self.training)
        return x + F.dropout(F.gelu(self.out(mixed.flatten(2))), 0.1, training=self.training)


class StepCase(TrainingCase):
    def images(self, count=4):
        return paddle.randn([count, 3, 6, 6])

    def compare(self, loop, make=Network, tolerance=1e-4, full_graph=True, **options):
        """`loop` yields tensors, which are read only at its end. Returns the compiled model."""
        usual = make()
        compiled = paddle.jit.to_static(copy.deepcopy(usual), full_graph=full_graph, **options)
        results = []
        for model in (compiled, usual):
            paddle.seed(7)
            optimizer = paddle.optimizer.SGD(0.05, model.parameters())
            tensors = [*loop(model, optimizer), *model.state_dict().values()]
            results.append([each.astype("float32").numpy() for each in tensors])
        self.assert_near(*results, tolerance)
        return compiled

    def plain_loop(self, model, optimizer):
        for _ in range(STEPS):
            out = model(self.images())
            out.square().mean().backward()
            optimizer.step()
            optimizer.clear_grad()
            yield out


class TestLoops(StepCase):
    def test_dropout_statistics_and_results_that_are_kept(self):
        model = self.compare(self.plain_loop)
        self.assertEqual(self.replays(), STEPS - RECORDED_RUN)
        self.assertIsNone(model.unused.weight.grad)
        x = self.images()
        self.assertEqual(self.launches(lambda: model(x)), 3)  # the copies in and out, and the seed

    def test_without_a_full_graph(self):
        self.compare(self.plain_loop, full_graph=False)
        self.assertEqual(self.replays(), STEPS - RECORDED_RUN)

    def test_a_batch_size_that_becomes_symbolic(self):
        def loop(model, _):
            for count in (2, 3, *[4, 5] * STEPS):
                out = model(self.images(count))
                out.square().mean().backward()
                yield out
            yield model.conv.weight.grad

        self.compare(loop, full_graph=False)
        self.assertEqual(self.replays(), 2 * (STEPS - RECORDED_RUN))

    def test_a_length_that_python_carries_past_a_break_in_the_graph(self):
        class Broken(nn.Linear):
            def __init__(self):
                super().__init__(8, 8)

            def forward(self, x):
                length = x.shape[1]
                heads = F.linear(x, self.weight).reshape([0, length, 2, 4])
                paddle.jit.sot.psdb.breakgraph()
                joined = F.linear(heads.reshape([0, length, 8]), self.weight, self.bias)
                return joined.tanh() / length + paddle.arange(length).astype(x.dtype)[:, None]

        def loop(model, optimizer):
            for length in (2, 3, *[4, 5] * STEPS):
                out = model(paddle.randn([2, length, 8]))
                out.square().mean().backward()
                optimizer.step(), optimizer.clear_grad()
                yield out

        self.compare(loop, Broken, full_graph=False)
        self.assertEqual(self.replays(), 2 * 2 * (STEPS - RECORDED_RUN))

    def test_an_integer_that_comes_from_the_host_and_then_from_the_device(self):
        function = static(lambda x, count: (x * count.astype(x.dtype), count + 1))
        for count in [paddle.to_tensor(3).cpu(), paddle.to_tensor(4)] * STEPS:
            product, following = function(paddle.ones([2]), count)
            self.assertEqual(product.tolist(), [count.item()] * 2)
            self.assertEqual(following.item(), count.item() + 1)

    def test_a_pass_that_is_not_replayed_leaves_the_host_free(self):
        function = static(lambda x, index: paddle.gather(x * 2 + 1, index))
        x = paddle.ones([4]).requires_grad_(True)
        function(x, to_device([0])).sum().backward()
        result = function(x, to_device([7]))  # a wait would raise
        with self.assertRaisesRegex(IndexError, "index 7"):
            paddle.device.current_stream().synchronize()
        del result

    def test_a_gradient_is_overwritten_only_once_a_branch_has_read_it(self):
        class Beside(nn.Conv2D):
            def __init__(self):
                super().__init__(3, 3, 1, bias_attr=False)

            def forward(self, x):
                mixed = F.conv2d(x, self.weight)
                side = F.celu(x * self.weight.sum())  # whose gradient Paddle takes in place
                return F.softmax(mixed + side)

        self.compare(self.plain_loop, Beside)
        self.assertEqual(self.replays(), STEPS - RECORDED_RUN)

    def test_accumulated_gradients_and_those_that_are_kept(self):
        def loop(model, _):
            for _ in range(STEPS):
                x = self.images().requires_grad_(True)
                model(x).sum().backward()
                yield x.grad
            yield model.conv.weight.grad

        self.compare(loop)

    def test_two_forward_passes_before_their_backward_passes(self):
        def loop(model, optimizer):
            for step in range(2 * STEPS):
                first, second = model(self.images()), model(self.images())
                with paddle.no_grad():
                    yield model(self.images())
                for loss in [[first * second], [first, second], [second, first]][step % 3]:
                    loss.mean().backward()
                optimizer.step()
                optimizer.clear_grad()

        self.compare(loop)
        self.assertGreaterEqual(self.replays(), 3 * STEPS)

    def test_more_forward_passes_at_once_than_are_replayed(self):
        def loop(model, optimizer):
            for _ in range(STEPS):
                outputs = paddle.stack([model(self.images()) for _ in range(MOST_AT_ONCE + 2)])
                outputs.square().mean().backward()
                optimizer.step(), optimizer.clear_grad()
                yield outputs

        self.compare(loop)
        self.assertEqual([replays > 0 for _, replays, _ in self.figures()], [True] * MOST_AT_ONCE)

    def test_forward_passes_that_no_backward_pass_follows(self):
        def loop(model, optimizer):
            for _ in range(2):
                for _ in range(RECORDED_RUN + 1):
                    yield model(self.images()).detach()
                yield from self.plain_loop(model, optimizer)

        self.compare(loop)
        self.assertGreater(self.replays(), STEPS)

    def test_evaluation_between_steps(self):
        def loop(model, optimizer):
            for _ in range(2):
                yield from self.plain_loop(model, optimizer)
                model.eval()
                yield from [model(self.images()) for _ in range(STEPS)]
                model.train()

        self.compare(loop)
        self.assertEqual(self.replays(training=False), 2 * STEPS - RECORDED_RUN)

    def test_parameters_that_are_frozen_or_replaced(self):
        def loop(model, optimizer):
            yield from self.plain_loop(model, optimizer)
            model.conv.weight.stop_gradient = True
            yield from self.plain_loop(model, optimizer)
            (model.head.weight * 2).detach()._share_buffer_to(model.head.weight)
            yield from self.plain_loop(model, optimizer)

        self.compare(loop)

    def test_an_input_and_an_output_that_are_overwritten_before_the_backward_pass(self):
        class Scaled(nn.Linear):
            def forward(self, x):
                scaled = x.exp() + 1
                return scaled, ((x * 2)[:, :2] * (scaled * 3)[:, 2:]) * self.bias

        def loop(model, _):
            for _ in range(STEPS):
                x = paddle.randn([3, 4])
                scaled, out = model(x)
                x.zero_(), scaled.detach().zero_()
                out.sum().backward()
            yield model.bias.grad

        self.compare(loop, lambda: Scaled(2, 2))

    def test_hooks_and_paddle_grad(self):
        def loop(model, _):
            model.head.bias.register_hook(lambda gradient: gradient * 3)
            for _ in range(STEPS):
                yield from paddle.grad(model(self.images()).sum(), [model.conv.weight])
                model(self.images()).sum().backward()
            yield model.head.bias.grad

        self.compare(loop)

    def test_gradients_that_a_hook_keeps(self):
        def loop(model, optimizer):
            yield from self.plain_loop(model, optimizer)
            kept = []
            model.head.weight.register_hook(kept.append)
            yield from self.plain_loop(model, optimizer)
            model.head.weight.register_hook(lambda gradient: kept.append(gradient[1:]))
            yield from self.plain_loop(model, optimizer)
            exported = []
            model.head.bias.register_hook(
                lambda gradient: exported.append(gradient.detach().__dlpack__())
            )
            yield from self.plain_loop(model, optimizer)
            yield from [*kept, *map(paddle.from_dlpack, exported)]

        self.compare(loop)
        self.assertEqual(self.replays(), 4 * STEPS - RECORDED_RUN)

    def test_gradients_that_are_freed_in_each_step(self):
        def loop(model, optimizer):
            for step in range(2 * STEPS):
                model(self.images()).square().mean().backward()
                optimizer.step()
                yield model.head.weight.grad.clone()
                optimizer.clear_grad(set_to_zero=step % 2 == 0)

        self.compare(loop)
        self.assertEqual(self.replays(), 2 * STEPS - RECORDED_RUN)

    def test_accumulation_over_batches_of_different_sizes(self):
        def loop(model, _):
            for count in (2, 3, 2, 4):
                model(self.images(count)).sum().backward()
            yield model.conv.weight.grad

        self.compare(loop)

    def test_recompute(self):
        def loop(model, _):
            model(self.images().requires_grad_(True))  # or Paddle would trace it with no gradients
            for _ in range(STEPS):
                x = self.images().requires_grad_(True)
                recompute(lambda x: model(x), x).sum().backward()
                yield x.grad

        self.compare(loop)
        self.assertGreaterEqual(self.replays(), 2 * (STEPS - RECORDED_RUN))

    def test_a_scaler_skips_the_steps_that_overflow(self):
        def loop(model, optimizer):
            scaler = paddle.amp.GradScaler(init_loss_scaling=8, decr_every_n_nan_or_inf=1)
            for step in range(STEPS):
                with paddle.amp.auto_cast(dtype="float16"):
                    loss = model(self.images()).astype("float32").square().mean()
                scaler.scale(loss * (1e9 if step % 2 else 1)).backward()
                scaler.step(optimizer), scaler.update(), optimizer.clear_grad()
                yield loss
            self.assertEqual(float(scaler._scale), 1)

        self.compare(loop, tolerance=1e-2)

    def test_a_graph_of_the_programs_own_between_the_passes(self):
        def loop(model, _):
            for _ in range(2 * STEPS):
                with paddle.amp.auto_cast(dtype="bfloat16"):
                    out = model(self.images())
                graph = CUDAGraph()
                graph.capture_begin(), paddle.ones([1]), graph.capture_end()
                out.sum().backward()
            yield model.conv.weight.grad

        self.compare(loop, tolerance=3e-2)

    def test_a_second_backward_pass_is_refused(self):
        model = static(Network())
        for _ in range(STEPS):
            loss = model(self.images()).sum()
            loss.backward(retain_graph=True)
        self.assertRaisesRegex(Exception, "first backward pass", loss.backward)

    def test_inputs_on_the_host(self):
        def loop(model, _):
            for step in range(STEPS):
                x = self.images().cpu().requires_grad_(step % 2 == 0)
                model(x).sum().backward()
            yield model.conv.weight.grad

        self.compare(loop)

    def test_one_function_on_both_places(self):
        function, x = static(lambda x: x.exp() * 2), self.normal(5)
        self.assert_near(function(to_device(x)).numpy(), 2 * np.exp(x))
        with on_cpu():
            self.assertTrue((out := function(paddle.to_tensor(x))).place.is_cpu_place())
        self.assert_near(out.numpy(), 2 * np.exp(x))

    def test_a_loaded_layer_with_other_sizes_than_it_was_saved_with(self):
        layer, prefix = nn.Linear(3, 4), self.new_prefix()
        paddle.jit.save(layer, prefix, [paddle.static.InputSpec([1, 3])])
        loaded = paddle.jit.load(prefix)
        loaded.train()
        for rows in (1, 5):
            loaded.clear_gradients()
            loaded(paddle.ones([rows, 3])).sum().backward()
            for parameter in loaded.parameters():
                self.assert_near(parameter.grad.numpy(), np.full(parameter.shape, rows))

    def test_inputs_that_do_not_fit_the_spec(self):
        def loop(model, _):
            for count in (1, 4):
                model(self.images(count)).mean().backward()
            yield model.conv.weight.grad

        self.compare(loop, input_spec=[paddle.static.InputSpec([1, 3, 6, 6])])

    def test_a_loss_curve_follows_eager_mode(self):
        usual, curves = Block(), []
        for model in (static(copy.deepcopy(usual)), usual):
            paddle.seed(3)
            optimizer, losses = paddle.optimizer.AdamW(3e-3, parameters=model.parameters()), []
            for _ in range(200):
                x = paddle.randn([2, 8, 32])
                with paddle.amp.auto_cast(dtype="bfloat16"):
                    loss = F.mse_loss(model(x), x + 1)
                loss.backward(), optimizer.step(), optimizer.clear_grad()
                losses.append(loss)
            curves.append(paddle.stack(losses).numpy())
        np.testing.assert_allclose(*curves, rtol=0.03)
        self.assertLess(curves[0][-1], curves[0][0] / 3)


class TestMemory(StepCase):
    def test_changing_batches_compile_nothing_and_stay_within_the_bound(self):
        model = paddle.jit.to_static(
            Network(), [paddle.static.InputSpec([None, 3, 6, 6])], full_graph=True
        )
        model(self.images()).sum().backward()
        kernels, before = native.kernels_loaded(), native.replay_bytes()
        with environment(NVGPU_REPLAY_MIB=str(before // 2**20 + 2)):
            for count in [*range(2, 40)] * RECORDED_RUN + [3000] * STEPS:
                model(self.images(count)).sum().backward()
        self.assertEqual(native.kernels_loaded(), kernels)
        self.assertLessEqual(native.replay_bytes() - before, 2**21)
        self.assertEqual(self.figures()[0][0], 32)

    def test_the_traces_of_one_layer_share_their_memory(self):
        held = []

        def loop(model, optimizer):
            for count in (64, 63, 62, 61):
                for _ in range(STEPS):
                    out = model(self.images(count))
                    out.square().mean().backward()
                    optimizer.step(), optimizer.clear_grad()
                    yield out
                held.append(native.replay_bytes() - before)

        gc.collect()
        before = native.replay_bytes()
        self.compare(loop)
        self.assertEqual((len(self.modes()), self.replays()), (4, 4 * (STEPS - RECORDED_RUN)))
        self.assertLess(held[3], 1.5 * held[0])

    def test_a_replayed_step_takes_no_memory_for_gradients_that_exist(self):
        model, x = static(nn.Linear(512, 512)), paddle.ones([2, 512])
        for _ in range(STEPS):
            model(x).sum().backward()
        paddle.device.reset_max_memory_allocated()
        before = paddle.device.memory_allocated()
        model.clear_gradients()
        for _ in range(2):
            model(x).sum().backward()
        self.assertLess(paddle.device.max_memory_allocated() - before, 512 * 512)
        self.assert_near(model.weight.grad.numpy(), np.full([512, 512], 4))

    def test_gradients_take_the_place_of_activations_of_other_sizes(self):
        x, models, activations = paddle.ones([512, 128]), [], []
        for count in (8, 16):
            layers = [part for _ in range(count) for part in (nn.Linear(128, 128), nn.Tanh())]
            models.append(static(nn.Sequential(*layers)))
            gc.collect()
            before = native.replay_bytes()
            for _ in range(STEPS):
                models[-1](x).sum().backward()
            activations.append((native.replay_bytes() - before) / (4 * x.size))
        # Eight more layers have eight more activations, and gradients as large as two.
        self.assertLess(activations[1] - activations[0], 9)
        if native.emulated:  # a GPU adds scratch memory of its own
            self.assertLess(activations[0], 8 + 5)  # the staged ends, and gradients on their way

    def mebibytes_in_pool(self, network, step, bound):
        def loop(model, _):
            for _ in range(STEPS):
                yield step(model)

        gc.collect()
        before = native.replay_bytes()
        with environment(NVGPU_REPLAY_MIB=str(-(-before // 2**20) + bound)):
            self.compare(loop, network)
        return (native.replay_bytes() - before) / 2**20

    def test_small_activations_make_room_for_a_large_gradient(self):
        def network():
            return nn.Sequential(nn.Embedding(2**15, 32), *(nn.LogSoftmax(0) for _ in range(16)))

        def step(model):
            model(paddle.randint(2**15, shape=[2048])).square().mean().backward()
            return model[0].weight.grad.clone()

        # The activations take 4 MiB, and so does the gradient.
        self.assertLess(self.mebibytes_in_pool(network, step, bound=7), 6)
        self.assertEqual(self.replays(), STEPS - RECORDED_RUN - 1)

    def test_growing_activations_share_memory_without_gradients(self):
        def network():
            return nn.Sequential(*(nn.Pad1D([0, 256]) for _ in range(8))).eval()

        def step(model):
            return model(paddle.randn([16, 16, 256]))

        # They take 11 MiB in all, and the last two 4.25.
        self.assertLess(self.mebibytes_in_pool(network, step, bound=7), 5)
        self.assertEqual(self.replays(training=False), STEPS - RECORDED_RUN - 1)

    def test_the_switch(self):
        with environment(NVGPU_OPTIMIZE="0"):
            self.compare(self.plain_loop)
        self.assertEqual(self.modes(), [])

    def test_a_backward_pass_after_its_model_is_gone(self):
        for steps in (0, RECORDED_RUN - 1, RECORDED_RUN):
            function, x = static(lambda x: x.sin() * 2), to_device(self.normal(8), grad=True)
            for _ in range(steps):
                paddle.grad(function(x).sum(), [x])
            out = function(x)
            del function
            gc.collect()
            out.sum().backward()
            self.assert_near(x.grad.numpy(), 2 * np.cos(x.numpy()))
