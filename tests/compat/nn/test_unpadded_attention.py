import itertools

import numpy as np
import paddle
from paddle.nn.functional.flash_attention import flash_attn_unpadded
from scipy import special

from tests.support.device import DeviceCase, to_device
from tests.support.dtypes import rounded


class TestUnpaddedAttention(DeviceCase):
    def test_values_and_gradient(self):
        queries, keys = [0, 3, 3, 5, 6], [0, 3, 4, 8, 8]
        for dtype, causal in itertools.product(("float16", "float32"), (False, True)):
            q, k, v = (rounded(self.rng.normal(size=(n, 2, 8)), dtype) for n in (7, 8, 8))
            want, dv = np.zeros_like(q), np.zeros_like(v)
            for rows, columns in ((np.s_[:3], np.s_[:3]), (np.s_[3:5], np.s_[4:8])):
                scores = np.einsum("qhd,khd->hqk", q[rows], k[columns]) * 0.25
                n, m = scores.shape[1:]
                seen = np.tri(n, m, m - n if causal else m, bool)
                weights = special.softmax(np.where(seen, scores, -np.inf), -1)
                want[rows] = np.einsum("hqk,khd->qhd", weights, v[columns])
                dv[columns] = weights.sum(1).T[..., None]
            tensors = [to_device(each, dtype, grad=True) for each in (q, k, v)]
            offsets = [to_device(each, "int32") for each in (queries, keys)]
            out, _ = flash_attn_unpadded(*tensors, *offsets, 3, 4, 0.25, causal=causal)
            out.sum().backward()
            self.assert_close(out, want, slack=4)
            self.assert_close(tensors[2].grad, dv, slack=4)

    def test_bad_offsets(self):
        x, offsets = paddle.ones([3, 1, 8]), to_device([0, 4], "int32")
        with self.assertRaisesRegex(ValueError, r"cu_seqlens_q .* \[0, 4\]"):
            flash_attn_unpadded(x, x, x, offsets, offsets, 4, 4, 1.0)
