"""Exporting a function as a model, and running that in predictors."""

import os
import tempfile
from pathlib import Path
from unittest import mock

import numpy as np
import paddle
from paddle import inference
from paddle_nvgpu.compiler.settings import runners

from tests.support.device import DeviceCase, native, on_cpu

PRECISIONS = {"float32": "Float32", "float16": "Half", "bfloat16": "Bfloat16"}
# The run that is recorded.
RECORDED_RUN = 3


def weight(values, dtype="float32"):
    """A parameter of the model that is being exported."""
    initial = paddle.nn.initializer.Assign(np.asarray(values, np.float32))
    return paddle.static.create_parameter(np.shape(values), dtype, default_initializer=initial)


def environment(**variables):
    return mock.patch.dict(os.environ, variables)


def feed(predictor, *arrays):
    for name, array in zip(predictor.get_input_names(), arrays, strict=True):
        predictor.get_input_handle(name).copy_from_cpu(np.ascontiguousarray(array))


def predict(predictor, *arrays):
    """One array, or a list if the model has several outputs."""
    feed(predictor, *arrays)
    predictor.run()
    names = predictor.get_output_names()
    outputs = [predictor.get_output_handle(name).copy_to_cpu() for name in names]
    return outputs[0] if len(outputs) == 1 else outputs


def launches(predictor, *arrays):
    """Of one run that is not replayed."""
    feed(predictor, *arrays)
    predictor.try_shrink_memory()
    before = native.launch_count()
    predictor.run()
    return native.launch_count() - before


def replay_figures(predictor):
    """How many graphs it has, how many runs they have served, and what stood in the way."""
    runner = runners[predictor]
    return (
        runner.replays.figures() if runner.replays else (0, 0, runner.compiled.obstacle_to_replay)
    )


class Model:
    def __init__(self, program):
        self.program, self.parameters = Path(program), Path(program).with_suffix(".pdiparams")
        self.prefix = str(self.program.with_suffix(""))

    def config(self, precision="float32", device=True):
        parameters = str(self.parameters) if self.parameters.exists() else ""
        config = inference.Config(str(self.program), parameters)
        config.disable_glog_info()
        config.disable_mkldnn()
        if device:
            chosen = getattr(inference.PrecisionType, PRECISIONS[precision])
            config.enable_custom_device("nvgpu", 0, chosen)
        return config

    def config_in_memory(self, size=None):
        config, program, weights = (
            inference.Config(),
            self.program.read_bytes(),
            self.parameters.read_bytes(),
        )
        config.set_model_buffer(program, size or len(program), weights, len(weights))
        config.disable_glog_info()
        config.enable_custom_device("nvgpu")
        return config

    def compiled(self, precision="float32"):
        predictor = inference.create_predictor(self.config(precision))
        assert predictor in runners
        return predictor

    def uncompiled(self, device=True):
        config = self.config(device=device)
        config.switch_ir_optim(False)
        return inference.create_predictor(config)

    def on_cpu(self):
        return self.uncompiled(device=False)


class ExportedCase(DeviceCase):
    def setUp(self):
        super().setUp()
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)
        self._count = 0

    def normal(self, *shape):
        return self.rng.standard_normal(shape, "float32")

    def new_prefix(self):
        self._count += 1
        return str(self.folder / f"model{self._count}")

    def export(self, function, *inputs, old_format=False):
        """Each input is a shape of float32, or a shape and a dtype. None is an open size."""
        prefix, static = self.new_prefix(), paddle.static
        guard = paddle.pir_utils.OldIrGuard if old_format else paddle.pir_utils.IrGuard
        with on_cpu(), guard(), static.scope_guard(static.Scope()):
            program, startup = static.Program(), static.Program()
            with static.program_guard(program, startup):
                typed = [each if isinstance(each, tuple) else (each, "float32") for each in inputs]
                feeds = [static.data(f"x{at}", *each) for at, each in enumerate(typed)]
                outputs = function(*feeds)
            executor = static.Executor(paddle.CPUPlace())
            executor.run(startup)
            outputs = list(outputs) if isinstance(outputs, list | tuple) else [outputs]
            static.save_inference_model(prefix, feeds, outputs, executor, program=program)
        return Model(prefix + (".pdmodel" if old_format else ".json"))

    def export_layer(self, layer, *shapes):
        """With statistics that are not their initial values."""
        for name, buffer in layer.state_dict().items():
            if name.endswith(("_mean", "_variance")):
                buffer.set_value(self.rng.uniform(0.5, 1.5, buffer.shape).astype("float32"))
        layer.eval()
        prefix = self.new_prefix()
        typed = [each if isinstance(each, tuple) else (each, "float32") for each in shapes]
        paddle.jit.save(layer, prefix, [paddle.static.InputSpec(*each) for each in typed])
        return Model(prefix + ".json")

    def assert_near(self, got, want, tolerance=2e-6):
        """Each error is within `tolerance` of the element's size plus a typical element's."""
        if isinstance(got, list):
            self.assertEqual(len(got), len(want))
            for each, wanted in zip(got, want, strict=True):
                self.assert_near(each, wanted, tolerance)
            return
        want = np.asarray(want, np.float64)
        self.assertEqual(got.shape, want.shape)
        finite = np.abs(want[np.isfinite(want)])
        typical = np.sqrt(np.mean(finite**2)) if finite.size else 0
        np.testing.assert_allclose(got.astype(np.float64), want, tolerance, tolerance * typical)
