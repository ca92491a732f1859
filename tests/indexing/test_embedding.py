import numpy as np
import paddle
import paddle.nn.functional as F

from tests.support.device import DeviceCase, to_device
from tests.support.dtypes import rounded
from tests.support.inputs import indices, normal
from tests.support.op_case import OpCase


class TestEmbedding(OpCase):
    inputs = [normal(), indices(lambda shape: shape[0], False, shape=lambda _: (3, 13))]
    options = [{"padding_idx": None}, {"padding_idx": 0}]
    ranks = [2]
    allows_empty = False

    def op(weight, ids, **options):
        return F.embedding(ids, weight, **options)

    def reference(weight, ids, padding_idx):
        return np.where((ids == padding_idx)[..., None], 0, weight[ids])

    def weight_grad(self, ids, dout, rows, dtype, **options):
        weight = to_device(np.zeros((rows, dout.shape[-1])), dtype, grad=True)
        F.embedding(to_device(ids), weight, **options).backward(to_device(dout, dtype))
        return weight.grad

    def test_gradient_of_rare_and_common_ids(self):
        for count in (0, 1, 16, 17, 129, 5000):
            ids = np.minimum(self.rng.zipf(1.5, count), 99)
            for dtype in ("float32", "bfloat16"):
                dout = rounded(self.rng.uniform(0, 1, (count, 5)), dtype)
                want = np.zeros((100, 5))
                np.add.at(want, ids, dout)
                self.assert_close(self.weight_grad(ids, dout, 100, dtype), want, scale=0)

                want /= np.maximum(np.bincount(ids, minlength=100), 1)[:, None]
                want[2] = 0
                got = self.weight_grad(
                    ids, dout, 100, dtype, scale_grad_by_freq=True, padding_idx=2
                )
                self.assert_close(got, want, scale=0)

    def test_gradient_is_the_same_in_every_run(self):
        ids, dout = self.rng.integers(0, 7, 3000), self.rng.normal(size=(3000, 40))
        first, second = (self.weight_grad(ids, dout, 7, "float32").numpy() for _ in range(2))
        np.testing.assert_array_equal(first, second)

    def test_negative_id_is_refused(self):
        with self.assertRaisesRegex(IndexError, "index -1 "):
            F.embedding(to_device([-1]), to_device([[1.0]])).numpy()


class TestShardEmbedding(OpCase):
    kernel = "c_embedding"
    inputs = [normal(), indices(lambda shape: 3 * shape[0], False, shape=lambda _: (3, 13))]
    ranks = [2]
    allows_empty = False

    def op(weight, ids):
        return paddle._C_ops.c_embedding(weight, ids, len(weight), 3 * len(weight))

    def reference(weight, ids):
        return np.concatenate([np.zeros_like(weight), weight, np.zeros_like(weight)])[ids]

    def test_in_a_static_graph(self):
        @paddle.jit.to_static(full_graph=True)
        def lookup(weight, ids):
            return paddle._C_ops.c_embedding(weight, ids, 2, -1)

        weight = to_device([[1.0], [2.0]], "float32", grad=True)
        out = lookup(weight, to_device([0, 3, 3, 99]))
        out.backward(to_device([[np.nan], [1], [2], [np.inf]], "float32"))
        self.assert_close(out, [[0], [2], [2], [0]])
        self.assert_close(weight.grad, [[0], [3]])


class TestShardIndex(DeviceCase):
    def test_each_id_is_in_one_shard(self):
        ids = np.arange(10)[:, None]
        for dtype in ("int32", "int64"):
            for shard in range(3):
                got = paddle.shard_index(to_device(ids, dtype), 10, 3, shard, ignore_value=-7)
                self.assert_close(got, np.where(ids // 4 == shard, ids % 4, -7))

    def test_bad_arguments(self):
        with self.assertRaisesRegex(IndexError, "index 10 "):
            paddle.shard_index(to_device([[10]]), 10, 3, 0).numpy()
        with self.assertRaisesRegex(ValueError, "shard_id 3 "):
            paddle.shard_index(to_device([[1]]), 10, 3, 3)
