import unittest

from .command import ROOT, run_command


class TestFixes(unittest.TestCase):
    def test_the_page_is_current(self):
        page = (ROOT / "docs" / "fixes.md").read_text("utf-8")
        self.assertEqual(run_command("fixes", "--markdown")[1], page, "run: make fixes")

    def test_the_list(self):
        status, out, _ = run_command("fixes")
        self.assertEqual(status, 0)
        self.assertRegex(out, r"\nlinear +saves time +on\n")

    def test_paddle_still_needs_each(self):
        status, out, _ = run_command("fixes", "--probe")
        self.assertEqual([line for line in out.splitlines() if " still needed" not in line], [])
        self.assertEqual(status, 0)
        self.assertRegex(out, r"\nlinear +saves time +still needed\n")

    def test_an_unknown_name(self):
        status, _, error = run_command("fixes", "--probe", "lineal")
        self.assertEqual(status, 1)
        self.assertIn("there is no fix named 'lineal'", error)
