"""Turning the compiler on and off, compiling in the background, and the command that explains."""

import textwrap
from unittest import mock

import paddle.nn.functional as F
from paddle import inference
from paddle_nvgpu.compiler import pipeline
from paddle_nvgpu.compiler.settings import runners

from tests.support.device import counting_calls, needs_fused_products, run_python
from tests.support.exported import ExportedCase, Model, environment, predict, weight
from tests.tools.command import run_command

PRELUDE = """
import numpy as np, paddle, paddle_nvgpu
from paddle import inference
from paddle_nvgpu._backend import native
from tests.support.exported import Model, launches, predict, replay_figures
model, x = Model({program!r}), np.ones((1, 3, 6, 6), "float32") / 3
want = predict(model.on_cpu(), x)
def error(predictor):
    return np.abs(predict(predictor, x) - want).max() / np.abs(want).max()
"""


class SwitchCase(ExportedCase):
    def model(self, **how):
        def network(x):
            return F.relu(F.conv2d(x, weight(self.normal(4, 3, 3, 3))) + 1).cumsum(1)

        return self.export(network, [None, 3, None, None], **how)

    def is_compiled(self, model, config):
        x = self.normal(1, 3, 5, 5)
        with counting_calls() as calls:
            got = predict(inference.create_predictor(config), x)
        self.assert_near(got, predict(model.on_cpu(), x), 1e-5)
        self.assertNotEqual(calls["nvgpu_fused"], calls["conv2d"])
        return bool(calls["nvgpu_fused"])

    def run_program(self, program, **variables):
        prelude = PRELUDE.format(program=str(self.model().program))
        done = run_python(prelude + textwrap.dedent(program), **variables)
        self.assertEqual(done.returncode, 0, done.stderr)
        return done


class TestSwitches(SwitchCase):
    def test_on_by_default_and_off_when_asked(self):
        for old_format in (False, True):
            model = self.model(old_format=old_format)
            config = model.config()
            self.assertTrue(self.is_compiled(model, inference.Config(config)))
            with environment(NVGPU_OPTIMIZE="0"):
                self.assertFalse(self.is_compiled(model, model.config()))
            config.switch_ir_optim(False)
            self.assertFalse(self.is_compiled(model, config))

    def test_an_old_model_keeps_the_old_executor_when_asked(self):
        model = self.model(old_format=True)
        config = model.config()
        config.enable_new_ir(False)
        self.assertFalse(self.is_compiled(model, config))

    def test_the_constructor_compiles_too(self):
        self.assertIn(inference.Predictor(self.model().config()), runners)

    def test_a_model_that_does_not_compile_still_runs(self):
        model = self.model()
        failure = mock.patch.object(pipeline, "Description", side_effect=MemoryError)
        with failure, self.assertWarnsRegex(UserWarning, "did not compile: MemoryError"):
            self.assertFalse(self.is_compiled(model, model.config()))

    def test_a_saved_model_holds_no_op_of_ours(self):
        model = self.model()
        config = model.config()
        config.enable_save_optim_model(True)
        self.assertTrue(self.is_compiled(model, config))
        saved = Model(self.folder / "_optimized.json")
        self.assertNotIn(b"nvgpu.fused", saved.program.read_bytes())
        self.assertTrue(self.is_compiled(model, saved.config()))

    def test_the_programs_own_passes_still_run(self):
        model = self.model()
        config = model.config()
        config.enable_custom_passes(["identity_op_clean_pass"])
        self.assertTrue(self.is_compiled(model, config))

    def test_tensorrt_and_cinn_lead_here_and_say_so_once(self):
        done = self.run_program(
            """
            from paddle.tensorrt.export import Input, PrecisionMode, TensorRTConfig, convert
            for _ in range(2):
                config = model.config()
                config.enable_cinn()
                config.enable_tensorrt_engine(precision_mode=inference.PrecisionType.Half)
                config.enable_use_gpu(100, 0)
                assert 1e-5 < error(inference.create_predictor(config)) < 1e-2
            for folder in (".cache/paddle/trt", "saved"):
                for mode in (PrecisionMode.FP16, PrecisionMode.FP32):
                    saved = Model(model.program.parent / folder / "inference.json")
                    settings = TensorRTConfig([Input((x, x, x))], precision_mode=mode)
                    settings.save_model_dir = saved.prefix
                    convert(model.prefix, settings)
                    config = inference.Config(str(saved.program), str(saved.parameters))
                    config.enable_use_gpu(100, 0)
                    size = error(inference.create_predictor(config))
                    assert size < 1e-2 and (size > 1e-5) == (mode is PrecisionMode.FP16), size
            """,
            NVGPU_ALIAS_GPU="1",
        )
        said = [line.split()[-1] for line in done.stderr.splitlines() if "own compiler" in line]
        self.assertEqual(said, ["CINN", "TensorRT"])


class TestBackground(SwitchCase):
    @needs_fused_products
    def test_a_model_runs_before_its_kernels_exist_and_a_new_size_compiles_nothing(self):
        cache = {"NVGPU_CACHE_DIR": str(self.folder), "NVGPU_COMPILE_IN_BACKGROUND": None}
        self.run_program(
            """
            predictor = model.compiled()
            assert launches(predictor, x) > 2
            assert error(predictor) < 1e-5
            paddle_nvgpu.wait_for_kernels()
            assert launches(predictor, x) == 2
            compiled = native().kernels_compiled()
            for side in (3, 7, 200):
                assert launches(predictor, np.ones((2, 3, side, side + 1), "float32")) <= 4
            paddle_nvgpu.wait_for_kernels()
            assert native().kernels_compiled() == compiled
            assert max(error(predictor) for _ in range(5)) < 1e-5
            assert replay_figures(predictor)[0] == 1
            """,
            **cache,
        )
        self.run_program("assert launches(model.compiled(), x) == 2", **cache)

    def test_a_process_may_end_or_fork_while_kernels_are_compiled(self):
        self.run_program(
            """
            import os, sys
            assert error(model.compiled()) < 1e-5
            if (child := os.fork()) == 0:
                native().stop_compiler()
                os._exit(0)
            assert os.waitpid(child, 0)[1] == 0
            """,
            NVGPU_CACHE_MIB="0",
            NVGPU_COMPILE_IN_BACKGROUND=None,
        )


class TestExplain(SwitchCase):
    @needs_fused_products
    def test_it_counts_launches_and_names_what_is_left(self):
        status, out, _ = run_command("explain", str(self.model().program), "--shape", "1x3x5x5")
        self.assertEqual(status, 0)
        self.assertRegex(out, r"Launches: [4-9] op by op, 2 compiled\nReplay: yes")
        self.assertRegex(out, r"1 x conv2d, \w+, relu")
        self.assertIn("1 x cumsum, because the compiler has no rule for it", out)

    def test_mistakes(self):
        program = str(self.model().program)
        for arguments, cause in [
            (["missing.json"], "no file missing.json"),
            ([program], r"--shape x0=\?x3x\?x\?"),
            ([program, "--shape", "y=1"], "no input 'y'"),
            ([program, "--shape", "1,3"], "not a shape"),
        ]:
            status, _, error = run_command("explain", *arguments)
            self.assertEqual(status, 1)
            self.assertRegex(error, cause)
