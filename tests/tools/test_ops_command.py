"""`paddle-nvgpu ops`."""

import unittest

from paddle_nvgpu import _registry

from .command import run_command


def rows(pattern):
    lines = run_command("ops", pattern)[1].partition("\n\n")[0].splitlines()
    return {line.split()[0]: " ".join(line.split()[1:]) for line in lines}


class TestOps(unittest.TestCase):
    def test_each_way_of_running(self):
        listed = rows("")
        self.assertLessEqual(_registry.registered_kernels("CPU").keys(), listed.keys())
        self.assertEqual(listed["softmax"], "native floats")
        self.assertEqual(
            listed["partial_sum"], "CPU route int32 int64 floats; out of scope: parameter servers"
        )
        self.assertRegex(listed["sequence_pool"], "out of scope: LoD sequences$")
        self.assertNotIn("out of scope", listed["hinge_loss"] + listed["sequence_mask"])
        self.assertRegex(listed["memcpy_d2h"], "^built in ")
        self.assertEqual(listed["fetch"], "host")
        self.assertRegex(listed["abs_coo"], "^native ")
        self.assertRegex(listed["clip_sr"], "^CPU route .* out of scope: selected rows$")
        self.assertEqual(listed["strings_lower"], "none out of scope: strings")
        self.assertRegex(listed["assign_pos"], "^built in int64; CPU route: int32$")

    def test_patterns(self):
        self.assertIn("log_softmax_grad", rows("softmax"))
        self.assertEqual(list(rows("log_soft*x")), ["log_softmax"])
        status, out, error = run_command("ops", "no such (op")
        self.assertEqual((status, out), (1, ""))
        self.assertIn("no kernel matches", error)
        self.assertIn("the nearest: kldiv_loss", run_command("ops", "kl_div_loss")[2])

    def test_the_page_names_every_kernel_once(self):
        page = run_command("ops", "--markdown")[1].partition("## Native")[2]
        self.assertEqual(sorted(page.split("`")[1::2]), sorted(rows("")))
