import itertools

import numpy as np
import paddle
import paddle.incubate.nn.functional as fused
from paddle import _C_ops
from scipy import special

from tests.support.definitions import DefinitionCase
from tests.support.device import dtype_of, never_waiting, to_device, to_host

TOKENS, EXPERTS, K, WIDTH = 11, 4, 2, 8


def queued(ids, capacity):
    """Each choice's row, or -1. All first choices come before any second one."""
    rows, counts = np.full(ids.shape, -1), np.zeros(EXPERTS, int)
    for rank, token in np.ndindex(ids.shape[::-1]):
        expert = ids[token, rank]
        if counts[expert] < capacity:
            rows[token, rank] = expert * capacity + counts[expert]
        counts[expert] += 1
    return rows, counts


def spread(x, rows, count):
    out = np.zeros((count, x.shape[1]))
    out[rows[rows >= 0]] = x[np.nonzero(rows >= 0)[0]]
    return out


class ExpertsCase(DefinitionCase):
    def setUp(self):
        super().setUp()
        self.x = self.normal(TOKENS, WIDTH, dtype="bfloat16")
        self.gates = (
            special.softmax(self.normal(TOKENS, EXPERTS), 1).astype("float32").astype(float)
        )
        self.ids = np.argsort(-self.gates, 1)[:, :K]
        self.weights = np.take_along_axis(self.gates, self.ids, 1)


