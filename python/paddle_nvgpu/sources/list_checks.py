"""Findings in the CMake lists themselves."""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from .cmake.patterns import glob, has_wildcard
from .cmake.project import Project
from .cmake.values import BUILD_FOLDER, UNKNOWN, Entry, Fact, Overlap, is_known, readable
from .findings import Finding, shown
from .tree import Tree

_ROOTED = re.compile(r"\$\{(?!CMAKE_|PROJECT_)([A-Z_\d]+)\}(/[^$]*)")

# With this many paths below a variable and none of them right, the variable is what is wrong.
_MANY_PATHS = 10


def unknown_variables(tree: Tree) -> Iterator[Finding]:
    dependents: dict[str, list[Entry]] = {}
    for entry in _all_paths(tree.project):
        if BUILD_FOLDER not in entry.text and not _is_optional(entry):
            for name in UNKNOWN.findall(entry.text):
                dependents.setdefault(name, []).append(entry)
    for name, entries in dependents.items():
        if name.startswith("ENV{"):
            name, advice = name[4:-1], "set it in the environment"
        else:
            advice = f"pass -D {name}=VALUE"
        count = _count_of_paths(entries)
        message = f"unknown variable {name} leaves {count} unchecked; {advice}"
        yield Finding.at(_first(entries).origin, "unknown-variable", message)


def missing_paths(tree: Tree) -> Iterator[Finding]:
    by_root: dict[tuple[str, str] | None, list[Entry]] = {}
    for entry in _all_paths(tree.project):
        if _is_missing(tree.project, entry):
            by_root.setdefault(_root_of(entry), []).append(entry)
    for root, entries in by_root.items():
        if root and _is_wrong_root(tree.project, root[1], len(entries)):
            name, folder = root
            state = shown(folder, tree.root) if folder else "empty"
            message = f"{name} is {state}, which leaves {_count_of_paths(entries)} missing"
            advice = f"pass -D {name}=FOLDER"
            yield Finding.at(_first(entries).origin, "missing", f"{message}; {advice}")
        else:
            yield from (_missing_path(tree, entry) for entry in entries)


def _missing_path(tree: Tree, entry: Entry) -> Finding:
    verb = "matches nothing" if has_wildcard(entry.text) else "does not exist"
    message = f"{tree.name_of(entry.text)} {verb}"
    if nearest := tree.index.nearest(Path(entry.text)):
        message += f"; nearest is {tree.name_of(nearest)}"
    return Finding.at(entry.origin, "missing", message)


def idle_removals(tree: Tree) -> Iterator[Finding]:
    for item, kept in tree.project.idle_removals:
        message = f"{item.text} is not removed, since the list spells it {kept.text}"
        yield Finding.at(item.origin, "missing", readable(message))


def duplicates(tree: Tree) -> Iterator[Finding]:
    for repeat in tree.project.repeats:
        first = tree.place_of(repeat.first.origin)
        message = f"{tree.name_of(repeat.entry.text)} is listed twice; first at {first}"
        yield Finding.at(repeat.entry.origin, "duplicate", message)


def overlaps(tree: Tree) -> Iterator[Finding]:
    for (overlap, second_list), entries in overlapping_entries(tree.project).items():
        names = sorted({tree.name_of(entry.text) for entry in entries})
        files = ", ".join(names[:3]) + (f" and {len(names) - 3} more" if names[3:] else "")
        joined = readable(overlap.joined)
        if second_list in (overlap.first_list, overlap.joined):
            subject = f"{joined} gets {files} twice"
        else:
            subject = f"{overlap.first_list} and {second_list} both have {files}, and are joined"
        is_variable = overlap.command.name in ("set", "list")
        remedy = f"list(REMOVE_DUPLICATES {joined if is_variable else '...'})"
        yield Finding.at(overlap.command, "overlap", f"{readable(subject)} without {remedy}")


def overlapping_entries(project: Project) -> dict[tuple[Overlap, str], list[Entry]]:
    """The entries that reach a target twice, by the join and the list that they came from."""
    groups: dict[tuple[Overlap, str], list[Entry]] = {}
    for entries in project.lists.values():
        counts = Counter(entry.text for entry in entries)
        for entry in entries:
            if entry.overlap and counts[entry.text] > 1:
                groups.setdefault((entry.overlap, entry.home), []).append(entry)
    return groups


def _all_paths(project: Project) -> list[Entry]:
    """Each path or pattern once for each place that names it. Glob matches need no check."""
    entries = (*project.unmatched, *(entry for entry in project.entries() if not entry.pattern))
    return list({(entry.origin, entry.text): entry for entry in entries}.values())


def _is_optional(entry: Entry) -> bool:
    """Whether `entry` is a whole variable that the project uses only if it has been set."""
    whole = UNKNOWN.fullmatch(entry.text)
    return bool(whole and entry.guard & {Fact(entry.text), Fact(f"DEFINED {whole[1]}")})


def _is_missing(project: Project, entry: Entry) -> bool:
    return (
        is_known(entry.text)
        and os.path.basename(entry.text) not in project.generated_names
        and not os.path.exists(entry.text)
    )


def _root_of(entry: Entry) -> tuple[str, str] | None:
    """The name and value of the variable that starts `entry`."""
    written = _ROOTED.fullmatch(entry.origin.text)
    if not written or not entry.text.endswith(written[2]):
        return None
    return written[1], entry.text.removesuffix(written[2])


def _is_wrong_root(project: Project, folder: str, missing_count: int) -> bool:
    if not folder or not glob(f"{folder}/*", recurse=False, list_folders=True):
        return True
    return missing_count >= _MANY_PATHS and not any(
        (root := _root_of(entry)) and root[1] == folder and os.path.exists(entry.text)
        for entry in project.entries()
    )


def _first(entries: Iterable[Entry]) -> Entry:
    return min(entries, key=lambda entry: (entry.origin.file.path, entry.origin.start))


def _count_of_paths(entries: Iterable[Entry]) -> str:
    count = len({entry.text for entry in entries})
    return "1 path" if count == 1 else f"{count} paths"
