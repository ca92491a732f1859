"""`paddle-nvgpu new-op`, in an empty checkout and on ops too rare ever to be written."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import paddle
from paddle_nvgpu import _registry
from paddle_nvgpu.new_op.files import op_files
from paddle_nvgpu.new_op.kernel import RefusalError, read_kernel

from tests.support.dtypes import FLOATS
from tests.support.nvcc import needs_nvcc

from .command import ROOT, run_command

FILES = [
    "headers/loss/hinge_loss_kernel.h",
    "kernels/loss/hinge_loss_kernel.cu",
    "backends/gpu/register/loss/hinge_loss.cc",
    "tests/loss/test_hinge_loss.py",
]


class TestCommand(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.addCleanup(os.chdir, Path.cwd())
        os.chdir(folder.name)
        for part in ("headers/linalg", "headers/math", "headers/loss", "backends/gpu/register"):
            Path(part).mkdir(parents=True)

    def written(self):
        return sorted(str(path) for path in Path().rglob("*") if path.is_file())

    def assert_refused(self, arguments, message):
        before = self.written()
        status, out, error = run_command("new-op", *arguments)
        self.assertEqual((status, out), (1, ""))
        self.assertRegex(error, message)
        self.assertEqual(self.written(), before)

    @needs_nvcc
    def test_the_files_compile_and_the_test_fails(self):
        status, out, _ = run_command("new-op", "hinge_loss", "--area", "loss")
        self.assertEqual((status, out.split()), (0, FILES))
        self.assertIn("ops::hinge_loss_grad(", Path(FILES[1]).read_text())

        # The .cu is compiled without its primitives, which need CUDA's headers and take long.
        Path("kernels/primitives").mkdir()
        Path("kernels/primitives/map.cuh").touch()
        cuda = subprocess.check_output([sys.executable, ROOT / "cmake/probe.py", "cuda-dir"])
        system_folders = [Path(paddle.__file__).parent, Path(os.fsdecode(cuda.strip()))]
        command = ["g++", "-std=c++17", "-fsyntax-only", "-Wall", "-Wextra", "-Werror", "-xc++"]
        command += [
            "-DPADDLE_WITH_CUSTOM_DEVICE",
            "-DPADDLE_WITH_CUSTOM_KERNEL",
            "-I.",
            f"-I{ROOT}",
        ]
        command += [f"-isystem{folder}/include" for folder in system_folders]
        compiled = subprocess.run([*command, *FILES[1:3]], capture_output=True, text=True)
        self.assertEqual(compiled.returncode, 0, compiled.stderr)

        module = {}
        exec(Path(FILES[3]).read_text(), module)
        self.assertIs(module["TestHingeLoss"].op, paddle._C_ops.hinge_loss)
        self.assertFalse(module["TestHingeLoss"]("test_every_dtype").run().wasSuccessful())

    def test_the_manual_can_be_followed(self):
        page = (ROOT / "docs/adding-an-op.md").read_text()
        session = re.findall(r"^\$ paddle-nvgpu (.*)\n([^$`]*)", page, re.MULTILINE)
        self.assertEqual(len(session), 2)
        for command, output in session:
            self.assertEqual(run_command(*command.split()), (0, output, ""))
        self.assertIn("op = paddle._C_ops.hinge_loss", Path(output.split()[-1]).read_text())

    def test_never_overwrites(self):
        Path(FILES[3]).parent.mkdir(parents=True)
        Path(FILES[3]).write_text("mine")
        self.assert_refused(["hinge_loss", "--area", "loss"], f"will not overwrite {FILES[3]}")
        self.assertEqual(Path(FILES[3]).read_text(), "mine")

    def test_an_op_that_is_written_but_not_built_counts_as_registered(self):
        run_command("new-op", "hinge_loss")
        self.assert_refused(["hinge_loss", "--area", "loss"], "already registered")

    def test_refusals(self):
        self.assert_refused(["softmax"], "already registered")
        self.assert_refused(["hinge_los"], "no kernel named 'hinge_los'.*: hinge_loss")
        self.assert_refused(["../x"], "no kernel named")
        self.assert_refused(["memcpy_d2h"], "built in")
        self.assert_refused(["empty_like_coo"], "not a dense tensor")
        self.assert_refused(["hinge_loss", "--area", "../up"], "no area")
        shutil.rmtree("headers")
        self.assert_refused(["hinge_loss"], "inside a checkout")


class TestSignatures(unittest.TestCase):
    def described(self, name):
        kernel = read_kernel(name)
        header = kernel.header and Path(kernel.header).name
        return kernel.function, header, [parameter.name for parameter in kernel.parameters]

    def test_declared_by_a_macro(self):
        self.assertEqual(
            self.described("hardtanh_grad"),
            ("HardTanhGrad", "activation_grad_kernel.h", ["x", "dout", "t_min", "t_max", "dx"]),
        )

    def test_function_named_unlike_the_kernel(self):
        self.assertEqual(self.described("conv2d")[:2], ("Conv", "conv_kernel.h"))

    def test_function_named_like_another_kernels(self):
        self.assertEqual(self.described("soft_relu")[:2], ("SoftRelu", None))

    def test_without_a_header(self):
        self.assertEqual(
            self.described("hinge_loss"), ("HingeLoss", None, ["logits", "labels", "loss"])
        )
        self.assertEqual(self.described("dpsgd")[2][2:4], ["input2", "attribute3"])

    def test_float32_brings_every_float(self):
        self.assertEqual(read_kernel("hinge_loss").dtypes, set(FLOATS))

    def test_outputs_of_another_dtype_are_marked(self):
        self.assertEqual(read_kernel("topk").outputs_of_other_dtypes, [1])

    def test_every_dense_routed_kernel_can_be_written(self):
        refused = set()
        for name in _registry.routed_kernels():
            try:
                kernel = read_kernel(name)
            except RefusalError:
                refused.add(name)
                continue
            names = [parameter.name for parameter in kernel.parameters]
            self.assertEqual(len(set(names)), len(names), name)
            *_, test = op_files([kernel], "math", None).values()
            compile(test, name, "exec")
        for name in refused:
            kinds = str([each.parameters for each in _registry.signatures(name).values()])
            self.assertRegex(kinds, "Sparse|SelectedRows|TensorArray|TensorBase", name)
