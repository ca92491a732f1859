"""Gives a tensor its gradient on its own place, in `Tensor.grad` and from `paddle.grad`.

An op with inputs on both places runs on one, and Paddle leaves the gradients of all of them there.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import paddle

from paddle_nvgpu._backend import native
from paddle_nvgpu._compat.places._moving import moved, relocate
from paddle_nvgpu._fix import Fix, Kind

fix = Fix(__name__, Kind.FAULT, after=["linear"])


@fix.rebuilds("paddle.Tensor.grad")
def _grad_property(original: Any) -> property:
    read, lie_apart = original.__get__, native().lie_apart

    def grad(self: Any) -> Any:
        gradient = read(self)
        if lie_apart(gradient, self):
            relocate(gradient, self.place)
        return gradient

    def assign(self: Any, value: Any) -> None:
        grad(self)  # Paddle refuses to copy into a gradient that lies elsewhere
        original.__set__(self, value)

    return property(grad, assign, original.__delete__, original.__doc__)


@fix.around("paddle.grad")
def _grad(
    original: Callable[..., Any], outputs: Any, inputs: Any, *args: Any, **kwargs: Any
) -> Any:
    gradients = original(outputs, inputs, *args, **kwargs)
    for i, tensor in enumerate(inputs if isinstance(inputs, list | tuple) else [inputs]):
        if i < len(gradients) and native().lie_apart(gradients[i], tensor):
            with paddle.enable_grad():
                gradients[i] = moved(gradients[i], tensor.place)
    return gradients


@fix.probe
def _is_needed() -> bool:
    x = paddle.ones([1]).cpu().requires_grad_()
    (x * paddle.ones([1])).backward()
    return not x.grad.place.is_cpu_place()
