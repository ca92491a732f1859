"""`paddle-nvgpu ops`: how each of Paddle's kernels runs on the device."""

from __future__ import annotations

import argparse
import contextlib
import difflib
import fnmatch
import re
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from paddle_nvgpu import _registry
from paddle_nvgpu._backend import DEVICE

NATIVE, BUILT_IN, CPU_ROUTE, HOST, UNSUPPORTED = "native", "built in", "CPU route", "host", "none"
MEANINGS = {
    NATIVE: "a kernel of this plugin",
    BUILT_IN: "Paddle has it for every plugin: views, copies and collectives",
    CPU_ROUTE: "[Paddle's CPU kernel on copies](cpu-route.md): correct, slow, and it warns",
    HOST: "it feeds, fetches, saves, shares or sends tensors, and is left to Paddle",
    UNSUPPORTED: "out of scope: left to Paddle's own fallback, which may or may not work",
}
# The out-of-scope families, by a parameter type that marks them.
FAMILIES = {
    "selected rows": "SelectedRows",
    "strings": "String|Vocab|ExtendedTensor",
    "tensor arrays": "TensorArray",
}
# Out of scope too, but dense, so the CPU route takes them. By a pattern in the kernel's name.
ROUTED_FAMILIES = {
    "parameter servers": r"cvm|^(tdm|dgc)_|^(pyramid_)?hash|lookup_table|^partial_|shuffle_batch",
    "LoD sequences": r"sequence|^lod_|_seq|(^|_)(gru|lstm)(_|$)|row_conv|crf_|chunk_eval"
    r"|beam_search|ctc_align|match_matrix",
}
DTYPE_GROUPS = {
    "bool": {"bool"},
    "integers": {"uint8", "int8", "int16", "int32", "int64"},
    "floats": {"float16", "bfloat16", "float32", "float64"},
    "complex": {"complex64", "complex128"},
}


@dataclass(frozen=True)
class Coverage:
    kernel: str
    dtypes: dict[str, frozenset[str]]  # by way of running, the best first; no dtype is in two
    family: str | None
    is_view: bool

    @property
    def way(self) -> str:
        return next(iter(self.dtypes), UNSUPPORTED if self.family else HOST)

    def details(self) -> str:
        parts = [
            dtype_list(dtypes) if way == self.way else f"{way}: {dtype_list(dtypes)}"
            for way, dtypes in self.dtypes.items()
        ]
        if self.way == CPU_ROUTE and self.family:
            parts.append(f"out of scope: {self.family}")
        if self.is_view and self.way == CPU_ROUTE:
            parts.append("only in static graphs, as eager mode makes a view")
        return "; ".join(parts) or (f"out of scope: {self.family}" if self.family else "")


def dtype_list(dtypes: frozenset[str]) -> str:
    """Whole groups go by their names."""
    parts = []
    for name, group in DTYPE_GROUPS.items():
        parts += [name] if group <= dtypes else sorted(group & dtypes)
    return " ".join(parts + sorted(dtypes.difference(*DTYPE_GROUPS.values())))


def family_of(kernel: str) -> str | None:
    signatures = _registry.signatures(kernel).values()
    types = " ".join(next(iter(signatures)).parameters)
    return next((name for name, mark in FAMILIES.items() if re.search(mark, types)), None)


def routed_family_of(kernel: str) -> str | None:
    return next((name for name, mark in ROUTED_FAMILIES.items() if re.search(mark, kernel)), None)


def coverage_of(kernel: str) -> Coverage:
    native = _registry.registered_dtypes(kernel)
    routed = _registry.routed_kernels().get(kernel, frozenset())
    built_in = _registry.registered_dtypes(kernel, _registry.BUILT_IN)
    ways = {NATIVE: native, CPU_ROUTE: routed, BUILT_IN: built_in - native - routed}
    if not built_in & routed:  # the route only adds dtypes, and does not stand in for a view
        ways[CPU_ROUTE] = ways.pop(CPU_ROUTE)
    dtypes = {way: dtypes for way, dtypes in ways.items() if dtypes}
    family = None if native or built_in else family_of(kernel)
    if dtypes and not native:
        family = family or routed_family_of(kernel)
    return Coverage(kernel, dtypes, family, bool(built_in & routed))


