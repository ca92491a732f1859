"""Checks that each op family in paddle-nvgpu's own layout has all four of its files."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from .findings import Finding
from .tree import Tree


class _Part(NamedTuple):
    role: str
    folder: str
    prefix: str
    suffix: str
    other_folders: tuple[str, ...] = ()  # inside `folder`, but holding no families

    def path(self, root: Path, family: Path) -> Path:
        return root / self.folder / family.parent / f"{self.prefix}{family.name}{self.suffix}"

    def family(self, root: Path, path: Path) -> Path | None:
        """The area and stem, such as math/unary, if `path` is this part of a family."""
        if not path.is_relative_to(root / self.folder) or not path.name.endswith(self.suffix):
            return None
        relative = path.relative_to(root / self.folder)
        if relative.parts[0] in self.other_folders:
            return None
        return relative.parent / path.name.removesuffix(self.suffix)


_HEADER = _Part("header", "headers", "", "_kernel.h")
_IMPLEMENTATION = _Part(
    "implementation", "kernels", "", "_kernel.cu", ("device", "jit", "libraries", "primitives")
)
_REGISTRATION = _Part("registration", "backends/gpu/register", "", ".cc", ("cpu_route",))
_TEST = _Part("test", "tests", "test_", ".py")


def incomplete_ops(tree: Tree) -> Iterator[Finding]:
    root = tree.root
    register, headers = root / _REGISTRATION.folder, root / _HEADER.folder
    if not (register.is_dir() or (register.parent.is_dir() and headers.is_dir())):
        return
    for family, witness in _families(tree).items():
        for part in (_HEADER, _IMPLEMENTATION, _REGISTRATION, _TEST):
            path = part.path(root, family)
            if not path.is_file():
                message = f"op {family.name} has no {part.role}; expected {tree.name_of(path)}"
                yield Finding(witness, 1, "incomplete-op", message)


def _families(tree: Tree) -> dict[Path, Path]:
    """Each family, with the first of its files. A test alone makes no family."""
    families: dict[Path, Path] = {}
    for part in (_HEADER, _IMPLEMENTATION, _REGISTRATION):
        for path in tree.own_files:
            family = part.family(tree.root, path)
            if not family:
                continue
            if part is _REGISTRATION and (
                _is_shared_helper(tree, path) or _continues_a_family(path)
            ):
                continue
            families.setdefault(family, path)
    return families


def _is_shared_helper(tree: Tree, path: Path) -> bool:
    return path.parent == tree.root / _REGISTRATION.folder and not tree.cpp(path).registers_kernels


def _continues_a_family(path: Path) -> bool:
    """A registration that outgrows `S.cc` goes on in the folder `S/`."""
    return path.parent.with_name(path.parent.name + _REGISTRATION.suffix).is_file()
