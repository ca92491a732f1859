from types import SimpleNamespace

import paddle
from paddle.distributed.fleet.meta_optimizers.dygraph_optimizer import dygraph_sharding_optimizer
from paddle.distributed.fleet.meta_parallel.sharding import group_sharded_utils

from tests.optim.optimizer_case import parameter
from tests.support.device import DeviceCase


class TestSharding(DeviceCase):
    """tests/distributed trains with each kind of sharding."""

    def test_only_the_fix_knows_the_device(self):
        x, move = paddle.ones([2]).cpu(), group_sharded_utils.cvt_to_device
        self.assert_close(move(x, 0), [1, 1])
        with self.assertRaisesRegex(OSError, "Only supported"):
            move.__wrapped__(x, 0)

    def test_only_the_fix_keeps_gradients_in_their_buffer(self):
        clear = dygraph_sharding_optimizer.DygraphShardingOptimizerV2.clear_grad
        for function, expected in ((clear, [3, 3]), (clear.__wrapped__, [0, 0])):
            weight, buffer = parameter([1.0, 1.0], "float32"), paddle.ones([2])
            weight._copy_gradient_from(buffer)
            flags = {"tensor_fusion": False, "sd_release_grads": False}
            function(SimpleNamespace(_parameter_list=[weight], **flags))
            (3 * weight).sum().backward()
            self.assert_close(buffer, expected)
