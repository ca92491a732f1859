"""`paddle-nvgpu run`."""

import os
import shlex
import signal
import subprocess
import sys
import tempfile
import textwrap
import unittest
from pathlib import Path

from tests.support.device import run_python

RUN = [sys.executable, "-m", "paddle_nvgpu", "run"]
WITHOUT_A_GPU = {"NVGPU_EMULATE": "0", "CUDA_VISIBLE_DEVICES": ""}


class TestRun(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.script = Path(folder.name, "program.py")

    def run_program(self, program, *command, **environment):
        self.script.write_text(textwrap.dedent(program))
        return subprocess.run(
            [*RUN, *(command or [self.script])],
            cwd=self.script.parent,
            env=os.environ | environment,
            capture_output=True,
            text=True,
        )

    def test_arguments_and_exit_status(self):
        program = "import sys; print(__name__, sys.argv[1:]); sys.exit(3)"
        arguments = ["--help", "-m", "--", "a b"]
        for start in (["program.py"], ["--", "program.py"], ["-m", "program"]):
            done = self.run_program(program, *start, *arguments)
            self.assertEqual(
                (done.returncode, done.stdout, done.stderr), (3, f"__main__ {arguments}\n", "")
            )

    def test_a_command_on_the_path(self):
        command = self.script.parent / "bin" / "tool"
        command.parent.mkdir()
        command.write_text("print('found')")
        command.chmod(0o755)
        (self.script.parent / "tool").mkdir()
        self.assertEqual(self.run_program("", "tool", PATH=str(command.parent)).stdout, "found\n")

    def test_a_program_that_is_not_python(self):
        shell_script = self.script.with_suffix(".sh")
        shell_script.write_text(f"#!/bin/sh\n{shlex.quote(sys.executable)} program.py\n")
        shell_script.chmod(0o755)
        for command in ([sys.executable, "program.py"], ["sh", "program.sh"], ["program.sh"]):
            done = self.run_program("import os; print(os.environ['NVGPU_ALIAS_GPU'])", *command)
            self.assertEqual(done.stdout, "1\n", done.stderr)

    def test_nothing_to_run(self):
        for command, cause in ((["-m"], "name a script"), (["absent.py"], "absent.py")):
            done = self.run_program("", *command)
            self.assertEqual(done.returncode, 2)
            self.assertIn(cause, done.stderr)

    def test_signals_reach_the_program_and_its_caller(self):
        self.script.write_text(
            "import signal, sys\n"
            "signal.signal(signal.SIGUSR1, lambda *_: sys.exit(9))\n"
            "print(flush=True)\n"
            "while True: pass\n"
        )
        for sent, status in ((signal.SIGUSR1, 9), (signal.SIGTERM, -signal.SIGTERM)):
            with subprocess.Popen([*RUN, self.script], stdout=subprocess.PIPE) as process:
                process.stdout.readline()
                process.send_signal(sent)
                self.assertEqual(process.wait(), status)

    def test_children_have_the_alias_and_their_cpu_ops_are_listed(self):
        program = """
            import multiprocessing

            def work():
                import os, paddle
                paddle.set_device(f"gpu:{os.environ['FLAGS_selected_gpus']}")
                x = paddle.ones([1, 2])
                print(x.place, paddle._C_ops.partial_sum([x, x], 0, 2)[0].tolist())

            if __name__ == "__main__":
                multiprocessing.get_context("spawn").Process(target=work).start()
        """
        done = self.run_program(
            program, FLAGS_enable_api_kernel_fallback="1", FLAGS_selected_nvgpus="0"
        )
        self.assertEqual(done.stdout, "Place(nvgpu:0) [2.0, 2.0]\n", done.stderr)
        last_line = done.stderr.splitlines()[-1]
        self.assertEqual(last_line, "paddle-nvgpu: these ops ran on the CPU: partial_sum")

    def test_with_no_gpu_it_stops_with_the_reason(self):
        done = self.run_program("print('started')", **WITHOUT_A_GPU)
        self.assertEqual((done.returncode, done.stdout), (1, ""))
        self.assertRegex(done.stderr, "paddle-nvgpu run: .*(no NVIDIA driver|sees no GPU)")

    def test_with_no_gpu_the_function_raises(self):
        done = run_python("import paddle_nvgpu; paddle_nvgpu.alias_gpu()", **WITHOUT_A_GPU)
        self.assertIn("RuntimeError: the nvgpu device is absent", done.stderr)
