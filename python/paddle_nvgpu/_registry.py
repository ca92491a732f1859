"""Paddle's live kernel registry."""

from __future__ import annotations

import functools
import os
import re
from typing import NamedTuple

from paddle_nvgpu._backend import DEVICE, has_gpu, loaded_backend, native

BUILT_IN = "CUSTOM"  # the backend of the kernels that Paddle has for every plugin


class Signature(NamedTuple):
    parameters: list[str]
    output_dtypes: list[str]


class Key(NamedTuple):
    backend: str
    layout: str
    dtype: str


def load_plugin() -> None:
    """For tools that only read the registry, which is the same on the GPU and the emulator."""
    if not has_gpu():
        os.environ.setdefault("NVGPU_EMULATE", "1")
    native()


@functools.cache
def routed_kernels() -> dict[str, frozenset[str]]:
    """Each kernel that takes the CPU route, with the dtypes for which it does."""
    routed = native().routed_dtypes() if loaded_backend() else {}
    return {name: frozenset(dtypes) for name, dtypes in routed.items()}


@functools.cache
def registered_kernels(backend: str = DEVICE) -> dict[str, frozenset[str]]:
    """Each kernel that `backend` has, with its dtypes. The CPU route does not count."""
    import paddle

    key_pattern = re.compile(rf"\({re.escape(backend)}, .*, (\w+)\)")
    routed = routed_kernels() if backend == DEVICE else {}
    found = {
        name: frozenset(match[1] for key in keys if (match := key_pattern.fullmatch(key)))
        - routed.get(name, frozenset())
        for name, keys in paddle.base.core._get_registered_phi_kernels("function").items()
    }
    return {name: dtypes for name, dtypes in found.items() if dtypes}


def registered_dtypes(kernel: str, backend: str = DEVICE) -> frozenset[str]:
    return registered_kernels(backend).get(kernel, frozenset())


def signatures(kernel: str) -> dict[Key, Signature]:
    found = native().kernel_signatures(kernel)
    return {Key(*key): Signature(*signature) for key, signature in found.items()}


def dense_signatures(kernel: str, backend: str) -> dict[str, Signature]:
    """By dtype, leaving out the kernels that take views."""
    return {
        key.dtype: signature
        for key, signature in signatures(kernel).items()
        if key.backend == backend and key.layout != "STRIDED"
    }
