"""Models from `paddle.jit.load`, whose parameters stay live."""

import numpy as np
import paddle
import paddle.nn.functional as F
from paddle import nn
from paddle_nvgpu._compat.programs.compiled_layers import compiled

from tests.support.device import counting_calls, on_cpu, run_python, to_device
from tests.support.exported import RECORDED_RUN, ExportedCase, environment, weight

RUNS = RECORDED_RUN + 3


class TestLoadedLayers(ExportedCase):
    def setUp(self):
        super().setUp()
        self.eager = nn.Sequential(
            nn.Conv2D(3, 8, 3),
            nn.BatchNorm2D(8),
            nn.ReLU(),
            nn.Conv2D(8, 4, 3),
            nn.Flatten(),
            nn.Linear(16, 5),
            nn.GELU(),
        )
        self.model = self.export_layer(self.eager, [None, 3, 6, 6])
        self.loaded = paddle.jit.load(self.model.prefix)

    def check(self, layer=None, runs=RUNS):
        inputs = [to_device(self.normal(2, 3, 6, 6)) for _ in range(runs)]
        for x, got in zip(inputs, [(layer or self.loaded)(x) for x in inputs], strict=True):
            self.assert_near(got.numpy(), self.eager(x).numpy(), 1e-5)

    def test_it_is_fused_and_then_replayed(self):
        x = self.normal(2, 3, 6, 6)
        with counting_calls() as calls:
            self.loaded(x)
        self.assertEqual((calls["nvgpu_fused"], calls["conv2d"], calls["batch_norm"]), (3, 0, 0))
        self.check()
        self.assertEqual((self.loaded(x).name, self.loaded(x).stop_gradient), ("output_0", False))
        [layer] = compiled[self.loaded].values()
        self.assertEqual(layer.replays.figures()[0::2], (1, ""))

    def test_new_weights_take_effect(self):
        self.check()
        for change in (
            lambda each: each.set_value(each * 2),
            lambda each: (each + 1)._share_buffer_to(each),
        ):
            with paddle.no_grad():
                for parameter in [*self.eager.parameters(), *self.loaded.parameters()]:
                    change(parameter)
            self.check()

    def test_training_between_evaluations(self):
        self.check()
        x = to_device(self.normal(4, 3, 6, 6))
        self.eager[1]._use_global_stats = True  # as it was exported
        for layer in (self.eager, self.loaded):
            layer.train()
            layer(x).mean().backward()
            paddle.optimizer.SGD(0.1, parameters=layer.parameters()).step()
            layer.eval()
        self.check()

    def test_the_cpu_and_the_switch(self):
        self.check(runs=1)
        x = self.normal(2, 3, 6, 6)
        want = self.eager(to_device(x)).numpy()
        for setting in (on_cpu(), environment(NVGPU_OPTIMIZE="0")):
            with setting, counting_calls() as calls:
                self.assert_near(self.loaded(x).numpy(), want, 1e-5)
            self.assertEqual(calls["nvgpu_fused"], 0)

    def test_saving_it_again_writes_no_op_of_ours(self):
        self.check(runs=1)
        again = self.export_layer(nn.Sequential(self.loaded), [None, 3, 6, 6])
        self.assertNotIn(b"nvgpu.fused", again.program.read_bytes())

    def test_the_old_format(self):
        w, x = self.normal(3, 4), self.normal(2, 3)
        model = self.export(
            lambda x: [F.relu(x @ weight(w) + 1), F.relu6(x)], [None, 3], old_format=True
        )
        np.savez(self.folder / "case.npz", x=x, first=np.maximum(x @ w + 1, 0), second=x.clip(0, 6))
        program = f"""
            import numpy as np, paddle
            from tests.support.device import counting_calls
            case, layer = np.load("{self.folder}/case.npz"), paddle.jit.load("{model.prefix}")
            with counting_calls() as calls:
                results = [layer(paddle.to_tensor(case["x"])) for _ in range({RUNS})]
            for first, second in results:
                np.testing.assert_allclose(first, case["first"], 1e-5, 1e-6)
                np.testing.assert_allclose(second, case["second"], 1e-5)
            print(calls["nvgpu_fused"], calls["relu"])
        """
        done = run_python(program, FLAGS_enable_pir_api="0")
        self.assertEqual(done.stdout, f"{2 * RECORDED_RUN} 0\n", done.stderr)
