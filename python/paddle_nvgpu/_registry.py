"""Paddle's live kernel registry."""

from __future__ import annotations

import functools
import re

import paddle

from paddle_nvgpu._backend import DEVICE


@functools.cache
def registered_kernels(backend: str = DEVICE) -> dict[str, frozenset[str]]:
    """Each kernel that `backend` has, with its dtypes."""
    key_pattern = re.compile(rf"\({re.escape(backend)}, .*, (\w+)\)")
    found = {
        name: frozenset(match[1] for key in keys if (match := key_pattern.fullmatch(key)))
        for name, keys in paddle.base.core._get_registered_phi_kernels("function").items()
    }
    return {name: dtypes for name, dtypes in found.items() if dtypes}


def registered_dtypes(kernel: str, backend: str = DEVICE) -> frozenset[str]:
    return registered_kernels(backend).get(kernel, frozenset())
