"""The state that commands read and change."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from pathlib import Path

from ..text import Workspace
from .expansion import Expander
from .project import Project
from .syntax import Command
from .values import Entry, Value, unknown
from .variables import Variables


class Context:
    def __init__(self, root: Path, defines: Mapping[str, str], workspace: Workspace) -> None:
        self.workspace = workspace
        self.project = Project(root)
        self.variables = Variables(defines)
        self.expand = Expander(self.variables)
        self.folder = root  # CMAKE_CURRENT_SOURCE_DIR
        # The last join of each list in each folder, and its entries by path, for the next APPEND.
        self.joins: dict[tuple[str, Path], tuple[Value, dict[str, list[Entry]]]] = {}

    def is_overridden(self, name: str, command: Command) -> bool:
        """Whether -D has set `name` and `command` would discard that value.

        CMake would let the project win. Here -D must also reach a variable that the project
        computes, since it is how users point at a Paddle checkout of their own.
        """
        return name in self.variables.defines and not any(
            f"${{{name}}}" in argument.text for argument in command.arguments
        )

    def assign(self, name: str, value: Value, command: Command) -> None:
        if not self.is_overridden(name, command):
            self.variables.set(name, value)

    def assign_unknown(self, name: str, command: Command) -> None:
        self.assign(name, (Entry(unknown(name)),), command)


Handler = Callable[[Context, Command], None]
