"""The text of a new op's files."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from pathlib import Path

from .kernel import Kernel, camel_case
from .parameters import TENSOR, Parameter

_INDICES = {"int32", "int64"}
_INTEGERS = _INDICES | {"uint8", "int8", "int16"}
_FLOATS = {"float16", "bfloat16", "float32", "float64"}
_COMPLEXES = {"complex64", "complex128"}
# The sets of headers/dtype_sets.h, the largest first.
_DTYPE_SETS = {
    "kAllTypes": _INTEGERS | _FLOATS | _COMPLEXES | {"bool"},
    "kNumbers": _INTEGERS | _FLOATS | _COMPLEXES,
    "kReals": _INTEGERS | _FLOATS,
    "kInexact": _FLOATS | _COMPLEXES,
    "kFloats": _FLOATS,
    "kWideFloats": {"float32", "float64"},
    "kComplexes": _COMPLEXES,
    "kIntegers": _INTEGERS,
    "kIndices": _INDICES,
}
# The members of DType that are not a dtype's name with a capital.
_DTYPE_NAMES = {
    "bfloat16": "BFloat16",
    "float8_e4m3fn": "Float8E4M3",
    "float8_e5m2": "Float8E5M2",
    **{f"uint{bits}": f"UInt{bits}" for bits in (8, 16, 32, 64)},
}


def op_files(kernels: Sequence[Kernel], area: str, api: str | None) -> dict[Path, str]:
    """`kernels` is an op and its gradient, if it has one. `api` is its Python function."""
    stem = kernels[0].name
    header = Path("headers", area, f"{stem}_kernel.h")
    return {
        header: _header(kernels),
        Path("kernels", area, f"{stem}_kernel.cu"): _implementation(kernels, header),
        Path("backends/gpu/register", area, f"{stem}.cc"): _registration(kernels, header),
        Path("tests", area, f"test_{stem}.py"): _test(kernels, api),
    }


def _lines(lines: Iterable[str]) -> str:
    return "\n".join(lines)


def _op_signature(kernel: Kernel) -> str:
    parameters = ["Context& ctx", *(f"{p.type.op} {p.name}" for p in kernel.parameters)]
    return f"{kernel.name}({', '.join(parameters)})"


def _header(kernels: Sequence[Kernel]) -> str:
    declarations = _lines(f"void {_op_signature(kernel)};" for kernel in kernels)
    used = [name for name in ("string", "vector") if f"std::{name}" in declarations]
    standard = "".join(f"#include <{name}>\n" for name in used) + "\n" * bool(used)
    return f"""#pragma once

{standard}#include "headers/context.h"

namespace nvgpu::ops {{

{declarations}

}}  // namespace nvgpu::ops
"""


def _implementation(kernels: Sequence[Kernel], header: Path) -> str:
    definitions = _lines(
        f"void ops::{_op_signature(kernel)} {{\n"
        f"  not_written({', '.join(['ctx', *(p.name for p in kernel.parameters)])});\n}}\n"
        for kernel in kernels
    )
    return f"""#include "{header}"
#include "kernels/primitives/map.cuh"

namespace nvgpu {{
namespace {{

// Replace this with the op's functors: see docs/adding-an-op.md.
template <class... Arguments>
void not_written(const Arguments&...) {{
  fail(ErrorKind::kUnsupported, "the maths is not written yet");
}}

}}  // namespace

{definitions}
}}  // namespace nvgpu
"""


def _argument(parameter: Parameter) -> str:
    name, type_ = parameter
    return f"{name}_list" if type_.item else type_.conversion.format(name)


def _adapter(kernel: Kernel) -> str:
    parameters = ["Call& call", *(f"{p.type.paddle} {p.name}" for p in kernel.parameters)]
    lists = "".join(
        f"  std::vector<{type_.item}> {name}_list;\n"
        f"  for (const auto& item : {name}) "
        f"{name}_list.push_back({type_.conversion.format('item')});\n"
        for name, type_ in kernel.parameters
        if type_.item
    )
    arguments = ", ".join(["call", *map(_argument, kernel.parameters)])
    return (
        f"void {kernel.function}({', '.join(parameters)}) {{\n"
        f"{lists}  ops::{kernel.name}({arguments});\n}}\n"
    )


def _paddle_declaration(kernel: Kernel) -> str:
    types = ", ".join(["const Context&", *(p.type.paddle for p in kernel.parameters)])
    for alias in (" OptionalTensor", " Tensor", "<Tensor"):
        types = types.replace(alias, f"{alias[0]}nvgpu::{alias[1:]}")
    return f"template <class T, class Context>\nvoid {kernel.function}Kernel({types});\n"


def _dtype_list(dtypes: frozenset[str]) -> str:
    spellings = []
    for spelling, group in _DTYPE_SETS.items():
        if group <= dtypes:
            spellings.append(spelling)
            dtypes -= group
    rest = (f"DType::k{_DTYPE_NAMES.get(dtype, dtype.capitalize())}" for dtype in sorted(dtypes))
    return ", ".join([*spellings, *rest])


def _macro_call(kernel: Kernel) -> str:
    body = "".join(
        f"\n  nvgpu::output_dtype_varies(kernel, {position});"
        for position in kernel.outputs_of_other_dtypes
    )
    arguments = f"{kernel.name}, {kernel.function}, {_dtype_list(kernel.dtypes)}"
    return f"NVGPU_VIEW_KERNEL({arguments}) {{" + (f"{body}\n}}" if body else "}")


def _registration(kernels: Sequence[Kernel], header: Path) -> str:
    included = {"backends/gpu/register/kernel.h", str(header)}
    included |= {kernel.header for kernel in kernels if kernel.header}
    includes = _lines(f'#include "{name}"' for name in sorted(included))
    declared = _lines(_paddle_declaration(kernel) for kernel in kernels if not kernel.header)
    if declared:
        declared = (
            "// Paddle has no header for these that a plugin can include.\n"
            f"namespace phi {{\n\n{declared}\n}}  // namespace phi\n\n"
        )
    return f"""{includes}

{declared}namespace nvgpu {{
namespace {{

{_lines(map(_adapter, kernels))}
}}  // namespace
}}  // namespace nvgpu

{_lines(map(_macro_call, kernels))}
"""


def _test(kernels: Sequence[Kernel], api: str | None) -> str:
    kernel = kernels[0]
    tensors = [p.name for p in kernel.parameters if p.type is TENSOR] or ["x"]
    inputs = ", ".join(["normal()" if len(kernels) > 1 else "normal(grad=False)"] * len(tensors))
    names = ", ".join(tensors)
    imports = "import paddle\n\n" if api else ""
    op = (
        f"op = {api}"
        if api
        else f'\n    def op({names}):\n        raise NotImplementedError("call the op")'
    )
    # OpCase finds the kernel from the class's name, which cannot show a word that is a number.
    spelt_out = any(not word[:1].isalpha() for word in kernel.name.split("_"))
    attributes = [f'kernel = "{kernel.name}"'] * spelt_out + [f"inputs = [{inputs}]", op]
    body = _lines(line if line.startswith("\n") else f"    {line}" for line in attributes)
    return f"""{imports}from tests.support.inputs import normal
from tests.support.op_case import OpCase


class Test{camel_case(kernel.name)}(OpCase):
{body}

    def reference({names}):
        raise NotImplementedError("compute the same with NumPy")
"""
