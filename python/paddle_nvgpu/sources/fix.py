"""Plans the safe repairs. Nothing here writes to the disk."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from .cmake.interpreter import read_project
from .cmake.project import Repeat
from .cmake.syntax import Argument, Command
from .edits import argument_removals, line_after
from .findings import is_ignored
from .list_checks import overlapping_entries
from .pairing import header_of
from .placement import addition
from .swaps import obstacle, swap
from .text import Edit, TextFile
from .tree import Tree


class Repair(NamedTuple):
    path: Path
    message: str
    edits: list[Edit]


def fix(tree: Tree) -> tuple[Tree, list[Repair]]:
    """The tree as it is after the repairs, and the repairs."""
    done: list[Repair] = []
    for plan in (_drop_repeats, _swap_includes):
        # One repair can allow another: a .cu may be free to list once its own include is swapped.
        while repairs := plan(tree):
            tree = _repaired(tree, repairs)
            done += repairs
    if repairs := _settle_overlaps(tree):
        tree = _repaired(tree, repairs)
    return tree, done + repairs


def _repaired(tree: Tree, repairs: Iterable[Repair]) -> Tree:
    edits = ((repair.path, edit) for repair in repairs for edit in repair.edits)
    return Tree(tree.root, tree.defines, tree.workspace.edited(edits))


def _may_edit(tree: Tree, place: Argument | Command) -> bool:
    return tree.may_edit(place.file.path) and not is_ignored(place.file, place.line)


def _drop_repeats(tree: Tree) -> list[Repair]:
    doomed: dict[Command, dict[Argument, str]] = {}
    # What is a repeat only under these -D options is needed under others.
    plain = read_project(tree.root, {}, tree.workspace) if tree.defines else tree.project
    certain = {(r.entry.origin.file, r.entry.origin.start) for r in plain.repeats}
    for repeat in tree.project.repeats:
        if _can_drop(tree, repeat, certain):
            doomed.setdefault(repeat.command, {})[repeat.entry.origin] = repeat.entry.text
    repairs = []
    for command, paths in doomed.items():
        edits = argument_removals(command, set(paths))
        for path in paths.values():
            message = f"dropped the duplicate {tree.name_of(path)}"
            repairs.append(Repair(command.file.path, message, edits))
    return repairs


def _can_drop(tree: Tree, repeat: Repeat, certain: set[tuple[TextFile, int]]) -> bool:
    again, first = repeat.entry.origin, repeat.first.origin
    if again is first or again not in repeat.command.arguments or not _may_edit(tree, again):
        return False
    if "$<" in again.text or again.text.endswith(">"):
        return False
    if again.is_beside(first) and again.text == first.text:
        return True
    is_certain = first.runs_whenever(again) and (again.file, again.start) in certain
    return is_certain and again in tree.project.single_use


def _settle_overlaps(tree: Tree) -> list[Repair]:
    joins = {overlap.command: overlap.joined for overlap, _ in overlapping_entries(tree.project)}
    repairs = []
    for command, name in joins.items():
        words = [argument.text for argument in command.arguments]
        is_local = command.name in ("set", "list") and not {"PARENT_SCOPE", "CACHE"} & set(words)
        if is_local and name in words[:2] and re.fullmatch(r"[\w.+-]+", name):
            is_upper_case = command.file.text[command.start].isupper()
            text = f"{'LIST' if is_upper_case else 'list'}(REMOVE_DUPLICATES {name})"
            if _may_edit(tree, command):
                repairs.append(
                    Repair(command.file.path, f"added {text}", [line_after(command, text)])
                )
    return repairs


def _swap_includes(tree: Tree) -> list[Repair]:
    plans = {source: list(_plan_swaps(tree, source)) for source in tree.includers}
    plans = {source: plan for source, plan in plans.items() if plan}
    # A later filter may drop a new entry, and a recursive glob may find more than was meant.
    # Reading the edited project shows both.
    while plans:
        repairs = [repair for plan in plans.values() for repair in plan]
        listed = _repaired(tree, repairs).project.listed.keys()
        surprises = {path.name for path in listed ^ {*tree.project.listed, *plans}}
        if not surprises:
            return repairs
        innocent = {source: plan for source, plan in plans.items() if source.name not in surprises}
        plans = innocent if len(innocent) < len(plans) else {}
    return []


def _plan_swaps(tree: Tree, source: Path) -> Iterator[Repair]:
    includes = [include for include in tree.includers[source] if not obstacle(tree, include)]
    header = header_of(tree, source)
    if not includes or not header:
        return
    name = tree.name_of(source)
    for include in includes:
        message = f"included {tree.name_of(header)} in place of {name}"
        yield Repair(include.file.path, message, swap(tree, include, source, header))
    if source not in tree.project.listed and (added := addition(tree, source)):
        path, edit = added
        yield Repair(path, f"listed {name}", [edit])
