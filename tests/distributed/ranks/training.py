"""Two ranks with half a batch each must reach the weights of one rank with all of it."""

import copy

import numpy as np
import paddle
from paddle import nn
from paddle.distributed import fleet
from paddle.distributed.fleet.base import topology
from paddle.distributed.fleet.meta_parallel import PipelineLayer
from paddle.distributed.sharding import group_sharded_parallel

from tests.distributed.ranks.rank import RANK, run_tests
from tests.support.device import DeviceCase, to_device, to_host

STEPS, BATCH, WIDTH = 3, 8, 6


def squared_error(got, want):
    return (got - want).square().mean()


def make_optimizer(model):
    clip = nn.ClipGradByGlobalNorm(0.5)
    return paddle.optimizer.AdamW(0.01, parameters=model.parameters(), grad_clip=clip)


def init_fleet(split_param=False, **degrees):
    topology._HYBRID_PARALLEL_GROUP = None  # or fleet keeps the previous test's degrees
    strategy = fleet.DistributedStrategy()
    strategy.hybrid_configs = {"dp_degree": 1, **degrees}
    strategy.hybrid_configs["sharding_configs"].split_param = split_param
    strategy.pipeline_configs = {"accumulate_steps": 4, "micro_batch_size": BATCH // 4}
    fleet.init(is_collective=True, strategy=strategy)


class TestSyncBatchNorm(DeviceCase):
    def test_uneven_batches_give_the_statistics_of_the_whole(self):
        values, weights = self.rng.normal(3, 2, size=(2, 5, 4, 2, 3))

        def run(layer, rows):
            x = to_device(values[rows], "float32", grad=True)
            out = layer(x)
            out.backward(to_device(weights[rows], "float32"))
            return out, x.grad

        whole, shared = nn.BatchNorm2D(4), nn.SyncBatchNorm(4)
        own = slice(RANK, None, 2)
        for got, want in zip(run(shared, own), run(whole, slice(None)), strict=True):
            self.assert_close(got, to_host(want)[own], slack=4)
        self.assert_close(shared._mean, to_host(whole._mean))
        self.assert_close(shared._variance, to_host(whole._variance))
        paddle.distributed.all_reduce(shared.weight.grad)
        self.assert_close(shared.weight.grad, to_host(whole.weight.grad), slack=8)

    def test_to_static_shares_the_statistics_or_refuses(self):
        values = self.rng.normal(3, 2, size=(4, 4, 2, 3))
        x = to_device(values[RANK::2], "float32")
        want = to_host(nn.BatchNorm2D(4)(to_device(values, "float32")))[RANK::2]
        partly, wholly = (
            paddle.jit.to_static(
                nn.Sequential(nn.Identity(), nn.SyncBatchNorm(4)), full_graph=full, backend=None
            )
            for full in (False, True)
        )
        self.assert_close(partly(x), want, slack=4)
        with self.assertRaisesRegex(NotImplementedError, "SyncBatchNorm: "):
            wholly(x)


class TestTraining(DeviceCase):
    def setUp(self):
        super().setUp()
        self.model = nn.Sequential(nn.Linear(WIDTH, 16), nn.Tanh(), nn.Linear(16, WIDTH))
        for parameter in self.model.parameters():
            parameter.set_value(self.rng.normal(size=parameter.shape).astype("float32"))
        self.batches = self.rng.normal(size=(STEPS, 2, BATCH, WIDTH))
        alone = copy.deepcopy(self.model)
        self.train(alone, make_optimizer(alone), slice(None))
        self.wanted = [to_host(parameter) for parameter in alone.parameters()]

    def train(self, model, optimizer, rows=slice(RANK, None, 2)):
        for x, y in self.batches[:, :, rows]:
            squared_error(model(to_device(x, "float32")), to_device(y, "float32")).backward()
            optimizer.step()
            optimizer.clear_grad()

    def assert_weights_match(self):
        for got, want in zip(self.model.parameters(), self.wanted, strict=True):
            self.assert_close(got, want, slack=4)

    def test_data_parallel(self):
        if RANK == 1:  # it must take rank 0's weights
            self.model[0].weight.set_value(self.model[0].weight * 0)
        self.train(paddle.DataParallel(self.model), make_optimizer(self.model))
        self.assert_weights_match()

    def test_data_parallel_with_replayed_steps(self):
        self.batches, alone = np.concatenate([self.batches] * 2), copy.deepcopy(self.model)
        self.train(alone, make_optimizer(alone), slice(None))
        self.wanted = [to_host(parameter) for parameter in alone.parameters()]
        model = paddle.DataParallel(paddle.jit.to_static(self.model, full_graph=True))
        self.train(model, make_optimizer(self.model))
        self.assert_weights_match()

    def train_sharded(self, level):
        optimizer = make_optimizer(self.model)
        model, optimizer, _ = group_sharded_parallel(self.model, optimizer, level, segment_size=32)
        self.train(model, optimizer)
        return model

    def test_sharded_optimizer_state_and_gradients(self):
        self.train_sharded("os_g")
        self.assert_weights_match()

    def test_sharded_parameters(self):
        self.train_sharded("p_g_os").get_all_parameters()
        self.assert_weights_match()

    def test_pipeline(self):
        init_fleet(pp_degree=2)
        pipeline = PipelineLayer(list(self.model), num_stages=2, loss_fn=squared_error)
        model = fleet.distributed_model(pipeline)
        optimizer = fleet.distributed_optimizer(make_optimizer(pipeline))
        for x, y in self.batches:
            model.train_batch([to_device(x, "float32"), to_device(y, "float32")], optimizer)
        own = slice(2 * RANK, 2 * RANK + 2)
        for got, want in zip(pipeline.parameters(), self.wanted[own], strict=True):
            self.assert_close(got, want, slack=4)

    def train_with_fleet(self):
        optimizer = fleet.distributed_optimizer(make_optimizer(self.model))
        self.train(fleet.distributed_model(self.model), optimizer)
        self.assert_weights_match()

    def test_fleet_sharding(self):
        init_fleet(sharding_degree=2)
        self.train_with_fleet()

    def test_fleet_sharding_with_fused_buffers(self):
        init_fleet(split_param=True, sharding_degree=2)
        self.train_with_fleet()


if __name__ == "__main__":
    run_tests()
