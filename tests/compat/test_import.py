"""The fixes are applied however Paddle is imported, and other import hooks still work."""

import os
import sys
import textwrap
import unittest

from tests.support.device import run_python

# Paddle alone has no device for this tensor, and takes the wrong axes in this subscript.
CHECK = """
import numpy as np, paddle
values = np.arange(27.0).reshape(3, 3, 3)
x, index = paddle.to_tensor(values), np.array([0, 0])
print(x.device, x.cuda(0).place, np.array_equal(x[None, index].numpy(), values[None, index]))
"""
FIXED = "nvgpu:0 Place(nvgpu:0) True\n"
HOOKS = """
    import importlib.util, sys

    class Old:
        def find_module(self, name, path=None):
            return None

    class Wrapping:
        "As tracing tools do, it asks the other finders and wraps the loader that they give."
        def find_spec(self, name, path, target=None):
            others = [f for f in sys.meta_path if f is not self and hasattr(f, "find_spec")]
            if name == "paddle":
                spec = next(filter(None, (each.find_spec(name, path) for each in others)))
                self.loader, spec.loader = spec.loader, self
                return spec

        def create_module(self, spec):
            return None

        def exec_module(self, module):
            self.loader.exec_module(module)
            print("wrapped")

    sys.meta_path[1:1] = [Old(), Wrapping()]
"""


class TestImport(unittest.TestCase):
    def output(self, program, options=(), **environment):
        done = run_python(textwrap.dedent(program), options=options, **environment)
        self.assertEqual(done.returncode, 0, done.stderr)
        self.errors = done.stderr
        return done.stdout

    def test_beside_an_old_finder_and_one_that_wraps_the_loader(self):
        self.assertEqual(self.output(textwrap.dedent(HOOKS) + CHECK), "wrapped\n" + FIXED)

    def test_finding_imports_nothing_and_a_reload_applies_nothing_twice(self):
        program = """
            import importlib.util, os, sys
            before = dict(os.environ)
            assert importlib.util.find_spec("paddle").origin.endswith("__init__.py")
            assert "paddle" not in sys.modules and os.environ == before
            import paddle
            signbit = paddle.signbit
            importlib.reload(paddle)
            print(paddle.signbit is signbit, hasattr(signbit, "__wrapped__"))
        """
        self.assertEqual(self.output(program), "True True\n")

    def test_without_the_pth_file(self):
        program = CHECK + "print(paddle.is_compiled_with_cuda())"
        path = os.pathsep.join(sys.path)
        printed = self.output(program, ["-S"], PYTHONPATH=path, NVGPU_ALIAS_GPU="1")
        self.assertEqual(printed, FIXED + "True\n")

    def test_the_device_is_declined_if_the_fixes_are_out_of_reach(self):
        program = """
            import sys
            sys.modules["paddle_nvgpu"] = None
            import paddle
            print(paddle.get_device())
        """
        self.assertEqual(
            self.output(program, ["-S"], PYTHONPATH=os.pathsep.join(sys.path)), "cpu\n"
        )
        self.assertRegex(self.errors, "device is absent: its fixes .* cannot import paddle_nvgpu")
