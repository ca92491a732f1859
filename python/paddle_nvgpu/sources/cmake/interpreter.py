"""Follows a project's control flow. Where a condition is open, it takes both branches."""

from __future__ import annotations

import enum
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path

from ..text import Workspace
from . import file_commands, list_commands, string_commands, target_commands
from .conditions import decide
from .context import Context
from .loops import MAX_ITERATIONS, loop_rows
from .project import Project, real_path
from .syntax import Command, Node, parse
from .values import BUILD_FOLDER, Entry, Fact, absolute, is_file_list, is_known
from .variables import Scope, literal

_HANDLERS = (
    file_commands.HANDLERS
    | list_commands.HANDLERS
    | string_commands.HANDLERS
    | target_commands.HANDLERS
)
# Commands that may name a source file without compiling it.
_INERT = ("message", "install", "source_group", "option")

# Recursion that hangs on an open condition never ends, and Python's stack is finite.
_MAX_DEPTH = 40
_MAX_RECURSION = 6


class _Flow(enum.Enum):
    NEXT = "next"
    CONTINUE = "continue"
    BREAK = "break"
    RETURN = "return"


def read_project(root: Path, defines: Mapping[str, str], workspace: Workspace) -> Project:
    """Reads the project in the real, absolute folder `root`. Runs and writes nothing."""
    return _Interpreter(root, defines, workspace).run()


