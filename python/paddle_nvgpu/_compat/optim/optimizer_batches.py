"""Makes SGD, Momentum, Adam and AdamW update many parameters a launch.

Paddle's step runs as usual, up to the call that would update one parameter. Those calls are
collected and made together, on the same states, so results and checkpoints do not change.
"""

from __future__ import annotations

import collections
import functools
from collections.abc import Callable, Iterator
from typing import Any

import paddle
from paddle.optimizer import SGD, Adam, AdamW, Momentum, Optimizer

from paddle_nvgpu import _backend

Pair = tuple[paddle.Tensor, paddle.Tensor]
# The arguments of a native update that follow its rows, for one parameter.
Settings = Callable[[paddle.Tensor], tuple[Any, ...]]
# A native update's name, the states in each of its rows (None if unused), and its settings.
Recipe = tuple[str, list[str | None], Settings]


def _sgd(optimizer: SGD) -> Recipe:
    return "sgd", [], lambda parameter: ()


def _momentum(optimizer: Momentum) -> Recipe:
    shared = (optimizer._momentum, optimizer._use_nesterov, optimizer._rescale_grad)
    usual = optimizer._regularization_coeff if optimizer._regularization_method else 0.0

    def settings(parameter: paddle.Tensor) -> tuple[Any, ...]:
        own = getattr(parameter, "regularizer", None)
        if own is None:
            return (*shared, usual)
        return (*shared, own._coeff if isinstance(own, paddle.regularizer.L2Decay) else 0.0)

    return "momentum", ["velocity"], settings


def _adam(optimizer: Adam | AdamW) -> Recipe:
    shared = (float(optimizer._beta1), float(optimizer._beta2), float(optimizer._epsilon))
    decay = optimizer._weight_decay if isinstance(optimizer, AdamW) else 0.0
    decays = optimizer._apply_decay_param_fun if isinstance(optimizer, AdamW) else None
    ratio = optimizer._lr_ratio if isinstance(optimizer, AdamW) else None

    def settings(parameter: paddle.Tensor) -> tuple[Any, ...]:
        own_decay = decay if decays is None or decays(parameter.name) else 0.0
        return (*shared, own_decay, 1.0 if ratio is None else ratio(parameter))

    largest = "moment2_max" if optimizer._amsgrad else None
    return "adam", ["moment1", "moment2", largest, "beta1_pow_acc", "beta2_pow_acc"], settings


RECIPES: dict[Any, Callable[[Any], Recipe]] = {
    SGD._append_optimize_op: _sgd,
    Momentum._append_optimize_op: _momentum,
    Adam._append_optimize_op: _adam,
    AdamW._append_optimize_op: _adam,
}
# A subclass that replaces one of these expects to see each parameter's update.
HOOKS = ("_finish_update", "_create_param_lr", "_get_accumulator_master")


def _recipe_maker(optimizer: Optimizer) -> Callable[[Any], Recipe] | None:
    kind = type(optimizer)
    if "_append_optimize_op" in vars(optimizer) or any(
        getattr(kind, hook) is not getattr(Optimizer, hook) for hook in HOOKS
    ):
        return None
    return RECIPES.get(kind._append_optimize_op)


def _rows(
    optimizer: Optimizer, states: list[str | None], pairs: list[Pair]
) -> Iterator[tuple[Any, ...]]:
    """What Paddle's own look-ups give, at a tenth of their cost."""
    prefix = "" if optimizer._name is None else f"{optimizer._name}_"
    tables: list[dict[str, paddle.Tensor]] = [
        optimizer._accumulators[prefix + state] if state else {} for state in states
    ]
    masters = optimizer._master_weights if optimizer._multi_precision else {}
    rates: dict[float, paddle.Tensor] = {}
    for pair in pairs:
        parameter = pair[0]
        factor = (getattr(parameter, "optimize_attr", None) or {}).get("learning_rate", 1.0)
        if not isinstance(factor, float | int):
            rate = optimizer._create_param_lr(pair)
        elif (rate := rates.get(factor)) is None:
            rate = rates[factor] = optimizer._create_param_lr(pair)
        name = parameter.name
        master = masters.get(name) if masters and parameter.element_size() == 2 else None
        key = name if master is None else master.name
        yield (*pair, rate, master, *[table.get(key) for table in tables])


def _update(optimizer: Optimizer, recipe: Recipe, pairs: list[Pair]) -> list[int]:
    """Returns the positions of the pairs that are left to Paddle, such as sparse ones."""
    name, states, settings = recipe
    rows = list(_rows(optimizer, states, pairs))
    batches = collections.defaultdict(list)
    for position, pair in enumerate(pairs):
        batches[settings(pair[0])].append(position)
    update = getattr(_backend.native(), name)
    return [
        positions[declined]
        for shared, positions in batches.items()
        for declined in update([rows[position] for position in positions], *shared)
    ]


def _batching(original: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(original)
    def create_pass(self: Optimizer, parameters_and_grads: Any, param_group_idx: int = 0) -> Any:
        grouped = isinstance(parameters_and_grads, dict)
        pairs = parameters_and_grads["params"] if grouped else parameters_and_grads
        eager = paddle.base.in_dygraph_mode()
        make_recipe = (
            eager and pairs and pairs[0][0].place.is_custom_place() and _recipe_maker(self)
        )
        if not make_recipe:
            return original(self, parameters_and_grads, param_group_idx)

        calls: list[tuple[Any, Any]] = []
        self._append_optimize_op = lambda block, item: calls.append((block, item))
        try:
            result = original(self, parameters_and_grads, param_group_idx)
        finally:
            del self._append_optimize_op
        if calls:
            pairs = [item["params"] if grouped else item for _, item in calls]
            for position in _update(self, make_recipe(self), pairs):
                self._append_optimize_op(*calls[position])
        return result

    return create_pass


def apply() -> None:
    Optimizer._create_optimization_pass = _batching(Optimizer._create_optimization_pass)
