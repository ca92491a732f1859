"""Makes FLAGS_use_system_allocator=1 give each tensor its own block, as sanitizers need.

For a plugin, Paddle would take nearly all of the device's memory and cut blocks from that.
"""

from __future__ import annotations

from paddle.base import core

from paddle_nvgpu import _backend, _places


def apply() -> None:
    if core.globals()["FLAGS_use_system_allocator"]:
        for device in range(_places.count()):
            _backend.native().allocate_exactly(device)
