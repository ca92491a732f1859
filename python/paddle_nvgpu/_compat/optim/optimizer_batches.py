"""Makes an optimizer update many parameters a launch, where Paddle calls one op for each.

The same kernels work on the same states, so results and checkpoints do not change. Paddle still
takes each parameter's first step, which creates its states, and whatever else is unusual.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import paddle
from paddle import optimizer as optimizers
from paddle.optimizer import Optimizer
from paddle.regularizer import L2Decay

from paddle_nvgpu import _backend
from paddle_nvgpu._compat._probing import kernels_run, with_gradients
from paddle_nvgpu._fix import Fix, Kind

fix = Fix(__name__, Kind.SPEED)

Parameters = Sequence[paddle.Tensor]
Pairs = Sequence[tuple[paddle.Tensor, paddle.Tensor]]

# Stands in a row for a tensor that does not exist yet, so that the row is left to Paddle.
MISSING = object()


class Recipe(NamedTuple):
    """A call of one function of `bindings/optimizers.cc`."""

    function: str
    # Paddle's names for the states in each row. None is one that the settings leave unused.
    states: Sequence[str | None] = ()
    settings: Sequence[Any] = ()
    # What follows the states: columns with a number for each parameter.
    own_settings: Sequence[Sequence[float]] = ()


def _sgd(sgd: Optimizer, parameters: Parameters) -> Recipe:
    return Recipe("sgd")


def _momentum(momentum: Optimizer, parameters: Parameters) -> Recipe:
    usual = momentum._regularization_coeff if momentum._regularization_method else 0.0
    decays = [
        usual if own is None else own._coeff if isinstance(own, L2Decay) else 0.0
        for own in [getattr(parameter, "regularizer", None) for parameter in parameters]
    ]
    settings = (momentum._momentum, momentum._use_nesterov, momentum._rescale_grad)
    return Recipe("momentum", ["velocity"], settings, [decays])


def _betas(optimizer: Optimizer) -> tuple[float, float, float]:
    return float(optimizer._beta1), float(optimizer._beta2), float(optimizer._epsilon)


def _adam(adam: Optimizer, parameters: Parameters) -> Recipe:
    largest = "moment2_max" if adam._amsgrad else None
    states = ["moment1", "moment2", largest, "beta1_pow_acc", "beta2_pow_acc"]
    decays, rate_ratios = [0.0] * len(parameters), [1.0] * len(parameters)
    return Recipe("adam", states, _betas(adam), [decays, rate_ratios])


def _adamw(adamw: Optimizer, parameters: Parameters) -> Recipe:
    decay, applies, ratio = adamw._weight_decay, adamw._apply_decay_param_fun, adamw._lr_ratio
    decays = [decay if applies is None or applies(each.name) else 0.0 for each in parameters]
    rate_ratios = [1.0 if ratio is None else ratio(each) for each in parameters]
    return _adam(adamw, parameters)._replace(own_settings=[decays, rate_ratios])


def _adagrad(adagrad: Optimizer, parameters: Parameters) -> Recipe:
    return Recipe("adagrad", ["moment"], [adagrad._epsilon])


def _adadelta(adadelta: Optimizer, parameters: Parameters) -> Recipe:
    states = ["_avg_squared_grad", "_avg_squared_update"]
    return Recipe("adadelta", states, [adadelta._rho, adadelta._epsilon])


def _rmsprop(rmsprop: Optimizer, parameters: Parameters) -> Recipe:
    states = ["mean_square", "momentum", "mean_grad" if rmsprop._centered else None]
    return Recipe("rmsprop", states, [rmsprop._rho, rmsprop._momentum, rmsprop._epsilon])


def _adamax(adamax: Optimizer, parameters: Parameters) -> Recipe:
    return Recipe("adamax", ["moment", "inf_norm", "beta1_pow_acc"], _betas(adamax))


def _nadam(nadam: Optimizer, parameters: Parameters) -> Recipe:
    states = ["momentum_decay_pow", "beta2_pow", "mu_product", "moment1", "moment2"]
    return Recipe("nadam", states, [*_betas(nadam), nadam._momentum_decay])


def _radam(radam: Optimizer, parameters: Parameters) -> Recipe:
    return Recipe("radam", ["beta1_pow", "beta2_pow", "rho", "moment1", "moment2"], _betas(radam))


# Paddle calls these for each parameter, so an optimizer that replaces one is left to Paddle.
HOOKS = (
    "_append_optimize_op",
    "_create_accumulators",
    "_create_param_lr",
    "_finish_update",
    "_get_accumulator_master",
)


def _is_foreign(function: Any) -> bool:
    return not getattr(function, "__globals__", {}).get("__name__", "").startswith("paddle_nvgpu")


def _hooks(kind: type[Optimizer]) -> tuple[Any, ...]:
    """Without our own fixes, none of which changes an ordinary step."""
    return tuple(inspect.unwrap(getattr(kind, hook), stop=_is_foreign) for hook in HOOKS)


RECIPES = {
    _hooks(optimizers.SGD): _sgd,
    _hooks(optimizers.Momentum): _momentum,
    _hooks(optimizers.Adam): _adam,
    _hooks(optimizers.AdamW): _adamw,
    _hooks(optimizers.Adagrad): _adagrad,
    _hooks(optimizers.Adadelta): _adadelta,
    _hooks(optimizers.RMSProp): _rmsprop,
    _hooks(optimizers.Adamax): _adamax,
    _hooks(optimizers.NAdam): _nadam,
    _hooks(optimizers.RAdam): _radam,
}


def _is_an_ordinary_step(optimizer: Optimizer, pairs: Pairs) -> bool:
    return bool(
        pairs
        and paddle.base.in_dygraph_mode()
        and pairs[0][0].place.is_custom_place()
        and optimizer._global_learning_rate() is not None
        and not (optimizer._use_multi_tensor or optimizer._use_fusion_storage)
        and vars(optimizer).keys().isdisjoint(HOOKS)
        and not any(parameter.stop_gradient for parameter, _ in pairs)
    )


def _has_overflowed(optimizer: Optimizer) -> bool:
    """A GradScaler leaves a tensor here, and expects to find its value afterwards."""
    found = optimizer._get_auxiliary_var("found_inf")
    if isinstance(found, paddle.Tensor):
        optimizer._set_auxiliary_var("found_inf", found := bool(found))
    return bool(found)


def _rates(optimizer: Optimizer, pairs: Pairs) -> list[paddle.Tensor]:
    """Parameters with the same factor share one tensor."""
    attributes = [getattr(parameter, "optimize_attr", None) or {} for parameter, _ in pairs]
    factors = [each.get("learning_rate", 1.0) for each in attributes]
    examples = dict(zip(factors, pairs, strict=True))
    rates = {factor: optimizer._create_param_lr(pair) for factor, pair in examples.items()}
    return [rates[factor] for factor in factors]


def _masters(optimizer: Optimizer, parameters: Parameters) -> list[Any]:
    if not optimizer._multi_precision:
        return [None] * len(parameters)
    masters = optimizer._master_weights
    return [masters.get(p.name, MISSING) if p.element_size() == 2 else None for p in parameters]


def _states(
    optimizer: Optimizer, states: Sequence[str | None], parameters: Parameters, masters: list[Any]
) -> list[list[Any]]:
    """One column for each state. Paddle files them under the master weight's name, if any."""
    if not states:
        return []
    keys = [
        parameter.name if master is None or master is MISSING else master.name
        for parameter, master in zip(parameters, masters, strict=True)
    ]
    prefix = "" if optimizer._name is None else f"{optimizer._name}_"

    def column(state: str) -> list[Any]:
        table = optimizer._accumulators.get(prefix + state, {})
        return [table.get(key, MISSING) for key in keys]

    return [column(state) if state else [None] * len(keys) for state in states]


