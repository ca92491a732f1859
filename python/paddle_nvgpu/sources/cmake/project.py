"""What reading a CMake project found out."""

from __future__ import annotations

import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from .patterns import could_match, has_wildcard
from .syntax import Argument, Command
from .values import BUILD_FOLDER, Entry, is_known


@dataclass(frozen=True)
class Repeat:
    """A path written into a list that is certain to have it already."""

    entry: Entry
    first: Entry
    command: Command


@dataclass
class Project:
    """The entries of lists are absolute paths, or start with an unknown variable."""

    root: Path
    # The sources of each target, and the file lists that nothing else takes up.
    lists: dict[str, list[Entry]] = field(default_factory=dict)
    targets: set[str] = field(default_factory=set)
    executables: set[str] = field(default_factory=set)
    # Pairs of a target and another that is linked into it.
    links: set[tuple[str, str]] = field(default_factory=set)
    # Files handed to commands whose effect is not known. They may well be compiled.
    mentioned: list[Entry] = field(default_factory=list)
    # Globs, removals, include() files and subdirectories that came to nothing.
    unmatched: list[Entry] = field(default_factory=list)
    # Items of list(REMOVE_ITEM), each with the entry that stays because it is spelt otherwise.
    idle_removals: list[tuple[Entry, Entry]] = field(default_factory=list)
    repeats: list[Repeat] = field(default_factory=list)
    removed: dict[Path, Command] = field(default_factory=dict)
    generated_names: set[str] = field(default_factory=set)
    include_folders: list[Path] = field(default_factory=list)
    # Variables that name a source tree, such as PADDLE_SOURCE_DIR.
    trees: dict[str, Path] = field(default_factory=dict)
    # Arguments that gave one entry in the whole project, so that an edit has one effect.
    single_use: set[Argument] = field(default_factory=set)

    def entries(self) -> Iterator[Entry]:
        for entries in self.lists.values():
            yield from entries

    def linked_with(self, targets: set[str]) -> set[str]:
        """`targets`, the libraries that take them in, and whatever else goes into those."""
        found = set(targets)
        while users := {a for a, b in self.links if b in found} - self.executables - found:
            found |= users
        while parts := {b for a, b in self.links if a in found} - found:
            found |= parts
        return found & self.targets

    @cached_property
    def listed(self) -> dict[Path, list[Entry]]:
        """The entries for each file, by its real path."""
        files: dict[Path, list[Entry]] = {}
        for entry in (*self.entries(), *self.mentioned):
            if is_known(entry.text):
                files.setdefault(real_path(entry.text), []).append(entry)
        return files

    @cached_property
    def owners(self) -> dict[str, set[str]]:
        """The targets that have each entry."""
        owners: dict[str, set[str]] = {}
        for name in self.targets:
            for entry in self.lists[name]:
                owners.setdefault(entry.text, set()).add(name)
        return owners

    @cached_property
    def _unknown_paths(self) -> dict[str, set[str]]:
        """Paths with an unknown part, by file name; under "" where that is open too."""
        paths: dict[str, set[str]] = {}
        for entry in (*self.entries(), *self.mentioned):
            if not is_known(entry.text) and not entry.text.startswith(BUILD_FOLDER):
                name = os.path.basename(entry.text)
                is_plain = is_known(name) and not has_wildcard(name)
                paths.setdefault(name if is_plain else "", set()).add(entry.text)
        return paths

    def may_list(self, path: Path) -> bool:
        """Whether a list has `path`, or could have it through an unknown variable."""
        patterns = (*self._unknown_paths.get(path.name, ()), *self._unknown_paths.get("", ()))
        return path in self.listed or any(could_match(pattern, str(path)) for pattern in patterns)


def real_path(path: str | Path) -> Path:
    """Like Path.resolve(), which raises on a loop of links before Python 3.13."""
    return Path(os.path.realpath(path))
