"""Paddle's manner of op test reaches the device, and `paddle-nvgpu op-tests` judges such files."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import textwrap
import unittest
from pathlib import Path
from unittest import mock

from tests.tools.command import run_command

SAMPLE = Path(__file__).with_name("in_paddles_manner.py")
HEAD = """
    import os, signal, time, unittest
    import paddle
    HERE = paddle.is_compiled_with_cuda()
"""
VERDICTS = """
    class Test(unittest.TestCase):
        def test_only_the_cpu(self):
            self.op_type = "tanh"
            paddle.ones([2])
            paddle.tanh(paddle.to_tensor([1.0], place="cpu"))
        def test_routed(self):
            paddle._C_ops.partial_sum([paddle.ones([1, 2])], 0, 2)
        @unittest.skip("no reason")
        def test_a_skipped_one(self):
            pass
        def test_bad_index(self):
            with self.assertRaises(IndexError):
                paddle.gather(paddle.ones([1]), paddle.to_tensor([5]))
        def test_alike(self):
            raise ValueError(f"{HERE + 1.5} is wrong on {paddle.ones([1]).place}")
        def test_otherwise(self):
            raise (KeyError if HERE else ValueError)("wrong")
        def test_only_here(self):
            with self.subTest("part"):
                self.assertFalse(HERE)

    class WithFixture(unittest.TestCase):
        @classmethod
        def tearDownClass(cls):
            assert not HERE
        def test_fixture(self):
            pass
"""
MISHAPS = """
    class Test(unittest.TestCase):
        def test_a_crash(self):
            HERE and os.kill(os.getpid(), signal.SIGKILL)
        def test_b_hang(self):
            HERE and time.sleep(600)
        def test_c_static(self):
            self.assertFalse(paddle.in_dynamic_mode())

    if __name__ == "__main__":
        paddle.enable_static()
        unittest.main()
"""


class TestOpTests(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)
        shutil.copy(SAMPLE, self.folder / "test_kldiv_op.py")

    def write(self, name, text):
        (self.folder / name).write_text(textwrap.dedent(HEAD + text))

    def test_an_unedited_file_checks_the_device_under_pytest_and_unittest(self):
        for runner in (["pytest", "-qs"], ["unittest"]):
            command = [
                sys.executable,
                "-m",
                "paddle_nvgpu",
                "run",
                "-m",
                *runner,
                "test_kldiv_op.py",
            ]
            done = subprocess.run(command, cwd=self.folder, capture_output=True, text=True)
            self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
            self.assertIn("checked eager, old IR, new IR on Place(nvgpu:0)", done.stdout)

    def judge(self, *arguments):
        report = self.folder / "report.jsonl"
        with mock.patch.dict(os.environ, FLAGS_enable_api_kernel_fallback="1"):
            status, out, progress = run_command("op-tests", *arguments, "--report", report)
        rows = map(json.loads, report.read_text().splitlines())
        return status, out, progress, {row["test"]: row for row in rows}

    def test_each_verdict(self):
        self.write("test_verdicts_op.py", VERDICTS)
        self.write("test_something_else.py", "    raise SystemExit")
        (self.folder / "test_broken_op.py").write_text("import no_such_module")
        status, out, progress, rows = self.judge(self.folder, "--only-ops")
        self.assertEqual(
            {name.split("test_")[-1]: row["verdict"] for name, row in rows.items()},
            {
                "output_and_gradient": "passed on the plugin's kernels",
                "routed": "passed on the CPU route",
                "only_the_cpu": "passed without the plugin's kernels",
                "fixture": "passed without the plugin's kernels",
                "a_skipped_one": "skipped",
                "bad_index": "passed on the plugin's kernels",
                "alike": "failed, as on the CPU",
                "(import)": "failed, as on the CPU",
                "otherwise": "failed, and otherwise on the CPU",
                "only_here": "failed only on the device",
                "tearDownClass (WithFixture)": "failed only on the device",
            },
        )
        self.assertIn("kldiv_loss_grad", rows["TestKlDiv.test_output_and_gradient"]["kernels"])
        self.assertEqual(status, 1)
        self.assertIn("test_verdicts_op.py::Test.test_otherwise\n    KeyError", out)
        self.assertIn("      2 failed only on the device", out)
        self.assertIn("[3/3]", progress)

    def test_it_goes_on_after_a_crash_and_a_hang(self):
        self.write("test_mishaps.py", MISHAPS)
        *_, rows = self.judge(self.folder / "test_mishaps.py", "--timeout", 20)
        self.assertEqual(
            [(row["verdict"].split()[0], row["cause"]) for row in rows.values()],
            [
                ("failed", "the process ended: Killed"),
                ("failed", "it was stopped after 20 seconds"),
                ("passed", ""),
            ],
        )

    def test_mistakes(self):
        (self.folder / "empty").mkdir()
        for arguments, cause in (
            (["absent"], "no file or folder absent"),
            ([self.folder / "empty"], "has no test_"),
            ([self.folder, "-j", 0], "positive"),
        ):
            status, _, error = run_command("op-tests", *arguments)
            self.assertEqual(status, 2)
            self.assertIn(cause, error)

    def test_with_no_device_nothing_passes(self):
        with mock.patch.dict(os.environ, NVGPU_EMULATE="0", CUDA_VISIBLE_DEVICES=""):
            status, out, _ = run_command("op-tests", self.folder)
        self.assertRegex(status, "no NVIDIA driver|sees no GPU")
        self.assertEqual(out, "")
