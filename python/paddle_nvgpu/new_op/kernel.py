"""What the installed Paddle says about one kernel: types from its registry, names from a header."""

from __future__ import annotations

import keyword
import re
from dataclasses import dataclass
from pathlib import Path

from paddle_nvgpu import _backend, _registry

from .headers import Declaration, declarations
from .parameters import Parameter, Type, type_named

_FUNCTION_IN_SYMBOL = re.compile(r"&\(?(?:void )?phi::((?:\w+::)*)(\w+)<")
# The generated code uses these names itself, or its test is Python.
_TAKEN_NAMES = {
    "call",
    "ctx",
    "dims",
    "dtype_of",
    "item",
    "scalar",
    "view",
    "views",
    *keyword.kwlist,
}


class RefusalError(Exception):
    """Why the op cannot be added."""


@dataclass(frozen=True)
class Kernel:
    name: str
    function: str  # Paddle's name for it, without "Kernel"
    header: str | None  # None if the registration must declare it
    parameters: list[Parameter]
    dtypes: frozenset[str]
    outputs_of_other_dtypes: list[int]


def camel_case(name: str) -> str:
    return "".join(word.capitalize() for word in name.split("_"))


def read_kernel(name: str) -> Kernel:
    signatures = _registry.dense_signatures(name, "CPU")
    if not signatures:
        raise RefusalError(f"{name} has no dense CPU kernel whose signature could be followed")
    signature = next(iter(signatures.values()))
    may_be_null = "_grad" in name and len(signature.output_dtypes) > 1
    types = []
    for registry_name in signature.parameters:
        if (found := type_named(registry_name, may_be_null)) is None:
            raise RefusalError(f"{name} takes a {registry_name}, which is not a dense tensor")
        types.append(found)

    function, declaration = _find_declaration(name, types)
    # The primitives serve every float alike, and tests check gradients in float64.
    floats = {"float16", "bfloat16", "float64"} if "float32" in signatures else set()
    return Kernel(
        name,
        function.removesuffix("Kernel") if declaration.header else camel_case(name),
        declaration.header,
        _named(types, [given for _, given in declaration.parameters]),
        frozenset(signatures.keys() | floats),
        [
            position
            for position in range(len(signature.output_dtypes))
            if any(each.output_dtypes[position] != dtype for dtype, each in signatures.items())
        ],
    )


def _find_declaration(name: str, types: list[Type]) -> tuple[str, Declaration]:
    import paddle

    match = _FUNCTION_IN_SYMBOL.search(_backend.native().cpu_kernel_symbol(name))
    namespace, function = match.groups() if match else ("", camel_case(name) + "Kernel")
    for declaration in declarations(Path(paddle.__file__).parent / "include", function):
        if _fits(declaration, types):
            # NVGPU_KERNEL checks the signature against phi::<Function>Kernel.
            checkable = not namespace and function.endswith("Kernel")
            return function, declaration if checkable else declaration._replace(header=None)
    return function, Declaration(None, [("", "")] * len(types))


def _fits(declaration: Declaration, types: list[Type]) -> bool:
    """Tells overloads apart, by their length and by the types that have only one spelling."""
    return len(declaration.parameters) == len(types) and all(
        declared == type_.paddle or not type_.paddle.isidentifier()
        for (declared, _), type_ in zip(declaration.parameters, types, strict=True)
    )


def _named(types: list[Type], names: list[str]) -> list[Parameter]:
    parameters = []
    for position, (name, type_) in enumerate(zip(names, types, strict=True)):
        parameter = Parameter(f"{name}_argument" if name in _TAKEN_NAMES else name, type_)
        if not name:
            role = "input" if "Tensor" in type_.paddle else "attribute"
            parameter = Parameter(f"{'out' if parameter.is_output else role}{position}", type_)
        parameters.append(parameter)
    return parameters
