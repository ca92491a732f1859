"""Exit statuses, output and bad input of `paddle-nvgpu sources`."""

import os
import subprocess
import sys
from pathlib import Path

import paddle_nvgpu

from .sources_case import SourcesCase, run_sources


class TestCommand(SourcesCase):
    def test_text_output_names_files_from_the_current_folder(self):
        self.cmake("\n\nset(S gone.cu)")
        os.chdir("..")
        status, out, _ = run_sources("check", "plugin")
        self.assertEqual(status, 1)
        self.assertEqual(out, "plugin/CMakeLists.txt:2: gone.cu does not exist\n")

    def test_wrong_calls(self):
        cases = {
            ("check", "nowhere"): "nowhere is not a folder",
            ("fix",): "no CMakeLists.txt",
            ("check", "-D", "NAME"): "expected NAME=VALUE",
            (): "required",
        }
        for arguments, message in cases.items():
            with self.subTest(arguments):
                status, out, error = run_sources(*arguments)
                self.assertEqual((status, out), (2, ""))
                self.assertIn(message, error)

    def test_syntax_errors_have_a_line(self):
        cases = {
            "set(S a.cu\n": "no closing parenthesis",
            'set(S "a.cu)\n': "never closed",
            "set(S [[a.cu)\n": "never closed",
            "#[[ set(S a.cu)\n": "never closed",
            "set(S ${A/a.cu)\n": "no closing brace",
            "if(A)\nendforeach()\n": "no endif()",
            "endif()\n": "outside any block",
            "a.cu)\n": "expected a command",
        }
        for text, message in cases.items():
            with self.subTest(text):
                self.cmake(f"project(p)\n{text}")
                self.assert_findings(("CMakeLists.txt:2 syntax", message))
                self.assertEqual(run_sources("fix")[0], 1)

    def test_encodings_that_cmake_cannot_read(self):
        self.cmake("project(p)".encode("utf-16"))
        self.assert_findings(("CMakeLists.txt:1 syntax", "UTF-8"))
        self.cmake(b"# comment\rproject(p)\r")
        self.assert_findings(("CMakeLists.txt:1 syntax", "bare CR"))

    def test_file_name_that_is_not_utf8(self):
        self.cmake("")
        self.touch(os.fsdecode(b"caf\xe9.cu"))
        self.assertIn("no list reaches caf", run_sources("check")[1])

    def test_starts_without_paddle(self):
        code = "import sys, paddle_nvgpu.cli; sys.exit('paddle' in sys.modules)"
        package_parent = Path(paddle_nvgpu.__file__).parents[1]
        subprocess.run([sys.executable, "-S", "-c", code], cwd=package_parent, check=True)
