"""`paddle-nvgpu ops` and `make compile-times`."""

import contextlib
import io
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from paddle_nvgpu import _registry
from paddle_nvgpu.cli import main

ROOT = Path(__file__).resolve().parents[2]


def run_command(*arguments):
    out, error = io.StringIO(), io.StringIO()
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(error):
        status = main(arguments)
    return status, out.getvalue(), error.getvalue()


def rows(pattern):
    lines = run_command("ops", pattern)[1].partition("\n\n")[0].splitlines()
    return {line.split()[0]: " ".join(line.split()[1:]) for line in lines}


class TestOps(unittest.TestCase):
    def test_each_way_of_running(self):
        listed = rows("")
        self.assertLessEqual(_registry.registered_kernels("CPU").keys(), listed.keys())
        self.assertEqual(listed["softmax"], "native floats")
        self.assertEqual(
            listed["fake_quantize_abs_max"],
            "CPU route bfloat16 float16 float32; out of scope: fake quantisation",
        )
        self.assertRegex(listed["sequence_pool"], "out of scope: LoD sequences$")
        self.assertNotIn("out of scope", listed["eig"] + listed["sequence_mask"])
        self.assertRegex(listed["memcpy_d2h"], "^built in ")
        self.assertEqual(listed["fetch"], "host")
        self.assertEqual(listed["abs_coo"], "none out of scope: sparse tensors")
        self.assertEqual(listed["scale_sr"], "none out of scope: selected rows")

    def test_patterns(self):
        self.assertIn("log_softmax_grad", rows("softmax"))
        self.assertEqual(list(rows("log_soft*x")), ["log_softmax"])
        status, out, error = run_command("ops", "no such (op")
        self.assertEqual((status, out), (1, ""))
        self.assertIn("no kernel matches", error)

    def test_the_page_names_every_kernel_once(self):
        page = run_command("ops", "--markdown")[1].partition("## Native")[2]
        self.assertEqual(sorted(page.split("`")[1::2]), sorted(rows("")))


class TestCompileTimes(unittest.TestCase):
    def test_slowest_first_by_their_last_build(self):
        slow, quick = "CMakeFiles/a.dir/slow.cu.o", "sub/CMakeFiles/b.dir/__/kernels/quick.cu.o"
        builds = [(90000, quick), (31000, slow), (2000, quick), (50000, "CMakeFiles/a.dir/gone.o")]
        with tempfile.TemporaryDirectory() as folder:
            for name in (slow, quick):
                Path(folder, name).parent.mkdir(parents=True)
                Path(folder, name).touch()
            log = "".join(f"0\t{end}\t0\t{name}\tabc\n" for end, name in builds)
            Path(folder, ".ninja_log").write_text("# ninja log v5\n" + log)
            command = [sys.executable, ROOT / "tools/compile_times.py", folder]
            lines = subprocess.check_output(command, text=True).splitlines()
        self.assertEqual(
            [line.strip() for line in lines],
            [
                "31.0 s  slow.cu (a)  <- split this",
                "2.0 s  kernels/quick.cu (b)",
                "33.0 s  for all 2 object files",
            ],
        )
