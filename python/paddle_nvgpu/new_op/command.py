"""The `new-op` sub-command."""

from __future__ import annotations

import argparse
import difflib
import functools
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from paddle_nvgpu import _registry

from .files import op_files
from .kernel import Kernel, RefusalError, read_kernel

_REGISTER_FOLDER = Path("backends/gpu/register")
_REGISTRATION = re.compile(r"^NVGPU_\w*KERNEL\(\s*(\w+),", re.MULTILINE)
# Where a test may find the op's function. The last has the ops that lack a public one.
_API_MODULES = ("", ".nn.functional", ".linalg", ".vision.ops", ".geometric", ".text", "._C_ops")


def add_parser(subparsers: argparse._SubParsersAction[argparse.ArgumentParser]) -> None:
    summary = "write the header, kernel, registration and test of a new op"
    parser = subparsers.add_parser("new-op", help=summary, description=summary)
    parser.add_argument("name", metavar="NAME", help="Paddle's name for the kernel, as in `ops`")
    parser.add_argument(
        "--area", default="math", help="the folder under headers/ to add it to (default: math)"
    )
    parser.set_defaults(run=_run)


def _run(arguments: argparse.Namespace) -> int:
    try:
        root = _checkout_around(Path.cwd())
        for path in write_op(root, arguments.name, arguments.area):
            print(os.path.relpath(path))
    except (RefusalError, ImportError, OSError, RuntimeError) as error:
        print(f"paddle-nvgpu new-op: {error}", file=sys.stderr)
        return 1
    return 0


def write_op(root: Path, name: str, area: str) -> list[Path]:
    areas = sorted(path.name for path in (root / "headers").iterdir() if path.is_dir())
    if area not in areas:
        raise RefusalError(f"there is no area '{area}'; choose from {', '.join(areas)}")
    _registry.load_plugin()
    texts = op_files(kernels_to_write(name, _registered_in(root)), area, _python_api(name))
    paths = [root / path for path in texts]
    if existing := [os.path.relpath(path) for path in paths if os.path.lexists(path)]:
        raise RefusalError(f"will not overwrite {', '.join(existing)}")
    for path, text in zip(paths, texts.values(), strict=True):
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("x") as file:
            file.write(text)
    (root / "tests" / area / "__init__.py").touch()
    _format([path for path in paths if path.suffix != ".py"], "clang-format", "-i")
    _format([path for path in paths if path.suffix == ".py"], "ruff", "format", "-q")
    return paths


def kernels_to_write(name: str, registered: set[str]) -> list[Kernel]:
    """The op, and its gradient if that is missing too."""
    missing = [other for other in _registry.routed_kernels() if other not in registered]
    if name in registered:
        reason = f"{name} is already registered"
    elif name not in _registry.registered_kernels("CPU"):
        reason = f"Paddle has no kernel named '{name}'"
    elif _registry.dense_signatures(name, _registry.BUILT_IN):
        reason = f"Paddle has {name} built in for every plugin"
    else:
        gradient = f"{name}_grad"
        return [read_kernel(each) for each in [name, *([gradient] * (gradient in missing))]]
    nearest = difflib.get_close_matches(name.lower(), missing)
    advice = f"; the nearest without a native kernel: {', '.join(nearest)}" if nearest else ""
    raise RefusalError(reason + advice)


def _checkout_around(folder: Path) -> Path:
    for candidate in (folder, *folder.parents):
        if (candidate / _REGISTER_FOLDER).is_dir() and (candidate / "headers").is_dir():
            return candidate
    raise RefusalError("run this inside a checkout of paddle-nvgpu")


def _registered_in(root: Path) -> set[str]:
    """The sources count as well as the installed plugin, which may be older."""
    sources = (path.read_text() for path in (root / _REGISTER_FOLDER).rglob("*.cc"))
    in_sources = {name for text in sources for name in _REGISTRATION.findall(text)}
    return in_sources | _registry.registered_kernels().keys()


def _python_api(name: str) -> str | None:
    import paddle

    for module in _API_MODULES:
        if callable(getattr(functools.reduce(getattr, module.split(".")[1:], paddle), name, None)):
            return f"paddle{module}.{name}"
    return None


def _format(paths: list[Path], tool: str, *options: str) -> None:
    """With the formatter of this environment, if it has one."""
    if program := shutil.which(tool, path=Path(sys.executable).parent):
        subprocess.run([program, *options, *paths], check=False)
