"""Lets sparse convolutions share a `key`, by making each find its own neighbours.

The key only names a cache. Paddle's CPU kernel, which runs them, writes past its buffers when it
finds an entry there.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import paddle

from paddle_nvgpu._compat._placement import runs_on_device
from paddle_nvgpu._fix import Fix, Kind

fix = Fix(__name__, Kind.FAULT)


@fix.around("paddle._C_ops.sparse_conv3d")
def _convolve(original: Callable[..., Any], x: Any, *args: Any) -> Any:
    """The key is the last argument."""
    return original(x, *args[:-1], "" if runs_on_device(x) else args[-1])


@fix.probe
def _is_needed() -> bool:
    """The second layer's values get the size of its input's."""
    with paddle.device.device_guard("cpu"):
        x = paddle.ones([1, 2, 2, 2, 2]).to_sparse_coo(4)
        for channels in (2, 1):
            x = paddle.sparse.nn.SubmConv3D(2, channels, 3, key="shared")(x)
    return bool(x.values().shape[-1] != 1)
