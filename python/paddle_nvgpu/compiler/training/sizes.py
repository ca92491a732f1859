"""Proves that unknown sizes are equal, so that a gradient need not allow for a broadcast, and a
reshape need not read them."""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from paddle_nvgpu.compiler.lowering.elementwise import BINARY, MIRRORED, UNARY
from paddle_nvgpu.compiler.source import ABSENT, Op, Shape, Source

LIKE_THEIR_INPUT = frozenset(
    {"cast", "scale", "assign", "share_data_", "dropout", "softmax", "log_softmax", "clip", "pow"}
    | {"layer_norm", "rms_norm", "batch_norm", "batch_norm_", "group_norm", "instance_norm"}
    | {"gelu", "relu6", "leaky_relu", "hardsigmoid", "mish", "square", "reciprocal", "flash_attn"}
    | {"flashmask_attention", "flash_attn_unpadded", "fused_rotary_position_embedding"}
    | UNARY.keys()
)
BROADCASTING = frozenset({"where", "masked_fill", *BINARY, *MIRRORED})
CONVOLUTIONS = frozenset({"conv2d", "depthwise_conv2d", "conv3d"})
KEEP_THE_BATCH = frozenset(
    {"conv2d_transpose", "pool2d", "pool3d", "nearest_interp", "bilinear_interp"}
)
SPLITTING = ("split", "split_with_num", "unbind")
INTEGERS = ("int32", "int64")
UNKNOWN = -1

# What each small tensor of integers holds, by value, in the terms of named shapes.
Held = dict[int, Shape]
# The name of (size + offset) // stride + 1, by the name of the size, the offset and the stride.
Strided = defaultdict[tuple[int, int, int], int]


def _agreed(sizes: Sequence[int]) -> int:
    distinct = set(sizes) - {1}
    return distinct.pop() if len(distinct) == 1 else UNKNOWN


def _broadcast(shapes: Sequence[Shape]) -> Shape:
    return tuple(map(_agreed, itertools.zip_longest(*map(reversed, shapes), fillvalue=1)))[::-1]


def _contents(op: Op, dtype: str, shapes: list[Shape], held: Held) -> Shape | None:
    """The integers in the op's result, if they are sizes and constants."""
    settings, parts = op.attributes, [held.get(value) for value in op.inputs]
    if op.name in ("shape", "shape64"):
        return shapes[op.inputs[0]]
    if op.name == "full_int_array" and min(settings["value"], default=0) >= UNKNOWN:
        return tuple(settings["value"])
    if op.name == "full" and settings["shape"] in ([], [1]) and dtype in INTEGERS:
        return (int(settings["value"]),) if settings["value"] >= UNKNOWN else None
    if op.name == "slice" and None not in parts and len(shapes[op.inputs[0]]) == 1:
        whole, (start, *_), (end, *_) = (each or (0,) for each in parts)
        return whole[start:end] if 0 <= start < end else None
    if op.name == "builtin.combine" and all(each and len(each) == 1 for each in parts):
        return tuple(each[0] for each in parts if each)
    return parts[0] if op.name == "stack" else None


def spelling(wanted: Shape, given: Shape) -> Shape:
    """How `reshape` asks for one named shape of another: 0 keeps a size, and -1 infers it."""
    return tuple(
        size if size >= 0 else 0 if size != UNKNOWN and given[at : at + 1] == (size,) else UNKNOWN
        for at, size in enumerate(wanted)
    )


def _convolved(op: Op, x: Shape, weight: Shape, strided: Strided) -> Shape:
    settings, windows = op.attributes, weight[2:]
    is_channels_last = settings["data_format"].endswith("C")
    sizes, paddings = x[1:-1] if is_channels_last else x[2:], settings["paddings"]
    steps = settings["strides"], settings["dilations"]
    if min(windows, default=0) < 1 or {len(each) for each in (sizes, *steps)} != {len(windows)}:
        return x[:1]
    if len(paddings) == len(windows):
        paddings = [each for each in paddings for _ in "ab"]
    names = []
    for at, (size, window, stride, dilation) in enumerate(zip(sizes, windows, *steps, strict=True)):
        reach = dilation * (window - 1)
        padding = {"SAME": reach, "VALID": 0}.get(
            settings["padding_algorithm"], sum(paddings[2 * at : 2 * at + 2])
        )
        is_kept = padding == reach and stride == 1
        names.append(size if is_kept else strided[size, padding - reach - 1, stride])
    return (x[0], *names) if is_channels_last else (x[0], UNKNOWN, *names)


