"""Our kernels against Paddle's own, as the live registry has them."""

import unittest

from paddle_nvgpu import _registry
from paddle_nvgpu._backend import DEVICE

from tests.support.device import native
from tests.support.dtypes import ALL_TYPES

INFERRED = "Undefined"  # an output's dtype, if it is left to shape inference


def comparable_kernels():
    """(name, dtype, our signature, the CPU's) for each native kernel and dtype that both have."""
    for name, dtypes in _registry.registered_kernels().items():
        on_cpu = _registry.dense_signatures(name, "CPU")
        for key, ours in _registry.signatures(name).items():
            if key.backend == DEVICE and key.dtype in dtypes and key.dtype in on_cpu:
                yield name, key.dtype, ours, on_cpu[key.dtype]


class TestNativeKernels(unittest.TestCase):
    maxDiff = None

    def test_parameters_are_those_of_the_cpu(self):
        """Paddle calls through a void*, so a difference would be a crash or a wrong number."""
        different = {
            name: (ours.parameters, theirs.parameters)
            for name, _, ours, theirs in comparable_kernels()
            if ours.parameters != theirs.parameters
        }
        self.assertEqual(different, {})

    def test_output_dtypes_are_marked_as_on_the_cpu(self):
        """Static graphs take an unmarked output to have the kernel's dtype."""
        unmarked = {
            f"{name}, output {position}"
            for name, dtype, ours, theirs in comparable_kernels()
            for position, marks in enumerate(
                zip(ours.output_dtypes, theirs.output_dtypes, strict=True)
            )
            if marks[0] == dtype != marks[1]
        }
        self.assertEqual(sorted(unmarked), [])

    def test_each_has_every_dtype_of_the_cpu(self):
        missing = {
            name: sorted(lacking)
            for name, dtypes in _registry.registered_kernels().items()
            if (
                lacking := set(_registry.dense_signatures(name, "CPU"))
                & set(ALL_TYPES) - dtypes - _registry.registered_dtypes(name, _registry.BUILT_IN)
            )
        }
        self.assertEqual(missing, {})


class TestRoutes(unittest.TestCase):
    def test_only_our_own_kernels_count_as_native(self):
        self.assertEqual(_registry.registered_kernels().keys(), native.kernel_calls().keys())

    def test_none_hides_a_built_in_kernel(self):
        for name, dtypes in _registry.routed_kernels().items():
            self.assertFalse(
                dtypes & set(_registry.dense_signatures(name, _registry.BUILT_IN)), name
            )

    def test_optimizers_never_go_through_float32(self):
        """The CPU's float32 kernel would leave the master weights stale."""
        self.assertEqual(_registry.routed_kernels()["dgc_momentum"], {"float32"})
