import signal
import unittest

from tests.distributed.job import DEVICES, JobCase
from tests.support.device import native


class TestJobs(JobCase):
    def assert_passes_on_both_ranks(self, program):
        status, logs = self.launch(program)
        self.assertEqual(status, 0, "\n".join(logs))
        for log in logs:
            self.assertRegex(log, r"Ran [1-9].*\s+OK")

    def test_collectives(self):
        self.assert_passes_on_both_ranks("collectives")

    def test_training(self):
        self.assert_passes_on_both_ranks("training")

    def test_parallel_layers(self):
        self.assert_passes_on_both_ranks("parallel_layers")

    @unittest.skipIf(len(set(DEVICES)) < 2, "spawn gives each process a GPU of its own")
    def test_spawn(self):
        status, output = self.finish(self.start("-m", "tests.distributed.ranks.spawned"))
        self.assertEqual(status, 0, output)
        for rank in range(2):
            self.assertIn(f"Place(nvgpu:{rank}) 3.0", output)


class TestEndings(JobCase):
    def test_an_exception_on_one_rank_ends_the_job(self):
        status, logs = self.launch("ending", "raise")
        self.assertNotEqual(status, 0)
        self.assertIn("RuntimeError: rank 1 gives up", logs[1])
        self.assertNotIn("rank 0 went on", logs[0])

    def test_a_rank_notices_that_the_other_was_killed(self):
        if not native.emulated and native.nccl_version() < 22_800:
            self.skipTest("NCCL 2.27 does not report the broken link")
        survivor, victim = self.start_without_launcher("ending", "kill")
        self.assertEqual(self.finish(victim)[0], -signal.SIGKILL)
        status, output = self.finish(survivor)
        self.assertEqual(status, 1, output)
        self.assertIn("rank 0 stops because a collective failed", output)

    def test_a_rank_may_finish_before_the_other(self):
        late, early = self.start_without_launcher("ending", "leave", self.folder / "gone")
        self.assertEqual((ended := self.finish(early))[0], 0, ended[1])
        (self.folder / "gone").touch()
        self.assertEqual((ended := self.finish(late))[0], 0, ended[1])
        self.assertIn("rank 0 went on", ended[1])
