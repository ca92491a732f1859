"""What each rank's program starts with."""

import os
import unittest

import paddle.distributed as dist
from paddle_nvgpu import _backend

RANK = int(os.environ["PADDLE_TRAINER_ID"])
OTHER = 1 - RANK

if len(_backend.native().devices()) == 1:
    # NCCL refuses two ranks on one GPU, unless it takes them to be on different machines.
    os.environ["NCCL_HOSTID"] = f"rank-{RANK}"
dist.init_parallel_env()


def run_tests():
    # After a failure the ranks would be out of step.
    unittest.main(failfast=True, verbosity=2)
