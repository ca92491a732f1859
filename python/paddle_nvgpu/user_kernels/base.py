"""What both kinds of users' kernels do with their arguments, dtypes, gradients and errors."""

from __future__ import annotations

import abc
import contextlib
import functools
import numbers
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import paddle

from paddle_nvgpu import _places

Number = int | float | complex
Arguments = dict[str, "paddle.Tensor | Number"]

INT64 = range(-(2**63), 2**63)
NAME = re.compile(r"[A-Za-z_]\w*", re.ASCII)
# What the compilers call the user's text, and how NVRTC and g++ point into it.
FILE = "your_kernel"
COMPLAINT = re.compile(rf"^{FILE}(?:\((\d+)\)|:(\d+):\d+): (?:\w+ )?error: (.*)", re.MULTILINE)
ANY_ERROR = re.compile(r"error: .*")
MOST_COMPLAINTS = 5


def dtype_of(tensor: Any) -> str:
    return str(tensor.dtype).removeprefix("paddle.")


def is_inexact(dtype: str) -> bool:
    return "float" in dtype or "complex" in dtype


def _checked_names(names: Sequence[str]) -> None:
    for name in names:
        if not (isinstance(name, str) and NAME.fullmatch(name)):
            raise ValueError(f"{name!r} is not a name in C++")
        if names.count(name) > 1:
            raise ValueError(f"{name} is named twice among the inputs and outputs")


class _WithoutGradient(paddle.autograd.PyLayer):
    """A backward pass that reached the outputs would otherwise stop there in silence."""

    @staticmethod
    def forward(ctx: Any, run: Callable[[], list[Any]], *_: Any) -> tuple[Any, ...]:
        outputs = run()
        ctx.mark_non_differentiable(*(each for each in outputs if not is_inexact(dtype_of(each))))
        return tuple(outputs)

    @staticmethod
    def backward(*_: Any) -> None:
        raise RuntimeError(
            "a paddle_nvgpu.kernel has no gradient. Call it inside a PyLayer that gives one, "
            "or on detached tensors"
        )


class Kernel(abc.ABC):
    """Takes the inputs by position or by name, and returns the output or a tuple of them."""

    def __init__(
        self, source: str, inputs: Sequence[str], outputs: Sequence[str] | Mapping[str, str | None]
    ) -> None:
        if isinstance(inputs, str) or isinstance(outputs, str):
            raise TypeError("inputs and outputs are lists of names, and not strings")
        if not outputs:
            raise ValueError("a kernel needs an output")
        _checked_names([*inputs, *outputs])
        self.source, self.inputs = source, list(inputs)
        given = outputs if isinstance(outputs, Mapping) else dict.fromkeys(outputs)
        convert = paddle.base.data_feeder.convert_dtype
        self.outputs = {
            name: dtype and convert(dtype).replace("uint16", "bfloat16")
            for name, dtype in given.items()
        }
        self._generated = functools.cache(self._generate)

    @abc.abstractmethod
    def _generate(self, types: Any) -> Any: ...

    @abc.abstractmethod
    def _run(self, arguments: Arguments, place: Any, **options: Any) -> list[Any]: ...

    @paddle.jit.marker.force_dynamic
    @paddle.jit.not_to_static
    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        if not paddle.in_dynamic_mode():
            raise RuntimeError(
                "a paddle_nvgpu.kernel cannot be part of a static graph. Leave full_graph=True out "
                "of to_static, or write it as a custom op"
            )
        arguments = self._bind(args, kwargs)
        tensors = [each for each in arguments.values() if isinstance(each, paddle.Tensor)]
        place = _places.place_of(tensors[0].place if tensors else None)

        def run() -> list[Any]:
            with paddle.base.framework._dygraph_place_guard(place), self._explaining_errors():
                return self._run(arguments, place, **kwargs)

        tracked = [each for each in tensors if not each.stop_gradient]
        is_tracked = tracked and paddle.is_grad_enabled()
        outputs = _WithoutGradient.apply(run, *tracked) if is_tracked else run()
        return outputs[0] if len(outputs) == 1 else tuple(outputs)

    def _bind(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Arguments:
        """Takes the inputs out of `kwargs`, and leaves the options."""
        if len(args) > len(self.inputs):
            raise TypeError(f"the kernel takes {self.inputs}, but got {len(args)} arguments")
        bound = dict(zip(self.inputs, args, strict=False))
        for name in self.inputs[len(args) :]:
            if name not in kwargs:
                raise TypeError(f"the kernel's input {name} is missing")
            bound[name] = kwargs.pop(name)
        for name, value in bound.items():
            if isinstance(value, paddle.Tensor):
                if not _places.is_ours(value.place):
                    raise ValueError(f"{name} is on {value.place}, and not on the device")
            elif isinstance(value, np.generic):
                bound[name] = value.item()
            elif not isinstance(value, numbers.Complex):
                raise TypeError(f"{name} must be a tensor or a number, not {type(value).__name__}")
        return bound

    def _common_dtype(self, arguments: Arguments) -> str | None:
        """That of the floating tensors, or else of all. None if they differ."""
        dtypes = {dtype_of(each) for each in arguments.values() if isinstance(each, paddle.Tensor)}
        dtypes = set(filter(is_inexact, dtypes)) or dtypes or {paddle.get_default_dtype()}
        return dtypes.pop() if len(dtypes) == 1 else None

    def _output_dtypes(self, common: str | None) -> list[str]:
        for name, dtype in self.outputs.items():
            if not (dtype or common):
                raise TypeError(
                    f"the inputs' dtypes differ, so {name} needs its own, as in "
                    f'outputs={{"{name}": "float32"}}'
                )
        return [str(dtype or common) for dtype in self.outputs.values()]

    def _numbered(self, text: str) -> str:
        return f'\n#line 1 "{FILE}"\n{text}\n#line 1 "generated.cu"\n'

    @contextlib.contextmanager
    def _explaining_errors(self) -> Iterator[None]:
        try:
            yield
        except ValueError as error:
            if "could not compile" not in str(error):
                raise
            raise ValueError(explanation(str(error), self.source)) from None


def explanation(log: str, source: str) -> str:
    lines = source.split("\n")
    complaints = [
        f"line {number}: {found[3]}\n    {lines[number - 1].strip()}"
        for found in COMPLAINT.finditer(log)
        if (number := int(found[1] or found[2])) <= len(lines)
    ]
    if complaints:
        return "\n".join(["the kernel does not compile:", *complaints[:MOST_COMPLAINTS]])
    causes = "\n".join(ANY_ERROR.findall(log)[:MOST_COMPLAINTS]) or log
    return f"the kernel does not compile for these arguments:\n{causes}"
