"""For tests that compile against CUDA's own headers, which a wheel's user need not have."""

import unittest

from paddle_nvgpu.extensions import toolkit


def _has_nvcc():
    try:
        toolkit.find()
    except RuntimeError:
        return False
    return True


needs_nvcc = unittest.skipUnless(_has_nvcc(), "there is no nvcc")
