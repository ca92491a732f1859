"""Chooses the list, the place in it and the spelling for a source file that is to be added."""

from __future__ import annotations

import functools
import os
import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from .cmake.project import real_path
from .cmake.values import Entry, is_known
from .edits import argument_after, spelt_like
from .folders import shared_depth
from .text import Edit
from .tree import Tree

_WRITTEN_PATH = re.compile(r"(?P<prefix>.*\}/)?(?P<rest>[^$<>{};]+)")


class _Anchor(NamedTuple):
    """An entry whose argument is `prefix` and then a path from the folder `base`."""

    entry: Entry
    path: Path
    folder: Path
    prefix: str
    base: Path


def addition(tree: Tree, source: Path) -> tuple[Path, Edit] | None:
    """Lists `source` beside its nearest relative, in a target linked with its includers."""
    users = tree.includer_entries(source)
    project = tree.project
    owners = {name for entry in users for name in project.owners.get(entry.text, ())}
    # Sources that agree in these have the same relatives, and finding them reads every list.
    conditions = frozenset((e.guard, e.origin.file, e.origin.branches) for e in users)
    key = frozenset(owners), conditions, source.parent
    if key not in tree.placements:
        peers = _peers(tree, owners, users, source.parent)
        paths = [anchor.path for anchor in peers]
        tree.placements[key] = peers, paths if paths == sorted(paths) else []
    peers, sorted_paths = tree.placements[key]
    if not peers:
        return None
    anchor = peers[bisect_left(sorted_paths, source) - 1]  # or the last
    origin = anchor.entry.origin
    return origin.file.path, argument_after(origin, _spelling(tree, anchor, source))


def _peers(tree: Tree, owners: set[str], users: list[Entry], folder: Path) -> list[_Anchor]:
    project = tree.project
    lists = sorted(project.linked_with(owners) or project.lists, key=lambda n: (n not in owners, n))
    anchors = list(
        _anchors(tree, (entry for name in lists for entry in project.lists[name]), users)
    )
    likeness = [
        (shared_depth(a.folder, folder), a.path.suffix == ".cu", a.folder == folder)
        for a in anchors
    ]
    most = max(likeness, default=None)
    best = [anchor for anchor, value in zip(anchors, likeness, strict=True) if value == most]
    return sorted(
        (anchor for anchor in best if anchor.entry.home == best[0].entry.home),
        key=lambda anchor: anchor.entry.origin.start,
    )


def _anchors(tree: Tree, entries: Iterable[Entry], users: list[Entry]) -> Iterator[_Anchor]:
    """The entries beside which a new one would be built whenever one of `users` is."""
    seen = set()
    may_edit = functools.cache(tree.may_edit)
    for entry in entries:
        origin = entry.origin
        if origin in seen or origin not in tree.project.single_use:
            continue
        seen.add(origin)
        if not all(map(entry.is_built_with, users or [Entry("")])):
            continue
        if entry.is_source and may_edit(origin.file.path) and (anchor := _anchor(entry)):
            yield anchor


@functools.lru_cache(maxsize=1 << 12)  # each new folder looks at the whole list again
def _anchor(entry: Entry) -> _Anchor | None:
    path = entry.pattern or entry.text
    written = _WRITTEN_PATH.fullmatch(entry.origin.text)
    rest = os.path.normpath(written["rest"]) if written else ""
    if not (written and is_known(path) and path.endswith(f"/{rest}")):
        return None
    base = real_path(path.removesuffix(rest))
    return _Anchor(entry, base / rest, (base / rest).parent, written["prefix"] or "", base)


def _spelling(tree: Tree, anchor: _Anchor, source: Path) -> str:
    """Starts from the deepest folder above `source` for which the project has a name."""
    starts = [(anchor.prefix, anchor.base)]
    script = anchor.entry.origin.file.text
    for name, folder in tree.project.trees.items():
        if name == "CMAKE_SOURCE_DIR" or f"${{{name}}}" in script:
            starts.append((f"${{{name}}}/", folder))
    above = [start for start in starts if source.is_relative_to(start[1])]
    prefix, base = max(above, key=lambda start: len(start[1].parts), default=starts[0])
    return spelt_like(anchor.entry.origin, prefix, os.path.relpath(source, base))
