"""Lets activations stay channels-last between convolutions, where no program sees it.

The plugin reorders such memory before anything else reads it. It cannot notice that the address of
a strided view is taken, so it hides no order unless this fix tells it.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import paddle

from paddle_nvgpu._backend import native
from paddle_nvgpu._compat._placement import is_eager_on_device
from paddle_nvgpu._fix import Fix, Kind

fix = Fix(__name__, Kind.SPEED)


@fix.around("paddle.Tensor.data_ptr")
def _data_ptr(original: Callable[[Any], int], x: paddle.Tensor) -> int:
    native().settle(x)
    return original(x)


@fix.around("paddle.Tensor._use_gpudnn")
def _use_gpudnn(original: Callable[..., Any], x: paddle.Tensor, *args: Any, **kwargs: Any) -> Any:
    """Adaptive pooling calls this, which reads the memory to set a hint that we do not use."""
    return x if is_eager_on_device(x) else original(x, *args, **kwargs)


@fix.setup()
def _allow() -> None:
    native().allow_hidden_order()


@fix.probe
def _is_needed() -> bool:
    images = paddle.ones([2, 2, 2, 2], "float16")
    return not native().is_order_hidden(paddle.nn.functional.conv2d(images, images, padding=1))
