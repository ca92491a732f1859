import numpy as np
import paddle
import paddle.nn.functional as F

from tests.support.device import to_device
from tests.support.dtypes import rounded
from tests.support.inputs import Input, indices, normal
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


def segment_ids(rng, shape, _):
    """Sorted, with gaps."""
    return np.sort(rng.choice([0, 1, 4, 5, 6], shape))


class TestSegmentPool(OpCase):
    inputs = [
        normal(special=(np.inf, 0.0)),
        Input(segment_ids, lambda shape: shape[:1], "int64", grad=False),
    ]
    options = [{"pooling": name} for name in ("sum", "mean", "min", "max")]
    ranks = range(1, 10)
    allows_empty = False

    def op(x, ids, pooling):
        return getattr(paddle.geometric, f"segment_{pooling}")(x, ids)

    def reference(x, ids, pooling):
        out = np.zeros((ids.max() + 1, *x.shape[1:]), x.dtype)
        for segment in np.unique(ids):
            members = x[ids == segment]
            if pooling == "mean" and x.dtype.kind == "i":
                total = members.sum(0, x.dtype).astype(object)
                out[segment] = np.sign(total) * (abs(total) // len(members))
            else:
                out[segment] = getattr(members, pooling)(0)
        return out

    def test_no_rows(self):
        got = paddle.geometric.segment_sum(paddle.zeros([0, 3]), paddle.zeros([0], "int64"))
        self.assertEqual(got.shape, [0, 3])

    def test_negative_id_is_refused(self):
        with self.assertRaisesRegex(IndexError, "index -1 "):
            paddle.geometric.segment_sum(to_device([1.0, 2.0]), to_device([-1, 0])).numpy()
