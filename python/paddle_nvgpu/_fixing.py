"""Finds the fixes that a package's modules declare, and applies each by itself."""

from __future__ import annotations

import graphlib
import importlib
import pkgutil
import warnings
from collections.abc import Collection

from paddle_nvgpu._fix import Fix
from paddle_nvgpu._patching import Patcher

ON, OFF, UNUSED, FAILED = "on", "switched off", "not needed in this process", "FAILED"


class Fixes:
    """Every module under `package` whose name has no leading underscore declares one, as `fix`."""

    def __init__(self, package: str) -> None:
        self.states: dict[str, str] = {}
        self.declared: dict[str, Fix] = {}
        self._broken: dict[str, Exception] = {}
        for module in pkgutil.walk_packages(
            importlib.import_module(package).__path__, f"{package}."
        ):
            name = module.name.rpartition(".")[2]
            if module.ispkg or name.startswith("_"):
                continue
            if name in self.names():
                raise ImportError(f"{module.name} has the name of another fix")
            try:
                self.declared[name] = importlib.import_module(module.name).fix
            except Exception as error:
                self._broken[name] = error

    def names(self) -> set[str]:
        return {*self.declared, *self._broken}

    def checked(self, names: list[str], source: str) -> list[str]:
        if unknown := [name for name in names if name not in self.names()]:
            raise ValueError(
                f"{source}: there is no fix named {unknown[0]!r}. "
                f"The fixes are {', '.join(sorted(self.names()))}"
            )
        return names

    def state(self, name: str) -> str:
        return self.states.get(name, OFF)

    def in_order(self) -> list[Fix]:
        order = graphlib.TopologicalSorter({name: fix.after for name, fix in self.declared.items()})
        return [self.declared[name] for name in order.static_order() if name in self.declared]

    def apply(self, switched_off: Collection[str] = ()) -> None:
        patcher, errors = Patcher(), dict(self._broken)
        for fix in self.in_order():
            try:
                if fix.name not in switched_off and fix.when():
                    fix.apply(patcher)
                    self.states[fix.name] = ON
                else:
                    self.states[fix.name] = UNUSED
            except Exception as error:
                errors[fix.name] = error
        self.states |= {name: f"{FAILED}: {error!r}" for name, error in errors.items()}
        self.states |= dict.fromkeys(switched_off, OFF)
        for name in sorted(errors.keys() - switched_off):
            warnings.warn(
                f"paddle_nvgpu could not apply its fix '{name}' to Paddle, and runs without it: "
                f"{errors[name]!r}",
                RuntimeWarning,
                stacklevel=2,
            )
