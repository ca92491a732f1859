"""Converts a model in the format of Paddle 2."""

from __future__ import annotations

from collections.abc import Collection
from pathlib import Path
from typing import Any

import paddle
from paddle.base import core

from paddle_nvgpu.compiler.converting.weights import PRODUCTS, try_narrowing

TYPES = {"float16": core.VarDesc.VarType.FP16, "bfloat16": core.VarDesc.VarType.BF16}
WIDE = core.VarDesc.VarType.FP32
WEIGHT_SLOTS = frozenset({"Filter", "Y", "W"})


def _twin(block: Any, name: str, dtype: Any) -> Any:
    """A new variable of the same shape."""
    model, fresh = block.var(name), paddle.utils.unique_name.generate(f"{name}.cast")
    return block.create_var(name=fresh, shape=model.shape, dtype=dtype, lod_level=model.lod_level)


def _cast(block: Any, position: int, source: Any, target: Any) -> None:
    dtypes = {"in_dtype": source.desc.dtype(), "out_dtype": target.desc.dtype()}
    block._insert_op(
        position, type="cast", inputs={"X": source}, outputs={"Out": target}, attrs=dtypes
    )


def _narrow(block: Any, op: Any, dtype: Any) -> None:
    """Gives the op its own inputs and outputs in `dtype`, in place of those in float32."""
    for name in set(op.input_arg_names):
        if block.var(name).desc.dtype() == WIDE:
            narrow = _twin(block, name, dtype)
            _cast(block, block.ops.index(op), block.var(name), narrow)
            op._rename_input(name, narrow.name)
    for name in op.output_arg_names:
        narrow = _twin(block, name, dtype)
        op._rename_output(name, narrow.name)
        _cast(block, block.ops.index(op) + 1, narrow, block.var(name))


def _is_weight_of(op: Any, name: str, products: Collection[str]) -> bool:
    slots = {slot for slot in op.input_names if name in op.input(slot)}
    return op.type in products and op.block.idx == 0 and slots <= WEIGHT_SLOTS


def _narrow_products(program: Any, dtype: str, excluded: Collection[str]) -> None:
    block = program.global_block()
    products = {name for names in PRODUCTS.values() for name in names} - set(excluded)
    readers: dict[str, list[Any]] = {}
    for op in (op for each in program.blocks for op in each.ops):
        for name in set(op.input_arg_names):
            readers.setdefault(name, []).append(op)
    for name, ops in readers.items():
        if not all(_is_weight_of(op, name, products) for op in ops):
            continue
        weight = block.var(name)
        if weight.persistable and weight.desc.dtype() == WIDE and try_narrowing(name, dtype):
            weight.desc.set_dtype(TYPES[dtype])
            for op in ops:
                _narrow(block, op, TYPES[dtype])


def _narrow_ends(block: Any, dtype: Any) -> None:
    """The inputs and outputs keep their names, so the ops beside them get other variables."""
    for op in list(block.ops):
        if op.type not in ("feed", "fetch"):
            continue
        [name] = op.output("Out") if op.type == "feed" else op.input("X")
        if (end := block.var(name)).desc.dtype() != WIDE:
            continue
        wide = _twin(block, name, WIDE)
        for other in (
            each for inner in block.program.blocks for each in inner.ops if each is not op
        ):
            other._rename_input(name, wide.name)
            other._rename_output(name, wide.name)
        end.desc.set_dtype(dtype)
        if op.type == "feed":
            _cast(block, block.ops.index(op) + 1, end, wide)
        else:
            _cast(block, block.ops.index(op), wide, end)


def convert(
    source: Path, made: Path, dtype: str, excluded: Collection[str], narrows_ends: bool
) -> None:
    with paddle.pir_utils.OldIrGuard():
        executor = paddle.static.Executor(paddle.CPUPlace())
        program = paddle.static.load_inference_model(str(source), executor)[0]
        _narrow_products(program, dtype, excluded)
        if narrows_ends:
            _narrow_ends(program.global_block(), TYPES[dtype])
        made.with_suffix(".pdmodel").write_bytes(program.desc.serialize_to_string())
        if parameters := paddle.static.io._serialize_persistables(program, executor):
            made.with_suffix(".pdiparams").write_bytes(parameters)
