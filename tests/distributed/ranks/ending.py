"""Rank 1 ends early, in the way that the first argument names."""

import os
import signal
import sys
import time
from pathlib import Path

import paddle
import paddle.distributed as dist

from tests.distributed.ranks.rank import RANK


def total():
    x = paddle.ones([1000])
    dist.all_reduce(x)
    return x[0].item()


assert total() == 2
way = sys.argv[1]
if RANK == 1:
    if way == "raise":
        raise RuntimeError("rank 1 gives up")
    if way == "kill":
        os.kill(os.getpid(), signal.SIGKILL)
    sys.exit()

if way == "leave":
    while not Path(sys.argv[2]).exists():
        time.sleep(0.1)
    time.sleep(0.5)  # for the watchdog to look again
else:
    total()
print("rank 0 went on")
