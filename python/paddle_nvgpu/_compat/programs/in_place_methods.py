"""Makes a method such as `x.add_(y)` change `x` in a static graph too.

Paddle only returns the new value. A method that changes the shape or the dtype still does that,
with Paddle's warning.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import paddle
from paddle.base.dygraph.base import in_to_static_mode
from paddle.base.framework import _current_expected_place_
from paddle.utils import inplace_utils

from paddle_nvgpu import _places
from paddle_nvgpu._compat._placement import runs_on_device
from paddle_nvgpu._compat.formulas._tools import TENSORS, records_gradient
from paddle_nvgpu._fix import Fix, Kind

fix = Fix(
    __name__,
    Kind.FAULT,
    after=["along_axis", "elementwise_formulas", "exact_numbers", "open_bounds"],
)

RESHAPING = ("cast", "flatten", "reshape", "squeeze", "t", "transpose", "unsqueeze")
# These mean something else without the underscore, or have an in-place op already.
OTHERS = ("bernoulli", "index_put", "log_normal", "normal", "uniform", "where")
METHODS = {
    name
    for name in paddle.tensor.tensor_method_func
    if name.endswith("_")
    and name[:-1] in paddle.tensor.tensor_method_func
    and name[:-1] not in RESHAPING + OTHERS
    and name in vars(paddle.pir.Value)
}


def _assigning(name: str, original: Callable[..., Any]) -> Callable[..., Any]:
    def method(self: Any, *args: Any, **kwargs: Any) -> Any:
        # Paddle has an error for what would be a view in eager mode.
        if not runs_on_device(self) or (
            in_to_static_mode() and inplace_utils.check_view_value(self)
        ):
            return original(self, *args, **kwargs)
        given = [each for each in (self, *args, *kwargs.values()) if isinstance(each, TENSORS)]
        # A gradient needs the values that are about to be overwritten.
        old = paddle.assign(self) if records_gradient(*given) else self
        args = tuple(old if each is self else each for each in args)
        result = getattr(paddle.tensor, name.removesuffix("_"))(old, *args, **kwargs)
        fits = result.ndim == self.ndim
        return paddle.static.setitem(self, ..., result) if fits else original(self, *args, **kwargs)

    return method


# Only the methods of a graph's values change, so eager mode pays nothing.
for _name in sorted(METHODS):
    fix.rebuilds(f"paddle.pir.Value.{_name}", everywhere=False)(
        functools.partial(_assigning, _name)
    )


@fix.around("paddle.jit.dy2static.program_translator.SymbolicStaticFunction.__init__")
def _init(original: Callable[..., None], self: Any, *args: Any, **kwargs: Any) -> None:
    """Without `full_graph`, `to_static` does not follow such a change, but can make it eagerly."""
    original(self, *args, **kwargs)
    if _places.is_ours(_current_expected_place_()):
        from paddle.jit.sot.utils.paddle_api_config import break_graph_tensor_method

        break_graph_tensor_method.update(METHODS, ["index_put_"])


@fix.probe
def _is_needed() -> bool:
    with paddle.pir_utils.IrGuard(), paddle.static.program_guard(paddle.static.Program()):
        return not paddle.ones([1]).scale_().get_defining_op().name().endswith("_")
