"""Each type of a kernel's parameters, as Paddle passes it and as an op in headers/ takes it."""

from __future__ import annotations

import re
from typing import NamedTuple


class Type(NamedTuple):
    paddle: str
    op: str
    conversion: str = "{}"  # from the one to the other; for a list, of each `item`
    item: str | None = None  # the element type of a list that has to be converted in a loop


class Parameter(NamedTuple):
    name: str
    type: Type

    @property
    def is_output(self) -> bool:
        return "call.allocate" in self.type.conversion


def _same(name: str) -> Type:
    return Type(name, name)


def _list(paddle: str, item: str, conversion: str) -> Type:
    return Type(paddle, f"const std::vector<{item}>&", conversion, item)


TENSOR = Type("const Tensor&", "const View&", "view({})")
_OUTPUT = Type("Tensor*", "const View&", "call.allocate({})")
_OUTPUTS = _list("std::vector<Tensor*>", "View", "call.allocate({})")

# By the names in Paddle's registry, without namespaces and allocators.
_TYPES = {
    "DenseTensor": TENSOR,
    "optional<DenseTensor>": Type("const OptionalTensor&", "const OptionalView&", "view({})"),
    "vector<DenseTensorconst*>": Type("const Tensors&", "const std::vector<View>&", "views({})"),
    "optional<vector<DenseTensorconst*>>": Type(
        "const paddle::optional<Tensors>&",
        "const std::vector<View>&",
        "views({0} ? *{0} : Tensors())",
    ),
    "DenseTensor*": _OUTPUT,
    "vector<DenseTensor*>": _OUTPUTS,
    **{name: _same(name) for name in ("bool", "int", "int64_t", "float", "double")},
    **{f"vector<{t}>": _same(f"const std::vector<{t}>&") for t in ("bool", "float", "double")},
    "string": _same("const std::string&"),
    "vector<string>": _same("const std::vector<std::string>&"),
    "vector<int>": Type("const std::vector<int>&", "const Dims&", "dims({})"),
    "vector<int64_t>": Type("const std::vector<int64_t>&", "const Dims&", "dims({})"),
    "IntArray": Type("const phi::IntArray&", "const Dims&", "dims({})"),
    "Scalar": Type("const phi::Scalar&", "const Scalar&", "scalar({})"),
    "vector<Scalar>": _list("const std::vector<phi::Scalar>&", "Scalar", "scalar({})"),
    "DataType": Type("phi::DataType", "DType", "dtype_of({})"),
    "DataLayout": Type("phi::DataLayout", "const std::string&", "common::DataLayoutToString({})"),
}

# Paddle passes null for the gradients that nobody needs.
_IF_WANTED = {
    _OUTPUT: Type("Tensor*", "const OptionalView&", "call.allocate_if_wanted({})"),
    _OUTPUTS: _list("std::vector<Tensor*>", "OptionalView", "call.allocate_if_wanted({})"),
}


def type_named(registry_name: str, outputs_may_be_null: bool) -> Type | None:
    name = re.sub(r"\w+::|\s", "", registry_name)
    found = _TYPES.get(re.sub(r",allocator<[^<>]*>", "", name))
    return _IF_WANTED.get(found, found) if found and outputs_may_be_null else found
