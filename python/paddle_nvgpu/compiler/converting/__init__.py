"""Saves a model whose products are in half precision, with nothing but Paddle's own ops in it.

Each product gets half weights, and casts around it, which the compiler then fuses away.
"""

from __future__ import annotations

import shutil
import tempfile
from collections.abc import Collection
from pathlib import Path

import paddle

from paddle_nvgpu.compiler.converting import new_format, old_format


def convert(
    files: tuple[Path, Path],
    targets: tuple[Path, Path],
    dtype: str,
    *,
    excluded: Collection[str] = (),
    narrows_ends: bool = False,
) -> None:
    """Each pair is a program and its parameters. A program's suffix tells its format."""
    suffixes = [
        ".json" if each.suffix == ".json" else ".pdmodel" for each in (files[0], targets[0])
    ]
    if suffixes == [".json", ".pdmodel"]:
        raise ValueError(f"{files[0]} is in today's format, so {targets[0]} must end in .json too")
    form = new_format if suffixes[1] == ".json" else old_format
    with tempfile.TemporaryDirectory() as folder, paddle.static.scope_guard(paddle.static.Scope()):
        # Paddle finds a model's two files by their common prefix.
        source, made = Path(folder, "source"), Path(folder, "made")
        source.with_suffix(suffixes[0]).symlink_to(files[0].resolve(strict=True))
        if files[1].is_file():
            source.with_suffix(".pdiparams").symlink_to(files[1].resolve())
        form.convert(source, made, dtype, excluded, narrows_ends)
        for suffix, target in zip((suffixes[1], ".pdiparams"), targets, strict=True):
            if made.with_suffix(suffix).exists():
                target.parent.mkdir(parents=True, exist_ok=True)
                shutil.move(made.with_suffix(suffix), target)
