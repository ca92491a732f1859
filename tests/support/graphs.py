"""Running ops in the two modes in which Paddle makes no views."""

import contextlib

import paddle

from tests.support.device import native


@contextlib.contextmanager
def without_views():
    paddle.set_flags({"FLAGS_use_stride_kernel": False})
    try:
        yield
    finally:
        paddle.set_flags({"FLAGS_use_stride_kernel": True})


def as_graph(function, input_spec=None):
    def call(arguments):  # to_static can read neither a lambda's source nor *arguments
        return function(*arguments)

    graph = paddle.jit.to_static(call, input_spec and [input_spec], full_graph=True, backend=None)
    return lambda *arguments: graph(list(arguments))


@contextlib.contextmanager
def running(*kernels):
    """Fails unless each kernel runs on the device: a graph would use the CPU's without a word."""
    before = native.kernel_calls()
    yield
    after = native.kernel_calls()
    idle = [name for name in kernels if after[name] == before[name]]
    assert not idle, f"these did not run on the device: {idle}"