class _Interpreter:
    def __init__(self, root: Path, defines: Mapping[str, str], workspace: Workspace) -> None:
        self._context = Context(root, defines, workspace)
        self._project = self._context.project
        self._variables = self._context.variables
        self._expand = self._context.expand
        self._files: dict[Path, list[Node]] = {}
        self._guarded_files: set[Path] = set()
        self._callables: dict[str, Node] = {}
        self._stack: list[str | Path] = []  # the files and callables that are running

    def run(self) -> Project:
        root = self._project.root
        self._set_builtins(CMAKE_SOURCE_DIR=root, PROJECT_SOURCE_DIR=root)
        self._set_builtins(CMAKE_BINARY_DIR=BUILD_FOLDER, PROJECT_BINARY_DIR=BUILD_FOLDER)
        self._run_folder(root)
        self._keep_unused_lists(self._variables.cache)
        for name in ("CMAKE_SOURCE_DIR", "PADDLE_SOURCE_DIR", *self._variables.defines):
            for entry in self._variables.get(name) or ():
                if entry.text and os.path.isdir(root / entry.text):
                    self._project.trees[name] = real_path(root / entry.text)
        self._project.single_use = {arg for arg, count in self._expand.yields.items() if count == 1}
        return self._project

    def _set_builtins(self, **values: str | Path) -> None:
        self._variables.current.values |= {k: (Entry(str(v)),) for k, v in values.items()}

    @contextmanager
    def _restoring(self, *names: str) -> Iterator[None]:
        saved = {name: self._variables.current.values.get(name, ()) for name in names}
        yield
        self._variables.current.values |= saved

    def _run_folder(self, folder: Path) -> None:
        outer, self._context.folder = self._context.folder, folder
        self._set_builtins(CMAKE_CURRENT_SOURCE_DIR=folder, CMAKE_CURRENT_BINARY_DIR=BUILD_FOLDER)
        self._run_file(folder / "CMakeLists.txt")
        self._keep_unused_lists(self._variables.current)
        self._context.folder = outer

    def _keep_unused_lists(self, scope: Scope) -> None:
        """A list that no known command takes up is presumed to be compiled by some other."""
        folder = self._context.folder
        for name in sorted(scope.unused):
            value = scope.values.get(name, ())
            if is_file_list(value) and any(entry.is_source for entry in value):
                self._project.lists[f"{name} in {folder}"] = [
                    entry.located(folder).under(self._variables.guard)
                    for entry in value
                    if entry.text and "$<" not in entry.text
                ]

    def _run_file(self, path: Path) -> None:
        real = real_path(path)
        if real in self._stack or real in self._guarded_files:
            return
        if real not in self._files:
            self._files[real] = parse(self._context.workspace.read(real))
        with self._restoring("CMAKE_CURRENT_LIST_DIR", "CMAKE_CURRENT_LIST_FILE"):
            self._set_builtins(CMAKE_CURRENT_LIST_DIR=path.parent, CMAKE_CURRENT_LIST_FILE=path)
            self._run_nested(real, self._files[real])

    def _run_nested(self, name: str | Path, body: Sequence[Node]) -> _Flow:
        if len(self._stack) >= _MAX_DEPTH or self._stack.count(name) >= _MAX_RECURSION:
            return _Flow.NEXT
        self._stack.append(name)
        flow = self._run(body)
        self._stack.pop()
        return flow

    def _run(self, nodes: Sequence[Node]) -> _Flow:
        for index, node in enumerate(nodes):
            if node.command.name not in ("if", "elseif"):
                flow = self._run_command(node)
            elif isinstance(outcome := self._decide(node.command), bool):
                flow = self._run(node.body if outcome else node.otherwise)
            elif _leaves(node.body) or _leaves(node.otherwise):
                # What follows belongs to the branch that does not leave.
                rest = nodes[index + 1 :]
                return self._fork(outcome, [*node.body, *rest], [*node.otherwise, *rest])
            else:
                flow = self._fork(outcome, node.body, node.otherwise)
            if flow is not _Flow.NEXT:
                return flow
        return _Flow.NEXT

    def _decide(self, command: Command) -> bool | Fact:
        return decide(command.arguments, self._variables, self._expand)

    def _fork(self, fact: Fact, if_true: Sequence[Node], if_false: Sequence[Node]) -> _Flow:
        variables = self._variables
        before = variables.snapshot()
        with variables.assuming(frozenset({fact})):
            true_flow = self._run(if_true)
        after_true, variables.scopes = variables.scopes, before
        with variables.assuming(frozenset({fact.negated()})):
            false_flow = self._run(if_false)
        variables.merge(fact, after_true, variables.scopes)
        return true_flow if true_flow is false_flow else _Flow.NEXT

    def _run_command(self, node: Node) -> _Flow:
        command = node.command
        match command.name:
            case "return" | "break" | "continue":
                self._propagate(command)
                return _Flow(command.name)
            case "block" if [a.text for a in command.arguments] == ["SCOPE_FOR", "POLICIES"]:
                return self._run(node.body)
            case "block":
                with self._variables.nested():
                    flow = self._run(node.body)
                    self._propagate(command)
                return flow
            case "include_guard":
                self._guarded_files.add(command.file.path)
            case name if name in self._callables and name not in _HANDLERS:
                return self._call(self._callables[name], command)
            case name if name in _INERT or not command.arguments:
                pass
            case "foreach":
                return self._foreach(node)
            case "while":
                return self._while(node)
            case "function" | "macro":
                self._callables[self._expand.word(command.arguments[0]).lower()] = node
            case "include":
                self._include(command)
            case "add_subdirectory":
                self._add_subdirectory(command)
            case name:
                _HANDLERS.get(name, target_commands.mention)(self._context, command)
        return _Flow.NEXT

    def _propagate(self, command: Command) -> None:
        words = [self._expand.word(argument) for argument in command.arguments]
        for name in words[words.index("PROPAGATE") + 1 :] if "PROPAGATE" in words else ():
            self._variables.mark_used(name)
            self._variables.set_in_parent(name, self._variables.get(name) or ())

    def _call(self, definition: Node, command: Command) -> _Flow:
        variables = self._variables
        parameters = [argument.text for argument in definition.command.arguments[1:]]
        places = self._expand.positional(command.arguments)
        arguments = dict(zip(parameters, places, strict=False))
        arguments |= {f"ARGV{index}": place for index, place in enumerate(places)}
        arguments["ARGC"] = literal(str(len(places)))
        arguments["ARGV"] = tuple(entry for place in places for entry in place)
        arguments["ARGN"] = tuple(entry for place in places[len(parameters) :] for entry in place)
        is_macro = definition.command.name == "macro"
        outer = variables.macro_arguments
        variables.macro_arguments = arguments if is_macro else {}
        with nullcontext() if is_macro else variables.nested():
            if not is_macro:
                variables.current.values |= arguments
                folder = definition.command.file.path.parent
                self._set_builtins(CMAKE_CURRENT_FUNCTION_LIST_DIR=folder)
            flow = self._run_nested(command.name, definition.body)
        variables.macro_arguments = outer
        return flow if is_macro else _Flow.NEXT

    def _foreach(self, node: Node) -> _Flow:
        if all(child.command.name in _INERT for child in node.body):
            return _Flow.NEXT  # printing a list does not use it
        names, rows = loop_rows(self._context, node.command)
        flow = _Flow.NEXT
        self._variables.loop_variables += names
        with self._restoring(*names):
            for row in rows:
                self._variables.current.values |= dict(zip(names, row, strict=False))
                # An item that only some configurations have runs the body only in those.
                flow = self._run_under(
                    sorted(row[0][0].guard if row[0] else (), key=str), node.body
                )
                if flow in (_Flow.BREAK, _Flow.RETURN):
                    break
        del self._variables.loop_variables[-len(names) :]
        return flow if flow is _Flow.RETURN else _Flow.NEXT

    def _run_under(self, facts: Sequence[Fact], body: Sequence[Node]) -> _Flow:
        variables = self._variables
        if not facts:
            return self._run(body)
        before = variables.snapshot()
        with variables.assuming(frozenset(facts[:1])):
            self._run_under(facts[1:], body)
        variables.merge(facts[0], variables.scopes, before)
        return _Flow.NEXT

    def _while(self, node: Node) -> _Flow:
        for _ in range(MAX_ITERATIONS):
            outcome = self._decide(node.command)
            if isinstance(outcome, Fact):
                return self._run_under([outcome], node.body)
            flow = self._run(node.body) if outcome else _Flow.BREAK
            if flow in (_Flow.BREAK, _Flow.RETURN):
                return flow if flow is _Flow.RETURN else _Flow.NEXT
        return _Flow.NEXT

    def _include(self, command: Command) -> None:
        is_optional = any(argument.text == "OPTIONAL" for argument in command.arguments)
        modules = [entry.text for entry in self._variables.get("CMAKE_MODULE_PATH") or ()]
        for entry in self._expand.entries(command.arguments[0]):
            names = [*(f"{folder}/{entry.text}.cmake" for folder in modules), entry.text]
            paths = [absolute(name, self._context.folder) for name in names]
            if found := next(filter(os.path.isfile, paths), None):
                with self._variables.assuming(entry.guard):
                    self._run_file(Path(found))
            # A bare name may be one of CMake's own modules.
            elif (
                entry.text.endswith((".cmake", ".txt")) and is_known(entry.text) and not is_optional
            ):
                self._project.unmatched.append(entry.located(self._context.folder))

    def _add_subdirectory(self, command: Command) -> None:
        for entry in self._expand.entries(command.arguments[0]):
            script = replace(entry, text=f"{entry.text}/CMakeLists.txt").located(
                self._context.folder
            )
            if os.path.isfile(script.text):
                with self._variables.assuming(entry.guard), self._variables.nested():
                    self._run_folder(Path(script.text).parent)
            elif is_known(script.text):
                self._project.unmatched.append(script)


def _leaves(branch: Sequence[Node]) -> bool:
    return any(node.command.name in ("return", "break", "continue") for node in branch)
