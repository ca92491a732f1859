import sys
import unittest
from types import SimpleNamespace

import paddle.distributed  # noqa: F401

CLUSTER = SimpleNamespace(trainers_nranks=lambda: 1, trainers_endpoints=lambda: ["here"])
TRAINER = SimpleNamespace(gpus=[0], rank=0, endpoint="here")


class TestSpawn(unittest.TestCase):
    """tests/distributed runs a whole job."""

    def test_only_the_fix_passes_the_backend_on(self):
        prepare = sys.modules["paddle.distributed.spawn"]._prepare_trainer_env
        unfixed = prepare.__wrapped__(CLUSTER, TRAINER, "xccl")
        self.assertNotIn("PADDLE_DISTRI_BACKEND", unfixed)
        fixed = prepare(CLUSTER, TRAINER, "xccl")
        self.assertEqual(fixed, unfixed | {"PADDLE_DISTRI_BACKEND": "xccl"})
