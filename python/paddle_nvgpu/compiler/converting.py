"""Saves a model whose products are in half precision, with nothing but Paddle's own ops in it."""

from __future__ import annotations

import shutil
import tempfile
from collections.abc import Collection
from pathlib import Path
from typing import Any

import numpy as np
import paddle

from paddle_nvgpu.compiler.lowering.constants import rounded

# By their names in today's format, and then in the old one. Each has its weight second.
PRODUCTS = {
    "conv2d": ["conv2d"],
    "depthwise_conv2d": ["depthwise_conv2d"],
    "conv2d_transpose": ["conv2d_transpose"],
    "matmul": ["matmul_v2", "matmul", "mul"],
    "linear_v2": ["matmul_v2", "matmul"],
    "embedding": ["lookup_table_v2", "lookup_table"],
}


def old_names(excluded: Collection[str]) -> set[str]:
    return {name for names in PRODUCTS.values() for name in names} - set(excluded)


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


def _narrow_products(program: Any, scope: Any, dtype: str, excluded: Collection[str]) -> None:
    for op in list(program.global_block().ops):
        if op.name() != "builtin.parameter" or (weight := op.result(0)).dtype != paddle.float32:
            continue
        users = weight.all_used_ops()
        stored = scope.find_var(op.attrs()["parameter_name"]).get_tensor()
        values = np.array(stored)
        narrow = rounded(values, dtype)
        overflows = not np.array_equal(np.isfinite(narrow), np.isfinite(values))
        if overflows or not users or not all(_is_product(user, weight, excluded) for user in users):
            continue
        if dtype == "bfloat16":
            narrow = (narrow.view(np.uint32) >> 16).astype(np.uint16)
        stored.set(narrow, paddle.CPUPlace())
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
    files: tuple[Path, Path],
    targets: tuple[Path, Path],
    dtype: str,
    *,
    excluded: Collection[str] = (),
    narrows_ends: bool = False,
) -> None:
    """Each pair is a program and its parameters. The target is in today's format."""
    scope = paddle.static.Scope()
    with (
        tempfile.TemporaryDirectory() as folder,
        paddle.pir_utils.IrGuard(),
        paddle.static.scope_guard(scope),
    ):
        source, made = Path(folder, "source"), Path(folder, "made")
        source.with_suffix(files[0].suffix).symlink_to(files[0].resolve(strict=True))
        if files[1].is_file():
            source.with_suffix(".pdiparams").symlink_to(files[1].resolve())
        executor = paddle.static.Executor(paddle.CPUPlace())
        program = paddle.static.load_inference_model(str(source), executor)[0]
        with paddle.static.program_guard(program):
            if dtype != "float32":
                _narrow_products(program, scope, dtype, excluded)
            if narrows_ends:
                _narrow_ends(program, dtype)
        paddle.base.core.serialize_pir_program(
            program, str(made.with_suffix(".json")), True, False, True
        )
        paddle.static.pir_io.save_vars_pir(folder, main_program=program, filename="made.pdiparams")
        for suffix, target in zip((".json", ".pdiparams"), targets, strict=True):
            if made.with_suffix(suffix).exists():
                target.parent.mkdir(parents=True, exist_ok=True)
                shutil.move(made.with_suffix(suffix), target)
