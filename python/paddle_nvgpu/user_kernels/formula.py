"""A user's elementwise formula, on the engine of the plugin's own elementwise ops."""

from __future__ import annotations

from typing import Any

import numpy as np
import paddle

from paddle_nvgpu._backend import native
from paddle_nvgpu.user_kernels.base import INT64, Arguments, Kernel, dtype_of, is_inexact

# For each input, whether it is a tensor and the dtype that it has or is given.
Kinds = tuple[tuple[bool, str], ...]


def _computed_as(dtype: str) -> str:
    return f"Compute<{native().type_name(dtype)}>"


def _dtype_of_number(name: str, value: complex, common: str | None) -> str:
    """Beside floating tensors it takes their dtype, so that a ratio of two is no integer."""
    if isinstance(value, bool):
        return "bool"
    if isinstance(value, int) and value not in INT64:
        raise ValueError(f"{name} is {value}, which does not fit in int64")
    if isinstance(value, complex):
        return "complex128" if common in (None, "float64", "complex128") else "complex64"
    if common and is_inexact(common):
        return common
    return "int64" if isinstance(value, int) else "float64"


class Formula(Kernel):
    def _generate(self, types: tuple[Kinds, tuple[str, ...]]) -> Any:
        """The formula is a lambda's body, so that its names may be those of the engine too."""
        kinds, dtypes = types
        tensors: list[str] = []
        parameters, values, scalars = [], [], 0
        for name, (is_tensor, dtype) in zip(self.inputs, kinds, strict=True):
            parameters.append(f"{_computed_as(dtype)} {name}")
            if is_tensor:
                values.append(f"x{len(tensors)}")
                tensors.append(dtype)
            else:
                values.append(f"scalar_as<{_computed_as(dtype)}>(s{scalars})")
                scalars += 1
        for index, (name, dtype) in enumerate(zip(self.outputs, dtypes, strict=True)):
            parameters.append(f"{_computed_as(dtype)}& {name}")
            values.append(f"y{index} = {_computed_as(dtype)}(0)")
        body = (
            f"using T = {_computed_as(dtypes[0])};\n"
            f"[]({', '.join(parameters)}) {{{self._numbered(self.source)};}}({', '.join(values)});"
        )
        return native().Elementwise(body, dtypes, tensors, scalars)

    def _run(self, arguments: Arguments, place: Any, **options: Any) -> list[Any]:
        if options:
            raise TypeError(f"the formula has no input {next(iter(options))} left to fill")
        common = self._common_dtype(arguments)
        tensors = [each for each in arguments.values() if isinstance(each, paddle.Tensor)]
        scalars = [each for each in arguments.values() if not isinstance(each, paddle.Tensor)]
        kinds = tuple(
            (True, dtype_of(value))
            if isinstance(value, paddle.Tensor)
            else (False, _dtype_of_number(name, value, common))
            for name, value in arguments.items()
        )
        if common and "complex" not in common and any(isinstance(s, complex) for s in scalars):
            common = _dtype_of_number("", 0j, common)
        elif common and not is_inexact(common) and any(isinstance(s, float) for s in scalars):
            common = paddle.get_default_dtype()
        dtypes = tuple(self._output_dtypes(common))
        shape = list(np.broadcast_shapes(*(tuple(tensor.shape) for tensor in tensors)))
        outputs = [paddle.empty(shape, dtype) for dtype in dtypes]
        self._generated((kinds, dtypes)).run(outputs, tensors, scalars)
        return outputs