def _leading_sizes(op: Op, inputs: list[Shape], strided: Strided, held: Held) -> Shape:
    """Those of the first result's that come from the inputs."""
    settings, x = op.attributes, inputs[0]
    if op.name in LIKE_THEIR_INPUT or op.name == "embedding":
        return x
    if op.name in BROADCASTING:
        return _broadcast(inputs)
    if op.name in CONVOLUTIONS:
        return _convolved(op, x, inputs[1], strided)
    if op.name in KEEP_THE_BATCH:
        return x[:1]
    if op.name in ("matmul", "bmm", "linear_v2") and min(len(x), len(inputs[1])) >= 2:
        rows = x[-1 if settings.get("transpose_x") else -2]
        return (*_broadcast([x[:-2], inputs[1][:-2]]), rows)
    if op.name == "transpose":
        return tuple(x[axis] for axis in settings["perm"])
    if op.name == "slice":
        cut = [UNKNOWN if at in settings["axes"] else size for at, size in enumerate(x)]
        is_usual = min(settings["axes"] + settings["decrease_axis"], default=0) >= 0
        return tuple(
            n for at, n in enumerate(cut) if at not in settings["decrease_axis"] and is_usual
        )
    if op.name == "flatten":
        return x[: settings["start_axis"]]
    if op.name in ("sum", "mean") and settings["keepdim"]:
        return x
    if op.name == "arange" and [held.get(each) for each in op.inputs[::2]] == [(0,), (1,)]:
        return held.get(op.inputs[1], ())
    wanted = held.get(op.inputs[1], ()) if op.name == "reshape" else ()
    return tuple(x[at] if size == 0 and at < len(x) else size for at, size in enumerate(wanted))


def _sizes_of_parts(op: Op, shapes: list[Shape], held: Held) -> Shape:
    """Of each tensor in the list that the op makes."""
    x = shapes[op.inputs[0]] if op.name in SPLITTING else ()
    if op.name == "unbind" and x:
        axis = op.attributes["axis"] % len(x)
        return x[:axis] + x[axis + 1 :]
    if not x or len(axes := held.get(op.inputs[-1], ())) != 1:
        return ()
    return tuple(UNKNOWN if at == axes[0] % len(x) else size for at, size in enumerate(x))


class Names(NamedTuple):
    # By value. Each unknown size is a number below -1, which only equal sizes share.
    shapes: list[Shape]
    held: Held


def name_sizes(source: Source) -> Names:
    names = itertools.count(-2, -1)
    shapes = [tuple(next(names) if n < 0 else n for n in shape) for _, shape in source.types]
    strided: Strided = defaultdict(names.__next__)
    held: Held = {}
    for op in source.ops:
        if not op.outputs or ABSENT in (*op.inputs[:1], op.outputs[0]):
            continue
        contents = _contents(op, source.types[op.outputs[0]].dtype, shapes, held)
        if contents is not None and op.outputs[0] not in source.changing:
            held[op.outputs[0]] = contents
        if not op.inputs:
            continue
        inputs = [() if value == ABSENT else shapes[value] for value in op.inputs]
        known, named = _leading_sizes(op, inputs, strided, held), op.outputs[:1]
        if op.name == "builtin.split" and (maker := source.producer.get(op.inputs[0])):
            known, named = _sizes_of_parts(maker, shapes, held), op.outputs
        for value in named:
            shapes[value] = tuple(
                known[at] if size < 0 and at < len(known) and known[at] < UNKNOWN else size
                for at, size in enumerate(shapes[value])
            )
    return Names(shapes, held)
