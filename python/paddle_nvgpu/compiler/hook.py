"""Has Paddle call the compiler, from a pass that it runs on a program."""

from __future__ import annotations

import atexit
import contextlib
import functools
import threading
import warnings
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from paddle_nvgpu._backend import native

if TYPE_CHECKING:
    from paddle_nvgpu.compiler.pipeline import Compiled, Options

SWITCH = "NVGPU_OPTIMIZE"


class _Request(threading.local):
    options: Options | None = None
    results: list[Compiled | None]


_request = _Request()


def is_on() -> bool:
    return bool(native().environment_flag(SWITCH, True))


def wait_for_kernels() -> None:
    """Returns once the kernels that models have asked for so far are compiled.

    Until then a model runs op by op, so call this after a first run and before timing one.
    """
    native().wait_for_compiler()


def _on_program(program: Any) -> None:
    from paddle_nvgpu.compiler.pipeline import compile_program

    if (options := _request.options) is None:
        return
    try:
        _request.results.append(compile_program(program, options))
    except Exception as error:  # which has come before any change to the program
        if options.narrows_ends:
            raise
        warnings.warn(
            f"the model runs op by op, as exported, since it did not compile: {error!r}",
            stacklevel=1,
        )
        _request.results.append(None)


@functools.cache
def pass_name() -> str:
    native().register_compiler_pass(_on_program)
    atexit.register(native().stop_compiler)
    return str(native().COMPILER_PASS)


@contextlib.contextmanager
def compiling(options: Options) -> Iterator[list[Compiled | None]]:
    """Gives a list, which gets an entry for each program that this thread runs the pass on."""
    _request.options, _request.results = options, []
    try:
        yield _request.results
    finally:
        _request.options, _request.results = None, []
