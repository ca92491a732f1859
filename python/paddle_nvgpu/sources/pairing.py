"""Pairs a kernel's .cu file with the header that declares it."""

from __future__ import annotations

import os
from pathlib import Path, PurePosixPath

from .cmake.project import real_path
from .cpp import Include
from .tree import Tree

_HEADER_SUFFIXES = (".h", ".cuh", ".hpp")
# Paddle declares kernels/a_kernel.h and implements it in one of these folders beside it.
_DEVICE_FOLDERS = ("gpu", "kps", "gpudnn", "cuda")
# Folders that mirror each other: the first holds headers, the second their implementations.
_MIRRORS = (("headers", "kernels"), ("include", "src"))


def is_kernel_header(name: str) -> bool:
    return name.endswith(tuple(f"_kernel{suffix}" for suffix in _HEADER_SUFFIXES))


def header_of(tree: Tree, source: Path) -> Path | None:
    names = [source.stem + suffix for suffix in _HEADER_SUFFIXES]
    for include in tree.cpp(source).includes:
        if PurePosixPath(include.name).name in names and (path := tree.resolve(include)):
            return path
    folders = [*_mirrored(source.parent, to_headers=True), source.parent]
    if source.parent.name in _DEVICE_FOLDERS:
        folders.insert(0, source.parent.parent)
    for path in (folder / name for folder in folders for name in names):
        if os.path.isfile(path):
            return real_path(path)
    return _only([path for name in names for path in tree.index.named(name, source)])


def header_spelling(tree: Tree, include: Include, header: Path) -> str:
    """How to name `header` in the manner of `include`."""
    includer = include.file.path
    written = Path(include.name)
    if source := tree.resolve(include):
        step = os.path.relpath(header, source.parent)
        alike = os.path.normpath(written.parent / step)
        climbs_further = alike.startswith("..") and not include.name.startswith("..")
        if not climbs_further and tree.find(alike, includer) == header:
            return alike
    spellings = tree.spellings(header, includer)
    return min(spellings, key=lambda name: name.startswith(".."), default=str(header))


def customary_header(name: str) -> str:
    """The header that Paddle's layout gives the .cu file `name`, for when it cannot be opened."""
    path = PurePosixPath(name)
    folder = path.parent.parent if path.parent.name in _DEVICE_FOLDERS else path.parent
    return str(folder / f"{path.stem}.h")


def implementations_of(tree: Tree, header: Path) -> list[Path]:
    """The .cu files that may implement `header`, likeliest first."""
    name = f"{header.stem}.cu"
    folders = [
        *_mirrored(header.parent, to_headers=False),
        header.parent,
        *(header.parent / folder for folder in _DEVICE_FOLDERS),
    ]
    paths = [real_path(folder / name) for folder in folders if os.path.isfile(folder / name)]
    elsewhere = map(real_path, tree.index.named(name, header))
    return paths or [path for path in elsewhere if header_of(tree, path) == header]


def _mirrored(folder: Path, *, to_headers: bool) -> list[Path]:
    swaps = {impl: header for header, impl in _MIRRORS} if to_headers else dict(_MIRRORS)
    return [
        Path(*folder.parts[:index], swaps[part], *folder.parts[index + 1 :])
        for index, part in enumerate(folder.parts)
        if part in swaps
    ]


def _only(paths: list[Path]) -> Path | None:
    return real_path(paths[0]) if len(paths) == 1 else None
