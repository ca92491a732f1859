"""Layers that are shared out among two ranks must give the results and gradients of one."""

import numpy as np
import paddle
import paddle.incubate.nn.functional as fused
from paddle import nn
from paddle.distributed import fleet
from paddle.distributed.fleet import meta_parallel
from paddle.distributed.fleet.utils import sequence_parallel_utils as sequences
from paddle.incubate.distributed.models.moe import MoELayer
from paddle.incubate.distributed.models.moe.gate import NaiveGate

from tests.distributed.ranks.rank import RANK, run_tests
from tests.distributed.ranks.training import init_fleet
from tests.support.device import DeviceCase, to_device, to_host


def own(values, axis):
    return np.split(values, 2, axis)[RANK]


class TestParallelLayers(DeviceCase):
    @classmethod
    def setUpClass(cls):
        paddle.set_device("nvgpu")
        init_fleet(mp_degree=2)
        cls.group = fleet.get_hybrid_communicate_group().get_model_parallel_group()

    def draw(self, *shapes):
        """Each array, and a tensor of all of it."""
        arrays = [self.rng.normal(size=shape).astype("float32") for shape in shapes]
        return arrays, [to_device(each, grad=True) for each in arrays]

    def assert_gradients(self, *cases):
        for part, whole, axis in cases:
            want = to_host(whole.grad)
            self.assert_close(part.grad, want if axis is None else own(want, axis), slack=16)

    def test_embedding_linear_layers_and_loss(self):
        arrays, (table, up, down, head) = self.draw((10, 4), (4, 6), (6, 4), (4, 10))
        tokens, labels = map(to_device, self.rng.integers(10, size=(2, 2, 3)))
        labels[0, 1] = -100
        layers = [
            (meta_parallel.VocabParallelEmbedding(10, 4), 0),
            (meta_parallel.ColumnParallelLinear(4, 6, has_bias=False, gather_output=False), 1),
            (meta_parallel.RowParallelLinear(6, 4, has_bias=False, input_is_parallel=True), 0),
            (meta_parallel.ColumnParallelLinear(4, 10, has_bias=False, gather_output=False), 1),
        ]
        x = tokens
        for (layer, axis), values in zip(layers, arrays, strict=True):
            layer.weight.set_value(own(values, axis).copy())
            x = layer(x).tanh()
        losses = meta_parallel.ParallelCrossEntropy()(x, labels[..., None])
        logits = (((table[tokens].tanh() @ up).tanh() @ down).tanh() @ head).tanh()
        want = nn.functional.cross_entropy(logits, labels[..., None], reduction="none")
        for each in (losses, want):
            each.sum().backward()
        self.assert_close(losses, to_host(want), slack=16)
        self.assert_gradients(
            *(
                (layer.weight, whole, axis)
                for (layer, axis), whole in zip(layers, (table, up, down, head), strict=True)
            )
        )

    def test_a_gathered_output_and_a_split_input(self):
        (values, *weights), (whole, up, down) = self.draw((3, 4), (4, 6), (6, 4))
        first = meta_parallel.ColumnParallelLinear(4, 6, has_bias=False)
        second = meta_parallel.RowParallelLinear(6, 4, has_bias=False)
        first.weight.set_value(own(weights[0], 1).copy())
        second.weight.set_value(own(weights[1], 0).copy())
        x = to_device(values, grad=True)
        out, want = second(first(x).tanh()), (whole @ up).tanh() @ down
        for each in (out, want):
            each.square().sum().backward()
        self.assert_close(out, to_host(want), slack=16)
        self.assert_gradients((x, whole, None), (first.weight, up, 1), (second.weight, down, 0))

    def test_a_sequence_in_two_halves(self):
        (values, *weights), (whole, up, down) = self.draw((4, 2, 4), (4, 6), (6, 4))
        first = sequences.ColumnSequenceParallelLinear(4, 6, has_bias=False, gather_output=False)
        second = sequences.RowSequenceParallelLinear(6, 4, has_bias=False, input_is_parallel=True)
        first.weight.set_value(own(weights[0], 1).copy())
        second.weight.set_value(own(weights[1], 0).copy())
        x = to_device(values, grad=True)
        out = sequences.GatherOp.apply(second(first(sequences.ScatterOp.apply(x)).tanh()))
        want = (whole @ up).tanh() @ down
        for each in (out, want):
            each.square().sum().backward()
        self.assert_close(out, to_host(want), slack=16)
        self.assert_gradients((x, whole, None), (first.weight, up, 1), (second.weight, down, 0))

    def test_a_fused_layer_on_a_ring(self):
        arrays, whole = self.draw((2, 3, 4), (4, 6), (6, 4))
        parts = [
            to_device(each, grad=True) for each in (arrays[0], own(arrays[1], 1), own(arrays[2], 0))
        ]
        out, want = (
            fused.fused_feedforward(*tensors, pre_layer_norm=True, training=False, ring_id=ring)
            for tensors, ring in ((parts, self.group.id), (whole, -1))
        )
        for each in (out, want):
            each.square().sum().backward()
        self.assert_close(out, to_host(want), slack=16)
        self.assert_gradients(*zip(parts, whole, (None, 1, 0), strict=True))

    def test_two_experts_on_each_rank(self):
        (values, gates, matrices), (x, gate, experts) = self.draw((2, 5, 4), (4, 4), (4, 4, 4))
        router = NaiveGate(4, 2, 2, topk=2)
        router.gate.weight.set_value(gates)
        local = nn.LayerList(nn.Linear(4, 4, bias_attr=False) for _ in range(2))
        for layer, matrix in zip(local, own(matrices, 0), strict=True):
            layer.weight.set_value(matrix)
        mine = to_device(own(values, 0), grad=True)
        out = MoELayer(4, local, router, self.group)(mine * 1)  # which it reshapes in place
        weights, chosen = (x @ gate).topk(2)
        want = paddle.einsum("btk,bti,btkio->bto", weights, x, experts[chosen])
        for each in (out, want):
            each.square().sum().backward()
        self.assert_close(out, own(to_host(want), 0), slack=16)
        self.assert_gradients((mine, x, 0))
        self.assert_close(
            paddle.stack([layer.weight.grad for layer in local]),
            own(to_host(experts.grad), 0),
            slack=16,
        )


if __name__ == "__main__":
    run_tests()
