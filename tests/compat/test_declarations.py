"""The machinery of fixes: their order, their switches, their failures and their probes."""

import collections
import inspect
import itertools
import sys
import tempfile
import textwrap
import types
import unittest
import warnings
from pathlib import Path
from unittest import mock

from paddle_nvgpu import _alias, _compat, _patching
from paddle_nvgpu._fixing import OFF, ON, UNUSED, Fixes

from tests.support.device import run_python

HEAD = """
from paddle_nvgpu._fix import Fix, Kind
fix = Fix(__name__, Kind.FAULT, {options})

@fix.around("paddle.sample.word")
def _word(original):
    return [*original(), fix.name]
"""


class TestApplying(unittest.TestCase):
    """On a package of sample fixes, each of which adds its name to the result of one function."""

    def setUp(self):
        self.module = types.ModuleType("paddle.sample")
        self.module.word = self.module.synonym = lambda: []
        self.module.Thing = type("Thing", (), {})

    def apply(self, switched_off=(), **sources):
        with tempfile.TemporaryDirectory() as folder:
            (package := Path(folder, "sample_fixes")).mkdir()
            (package / "__init__.py").touch()
            for name, (options, rest) in sources.items():
                text = HEAD.format(options=options) + textwrap.dedent(rest)
                (package / f"{name}.py").write_text(text)
            with (
                mock.patch.dict(sys.modules, {"paddle.sample": self.module}),
                mock.patch.object(sys, "path", [folder, *sys.path]),
                warnings.catch_warnings(record=True) as self.warnings,
            ):
                warnings.simplefilter("always")
                fixes = Fixes("sample_fixes")
                fixes.apply(switched_off)
        return fixes.states

    def test_the_declared_order_holds_across_a_fix_that_is_off(self):
        states = self.apply(["b"], a=("after=['b']", ""), b=("after=['c']", ""), c=("", ""))
        self.assertEqual(self.module.word(), ["c", "a"])
        self.assertIs(self.module.synonym, self.module.word)
        self.assertEqual(states, {"a": ON, "b": OFF, "c": ON})
        self.assertEqual(self.warnings, [])

    def test_a_fix_that_this_process_has_no_use_for(self):
        self.assertEqual(self.apply(a=("when=lambda: False", "")), {"a": UNUSED})
        self.assertEqual(self.module.word(), [])

    def test_one_that_fails_is_undone_and_reported_and_the_others_apply(self):
        adds = "fix.defines('paddle.sample.Thing.new', 'paddle.sample.new')(1)\n"
        states = self.apply(
            first=("", ""),
            renamed=("after=['first']", adds + "fix.around('paddle.sample.gone')(_word)"),
            raising=("after=['renamed']", adds + "fix.setup()(lambda: 1 / 0)"),
            unloadable=("", "from paddle import gone"),
            last=("after=['raising', 'unloadable']", ""),
        )
        self.assertEqual(self.module.synonym(), ["first", "last"])
        self.assertFalse(hasattr(self.module, "new") or hasattr(self.module.Thing, "new"))
        causes = {"raising": "ZeroDivisionError", "renamed": "gone", "unloadable": "ImportError"}
        for (name, cause), warning in zip(causes.items(), self.warnings, strict=True):
            self.assertRegex(states[name], f"FAILED.*{cause}")
            self.assertRegex(str(warning.message), f"'{name}'.*{cause}")


class TestOurFixes(unittest.TestCase):
    def test_all_apply(self):
        self.assertLessEqual(set(_compat.fixes().states.values()), {ON, UNUSED})

    def test_those_that_share_a_target_say_which_comes_first(self):
        for fixes in (_compat.fixes(), _alias.fixes()):
            earlier, sharing = {}, collections.defaultdict(list)
            for fix in fixes.in_order():
                self.assertLessEqual(set(fix.after), fixes.names(), fix.name)
                earlier[fix.name] = set(fix.after).union(*(earlier[name] for name in fix.after))
                for patch in fix.patches:
                    if patch.must_exist or fixes.states:
                        original = inspect.unwrap(_patching.find(patch.target))
                        sharing[
                            id(original) if inspect.isfunction(original) else patch.target
                        ].append(fix.name)
            for names in sharing.values():
                for first, second in itertools.pairwise(dict.fromkeys(names)):
                    self.assertIn(first, earlier[second], f"{second} shares a target with it")

    def test_switching_off_single_ones(self):
        program = """
            import paddle
            print(*(hasattr(f, "__wrapped__") for f in (paddle.signbit, paddle.std, paddle.sinc)))
        """
        done = run_python(program, NVGPU_COMPAT_OFF="signbit, variance")
        self.assertEqual(done.stdout.split(), ["False", "False", "True"], done.stderr)

    def test_an_unknown_name(self):
        with (
            mock.patch.dict("os.environ", NVGPU_COMPAT_OFF="linear,lineal"),
            self.assertRaisesRegex(ValueError, "NVGPU_COMPAT_OFF: there is no fix named 'lineal'"),
        ):
            _compat.apply()
