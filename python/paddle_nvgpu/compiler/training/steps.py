"""Stands in autograd for a forward and a backward pass that are replayed, or are being recorded."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import paddle

from paddle_nvgpu._backend import native


@dataclass
class Step:
    replays: Any
    replayed: Any
    # Runs the forward pass as Paddle would.
    usual: Callable[[list[Any]], list[Any]]
    inputs: list[Any]
    # The positions of those that get a gradient, among the inputs and then the parameters.
    learnt: list[int]
    # For each output, whether it takes no gradient.
    is_stopped: list[bool]
    outputs: list[Any] = field(default_factory=list)
    # Paddle's own node of autograd, in the step that is recorded.
    _node: Any = None

    def _record_forward(self, staged: list[Any]) -> list[Any]:
        for stand_in, given in zip(staged, self.inputs, strict=True):
            stand_in.stop_gradient = given.stop_gradient
        with paddle.enable_grad():
            outputs = self.usual(staged)
        self._node = native().ProgramNode(outputs[self.is_stopped.index(False)])
        return outputs

    def _record_backward(self, staged: list[Any]) -> Any:
        node, self._node, given = self._node, None, iter(staged)
        gradients = [None if is_stopped else next(given) for is_stopped in self.is_stopped]
        return node.run(gradients, self.learnt)

    def forward(self) -> list[Any]:
        self.outputs = self.replayed.forward(self.inputs, self._record_forward)
        self.inputs = []
        return [x for x, stops in zip(self.outputs, self.is_stopped, strict=True) if not stops]

    def backward(self, gradients: list[Any]) -> Any:
        if self.replayed is None:
            raise RuntimeError(
                "a to_static function frees what it saved in its first backward pass, even with "
                "retain_graph=True. Call it again, or add the losses and go backward once"
            )
        replayed, self.replayed = self.replayed, None
        paddle.base.core.eager._add_backward_final_hook(self.replays.move_gradients_out)
        return replayed.backward(gradients, self._record_backward)

    def __del__(self) -> None:
        self._node = None  # before the step ends, which frees the memory that is then idle


class _Layer(paddle.autograd.PyLayer):
    @staticmethod
    def forward(context: Any, step: Step, *learnt: Any) -> Any:
        context.step = step
        return step.forward()

    @staticmethod
    def backward(context: Any, *gradients: Any) -> Any:
        pairs = zip(
            context.step.backward(list(gradients)), native().unwanted_gradients(), strict=True
        )
        return tuple(None if is_unwanted else gradient for gradient, is_unwanted in pairs)


def run(step: Step, parameters: list[Any]) -> list[Any]:
    tensors = step.inputs + parameters
    results = iter(_Layer.apply(step, *(tensors[at] for at in step.learnt)))
    outputs, step.outputs = step.outputs, []
    return [
        x if stops else next(results) for x, stops in zip(outputs, step.is_stopped, strict=True)
    ]
