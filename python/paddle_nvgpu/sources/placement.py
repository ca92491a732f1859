"""Chooses the list, the place in it and the spelling for a source file that is to be added."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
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
    prefix: str
    base: Path


def addition(tree: Tree, source: Path) -> tuple[Path, Edit] | None:
    """Lists `source` beside its nearest relative, in a target that builds its includers."""
    anchors = sorted(_anchors(tree, source), key=lambda anchor: anchor.entry.origin.start)

    def likeness(anchor: _Anchor) -> tuple[int, bool, bool]:
        path = anchor.path
        return shared_depth(path.parent, source), path.suffix == ".cu", path.parent == source.parent

    if not anchors:
        return None
    best = max(anchors, key=likeness)
    peers = [
        a for a in anchors if likeness(a) == likeness(best) and a.entry.home == best.entry.home
    ]
    paths = [anchor.path for anchor in peers]
    preceding = [anchor for anchor in peers if anchor.path < source]
    anchor = preceding[-1] if preceding and paths == sorted(paths) else peers[-1]
    origin = anchor.entry.origin
    return origin.file.path, argument_after(origin, _spelling(tree, anchor, source))


def _anchors(tree: Tree, source: Path) -> Iterator[_Anchor]:
    project = tree.project
    needed_by = tree.includer_entries(source)
    texts = {entry.text for entry in needed_by}
    owners = [name for name, entries in project.lists.items() if texts & {e.text for e in entries}]
    names = {name for name in owners if name in project.targets} or set(project.lists)
    seen = set()
    for entry in (entry for name in sorted(names) for entry in project.lists[name]):
        origin = entry.origin
        if origin in seen or origin not in project.single_use:
            continue
        seen.add(origin)
        if not all(map(entry.is_built_with, needed_by or [Entry("")])):
            continue
        path = entry.pattern or entry.text
        written = _WRITTEN_PATH.fullmatch(origin.text)
        if written and entry.is_source and is_known(path) and tree.may_edit(origin.file.path):
            rest = os.path.normpath(written["rest"])
            if path.endswith(f"/{rest}"):
                base = real_path(path.removesuffix(rest))
                yield _Anchor(entry, base / rest, written["prefix"] or "", base)


def _spelling(tree: Tree, anchor: _Anchor, source: Path) -> str:
    """Starts from the deepest folder above `source` for which the project has a name."""
    starts = [(anchor.prefix, anchor.base)]
    starts += ((f"${{{name}}}/", folder) for name, folder in tree.project.trees.items())
    above = [start for start in starts if source.is_relative_to(start[1])]
    prefix, base = max(above, key=lambda start: len(start[1].parts), default=starts[0])
    return spelt_like(anchor.entry.origin, prefix, os.path.relpath(source, base))
