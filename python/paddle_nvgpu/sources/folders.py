"""Walks source folders, and finds the existing path nearest to a wrong one."""

from __future__ import annotations

import difflib
import functools
import operator
import os
import re
from bisect import bisect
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
# How many names on each side of a wrong one, in each order, are compared with it.
_NEIGHBOURS = 16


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


class _Spellings:
    """A slip leaves the start or the end of a name whole, so the right name sorts near it."""

    def __init__(self, names: Iterable[str]) -> None:
        self._by_lower_case = {name.lower(): name for name in names}
        self._orders = {way: sorted(n[::way] for n in self._by_lower_case) for way in (1, -1)}

    def closest(self, name: str, cutoff: float) -> str | None:
        near: set[str] = set()
        for way, order in self._orders.items():
            at = bisect(order, name.lower()[::way])
            near.update(n[::way] for n in order[max(at - _NEIGHBOURS, 0) : at + _NEIGHBOURS])
        matches = difflib.get_close_matches(name.lower(), near, n=1, cutoff=cutoff)
        return self._by_lower_case[matches[0]] if matches else None


class NameIndex:
    """The files of some source trees by name. A tree is walked when first needed."""

    def __init__(self, trees: Iterable[Path]) -> None:
        self._trees = sorted(set(trees), key=lambda tree: -len(tree.parts))
        self._names = functools.cache(_files_by_name)
        self._in_folder = functools.cache(_spellings_in)
        self._in_tree = functools.cache(
            lambda tree, suffix: _Spellings(n for n in self._names(tree) if n.endswith(suffix))
        )

    def named(self, name: str, near: Path) -> list[Path]:
        """The files called `name` in the tree that holds `near`, nearest first."""
        paths = self._names(self._tree_of(near)).get(name, [])
        return sorted(paths, key=lambda path: (-shared_depth(path, near), len(path.parts)))

    def nearest(self, wanted: Path) -> Path | None:
        """The likeliest meaning of a path or pattern that matches nothing."""
        folder, tree = self._nearest_folder(wanted.parent), self._tree_of(wanted)
        if folder and folder != wanted.parent and _matches(folder / wanted.name):
            return folder / wanted.name
        if moved := [path for path in self.named(wanted.name, wanted) if path != wanted]:
            return moved[0]
        sibling = folder and self._in_folder(folder, "").closest(wanted.name, _MISSPELT)
        if not sibling and (name := self._in_tree(tree, "").closest(wanted.name, _MISSPELT)):
            return self.named(name, wanted)[0]
        if folder and (
            name := sibling or self._in_folder(folder, wanted.suffix).closest(wanted.name, 0)
        ):
            return folder / name
        name = self._in_tree(tree, wanted.suffix).closest(wanted.name, _RELATED)
        return self.named(name, wanted)[0] if name else None

    def _tree_of(self, path: Path) -> Path | None:
        return next((tree for tree in self._trees if path.is_relative_to(tree)), None)

    def _nearest_folder(self, wanted: Path) -> Path | None:
        if has_wildcard(str(wanted)):
            return next(iter(_matches(wanted, folders=True)), None)
        if os.path.isdir(wanted):
            return wanted
        parent = self._nearest_folder(wanted.parent)
        name = parent and self._in_folder(parent, "", folders=True).closest(wanted.name, _RELATED)
        return parent / name if parent and name else None


def _files_by_name(tree: Path | None) -> dict[str, list[Path]]:
    names: dict[str, list[Path]] = {}
    for file in filter(os.path.exists, walk(tree) if tree else ()):
        names.setdefault(file.name, []).append(file)
    return names


def _spellings_in(folder: Path, suffix: str, *, folders: bool = False) -> _Spellings:
    paths = _matches(folder / "*", folders=folders)
    return _Spellings(path.name for path in paths if path.name.endswith(suffix))


def _matches(pattern: Path, *, folders: bool = False) -> list[Path]:
    paths = glob(str(pattern), recurse=False, list_folders=folders)
    return [Path(path) for path in paths if (os.path.isdir if folders else os.path.isfile)(path)]
