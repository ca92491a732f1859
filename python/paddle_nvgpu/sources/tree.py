"""A project's lists together with its C++ files and what they include."""

from __future__ import annotations

import os
import stat
from collections.abc import Collection, Hashable, Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

from .cmake.interpreter import read_project
from .cmake.project import real_path
from .cmake.syntax import Argument, Command
from .cmake.values import HEADER_SUFFIXES, SOURCE_SUFFIXES, Entry
from .cpp import CppFile, Include
from .findings import shown
from .folders import NameIndex, walk
from .text import Workspace


class Tree:
    def __init__(self, root: Path, defines: Mapping[str, str], workspace: Workspace) -> None:
        self.root = root
        self.defines = defines
        self.workspace = workspace
        self.project = read_project(root, defines, workspace)
        self.index = NameIndex(self.project.trees.values())
        self._search_path = list(
            dict.fromkeys([*self.project.include_folders, *self.project.trees.values()])
        )
        self._parsed: dict[Path, CppFile] = {}
        self.placements: dict[Hashable, Any] = {}  # what placement.py has worked out

    @cached_property
    def own_files(self) -> Collection[Path]:
        """The real paths of the project's C++ and CUDA files, without Paddle's."""
        paddle = [path for name, path in self.project.trees.items() if name == "PADDLE_SOURCE_DIR"]
        paths = {
            real_path(path)
            for path in walk(self.root, skipped=paddle)
            if path.name.endswith(SOURCE_SUFFIXES + HEADER_SUFFIXES) and os.path.isfile(path)
        }
        return dict.fromkeys(sorted(path for path in paths if path.is_relative_to(self.root)))

    def cpp(self, path: Path) -> CppFile:
        if path not in self._parsed:
            self._parsed[path] = CppFile(self.workspace.read(path))
        return self._parsed[path]

    def resolve(self, include: Include) -> Path | None:
        return self.find(include.name, include.file.path)

    def find(self, name: str, includer: Path) -> Path | None:
        """The file that the compiler opens when `includer` includes `name`."""
        candidates = (folder / name for folder in (includer.parent, *self._search_path))
        return next((real_path(path) for path in candidates if os.path.isfile(path)), None)

    def spellings(self, path: Path, includer: Path) -> Iterator[str]:
        """The names under which `includer` can include `path`."""
        folders = [f for f in map(real_path, self._search_path) if path.is_relative_to(f)]
        for folder in (*folders, includer.parent):
            name = os.path.relpath(path, folder)
            if self.find(name, includer) == path:
                yield name

    @cached_property
    def cu_includes(self) -> list[Include]:
        return [
            include
            for path in self.own_files
            for include in self.cpp(path).includes
            if include.name.endswith(".cu")
        ]

    @cached_property
    def includers(self) -> dict[Path, list[Include]]:
        """The includes of each .cu file. One that cannot be resolved counts for any it fits."""
        includers: dict[Path, list[Include]] = {}
        for include in self.cu_includes:
            if path := self.resolve(include):
                paths = [path]
            else:
                named = map(real_path, self.index.named(Path(include.name).name, self.root))
                paths = [path for path in named if str(path).endswith(f"/{include.name}")]
            for path in paths:
                includers.setdefault(path, []).append(include)
        return includers

    def includer_entries(self, source: Path) -> list[Entry]:
        """The list entries of the files that include `source`."""
        paths = {include.file.path for include in self.includers[source]}
        return [entry for path in paths for entry in self.project.listed.get(path, ())]

    def name_of(self, path: str | Path) -> str:
        """`path` for a message: from the project's folder, or else from a variable's."""
        if not Path(path).is_relative_to(self.root):
            for name, folder in self.project.trees.items():
                if folder in Path(path).parents:
                    return f"${{{name}}}/{shown(path, folder)}"
        return shown(path, self.root)

    def place_of(self, place: Argument | Command | Include) -> str:
        return f"{self.name_of(place.file.path)}:{place.line}"

    def may_edit(self, path: Path) -> bool:
        return path.is_relative_to(self.root) and bool(path.stat().st_mode & stat.S_IWUSR)

    def is_built(self, path: Path) -> bool:
        return path in self.includers or self.project.may_list(path)
