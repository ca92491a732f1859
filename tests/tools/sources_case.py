"""A base class for tests that run `paddle-nvgpu sources` on a project of their own."""

import json
import os
import tempfile
import textwrap
import unittest
from pathlib import Path

from .command import run_command


def run_sources(*arguments):
    return run_command("sources", *arguments)


class SourcesCase(unittest.TestCase):
    """Runs in an empty folder, `root`. Its parent is free for a Paddle checkout."""

    maxDiff = None

    def setUp(self):
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.root = Path(scratch.name).resolve() / "plugin"
        self.root.mkdir()
        self.addCleanup(os.chdir, Path.cwd())
        os.chdir(self.root)

    def write(self, name, content=""):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, str):
            content = textwrap.dedent(content).removeprefix("\n").encode()
        path.write_bytes(content)

    def touch(self, *names):
        for name in names:
            self.write(name)

    def cmake(self, content):
        self.write("CMakeLists.txt", content)

    def findings(self, *arguments):
        status, out, err = run_sources("check", "--json", *arguments)
        findings = json.loads(out)
        self.assertEqual((status, err), (1 if findings else 0, ""))
        return findings

    def assert_findings(self, *expected, options=()):
        """Each expectation is "file:line kind", then any pieces of the message."""
        findings = self.findings(*options)
        self.assertEqual(
            [f"{finding['file']}:{finding['line']} {finding['kind']}" for finding in findings],
            [place for place, *_ in expected],
            findings,
        )
        for finding, (_, *pieces) in zip(findings, expected, strict=True):
            for piece in pieces:
                self.assertIn(piece, finding["message"])

    def assert_clean(self, *options):
        self.assert_findings(options=options)

    def assert_file(self, name, content):
        if isinstance(content, str):
            content = textwrap.dedent(content).removeprefix("\n").encode()
        self.assertEqual((self.root / name).read_bytes(), content)

    def snapshot(self):
        return {path: path.read_bytes() for path in self.root.parent.rglob("*") if path.is_file()}
