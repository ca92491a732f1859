"""Findings that come from comparing the lists with the files and their includes."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from .cpp import CppFile
from .findings import Finding
from .pairing import (
    customary_header,
    header_of,
    header_spelling,
    implementations_of,
    is_kernel_header,
)
from .swaps import obstacle
from .tree import Tree


def unreached_sources(tree: Tree) -> Iterator[Finding]:
    for path in tree.own_files:
        if path.suffix == ".cu" and not tree.is_built(path):
            message = f"no list reaches {tree.name_of(path)} and no file includes it"
            yield Finding(path, 1, "unreached", message + _removal(tree, path))


def included_sources(tree: Tree) -> Iterator[Finding]:
    for include in tree.cu_includes:
        source = tree.resolve(include)
        message = f'includes the source file "{include.name}"'
        if source is None:
            message += ", which was not found; its header is probably "
            message += f'"{customary_header(include.name)}"'
        elif header := header_of(tree, source):
            message += f'; include "{header_spelling(tree, include, header)}" instead'
            if reason := obstacle(tree, include):
                message += f" (by hand: {reason})"
        else:
            message += f"; declare what it defines in {source.stem}.h and include that instead"
        yield Finding(include.file.path, include.line, "cu-include", message)


def unlisted_kernels(tree: Tree) -> Iterator[Finding]:
    for file in map(tree.cpp, tree.own_files):
        if not file.registers_kernels and "register" not in tree.name_of(file.file.path):
            continue
        for include in file.includes:
            header = tree.resolve(include) if is_kernel_header(include.name) else None
            sources = implementations_of(tree, header) if header else []
            if header and sources and not _is_implemented(tree, file, header, sources):
                message = (
                    f'"{include.name}" is included for registration, but '
                    f"{tree.name_of(sources[0])} is in no list{_removal(tree, sources[0])}"
                )
                yield Finding(file.file.path, include.line, "unlisted-kernel", message)


def _is_implemented(tree: Tree, registration: CppFile, header: Path, sources: list[Path]) -> bool:
    """Whether one of `sources` is built, or the project has put its own code in their place."""
    if any(map(tree.is_built, sources)):
        return True
    included = set(filter(None, map(tree.resolve, registration.includes))) - {header}
    defined = registration.definitions.union(*(tree.cpp(path).definitions for path in included))
    originals = tree.cpp(sources[0]).definitions
    if any(n.endswith("Kernel") or n in originals for n in defined & tree.cpp(header).names):
        return True
    if sources[0] in tree.own_files:
        return False
    namesakes = tree.index.named(sources[0].name, tree.root)
    return any(path in tree.own_files and tree.is_built(path) for path in namesakes)


def _removal(tree: Tree, path: Path) -> str:
    command = tree.project.removed.get(path)
    return f" (removed at {tree.place_of(command)})" if command else ""
