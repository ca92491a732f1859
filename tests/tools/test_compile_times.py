import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from .command import ROOT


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
