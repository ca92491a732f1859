import itertools

import numpy as np
import paddle
import paddle_nvgpu
from paddle import inference

from tests.programs.networks import NETWORKS, SLACK, Convolutional, ProgramCase, train
from tests.support.device import on_cpu, to_device
from tests.support.graphs import running


class Halving(paddle.nn.Layer):
    def forward(self, x):
        visited = []
        while x.max() > 1:
            x = x / 2
            visited.append(x)
        return paddle.concat(visited)


def compiled_kernels(network):
    fused = {"conv2d", "batch_norm", "layer_norm", "gelu"}
    return {"nvgpu_fused" if name in fused else name for name in network.kernels}


class ExportCase(ProgramCase):
    def export(self, network):
        """Trained a little, so that the running statistics are not their initial values."""
        model = network()
        train(model, self.batches(network, 1))
        model.eval()
        paddle.jit.save(model, self.prefix, [network.spec])
        return model


class TestJitLoad(ExportCase):
    def test_an_export_from_either_device_runs_on_both(self):
        for network in NETWORKS:
            x = network.sample(self.rng, 3, 8)
            want = self.export(network)(to_device(x)).numpy()
            with running(*compiled_kernels(network)):
                self.assert_close(paddle.jit.load(self.prefix)(to_device(x)), want, SLACK)
            with on_cpu():
                np.testing.assert_allclose(
                    paddle.jit.load(self.prefix)(to_device(x)), want, 0, 1e-5
                )
                want = self.export(network)(to_device(x)).numpy()
            with running(*compiled_kernels(network)):
                self.assert_close(paddle.jit.load(self.prefix)(to_device(x)), want, SLACK)

    def test_a_loaded_model_trains_on(self):
        eager = self.export(NETWORKS[1])
        loaded, batches = paddle.jit.load(self.prefix), self.batches(NETWORKS[1])
        loaded.train()
        self.assert_same_losses(train(loaded, batches), train(eager, batches))


class TestPredictor(ExportCase):
    def predictor(self, optimize=True):
        config = inference.Config(f"{self.prefix}.json", f"{self.prefix}.pdiparams")
        config.disable_glog_info()
        config.enable_custom_device("nvgpu", 0)
        config.switch_ir_optim(optimize)
        config.enable_new_executor(optimize)
        config.enable_memory_optim(optimize)
        return inference.create_predictor(config)

    def predict(self, predictor, x):
        predictor.get_input_handle("x").copy_from_cpu(x)
        predictor.run()
        return predictor.get_output_handle(predictor.get_output_names()[0]).copy_to_cpu()

    def test_changing_shapes(self):
        for network in NETWORKS:
            model = self.export(network)
            predictors = [self.predictor(optimize) for optimize in (False, True)]
            for predictor, size in itertools.product([*predictors, predictors[1].clone()], (4, 8)):
                x = network.sample(self.rng, size - 3, size)
                is_compiled = predictor is not predictors[0]
                kernels = compiled_kernels(network) if is_compiled else network.kernels
                with paddle_nvgpu.fallbacks() as routed, running(*kernels):
                    got = self.predict(predictor, x)
                self.assertEqual(dict(routed), {})
                np.testing.assert_allclose(got, model(to_device(x)), atol=1e-5)

    def test_tensors_in_and_out(self):
        model, x = self.export(Convolutional), to_device(Convolutional.sample(self.rng, 2))
        predictor = self.predictor()
        self.assert_close(predictor.run([x])[0], model(x).numpy(), SLACK)

    def test_a_loop_that_depends_on_the_data(self):
        paddle.jit.save(Halving(), self.prefix, [paddle.static.InputSpec([None], "float32", "x")])
        predictor = self.predictor()
        with running("array_write"):
            for first, want in [(3, [1.5, 0.75]), (8, [4, 2, 1])]:
                self.assertEqual(self.predict(predictor, np.float32([first])).tolist(), want)
