"""Checks a compiled function against NumPy, and its gradients against differences."""

import numpy as np

from tests.support.training import TrainingCase, as_list, run_both_passes, seed_for, static

STEP = 1e-5


def differences(function, arrays):
    """The outputs of a NumPy function, and the gradients that `run_both_passes` should find."""
    wide = [np.array(each, np.float64) for each in arrays]
    outputs = [np.array(each) for each in as_list(function(*wide))]

    def total():
        return sum(np.sum(each * seed_for(np.asarray(each))) for each in as_list(function(*wide)))

    gradients = [np.zeros_like(each) for each in wide]
    for x, gradient in zip(wide, gradients, strict=True):
        for at in np.ndindex(x.shape):
            for step in (STEP, -STEP):
                was, x[at] = x[at], x[at] + step
                gradient[at] += total() / (2 * step)
                x[at] = was
    return outputs + gradients


class RuleCase(TrainingCase):
    def check(self, ours, theirs, *arrays, unfused=(), tolerance=2e-5):
        got = run_both_passes(static(ours), arrays)
        self.assert_near(got, differences(theirs, arrays), tolerance)
        self.assertEqual(self.unfused(), set(unfused))
