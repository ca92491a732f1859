"""A user's `__global__` function.

It becomes a device function, which a generated kernel calls. So the compiler checks each argument
against its parameter, and works out the arguments of a template.
"""

from __future__ import annotations

import math
import operator
import re
import struct
from collections.abc import Mapping, Sequence
from typing import Any

import paddle

from paddle_nvgpu import _cuda_text
from paddle_nvgpu._backend import native
from paddle_nvgpu.user_kernels.base import INT64, Arguments, Kernel, dtype_of

BOUNDS = r"__launch_bounds__\s*\((?:[^()]|\([^()]*\))*\)"
DECLARATION = re.compile(rf"\b__global__\b(?:{BOUNDS}|[^(;{{])*?(\w+)\s*\(([^()]*)\)\s*\{{")
NAME = re.compile(r"(\w+)(<[\w\s,:-]*>)?", re.ASCII)
PARAMETER = re.compile(r"(.*?)(\w+)\s*(\[[^\]]*\])?", re.DOTALL)
PRELUDE = '#include "kernels/device/user_kernel.cuh"'
ENTRY = "nvgpu_entry"
OPTIONS = {"grid", "block", "shapes", "shared_bytes", "zeroed"}
DEFAULT_THREADS, MOST_THREADS = 256, 1024
MOST = {"grid": (2**31 - 1, 65535, 65535), "block": (MOST_THREADS, MOST_THREADS, 64)}
INTEGER_WORDS = re.compile(r"\b(?:u?int(\d+)_t|(char|short|long|size_t|ptrdiff_t)|int|unsigned)\b")
BITS = {"char": 8, "short": 16, "long": 64, "size_t": 64, "ptrdiff_t": 64}

Extent = int | Sequence[int]


def _parameters(source: str, name: str | None) -> tuple[str, dict[str, str]]:
    """The function as it is called, and its parameters with their types."""
    found = {each[1]: each[2] for each in DECLARATION.finditer(_cuda_text.code_only(source))}
    if name is None and len(found) == 1:
        [name] = found
    chosen = NAME.fullmatch(name or "")
    if not chosen or chosen[1] not in found:
        raise ValueError(f"name must be one of the source's __global__ functions: {list(found)}")
    parts = (PARAMETER.fullmatch(text.strip()) for text in found[chosen[1]].split(","))
    return chosen[0], {part[2]: part[1] + ("*" if part[3] else "") for part in parts if part}


def _integers_of(declared: str) -> range | None:
    words = list(INTEGER_WORDS.finditer(declared))
    if not words:
        return None
    bits = next((int(word[1] or BITS[word[2]]) for word in words if word[1] or word[2]), 32)
    is_unsigned = re.search(r"\b(unsigned|uint\d+_t|size_t)\b", declared)
    return range(2**bits) if is_unsigned else range(-(2 ** (bits - 1)), 2 ** (bits - 1))


def _extent(role: str, sizes: Extent) -> tuple[int, ...]:
    given = [*map(operator.index, sizes if isinstance(sizes, Sequence) else [sizes])]
    extent = (*given, *[1] * (3 - len(given)))
    least = 0 if role == "grid" else 1
    if len(extent) > 3 or not all(least <= a <= b for a, b in zip(extent, MOST[role], strict=True)):
        raise ValueError(
            f"{role} is {sizes}, but has up to three sizes from {least} to {MOST[role]}"
        )
    if role == "block" and math.prod(extent) > MOST_THREADS:
        raise ValueError(f"block is {sizes}, but has at most {MOST_THREADS} threads")
    return extent


