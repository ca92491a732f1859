import itertools

import numpy as np
import paddle
import paddle.nn.functional as F
import paddle_nvgpu
from paddle import static

from tests.programs.networks import NETWORKS, SLACK, Convolutional, ProgramCase, train, with_twin
from tests.support.device import to_device
from tests.support.graphs import as_graph, running


def halve_until_small(x):
    steps, visited = paddle.zeros([], "int64"), []
    while x.abs().max() > 1:
        x = x / 2 if x.sum() > 0 else -x
        steps += 1
        visited.append(x)
    return paddle.stack(visited).sum(0), steps


def overwrite_parts(x, rows):
    y = x * 2
    y[rows] = x[:2] ** 2
    y[:, ::2] = y[:, ::2].tanh()
    return y[y > 0]


class TestToStatic(ProgramCase):
    def test_training_follows_eager_mode(self):
        """The state includes BatchNorm's running statistics."""
        for network, whole in itertools.product(NETWORKS, (True, False)):
            eager, model = with_twin(network)
            batches = self.batches(network)
            spec = [network.spec] if whole else None
            model = paddle.jit.to_static(model, spec, full_graph=whole)
            unfused = set(network.kernels) - {"batch_norm", "layer_norm", "gelu"}
            with paddle_nvgpu.fallbacks() as routed, running(*unfused):
                losses = train(model, batches)
            self.assertEqual(dict(routed), {})
            self.assert_same_losses(losses, train(eager, batches))
            self.assert_same_state(model, eager)

            model.eval()
            eager.eval()
            x = to_device(network.sample(self.rng, 3, 4))
            self.assert_close(model(x), eager(x).numpy(), SLACK)
            self.assert_same_state(model, eager)

    def test_mixed_precision(self):
        for network, dtype in zip(NETWORKS[:2], ("float16", "bfloat16"), strict=True):
            eager, model = with_twin(network)
            model = paddle.jit.to_static(model, full_graph=True)
            batches = self.batches(network, 2)
            with paddle.amp.auto_cast(dtype=dtype):
                self.assertEqual(model(to_device(batches[0][0])).dtype, getattr(paddle, dtype))
                np.testing.assert_allclose(train(model, batches), train(eager, batches), rtol=0.03)

    def test_loops_and_branches_that_depend_on_the_data(self):
        x = to_device([-9.0, 2.0])
        total, steps = as_graph(halve_until_small)(x)
        self.assert_close(total, halve_until_small(x)[0].numpy())
        self.assertEqual(steps.item(), 5)

    def test_subscripts_and_their_gradients(self):
        values, rows = self.rng.normal(size=(4, 5)), to_device([3, -3])
        x, twin = to_device(values, grad=True), to_device(values, grad=True)
        got, want = as_graph(overwrite_parts)(x, rows), overwrite_parts(twin, rows)
        paddle.autograd.backward([got, want])
        self.assert_close(got, want.numpy())
        self.assert_close(x.grad, twin.grad.numpy())

    def test_dropout_draws_from_the_seed(self):
        dropout, ones = as_graph(F.dropout), paddle.ones([99])
        paddle.seed(3)
        first, second = dropout(ones).numpy(), dropout(ones).numpy()
        self.assertTrue((first != second).any())
        paddle.seed(3)
        self.assert_close(dropout(ones), first)


class TestExecutor(ProgramCase):
    def losses(self, place, weights, batches):
        paddle.enable_static()
        self.addCleanup(paddle.disable_static)
        main, startup = static.Program(), static.Program()
        with static.program_guard(main, startup), static.scope_guard(static.Scope()):
            model = Convolutional()
            logits = model(static.data("x", [None, 3, 6, 8]))
            loss = F.cross_entropy(logits, static.data("labels", [None], "int64"))
            paddle.optimizer.AdamW(0.01, grad_clip=paddle.nn.ClipGradByGlobalNorm(1)).minimize(loss)
            executor = static.Executor(place)
            executor.run(startup)
            for parameter, values in zip(model.parameters(), weights, strict=True):
                static.global_scope().find_var(parameter.name).get_tensor().set(values, place)
            feeds = [{"x": x, "labels": labels} for x, labels in batches]
            return [executor.run(main, feed, [loss])[0] for feed in feeds]

    def test_a_program_with_its_optimizer_follows_the_cpu(self):
        weights = [parameter.numpy() for parameter in Convolutional().parameters()]
        batches = self.batches(Convolutional)
        with running("conv2d_grad", "nvgpu_fused", "adamw"):
            ours = self.losses(paddle.CustomPlace("nvgpu", 0), weights, batches)
        self.assert_same_losses(ours, self.losses(paddle.CPUPlace(), weights, batches))
