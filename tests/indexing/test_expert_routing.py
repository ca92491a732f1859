import numpy as np
import paddle
from paddle.distributed.models.moe.utils import _random_routing

from tests.support.device import DeviceCase, to_device


def prune(gates, room):
    return paddle._C_ops.prune_gate_by_capacity(to_device(gates), to_device(room), len(room), 1)


class TestPruneGateByCapacity(DeviceCase):
    def test_each_expert_keeps_its_first_tokens(self):
        for count in (0, 1, 700):
            gates, room = self.rng.integers(-1, 9, count), self.rng.integers(0, 90, 9)
            earlier = np.array([np.sum(gates[:i] == gates[i]) for i in range(count)])
            self.assert_close(prune(gates, room), np.where(earlier < room[gates], gates, -1))

    def test_an_expert_that_does_not_exist(self):
        with self.assertRaisesRegex(IndexError, "index 2 "):
            prune([0, 2], [1, 1]).numpy()


class TestRandomRouting(DeviceCase):
    def test_only_a_light_second_expert_is_dropped(self):
        for dtype in ("bfloat16", "float64"):
            weights = to_device([[0.125, 0.125], [0.5, 0.25], [0.5, 0.375]], dtype)
            gates, draws = to_device([[1, 2], [3, 4], [5, 6]]), to_device([0.5, 0.5, 0.875], dtype)
            got = _random_routing(gates, weights, draws)
            self.assert_close(got, [[1, -1], [3, 4], [5, -1]])