def _update(
    optimizer: Optimizer, recipe_for: Callable[[Optimizer, Parameters], Recipe], pairs: Pairs
) -> Pairs:
    """Returns the pairs that are left to Paddle. Python builds columns faster than rows."""
    parameters, gradients = zip(*pairs, strict=True)
    recipe, masters = recipe_for(optimizer, parameters), _masters(optimizer, parameters)
    columns = [parameters, gradients, _rates(optimizer, pairs), masters]
    columns += [*_states(optimizer, recipe.states, parameters, masters), *recipe.own_settings]
    rows = list(zip(*columns, strict=True))
    declined = getattr(_backend.native(), recipe.function)(rows, *recipe.settings)
    return [pairs[position] for position in declined]


@fix.around("paddle.optimizer.Optimizer._create_optimization_pass")
def _create_pass(
    original: Callable[..., Any],
    self: Optimizer,
    parameters_and_grads: Any,
    param_group_idx: int = 0,
) -> Any:
    group = parameters_and_grads if isinstance(parameters_and_grads, dict) else None
    pairs = parameters_and_grads if group is None else group["params"]
    recipe_for = RECIPES.get(_hooks(type(self)))
    if not (recipe_for and _is_an_ordinary_step(self, pairs)) or _has_overflowed(self):
        return original(self, parameters_and_grads, param_group_idx)

    self._create_global_learning_rate()  # which also takes a scheduler's current rate
    if group is not None:
        self._update_param_group(group)
    if left := _update(self, recipe_for, pairs):
        return original(self, left if group is None else group | {"params": left}, param_group_idx)
    return []


@fix.probe
def _is_needed() -> bool:
    return kernels_run(optimizers.SGD(parameters=with_gradients(3)).step)["sgd"] == 3
