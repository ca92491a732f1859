"""What probes have in common."""

from __future__ import annotations

import contextlib
import inspect
import mmap
import os
import subprocess
import sys
from collections import Counter
from collections.abc import Callable
from typing import Any

import paddle

from paddle_nvgpu import _backend


def raises(call: Callable[[], Any], words: str) -> bool:
    """Whether `call` raises an error with those words. Any other error is the probe's own."""
    try:
        call()
    except Exception as error:
        if words not in repr(error):
            raise
        return True
    return False


def kernels_run(call: Callable[[], Any]) -> Counter[str]:
    before = Counter(_backend.native().kernel_calls())
    call()
    return Counter(_backend.native().kernel_calls()) - before


def waits(call: Callable[[], Any]) -> bool:
    """Whether `call` waits for the device, since any wait raises this fault."""
    paddle.gather(paddle.ones([1]), paddle.full([1], 77, "int64"))
    try:
        return raises(call, "index 77")
    finally:
        with contextlib.suppress(IndexError):
            paddle.device.synchronize()


def with_gradients(count: int) -> list[Any]:
    """That many parameters, after a backward pass."""
    parameters = [paddle.create_parameter([2], "float32") for _ in range(count)]
    paddle.concat(parameters).sum().backward()
    return parameters


def output_of(program: str, **environment: str) -> str:
    """What a program prints on both streams, for a fault that lies in a process's start or end."""

    command = [sys.executable, "-c", inspect.cleandoc(program)]
    done = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)
    return done.stdout + done.stderr


def mentions(function: Any, words: str) -> bool:
    """For a fault that takes several processes or devices to show, or that shows only by chance."""
    return words in inspect.getsource(function)


def binary_mentions(words: str) -> bool:
    """The same for Paddle's C++."""
    with open(paddle.base.libpaddle.__file__, "rb") as file:
        library = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    with library:
        return library.find(words.encode()) >= 0
