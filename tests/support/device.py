"""The base of every test that uses the device."""

import collections
import contextlib
import os
import subprocess
import sys
import textwrap
import unittest
import zlib
from unittest import mock

import numpy as np
import paddle
from paddle_nvgpu import _backend

from tests.support.dtypes import TOLERANCE, stored, widened

native = _backend.native()
needs_gpu = unittest.skipIf(native.emulated, "the emulator cannot show this")
# Before Ampere, the compiler leaves products and attention to the libraries.
FUSES_PRODUCTS = native.devices()[0]["capability"] >= 80
needs_fused_products = unittest.skipUnless(FUSES_PRODUCTS, "this card is too old to fuse them")
# For a test of the kernels that `to_static` runs when it does not compile.
uncompiled = mock.patch.dict(os.environ, NVGPU_OPTIMIZE="0")


def dtype_of(tensor):
    return str(tensor.dtype).removeprefix("paddle.")


def to_device(values, dtype=None, grad=False):
    array = np.asarray(values) if dtype is None else stored(values, dtype)
    return paddle.to_tensor(np.array(array, order="C"), stop_gradient=not grad)


def to_host(tensor):
    return widened(tensor.numpy(), dtype_of(tensor))


@contextlib.contextmanager
def on_cpu():
    paddle.set_device("cpu")
    try:
        yield
    finally:
        paddle.set_device("nvgpu")


@contextlib.contextmanager
def index_limit(limit):
    """Makes small tensors take the paths of those past 2^31 and 2^32 elements."""
    usual = native.narrow_index_limit()
    native.set_narrow_index_limit(limit)
    try:
        yield
    finally:
        native.set_narrow_index_limit(usual)


@contextlib.contextmanager
def counting_calls():
    """Afterwards holds how often each of our kernels ran."""
    calls, before = collections.Counter(), collections.Counter(native.kernel_calls())
    yield calls
    calls.update(collections.Counter(native.kernel_calls()) - before)


@contextlib.contextmanager
def never_waiting():
    """Fails if the block waits for the device, since any wait raises this fault."""
    paddle.gather(paddle.ones([1]), paddle.full([1], 77, "int64"))
    yield
    with unittest.TestCase().assertRaisesRegex(IndexError, "index 77"):
        paddle.device.synchronize()


def run_python(program, timeout=300, options=(), **environment):
    """Runs a program in a fresh interpreter. A variable given as None is unset."""
    merged = {
        name: value for name, value in (os.environ | environment).items() if value is not None
    }
    return subprocess.run(
        [sys.executable, *options, "-c", textwrap.dedent(program)],
        env=merged,
        capture_output=True,
        text=True,
        timeout=timeout,
    )


class DeviceCase(unittest.TestCase):
    def setUp(self):
        paddle.set_device("nvgpu")
        self.rng = np.random.default_rng(zlib.crc32(self.id().encode()))
        self.enter_context(np.errstate(all="ignore"))

    def enter_context(self, manager):
        entered = manager.__enter__()
        self.addCleanup(manager.__exit__, None, None, None)
        return entered

    def assert_close(self, got, want, slack=1.0, scale=None, dtype=None):
        """Compares a tensor on the device with its exact value.

        Integers must be equal. Otherwise each error may be `slack` tolerances of the tensor's
        dtype (or of `dtype`), relative to the element plus `scale`, by default a typical element.
        """
        self.assertIsNotNone(got)
        self.assertTrue(got.place.is_custom_place() or got.size == 0, f"it is on {got.place}")
        actual, want = to_host(got), np.asarray(want)
        self.assertEqual(actual.shape, want.shape)
        if dtype_of(got) not in TOLERANCE:
            return np.testing.assert_array_equal(actual, want.astype(actual.dtype))

        want = want.astype(actual.dtype)
        tolerance = slack * max(TOLERANCE[dtype_of(got)], TOLERANCE.get(dtype, 0))
        nearest = widened(stored(want, dtype_of(got)), dtype_of(got))
        finite = np.isfinite(nearest)
        if scale is None:
            scale = np.sum(np.abs(want[finite]) / max(finite.sum(), 1))
        subnormal_step = 2.0**-24 if "float16" in (dtype_of(got), dtype) else 0
        np.testing.assert_allclose(
            actual,
            np.where(finite, want, nearest),
            rtol=tolerance,
            atol=tolerance * scale + subnormal_step,
        )
