"""One op on the same data in both frameworks."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import paddle
import torch
import torch._dynamo

from benchmarks.frameworks import Framework, Paddle, PyTorch
from benchmarks.harness import REFERENCE
from benchmarks.results import COMPILE, NVGPU, PYTORCH
from benchmarks.worker import Contender, Outputs

OURS, THEIRS = Paddle(), PyTorch()
DEVICE = THEIRS.device
HALF_TYPES = (torch.float16, torch.bfloat16)
SAMPLED = 2**16  # elements of each output

torch.manual_seed(0)
# All cases are compiled through one function, which would otherwise run eagerly after the eighth.
torch._dynamo.config.recompile_limit = torch._dynamo.config.accumulated_recompile_limit = 1000

# Takes the module `paddle` or `torch`, and then the operands. Returns one tensor.
Op = Callable[..., Any]


@dataclass(frozen=True)
class Pair:
    """The same values as a tensor of each framework."""

    ours: paddle.Tensor
    theirs: torch.Tensor

    @property
    def nbytes(self) -> int:
        return int(self.theirs.nbytes)


@dataclass(frozen=True)
class Case:
    name: str
    op: Op
    operands: Sequence[Pair]
    bytes_moved: int = 0  # the least that the op must read and write, if that is its limit
    learnt: Sequence[int] = ()  # the operands whose gradients are computed too
    their_op: Op | None = None  # where PyTorch spells it differently
    compiles: bool = True
    widens: bool = True  # whether PyTorch's op in float32 is the reference

    @property
    def title(self) -> str:
        return f"{self.name}, with backward" if self.learnt else self.name

    def and_backward(self, *learnt: int) -> tuple[Case, Case]:
        return self, replace(self, bytes_moved=0, learnt=learnt)


def pair(theirs: torch.Tensor) -> Pair:
    ours = paddle.from_dlpack(theirs.contiguous()).clone()
    OURS.synchronize()
    return Pair(ours, theirs)


def uniform(shape: Iterable[int], dtype: str, low: float, high: float) -> Pair:
    values = torch.empty(tuple(shape), device=DEVICE).uniform_(low, high)
    return pair(values.to(getattr(torch, dtype)))


def integers(shape: Iterable[int], end: int) -> Pair:
    return pair(torch.randint(end, tuple(shape), device=DEVICE))


class _WithGradient(paddle.autograd.PyLayer):
    """Starts backward from `gradient`. Paddle would copy one that is passed to `grad`."""

    @staticmethod
    def forward(context: Any, out: Any, gradient: list[Any]) -> Any:
        context.gradient = gradient[0]
        return paddle.empty([])

    @staticmethod
    def backward(context: Any, _: Any) -> Any:
        return context.gradient


def _contender(case: Case, framework: Framework, op: Op, operands: list[Any]) -> Contender:
    tensors = [
        each.detach().requires_grad_() if at in case.learnt and not each.requires_grad else each
        for at, each in enumerate(operands)
    ]
    learnt = [tensors[at] for at in case.learnt]

    def gradients(out: Any, gradient: Any) -> Any:
        if framework is THEIRS:
            return torch.autograd.grad(out, learnt, gradient)
        return paddle.grad(_WithGradient.apply(out, [gradient]) if out.ndim else out, learnt)

    def both_ways() -> None:
        out = op(*tensors)
        gradients(out, out.detach() if out.ndim else None)

    def start() -> Outputs:
        out = op(*tensors)
        outputs = {"result": framework.sample(out, SAMPLED)}
        if learnt:
            # A norm's gradient along its own result is zero, which would leave only rounding.
            along = (1 + out.detach().tanh().square()) if out.ndim else None
            for at, gradient in zip(case.learnt, gradients(out, along), strict=True):
                outputs[f"gradient {at}"] = framework.sample(gradient, SAMPLED)
        return outputs

    call = both_ways if learnt else partial(op, *tensors)
    return Contender(start, call, framework, case.bytes_moved)


def contenders(case: Case) -> Iterator[tuple[str, Contender]]:
    theirs, their_op = [each.theirs for each in case.operands], case.their_op or case.op

    def eager(*tensors: Any) -> Any:
        return their_op(torch, *tensors)

    def in_float32() -> Outputs:
        wide = [each.float() if each.dtype in HALF_TYPES else each for each in theirs]
        return _contender(case, THEIRS, eager, wide).start()

    # PyTorch keeps some running totals in half precision, and ends several percent off.
    if case.widens and any(each.dtype in HALF_TYPES for each in theirs):
        yield REFERENCE, Contender(in_float32, framework=THEIRS)
    ours = [each.ours for each in case.operands]
    yield NVGPU, _contender(case, OURS, partial(case.op, paddle), ours)
    yield PYTORCH, _contender(case, THEIRS, partial(their_op, torch), theirs)
    if case.compiles:
        # Without CUDA graphs, which would first copy the operands and so slow a single op.
        yield COMPILE, _contender(case, THEIRS, torch.compile(eager, dynamic=False), theirs)
