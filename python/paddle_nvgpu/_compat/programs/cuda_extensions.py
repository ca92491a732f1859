"""Builds and loads custom ops with `.cu` files, in which "GPU" then means our device."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from paddle.utils.cpp_extension import cpp_extension, extension_utils

from paddle_nvgpu._backend import native
from paddle_nvgpu._fix import Fix, Kind
from paddle_nvgpu._patching import copy_of
from paddle_nvgpu.extensions import building, toolkit

fix = Fix(__name__, Kind.FEATURE)

Original = Callable[..., Any]
BUILDER, UTILITIES = cpp_extension.__name__, extension_utils.__name__


@fix.around(f"{UTILITIES}.find_cuda_home")
def _cuda_home(_: Original) -> str:
    return str(toolkit.find().home)


@fix.around(f"{UTILITIES}.get_cuda_arch_flags")
def _architecture_flags(_: Original, cflags: list[str]) -> list[str]:
    return building.architecture_flags(cflags)


@fix.around(f"{BUILDER}.load")
def _load(original: Original, name: str, sources: Sequence[str], *args: Any, **kwargs: Any) -> Any:
    if any(map(extension_utils.is_cuda_file, sources)):
        toolkit.find()  # Paddle builds in another process, and would not pass its error on
    return original(name, sources, *args, **kwargs)


@fix.around(f"{BUILDER}.BuildExtension.build_extensions")
def _build(original: Original, builder: Any) -> None:
    for extension in filter(building.uses_cuda, builder.extensions):
        cpp_extension.CUDA_HOME = str(
            building.prepare(extension, Path(builder.build_temp, "nvgpu").absolute())
        )
        if building.is_emulated():
            cpp_extension.CCACHE_HOME = None  # it would take our script for the real nvcc
    original(builder)


@fix.rebuilds(f"{UTILITIES}.custom_write_stub")
def _without_connecting(original: Original) -> Original:
    """The build loads the library only to list its ops, so it may be one for another device."""
    loader = extension_utils.load_op_meta_info_and_register_op
    return copy_of(original, vars(extension_utils) | {loader.__name__: loader})


@fix.around(f"{UTILITIES}.load_op_meta_info_and_register_op")
def _register(original: Original, lib_filename: str) -> Any:
    names = original(lib_filename)
    native().connect_extension(os.fspath(lib_filename))
    return names


@fix.probe
def _is_needed() -> bool:
    return not extension_utils.get_cuda_arch_flags([])
