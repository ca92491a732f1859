"""Whatever a program does, each of its tensors is what it would be on the CPU."""

import contextlib
import os

import numpy as np
import paddle

from tests.support.device import DeviceCase, dtype_of, on_cpu, to_host
from tests.support.random_programs import Program, stand_in

PROGRAMS = 4 * int(os.environ.get("NVGPU_EXAMPLES", "30"))
STEPS = 25


def steps_of(tensor):
    return [step for size, step in zip(tensor.shape, tensor.strides, strict=True) if size > 1]


def weighted_sum(tensors):
    total = 0
    for tensor in tensors:
        weights = np.arange(tensor.size).reshape(tensor.shape) % 3 - 1.0
        total += (tensor.astype("float64") * paddle.to_tensor(weights)).sum()
    return total


class TestRandomPrograms(DeviceCase):
    @contextlib.contextmanager
    def finished(self, seed, with_gradients):
        program = Program(seed, with_gradients)
        try:
            for _ in range(STEPS):
                program.advance()
            yield program
        except Exception as error:
            raise AssertionError("\n".join([f"seed {seed}:", *program.lines])) from error

    def assert_alike(self, program):
        for number, pair in enumerate(program.live):
            ours, theirs = pair.ours, pair.theirs
            self.assertEqual(stand_in(dtype_of(ours)), dtype_of(theirs), f"t{number}")
            self.assertEqual(steps_of(ours), steps_of(theirs), f"t{number}")
            np.testing.assert_array_equal(to_host(ours), theirs.numpy(), f"t{number}")

    def test_values_and_strides(self):
        for seed in range(PROGRAMS):
            with self.finished(seed, with_gradients=False) as program:
                self.assert_alike(program)

    def test_gradients(self):
        compared = 0
        for seed in range(PROGRAMS):
            with self.finished(seed, with_gradients=True) as program:
                results = program.live[-4:]
                try:
                    with on_cpu():
                        weighted_sum(pair.theirs for pair in results).backward()
                except RuntimeError as error:
                    self.assertIn("inplace", str(error))  # a write has spoilt a saved tensor
                    continue
                weighted_sum(pair.ours for pair in results).backward()
                for leaf in program.leaves:
                    if leaf.theirs.grad is not None:
                        self.assert_close(leaf.ours.grad, leaf.theirs.grad.numpy())
                        compared += 1
                self.assert_alike(program)
        self.assertGreater(compared, PROGRAMS // 2)
