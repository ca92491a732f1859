"""Writes the headers that make "GPU" mean our device in an extension, to come before Paddle's."""

from __future__ import annotations

from pathlib import Path

import paddle

from paddle_nvgpu._backend import DEVICE, native

# For each of Paddle's headers, what is replaced in the copy.
CHANGES = {
    "paddle/phi/common/place.h": {
        "  GPU = 2,": "  GPU = 9,",  # the value of CUSTOM, so that every comparison holds
        "GetOrRegisterGlobalDeviceTypeId(dev_type)) {}": (
            "GetOrRegisterGlobalDeviceTypeId(type == AllocationType::GPU && dev_type.empty()"
            f' ? "{DEVICE}" : dev_type)) {{}}'
        ),
    },
    "paddle/phi/api/include/context_pool.h": {
        "Type<AllocationType::CUSTOM>": "Type<AllocationType::UNDEFINED>",
    },
}
# And the header of backends/extension that follows it.
ADDITIONS = {
    "paddle/phi/common/place.h": "places.h",
    "paddle/phi/api/all.h": "constructors.h",
    "paddle/phi/core/enforce.h": "errors.h",
    "paddle/phi/api/include/tensor.h": "tensors.h",
    "paddle/phi/backends/gpu/gpu_context.h": "contexts.h",
}


def _copy_of(name: str) -> str:
    text = Path(paddle.sysconfig.get_include(), name).read_text("utf-8")
    for old, new in CHANGES.get(name, {}).items():
        if text.count(old) != 1:
            raise RuntimeError(f"Paddle's {name} is not the one that paddle-nvgpu knows")
        text = text.replace(old, new)
    return text + (
        f'#include "backends/extension/{ADDITIONS[name]}"\n' if name in ADDITIONS else ""
    )


def write_into(folder: Path) -> None:
    texts = {
        name: text
        for name, text in native().embedded_headers().items()
        if name.startswith("backends/")
    }
    for name, text in (texts | {name: _copy_of(name) for name in CHANGES | ADDITIONS}).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, "utf-8")
