"""Has Paddle call the compiler, from a pass that it runs on a program."""

from __future__ import annotations

import atexit
import contextlib
import functools
import threading
import warnings
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from paddle_nvgpu._backend import native

T = TypeVar("T")

SWITCH = "NVGPU_OPTIMIZE"


class _Request(threading.local):
    handle: Callable[[Any], None] | None = None


_request = _Request()


def is_on() -> bool:
    return bool(native().environment_flag(SWITCH, True))


def suits_training() -> bool:
    """Not while NaN is looked for, since that check should name the op that made one."""
    import paddle

    return is_on() and not any(paddle.get_flags("FLAGS_check_nan_inf").values())


def wait_for_kernels() -> None:
    """Returns once the kernels that models have asked for so far are compiled.

    Until then a model runs op by op, so call this after a first run and before timing one.
    """
    native().wait_for_compiler()


def _on_program(program: Any) -> None:
    if _request.handle:
        _request.handle(program)


@functools.cache
def pass_name() -> str:
    native().register_compiler_pass(_on_program)
    atexit.register(native().stop_compiler)
    return str(native().COMPILER_PASS)


@contextlib.contextmanager
def compiling(compiler: Callable[[Any], T], must_work: bool = False) -> Iterator[list[T | None]]:
    """Gives a list, which gets an entry for each program that this thread runs the pass on."""
    results: list[T | None] = []

    def handle(program: Any) -> None:
        try:
            results.append(compiler(program))
        except Exception as error:  # which has come before any change to the program
            if must_work:
                raise
            warnings.warn(
                f"the model runs op by op, since it did not compile: {error!r}", stacklevel=1
            )
            results.append(None)

    _request.handle = handle
    try:
        yield results
    finally:
        _request.handle = None


def compile_now(program: Any, compiler: Callable[[Any], T]) -> T | None:
    import paddle

    passes = paddle.pir.PassManager()
    passes.add_pass(pass_name(), {})
    with compiling(compiler) as results:
        passes.run(program)
    return results[0]