class GlobalFunction(Kernel):
    """A call also takes `grid`, `block`, `shared_bytes`, the outputs' `shapes` and `zeroed`."""

    def __init__(
        self,
        source: str,
        inputs: Sequence[str],
        outputs: Sequence[str] | Mapping[str, str | None],
        name: str | None,
    ) -> None:
        super().__init__(source, inputs, outputs)
        self._callee, self._declared = _parameters(source, name)
        if self._declared.keys() != {*inputs, *outputs}:
            raise ValueError(
                f"{self._callee} has the parameters {list(self._declared)}, "
                f"but the inputs and outputs are {[*inputs, *outputs]}"
            )
        for each in inputs:
            pointee, is_pointer, _ = self._declared[each].partition("*")
            if is_pointer and not re.search(r"\bconst\b", pointee):
                raise ValueError(f"{each} is an input, so it must point to const")

    def _generate(self, types: tuple[str, ...]) -> Any:
        text, code = self.source, _cuda_text.code_only(self.source)
        for found in reversed(list(re.finditer(rf"\b__global__\b|{BOUNDS}", code))):
            stand_in = "__device__" if found[0] == "__global__" else "\n" * found[0].count("\n")
            text = text[: found.start()] + stand_in + text[found.end() :]
        if native().emulated:
            text = _cuda_text.with_plain_shared_arrays(text)
        parameters = ", ".join(f"{type_} nvgpu_{i}" for i, type_ in enumerate(types))
        # In braces, a number has no say in a template's arguments.
        values = ", ".join(
            f"nvgpu_{i}" if type_.endswith("*") else f"{{nvgpu::Number<{type_}>{{nvgpu_{i}}}}}"
            for i, type_ in enumerate(types)
        )
        entry = f"__global__ void {ENTRY}({parameters}) {{ {self._callee}({values}); }}"
        return native().KernelSource(PRELUDE + self._numbered(text) + entry, ENTRY)

    def _passed(self, name: str, value: Any) -> tuple[str, Any]:
        """Its type in the generated kernel, and what the launch takes for it."""
        declared = self._declared[name]
        if isinstance(value, paddle.Tensor) != ("*" in declared):
            wanted = "a tensor" if "*" in declared else "a number"
            raise TypeError(f"{name} is declared as {declared.strip()}, so it takes {wanted}")
        if isinstance(value, paddle.Tensor):
            constant = "" if name in self.outputs else "const "
            return f"{constant}{native().type_name(dtype_of(value))}*", value.contiguous()
        integers, is_whole = _integers_of(declared), isinstance(value, int)
        if isinstance(value, complex) or (integers and not (is_whole and value in integers)):
            raise ValueError(f"{name} is declared as {declared.strip()}, which cannot hold {value}")
        if is_whole and value in INT64:
            return "int64_t", struct.pack("q", value)
        if integers:
            return "uint64_t", struct.pack("Q", value)
        return "double", struct.pack("d", value)

    def _run(self, arguments: Arguments, place: Any, **options: Any) -> list[Any]:
        if unknown := options.keys() - OPTIONS:
            raise TypeError(f"the kernel has no option or input {unknown.pop()} left to fill")
        outputs = self._allocate(arguments, options.get("shapes"), options.get("zeroed", True))
        block = _extent("block", options.get("block", DEFAULT_THREADS))
        covering = -(-math.prod(outputs[0].shape) // math.prod(block))
        grid = _extent("grid", options.get("grid", covering))
        shared_bytes = operator.index(options.get("shared_bytes", 0))
        if shared_bytes < 0:
            raise ValueError(f"shared_bytes is {shared_bytes}")
        named = arguments | dict(zip(self.outputs, outputs, strict=True))
        types, values = zip(
            *(self._passed(each, named[each]) for each in self._declared), strict=True
        )
        if all(grid):
            self._generated(types).launch(list(values), grid, block, shared_bytes)
        return outputs

    def _allocate(
        self, arguments: Arguments, shapes: Sequence[Sequence[int]] | None, zeroed: bool
    ) -> list[Any]:
        if shapes is None:
            models = [each.shape for each in arguments.values() if isinstance(each, paddle.Tensor)]
            shapes = models[:1] * len(self.outputs)
        if len(shapes) != len(self.outputs) or not all(isinstance(s, Sequence) for s in shapes):
            raise ValueError(f"shapes must have a list of sizes for each of {list(self.outputs)}")
        dtypes = self._output_dtypes(self._common_dtype(arguments))
        create = paddle.zeros if zeroed else paddle.empty
        return [create(list(shape), dtype) for shape, dtype in zip(shapes, dtypes, strict=True)]
