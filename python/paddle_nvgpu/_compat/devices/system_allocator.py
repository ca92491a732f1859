"""Makes FLAGS_use_system_allocator=1 give each tensor its own block, as sanitizers need.

For a plugin, Paddle would cut the blocks from large ones.
"""

from __future__ import annotations

import os

from paddle.base import core

from paddle_nvgpu import _backend, _places
from paddle_nvgpu._compat._probing import output_of
from paddle_nvgpu._fix import Fix, Kind

fix = Fix(__name__, Kind.FAULT, when=lambda: core.globals()["FLAGS_use_system_allocator"])


@fix.setup()
def _allocate_exactly() -> None:
    # The launcher selects one device for each rank, and the others then have no allocator.
    selected = os.environ.get(f"FLAGS_selected_{_backend.DEVICE}s")
    for device in map(int, selected.split(",")) if selected else range(_places.count()):
        _backend.native().allocate_exactly(device)


@fix.probe
def _is_needed() -> bool:
    program = """
        import paddle
        x = paddle.empty([1000], "uint8")
        print("took much:", paddle.device.memory_reserved(0) > 2**20)
    """
    return "took much: False" not in output_of(program, FLAGS_use_system_allocator="1")