def all_kernels() -> list[str]:
    backends = ("CPU", _registry.BUILT_IN, DEVICE)
    return sorted({name for backend in backends for name in _registry.registered_kernels(backend)})


def matches(kernel: str, pattern: str) -> bool:
    is_glob = any(mark in pattern for mark in "*?[")
    return fnmatch.fnmatchcase(kernel, pattern) if is_glob else pattern in kernel


def as_text(rows: Sequence[Coverage]) -> Iterator[str]:
    width = max(len(row.kernel) for row in rows)
    for row in rows:
        yield f"{row.kernel:{width}}  {row.way:9}  {row.details()}".rstrip()
    counts = Counter(row.way for row in rows)
    yield "\n" + ", ".join(f"{way}: {counts[way]}" for way in MEANINGS if counts[way])


def as_markdown(rows: Sequence[Coverage]) -> Iterator[str]:
    yield "# Coverage\n"
    yield "How each of Paddle's kernels runs on `nvgpu`. `make coverage` writes this page from the"
    yield "live registry, and `paddle-nvgpu ops PATTERN` shows a part of it.\n"
    yield "| Runs as | Kernels | Meaning |\n|---|---:|---|"
    counts = Counter(row.way for row in rows)
    for way, meaning in MEANINGS.items():
        yield f"| {way} | {counts[way]} | {meaning} |"
    yield "\nIn the lists of dtypes:\n"
    for name, group in DTYPE_GROUPS.items():
        if len(group) > 1:
            yield f"- `{name}` stands for {', '.join(sorted(group))}"

    for way in (NATIVE, BUILT_IN, CPU_ROUTE):
        yield f"\n## {way[0].upper()}{way[1:]}\n\n| Kernel | Dtypes |\n|---|---|"
        yield from (f"| `{row.kernel}` | {row.details()} |" for row in rows if row.way == way)
    yield "\n## Host\n"
    yield ", ".join(f"`{row.kernel}`" for row in rows if row.way == HOST)
    left_out = [row for row in rows if row.way == UNSUPPORTED]
    for family in FAMILIES:
        yield f"\n## Out of scope: {family}\n"
        yield ", ".join(f"`{row.kernel}`" for row in left_out if row.family == family)


def add_parser(subparsers: argparse._SubParsersAction[argparse.ArgumentParser]) -> None:
    summary = "list Paddle's kernels, with how and for which dtypes each runs on the device"
    parser = subparsers.add_parser("ops", help=summary, description=summary)
    parser.add_argument(
        "pattern",
        nargs="?",
        default="",
        metavar="PATTERN",
        help="a part of a name, or a glob such as 'conv*_grad'; exit 1 if nothing matches",
    )
    parser.add_argument("--markdown", action="store_true", help="print the coverage page")
    parser.set_defaults(run=_run)


def _run(arguments: argparse.Namespace) -> int:
    try:
        _registry.load_plugin()
    except (ImportError, RuntimeError) as error:
        print(f"paddle-nvgpu ops: {error}", file=sys.stderr)
        return 1
    rows = [coverage_of(kernel) for kernel in all_kernels() if matches(kernel, arguments.pattern)]
    if not rows:
        # A kernel's name is often not quite that of its Python function.
        nearest = difflib.get_close_matches(arguments.pattern.lower(), all_kernels())
        advice = f"; the nearest: {', '.join(nearest)}" if nearest else ""
        print(f"paddle-nvgpu ops: no kernel matches '{arguments.pattern}'{advice}", file=sys.stderr)
        return 1
    with contextlib.suppress(BrokenPipeError):  # as under `| head`
        print("\n".join((as_markdown if arguments.markdown else as_text)(rows)), flush=True)
    return 0