class TestExpertsWithACapacity(ExpertsCase):
    def dispatch(self, op, *options, bias=None):
        tensors = to_device(self.x, "bfloat16"), to_device(self.gates, "float32")
        with never_waiting():
            return op(*tensors, bias, K, *options)

    def test_dispatch(self):
        bias = self.normal(EXPERTS) / 4
        ids = np.argsort(-(self.gates + bias), 1)[:, :K]
        rows, counts = queued(ids, 4)
        y, weights, index, offsets, chosen = self.dispatch(
            fused.moe_gate_dispatch, 4, True, bias=to_device(bias, "float32")
        )
        self.assert_close(chosen, ids)
        self.assert_close(y, spread(self.x, rows, 16))
        self.assert_close(weights, np.take_along_axis(self.gates, ids, 1) * (rows >= 0))
        self.assert_close(index, rows.clip(0).T)
        self.assert_close(offsets, counts.cumsum())

    def test_dispatch_without_padding(self):
        y, _, index, *_ = self.dispatch(fused.moe_gate_dispatch, TOKENS, False)
        self.assert_close(y, self.x[np.argsort(self.ids.ravel(), kind="stable") // K])
        self.assert_close(y[index[1]], self.x)

    def test_a_whole_layer(self):
        rows, matrices = queued(self.ids, 4)[0], self.normal(EXPERTS, WIDTH, WIDTH)

        def layer(x, gates, ranks):
            if ranks:
                y, weights, index, *_ = fused.moe_gate_dispatch_permute(x, gates, None, K, 4, ranks)
                y = y.transpose([1, 0, 2, 3])
            else:
                y, weights, index, *_ = fused.moe_gate_dispatch(x, gates, None, K, 4, True)
            results = y.reshape([EXPERTS, 4, WIDTH]) @ to_device(matrices, "float32")
            return fused.moe_combine(results.flatten(0, 1), weights, index.T)

        def definition(x, gates):
            weights = np.take_along_axis(gates, self.ids, 1) * (rows >= 0)
            return np.einsum("tk,ti,tkio->to", weights, x, matrices[self.ids])

        for ranks in (0, 2):
            self.assert_is(
                lambda *xg, ranks=ranks: layer(*xg, ranks),
                definition,
                [self.x, self.gates],
                "float32",
            )

    def test_dispatch_to_float8(self):
        self.x = self.normal(TOKENS, 128, dtype="bfloat16")
        codes, scales, *_ = self.dispatch(fused.moe_gate_dispatch_and_quant, 4, True, False)
        np.testing.assert_allclose(
            to_host(codes.astype("float32") * scales),
            spread(self.x, queued(self.ids, 4)[0], 16),
            2**-4,
            1e-4,
        )

    def test_dispatch_to_some_of_the_experts(self):
        ids = to_device(self.ids, "int32")
        is_here = (self.ids >= 1) & (self.ids < 3)
        sources = np.concatenate([np.nonzero(self.ids == expert)[0] for expert in (1, 2)])

        def dispatch(x, weights):
            return fused.moe_gate_dispatch_partial_nosoftmaxtopk(
                x, weights, ids, K, TOKENS, EXPERTS, False, 1, 3, False
            )

        _, _, _, tokens, _, counts = dispatch(
            to_device(self.x, "float32"), to_device(self.weights, "float32")
        )
        self.assert_close(tokens, sources)
        self.assert_close(counts, np.bincount(self.ids[is_here], minlength=EXPERTS))

        def both(*inputs):
            return paddle.concat([each.flatten() for each in dispatch(*inputs)[:2]])

        self.assert_is(
            both, lambda x, w: np.append(x[sources], w * is_here), [self.x, self.weights], "float32"
        )

    def test_combining(self):
        rows, y = (
            self.rng.permutation(TOKENS * K).reshape(TOKENS, K),
            self.normal(TOKENS * K, WIDTH),
        )
        index, weights = to_device(rows, "int32"), self.weights * (rows % 3 > 0)
        dense = [to_device(each, "float32") for each in (y, weights)]
        dy, products = _C_ops.moe_combine_grad(*dense, index, to_device(self.x, "float32"))
        self.assert_close(products, y[rows] * self.x[:, None])
        self.assert_close(dy[index], weights[..., None] * self.x[:, None])
        self.assert_is(
            lambda y: fused.moe_combine_no_weight(y, dense[1], index),
            lambda y: (y[rows] * (weights > 0)[..., None]).sum(1),
            [y],
            "float32",
        )
        with self.assertRaisesRegex(IndexError, "99"):
            fused.moe_combine(dense[0], dense[1] + 1, index * 0 + 99).numpy()

    def test_the_auxiliary_loss(self):
        counts = np.bincount(self.ids.ravel(), minlength=EXPERTS)
        for is_grouped in (False, True):
            factor = EXPERTS / K if is_grouped else EXPERTS
            self.assert_is(
                lambda gates, grouped=is_grouped: fused.cal_aux_loss(
                    gates, to_device(counts), None, None, EXPERTS, grouped, K, 1e-6
                )[0],
                lambda gates, factor=factor: np.asarray(factor * gates.mean(0) @ counts / TOKENS),
                [self.gates],
                "float32",
            )

    def test_counting_and_labelling(self):
        values = to_device([3, 1, 3, 9, 0], "int32")
        for dtype in ("int32", "int64"):
            counts = fused.int_bincount(values, 1, 5, getattr(paddle, dtype))
            self.assertEqual((counts.tolist(), dtype_of(counts)), ([1, 0, 2, 0], dtype))
        ranks, local = fused.build_src_rank_and_local_expert_id(
            to_device([2, 0, 1, 1]), [2, 0, 1, 1], 2
        )
        self.assertEqual((ranks.tolist(), local.tolist()), ([0, 0, 1, 1], [0, 0, 0, 1]))
        self.assert_close(
            fused.expand_modality_expert_id(to_device([[0, 1], [2, 3]], "int32"), 2, 0, 1, False),
            [[2, 3], [6, 7]],
        )


class TestGroupedExperts(ExpertsCase):
    def test_there_and_back(self):
        ids = np.where(self.rng.random(self.ids.shape) < 0.2, -1, self.ids)
        counts = np.bincount(ids[ids >= 0], minlength=EXPERTS)
        starts = np.cumsum([0, *(-(-counts // 4) * 4)])
        rows = np.full(ids.shape, -1)
        for expert in range(EXPERTS):
            rows[ids == expert] = starts[expert] + np.arange(counts[expert])
        chosen, weights = to_device(ids, "int32"), to_device(self.weights, "float32")
        y, row_map, y_weights, _ = paddle.nn.functional.moe_permute(
            to_device(self.x, "bfloat16"), None, chosen, weights, EXPERTS, counts.tolist(), 4
        )
        self.assert_close(y, spread(self.x, rows, starts[-1]))
        for is_weighted in (False, True):
            x, back = paddle.nn.functional.moe_unpermute(
                y, row_map, chosen, y_weights, TOKENS, EXPERTS, True, is_weighted
            )
            self.assert_close(back, self.weights * (ids >= 0))
            factors = (self.weights if is_weighted else 1) * (ids >= 0)
            self.assert_close(x, self.x * factors.sum(1, keepdims=True))

    def test_grouped_products(self):
        counts = [4, 0, 7]
        runs = np.split(np.arange(TOKENS), np.cumsum(counts)[:-1])
        for dtype, flipped in itertools.product(("bfloat16", "float32"), (False, True)):
            matrices, x = self.normal(3, WIDTH, WIDTH, dtype=dtype), to_device(self.x, dtype)
            out = fused.batched_gemm(
                x,
                to_device(matrices.swapaxes(1, 2) if flipped else matrices, dtype),
                counts,
                False,
                flipped,
            )
            self.assert_close(
                out,
                np.concatenate([self.x[run] @ matrices[i] for i, run in enumerate(runs)]),
                slack=2,
            )
            self.assert_close(
                fused.batched_gemm(x, x, counts, True),
                [self.x[run].T @ self.x[run] for run in runs],
                slack=2,
            )
