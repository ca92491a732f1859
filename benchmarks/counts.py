"""How many of Paddle's kernels, and of the examples in its docstrings, run on the device."""

from __future__ import annotations

import contextlib
import importlib
import io
import os
import re
import tempfile
import warnings
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor

from benchmarks.results import Row
from benchmarks.worker import Worker

MODULES = ("", ".nn", ".nn.functional", ".linalg", ".optimizer", ".optimizer.lr")
# What needs a download, several processes or a named kind of hardware.
NOT_LOCAL = re.compile(
    r"datasets|pretrained=True|paddle\.hub|download|distributed|DataParallel|REQUIRES\("
    r"|(CUDA|CUDAPinned|XPU|IPU|Custom)Place|\.cuda\b|[\"'](gpu|cuda|xpu|npu)[\"':]"
)
# Examples choose the CPU so that what they print is the same everywhere.
CHOOSES_CPU = re.compile(r"paddle\.(device\.)?set_device\([\"']cpu[\"']\)")
MOST_SECONDS = 120


def kernels() -> list[Row]:
    from paddle_nvgpu import _ops, _registry

    _registry.load_plugin()
    dense = [name for name in _registry.registered_kernels("CPU") if not _ops.family_of(name)]
    ways = [_ops.coverage_of(name).way for name in dense]
    on_gpu = sum(way in (_ops.NATIVE, _ops.BUILT_IN) for way in ways)
    return [Row("kernels", "dense", figures={"on the CPU": len(dense), "on the GPU": on_gpu})]


def example_in(docstring: str) -> str:
    """All of a docstring's prompted lines, as one program."""
    blocks = re.findall(r"^ *>>>.*(?:\n *\.\.\.(?: .*)?$)*", docstring, re.MULTILINE)
    return "\n".join(line.lstrip()[4:] for block in blocks for line in block.splitlines())


def find_examples() -> dict[str, str]:
    names: dict[str, str] = {}
    for suffix in MODULES:
        module = importlib.import_module(f"paddle{suffix}")
        for name in sorted(module.__all__):
            docstring = getattr(module, name, None).__doc__
            source = example_in(docstring) if isinstance(docstring, str) else ""
            if source and not NOT_LOCAL.search(source):
                names.setdefault(source, f"paddle{suffix}.{name}")  # aliases share a docstring
    return {name: source for source, name in names.items()}


def _run_example(source: str, device: str, folder: str) -> str:
    """Returns the error, or ""."""
    import paddle

    os.chdir(folder)
    warnings.simplefilter("ignore")
    paddle.disable_static()
    paddle.set_default_dtype("float32")
    paddle.set_grad_enabled(True)
    paddle.set_flags({"FLAGS_enable_api_kernel_fallback": False})
    paddle.set_device(device)
    paddle.seed(0)
    try:
        with contextlib.redirect_stdout(io.StringIO()):
            exec(CHOOSES_CPU.sub("pass", source), {"__name__": "__main__", "paddle": paddle})
        if device != "cpu":
            paddle.device.synchronize(device)
    except Exception as error:
        return f"{type(error).__name__}: {' '.join(str(error).split())}"[:200]
    return ""


def _failures_in_turn(examples: list[tuple[str, str]], device: str) -> dict[str, str]:
    """One example can spoil the next, so a failure counts only in a process that ran no other."""
    failures, worker, fresh = {}, Worker(MOST_SECONDS), True
    with tempfile.TemporaryDirectory() as folder:
        while examples:
            name, source = examples[0]
            try:
                error = worker.run(_run_example, source, device, folder)
            except Exception as ending:
                error = f"the process crashed or hung ({type(ending).__name__})"
            if fresh or not error:
                examples.pop(0)
                failures[name] = error
            if fresh := bool(error):
                worker.close()
                worker = Worker(MOST_SECONDS)
    worker.close()
    return {name: error for name, error in failures.items() if error}


def failures(examples: Mapping[str, str], device: str) -> dict[str, str]:
    count = min(len(os.sched_getaffinity(0)), 1 + len(examples) // 20)
    shares = [list(examples.items())[start::count] for start in range(count)]
    with ThreadPoolExecutor(count) as threads:
        found = threads.map(_failures_in_turn, shares, [device] * count)
    return dict(sorted(failure for share in found for failure in share.items()))


def docstrings() -> list[Row]:
    """An example passes if it raises nothing. One that fails on the CPU too is left out."""
    examples = find_examples()
    failed = failures(examples, "nvgpu")
    broken = failures({name: examples[name] for name in failed}, "cpu")
    ours = {name: error for name, error in failed.items() if name not in broken}
    figures = {"examples": len(examples) - len(broken), "failures": ours}
    return [Row("docstrings", "examples", figures=figures)]
