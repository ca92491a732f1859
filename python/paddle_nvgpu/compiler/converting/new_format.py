"""Converts a model in today's format."""

from __future__ import annotations

from collections.abc import Collection
from pathlib import Path
from typing import Any

import paddle

from paddle_nvgpu.compiler.converting.weights import PRODUCTS, try_narrowing


def _retype(value: Any, dtype: str) -> None:
    """Python can make a type only by making a value."""
    paddle.pir.set_insertion_point_after(value.get_defining_op())
    example = paddle._C_ops.cast(value, getattr(paddle, dtype))
    value.set_type(example.type())
    example.get_defining_op().erase()


def _narrow_result(op: Any, dtype: str) -> None:
    """The op now gives `dtype`, and its readers still get float32."""
    result = op.result(0)
    readers = [
        each
        for user in result.all_used_ops()
        for each in user.operands()
        if each.source().is_same(result)
    ]
    _retype(result, dtype)
    paddle.pir.set_insertion_point_after(op)
    wide = paddle._C_ops.cast(result, paddle.float32)
    for reader in readers:
        reader.set_source(wide)


def _narrow_operand(op: Any, number: int, dtype: str) -> None:
    paddle.pir.set_insertion_point(op)
    op.operand(number).set_source(paddle.cast(op.operand_source(number), dtype))


def _is_product(op: Any, weight: Any, excluded: Collection[str]) -> bool:
    name = op.name().removeprefix("pd_op.")
    if name not in PRODUCTS or not set(excluded).isdisjoint([name, *PRODUCTS[name]]):
        return False
    return bool(op.operand_source(1).is_same(weight) and not op.operand_source(0).is_same(weight))


def _narrow_products(program: Any, dtype: str, excluded: Collection[str]) -> None:
    for op in list(program.global_block().ops):
        if op.name() != "builtin.parameter" or (weight := op.result(0)).dtype != paddle.float32:
            continue
        users = weight.all_used_ops()
        is_weight = users and all(_is_product(user, weight, excluded) for user in users)
        if not is_weight or not try_narrowing(op.attrs()["parameter_name"], dtype):
            continue
        _retype(weight, dtype)
        for user in users:
            for number, operand in enumerate(user.operands_source()):
                if number != 1 and operand.initialized() and operand.dtype == paddle.float32:
                    _narrow_operand(user, number, dtype)
            _narrow_result(user, dtype)


def _narrow_ends(program: Any, dtype: str) -> None:
    for op in list(program.global_block().ops):
        if op.name() in ("pd_op.data", "pd_op.feed") and op.result(0).dtype == paddle.float32:
            paddle.pir.set_insertion_point(op)
            name, wide = op.attrs()["name"], op.result(0)
            wide.replace_all_uses_with(
                paddle.cast(paddle.static.data(name, wide.shape, dtype), "float32")
            )
            op.erase()
        elif op.name() == "pd_op.fetch" and op.operand_source(0).dtype == paddle.float32:
            _narrow_operand(op, 0, dtype)
            _retype(op.result(0), dtype)


def convert(
    source: Path, made: Path, dtype: str, excluded: Collection[str], narrows_ends: bool
) -> None:
    with paddle.pir_utils.IrGuard():
        executor = paddle.static.Executor(paddle.CPUPlace())
        program = paddle.static.load_inference_model(str(source), executor)[0]
        with paddle.static.program_guard(program):
            if dtype != "float32":
                _narrow_products(program, dtype, excluded)
            if narrows_ends:
                _narrow_ends(program, dtype)
        paddle.base.core.serialize_pir_program(program, f"{made}.json", True, False, True)
        paddle.static.pir_io.save_vars_pir(
            str(made.parent), program, filename=f"{made.name}.pdiparams"
        )
