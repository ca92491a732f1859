"""Walks source folders, and finds the existing path nearest to a wrong one."""

from __future__ import annotations

import difflib
import operator
import os
import re
from collections.abc import Collection, Iterable, Iterator
from itertools import takewhile
from pathlib import Path

from .cmake.patterns import glob, has_wildcard

_OUTPUT_FOLDER = re.compile(
    r"\..*|_?build|(cmake-)?build-.*|CMakeFiles|_skbuild|node_modules|site-packages|__pycache__"
)
# What marks a build folder, a Python environment and another project's checkout.
_FOREIGN_MARKS = ("CMakeCache.txt", "pyvenv.cfg", "conda-meta", ".git")

# Above this similarity, a name in the same folder is taken for a misspelling of the wanted one.
_MISSPELT = 0.8
# Below this, a folder or a file in another folder has too little in common to be suggested.
_RELATED = 0.6


def walk(root: Path, skipped: Collection[Path] = ()) -> Iterator[Path]:
    """The files that belong to the project in `root`. Links to folders are not followed."""
    for parent, folders, names in os.walk(root):
        folders[:] = sorted(
            name
            for name in folders
            if not _OUTPUT_FOLDER.fullmatch(name)
            and Path(parent, name) not in skipped
            and not any(os.path.exists(Path(parent, name, mark)) for mark in _FOREIGN_MARKS)
        )
        yield from (Path(parent, name) for name in sorted(names) if not name.startswith("."))


def shared_depth(first: Path, second: Path) -> int:
    """How many leading folders two paths have in common."""
    return sum(takewhile(bool, map(operator.eq, first.parts, second.parts)))


class NameIndex:
    """The files of some source trees by name. A tree is walked when first needed."""

    def __init__(self, trees: Iterable[Path]) -> None:
        self._trees = sorted(set(trees), key=lambda tree: -len(tree.parts))
        self._names: dict[Path, dict[str, list[Path]]] = {}

    def named(self, name: str, near: Path) -> list[Path]:
        """The files called `name` in the tree that holds `near`, nearest first."""
        paths = self._tree_of(near).get(name, [])
        return sorted(paths, key=lambda path: (-shared_depth(path, near), len(path.parts)))

    def nearest(self, wanted: Path) -> Path | None:
        """The likeliest meaning of a path or pattern that matches nothing."""
        folder = _nearest_folder(wanted.parent)
        if folder and folder != wanted.parent and _matches(folder / wanted.name):
            return folder / wanted.name
        if moved := [path for path in self.named(wanted.name, wanted) if path != wanted]:
            return moved[0]
        siblings = [path.name for path in _matches(folder / "*")] if folder else []
        if not _closest(wanted.name, siblings, _MISSPELT) and (
            name := _closest(wanted.name, self._tree_of(wanted), _MISSPELT)
        ):
            return self.named(name, wanted)[0]
        alike = [name for name in siblings if name.endswith(wanted.suffix)]
        name = _closest(wanted.name, siblings, _MISSPELT) or _closest(wanted.name, alike, 0)
        if folder and name:
            return folder / name
        alike = [name for name in self._tree_of(wanted) if name.endswith(wanted.suffix)]
        name = _closest(wanted.name, alike, _RELATED)
        return self.named(name, wanted)[0] if name else None

    def _tree_of(self, path: Path) -> dict[str, list[Path]]:
        tree = next((tree for tree in self._trees if path.is_relative_to(tree)), None)
        if tree is None:
            return {}
        if tree not in self._names:
            names = self._names[tree] = {}
            for file in filter(os.path.exists, walk(tree)):
                names.setdefault(file.name, []).append(file)
        return self._names[tree]


def _matches(pattern: Path, *, folders: bool = False) -> list[Path]:
    paths = glob(str(pattern), recurse=False, list_folders=folders)
    return [Path(path) for path in paths if (os.path.isdir if folders else os.path.isfile)(path)]


def _nearest_folder(wanted: Path) -> Path | None:
    if has_wildcard(str(wanted)):
        return next(iter(_matches(wanted, folders=True)), None)
    if os.path.isdir(wanted):
        return wanted
    parent = _nearest_folder(wanted.parent)
    if parent is None:
        return None
    names = (path.name for path in _matches(parent / "*", folders=True))
    name = _closest(wanted.name, names, _RELATED)
    return parent / name if name else None


def _closest(name: str, candidates: Iterable[str], cutoff: float) -> str | None:
    by_lower_case = {candidate.lower(): candidate for candidate in candidates}
    matches = difflib.get_close_matches(name.lower(), by_lower_case, n=1, cutoff=cutoff)
    return by_lower_case[matches[0]] if matches else None
