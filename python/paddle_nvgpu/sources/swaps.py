"""Replaces the include of a .cu file with that of its header, where this is safe."""

from __future__ import annotations

import re
from pathlib import Path

from .cmake.values import HEADER_SUFFIXES, covers
from .cpp import Include
from .edits import removal
from .findings import is_ignored
from .pairing import header_of, header_spelling, is_kernel_header
from .placement import addition
from .text import Edit
from .tree import Tree

_REGISTRY_HEADERS = ("phi/core/kernel_registry.h", "phi/extension.h")
_LINT_WAIVER = re.compile(r"\s*//\s*NOLINT\S*\s*")


def obstacle(tree: Tree, include: Include) -> str | None:
    """Why swapping `include` for its header might break the build, if it might."""
    source = tree.resolve(include)
    if source is None:
        return "the file was not found"
    if reason := _own_obstacle(tree, include, source):
        return reason
    project = tree.project
    if entries := project.listed.get(source):
        users = tree.includer_entries(source)
        if all(covers({e.guard - user.guard for e in entries}) for user in users):
            return None
        return "only some configurations list it"
    if project.may_list(source):
        return "an unknown variable may list it already"
    if command := project.removed.get(source):
        return f"it is removed from the lists at {tree.place_of(command)}"
    includers = [other.file.path for other in tree.includers[source]]
    if not any(path.suffix in HEADER_SUFFIXES or tree.is_built(path) for path in includers):
        return "the including file is in no list itself"
    for other in tree.includers[source]:
        place = tree.place_of(other)
        if other.is_conditional:
            return f"the include at {place} depends on an #if, and a list entry would not"
        if _own_obstacle(tree, other, source):
            return f"the include at {place} must stay, so listing it would define everything twice"
    return None if addition(tree, source) else "no list was found that could take it"


def _own_obstacle(tree: Tree, include: Include, source: Path) -> str | None:
    header = header_of(tree, source)
    if header is None or header == include.file.path:
        return "it has no other header"
    if is_ignored(include.file, include.line):
        return "the line is marked to be ignored"
    if not tree.may_edit(include.file.path):
        return "the including file is read-only"
    if macros := sorted(include.earlier_macros & tree.cpp(source).names):
        return f"it depends on the macro {macros[0]}, which is defined here"
    for name, other_header in _beyond_header(tree, include, source, header).items():
        if other_header is None:
            return f"that header does not declare {name}"
    return None


def _beyond_header(
    tree: Tree, include: Include, source: Path, header: Path
) -> dict[str, str | None]:
    """The names that `header` would not supply, each with another kernel header that does."""
    if not tree.cpp(header).declares_functions:
        return {}
    includer, included = tree.cpp(include.file.path), tree.cpp(source)
    defined = set(included.definitions)
    other_headers = {}
    for other in included.includes:
        path = tree.find(other.name, include.file.path)
        if path and other.name.endswith("_impl.h"):  # where Paddle keeps many kernels' bodies
            defined.update(name for name in tree.cpp(path).definitions if name.endswith("Kernel"))
        elif path and is_kernel_header(other.name):
            other_headers[other.name] = tree.cpp(path).names
    used = defined & includer.names - includer.definitions
    return {
        name: next((other for other, names in other_headers.items() if name in names), None)
        for name in sorted(used - _declared(tree, include, header))
    }


def _declared(tree: Tree, include: Include, header: Path) -> set[str]:
    """The names in the headers that the including file sees after the swap, two levels deep."""

    def headers_of(path: Path) -> set[Path]:
        includes = (i for i in tree.cpp(path).includes if not i.name.endswith(".cu"))
        return set(filter(None, map(tree.resolve, includes)))

    headers = {header} | headers_of(include.file.path)
    return {
        name for path in headers.union(*map(headers_of, headers)) for name in tree.cpp(path).names
    }


def swap(tree: Tree, include: Include, source: Path, header: Path) -> list[Edit]:
    file = include.file
    others = [other for other in tree.cpp(file.path).includes if not other.is_conditional]
    if any(tree.resolve(other) == header for other in others):
        after = file.after(include.end)
        waiver = len(after) if _LINT_WAIVER.fullmatch(after) else 0
        edit = removal(file, include.start, include.end + waiver)
    else:
        edit = Edit(include.name_start, include.end - 1, header_spelling(tree, include, header))
    headers = filter(None, _beyond_header(tree, include, source, header).values())
    edits = [edit, *(_include_before(include, name) for name in headers)]
    if registry := _borrowed_registry(tree, file.path, source):
        edits.append(_include_before((others or [include])[0], registry))
    return edits


def _include_before(include: Include, name: str) -> Edit:
    start = include.start - len(include.file.before(include.start))
    return Edit(start, start, f'#include "{name}"{include.file.newline_at(start)}')


def _borrowed_registry(tree: Tree, includer: Path, source: Path) -> str | None:
    """The header of the registration macros, if `includer` gets it only through `source`."""

    def registries(path: Path) -> list[str]:
        return [i.name for i in tree.cpp(path).includes if i.name.endswith(_REGISTRY_HEADERS)]

    if tree.cpp(includer).registers_kernels and not registries(includer):
        return next(iter(registries(source)), None)
    return None
