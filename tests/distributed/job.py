"""Runs the programs in ranks/ as jobs of two processes, over loopback."""

import contextlib
import os
import signal
import socket
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from tests.support.device import native

HERE = Path(__file__).parent
TIMEOUT = 120
DEVICES = ["0", "1"] if native.emulated or len(native.devices()) > 1 else ["0", "0"]


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class JobCase(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)
        shim = self.folder / "loopback_only.so"
        source = HERE / "loopback_only.cc"
        subprocess.run(["g++", "-shared", "-fPIC", "-o", shim, source, "-ldl"], check=True)
        self.environment = os.environ | {
            "LD_PRELOAD": f"{os.environ.get('LD_PRELOAD', '')} {shim}",
            "NVGPU_EMULATED_DEVICES": "2",
            "NCCL_SOCKET_IFNAME": "lo",
            "NCCL_SOCKET_FAMILY": "AF_INET",
            "NCCL_IB_DISABLE": "1",
            "NCCL_RAS_ENABLE": "0",
        }

    def start(self, *arguments, **environment):
        job = subprocess.Popen(
            [sys.executable, *arguments],
            cwd=HERE.parents[1],
            env=self.environment | environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,
        )
        self.addCleanup(self.stop, job)
        return job

    @staticmethod
    def stop(job):
        if job.poll() is None:
            job.terminate()  # the launcher then stops its ranks, which have sessions of their own
            with contextlib.suppress(subprocess.TimeoutExpired):
                job.communicate(timeout=30)
        with contextlib.suppress(ProcessLookupError):
            os.killpg(job.pid, signal.SIGKILL)

    @staticmethod
    def finish(job):
        """The exit status and the output."""
        try:
            output, _ = job.communicate(timeout=TIMEOUT)
        except subprocess.TimeoutExpired as hung:
            raise AssertionError(f"the job hung:\n{(hung.output or b'').decode()}") from None
        return job.returncode, output

    def launch(self, program, *arguments):
        """Runs ranks/`program`.py under Paddle's launcher. Gives its status and each rank's log."""
        options = [
            "--host=127.0.0.1",
            f"--devices={','.join(DEVICES)}",
            f"--log_dir={self.folder}",
            "--log_level=WARNING",
        ]
        script = HERE / "ranks" / f"{program}.py"
        root = os.pathsep.join([str(HERE.parents[1]), *sys.path])
        launcher = ["-m", "paddle.distributed.launch", *options, script, *arguments]
        status, _ = self.finish(self.start(*launcher, PYTHONPATH=root))
        return status, [log.read_text() for log in sorted(self.folder.glob("workerlog.*"))]

    def start_without_launcher(self, program, *arguments):
        endpoints = [f"127.0.0.1:{free_port()}" for _ in DEVICES]
        return [
            self.start(
                "-m",
                f"tests.distributed.ranks.{program}",
                *arguments,
                PADDLE_DISTRI_BACKEND="xccl",
                PADDLE_TRAINER_ID=str(rank),
                PADDLE_TRAINERS_NUM=str(len(DEVICES)),
                PADDLE_CURRENT_ENDPOINT=endpoints[rank],
                PADDLE_TRAINER_ENDPOINTS=",".join(endpoints),
                FLAGS_selected_nvgpus=device,
            )
            for rank, device in enumerate(DEVICES)
        ]
