"""Chooses the backend before Paddle is imported, and checks at the end that every kernel ran."""

import ctypes
import faulthandler
import os
import sys

import pytest
from paddle_nvgpu import _backend

# A missing kernel must fail, and not run on the CPU while it reports the device.
os.environ["FLAGS_enable_api_kernel_fallback"] = "0"
os.environ["NVIDIA_TF32_OVERRIDE"] = "0"
# So that a test knows which kernels it runs.
os.environ["NVGPU_COMPILE_IN_BACKGROUND"] = "0"
os.environ.setdefault("OMP_NUM_THREADS", "1")
if not _backend.has_gpu():
    os.environ.setdefault("NVGPU_EMULATE", "1")

kernel_calls = {}


def record_calls(calls):
    for name, count in calls.items():
        kernel_calls[name] = kernel_calls.get(name, 0) + count


def ran_whole_suite(config):
    narrowed = ("keyword", "markexpr", "deselect", "ignore", "ignore_glob", "lf", "collectonly")
    return config.args_source == config.ArgsSource.TESTPATHS and not any(
        config.getoption(option, None) for option in narrowed
    )


def pytest_collection_finish():
    # Importing Paddle took over the fatal signals, and what it prints is captured and lost.
    faulthandler.disable()
    faulthandler.enable(os.dup(sys.__stderr__.fileno()))
    # From here on, the host crashes if it touches emulated device memory, as it would on a GPU.
    # The sanitizers need plain blocks.
    exact_blocks = os.environ.get("FLAGS_use_system_allocator") == "1"
    if "paddle" in sys.modules and _backend.loaded_backend() == "emulator" and not exact_blocks:
        ctypes.CDLL(_backend.native().__file__).nvgpu_emulator_guard_memory()


@pytest.hookimpl(optionalhook=True)
def pytest_testnodedown(node):
    record_calls(getattr(node, "workeroutput", {}).get("kernel_calls", {}))


@pytest.hookimpl(wrapper=True)
def pytest_runtestloop(session):
    """Reports the check as one more test. It cannot be a plain one: workers share no counts."""
    result = yield
    config = session.config
    if "paddle" in sys.modules and _backend.loaded_backend():
        record_calls(_backend.native().kernel_calls())
    if hasattr(config, "workeroutput"):
        config.workeroutput["kernel_calls"] = kernel_calls
    elif ran_whole_suite(config):
        idle = sorted(name for name, count in kernel_calls.items() if count == 0)
        complaint = f"no test ran: {', '.join(idle)}" if idle else None
        name = "test_every_registered_kernel_ran"
        report = pytest.TestReport(
            nodeid=f"tests/conftest.py::{name}",
            location=("tests/conftest.py", 0, name),
            keywords={},
            outcome="failed" if idle else "passed",
            longrepr=complaint,
            when="call",
        )
        config.hook.pytest_runtest_logreport(report=report)
    return result


def pytest_terminal_summary(terminalreporter):
    where = "the emulator" if os.environ.get("NVGPU_EMULATE") == "1" else "the GPU"
    terminalreporter.write_line(f"kernels ran on {where}")
