"""The ops that show a tensor another way, and their gradients."""

from __future__ import annotations

from paddle_nvgpu.compiler import nodes
from paddle_nvgpu.compiler.lowering.site import RULES as DEPLOYED
from paddle_nvgpu.compiler.lowering.site import Unsupported
from paddle_nvgpu.compiler.nodes import Constant, Node
from paddle_nvgpu.compiler.source import UPDATING, Op, Source
from paddle_nvgpu.compiler.training.nodes import Task
from paddle_nvgpu.compiler.training.rules.site import RULES, Results, TrainingSite, rule
from paddle_nvgpu.compiler.training.sizes import SPLITTING, spelling

RESHAPING = ("reshape", "flatten", "squeeze", "unsqueeze")
RESHAPING_GRADIENTS = tuple(f"{name}_grad" for name in RESHAPING)
# They have no form that works in place, which Paddle might choose for them.
CACHE_READERS = (
    "flash_attn",
    "flashmask_attention",
    "memory_efficient_attention",
    "matmul",
    "transpose",
)

RULES.update({name: DEPLOYED[name] for name in ("builtin.split", "builtin.slice")})


@rule(*RESHAPING, *SPLITTING, "transpose", "slice")
def _view(site: TrainingSite) -> Results:
    x = site.real(0)  # a kernel's steps are floats, which would not copy other dtypes exactly
    wanted = site.names.held.get(site.op.inputs[1], ()) if site.op.name == "reshape" else ()
    if wanted and not isinstance(site.inputs[1], Constant) and not isinstance(x, Constant):
        spelt = spelling(wanted, site.named_shape(0))
        if spelt.count(-1) == wanted.count(-1) <= 1:
            return site.view(x, "reshape", spelt, site.like.shape)
    return DEPLOYED[site.op.name](site)


def is_view_of_a_cache(source: Source, op: Op) -> bool:
    """Whether it reshapes a tensor that was updated in place, for ops that only read it."""
    update = source.producer.get(op.inputs[0]) if op.name in RESHAPING else None
    if update is None or update.name not in UPDATING:
        return False
    readers = source.users[op.outputs[0]]
    if not readers or any(reader.name not in CACHE_READERS for reader in readers):
        return False
    end = max(reader.position for reader in readers)
    return not any(map(source.changed_by, source.ops[op.position : end]))


def alias(site: TrainingSite) -> Task:
    """Paddle's own op would copy the whole cache for each token."""
    reshaped = _view(site)
    assert isinstance(reshaped, Node)
    return Task(reshaped.dtype, reshaped.shape, [reshaped], site.op.position, "alias")


def _forward_result(site: TrainingSite) -> int | None:
    """The gradient's op does not name it, so it must be the only one that fits."""
    types, name = site.source.types, site.op.name.removesuffix("_grad")
    results = [
        op.outputs[0]
        for op in site.source.users[site.op.inputs[0]]
        if op.name == name and op.inputs[0] == site.op.inputs[0]
    ]
    fitting = [each for each in results if len(types[each].shape) == site.real(1).rank]
    return fitting[0] if len(fitting) == 1 else None


@rule(*RESHAPING_GRADIENTS)
def _reshape_grad(site: TrainingSite) -> Results:
    shape = spelt = site.like.shape
    if shape.count(-1) > 1 and (result := _forward_result(site)) is not None:
        spelt = spelling(site.named_shape(0), site.names.shapes[result])
    if spelt.count(-1) > 1:
        raise Unsupported("its shape is unknown")
    return site.view(site.real(1), "reshape", spelt, shape)


@rule("transpose_grad")
def _transpose_grad(site: TrainingSite) -> Results:
    dout = site.real(0)
    order = [axis % dout.rank for axis in site.setting("perm")]
    if isinstance(dout, Constant) or len(order) != dout.rank:
        raise Unsupported("its order does not fit its input")
    return nodes.transposed(dout, [order.index(at) for at in range(dout.rank)], site.op.position)
