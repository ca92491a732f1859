"""Gives an embedding with `sparse=True` a dense gradient.

Paddle adds up sparse gradients with CPU code, even in a plugin's memory. Optimizers give the same
results for dense ones, except for Adam's `lazy_mode`, which is therefore imitated here.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

import paddle
from paddle.optimizer import Optimizer
from paddle.utils.decorator_utils import param_one_alias

from paddle_nvgpu._compat._placement import runs_on_device
from paddle_nvgpu._fix import Fix, Kind

fix = Fix(__name__, Kind.FAULT, after=["optimizer_batches"])

MARK = "_nvgpu_asked_for_sparse_gradients"
# A graph's value cannot carry the mark, but has the name of its parameter.
_marked_in_graphs: set[str] = set()


@fix.around("paddle.nn.functional.embedding")
@param_one_alias(["x", "input"])
def _embedding(
    original: Callable[..., Any],
    x: Any,
    weight: Any,
    padding_idx: int | None = None,
    max_norm: float | None = None,
    norm_type: float = 2.0,
    sparse: bool = False,
    scale_grad_by_freq: bool = False,
    name: str | None = None,
) -> Any:
    if sparse and not scale_grad_by_freq and runs_on_device(weight):
        sparse = False
        if isinstance(weight, paddle.Tensor):
            setattr(weight, MARK, True)
        elif name_in_graph := _parameter_name(weight):
            _marked_in_graphs.add(name_in_graph)
    return original(x, weight, padding_idx, max_norm, norm_type, sparse, scale_grad_by_freq, name)


def _parameter_name(value: Any) -> str | None:
    maker = value.get_defining_op()
    return str(value.name) if maker and maker.name() == "builtin.parameter" else None


def _is_marked(weight: Any) -> bool:
    return hasattr(weight, MARK) or weight.name in _marked_in_graphs


def _tables(optimizer: Optimizer, weight: Any) -> Iterator[Any]:
    """The weight, and its states that have a row for each of its rows."""
    exact = optimizer._master_weights.get(weight.name, weight)
    states = [table.get(exact.name) for table in optimizer._accumulators.values()]
    for each in [weight, *([] if exact is weight else [exact]), *states]:
        if each is not None and each.shape == weight.shape:
            yield each


@fix.around("paddle.optimizer.Optimizer._create_optimization_pass")
def _lazily(
    original: Callable[..., Any],
    self: Optimizer,
    parameters_and_grads: Any,
    param_group_idx: int = 0,
) -> Any:
    """Puts back the rows that had no gradient."""
    group = parameters_and_grads if isinstance(parameters_and_grads, dict) else None
    usual = getattr(self, "_default_dict", {}).get("lazy_mode")
    if not (group or {}).get("lazy_mode", usual) or not paddle.in_dynamic_mode():
        return original(self, parameters_and_grads, param_group_idx)

    pairs = group["params"] if group else parameters_and_grads
    lazy = [(weight, grad) for weight, grad in pairs if grad is not None and _is_marked(weight)]
    weights = [weight for weight, _ in lazy]
    block = paddle.base.framework.default_main_program().global_block()
    self._create_accumulators(block, {**group, "params": weights} if group else weights)
    with paddle.no_grad():
        kept = [
            (table, table.clone(), (grad != 0).any(axis=1, keepdim=True))
            for weight, grad in lazy
            for table in _tables(self, weight)
        ]
        result = original(self, parameters_and_grads, param_group_idx)
        for table, before, touched in kept:
            table[...] = paddle.where(touched, table, before)
    return result


@fix.around(
    "paddle.optimizer.Adam._append_optimize_op", "paddle.optimizer.AdamW._append_optimize_op"
)
def _lazily_in_a_graph(
    original: Callable[..., Any], self: Any, block: Any, param_and_grad: Any
) -> Any:
    if not paddle.base.framework.in_pir_mode():
        return original(self, block, param_and_grad)
    is_group = isinstance(param_and_grad, dict)
    weight, grad = self._update_param_group(param_and_grad) if is_group else param_and_grad
    if not (self._lazy_mode and _is_marked(weight)):
        return original(self, block, param_and_grad)
    touched = (grad != 0).any(axis=1, keepdim=True)
    kept = [(table, paddle.assign(table)) for table in _tables(self, weight)]
    result = original(self, block, param_and_grad)
    for table, before in kept:
        paddle.assign(paddle.where(touched, table, before), table)
    return result


@fix.probe
def _is_needed() -> bool:
    table = paddle.nn.Embedding(2, 2, sparse=True)
    table(paddle.zeros([1], "int64")).sum().backward()
    return bool(table.weight._grad_ivar().is_selected_rows())
