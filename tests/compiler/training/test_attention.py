"""Attention in plain ops becomes one task in each pass, and gives what those ops would."""

import itertools

import numpy as np
import paddle
import paddle.nn.functional as F
from scipy import special

from tests.support.device import to_device
from tests.support.exported import RECORDED_RUN
from tests.support.training import (
    TrainingCase,
    compiled_kernels,
    members_named,
    run_both_passes,
    seed_for,
    static,
)

BOTH = ["attention", "attention_grad"]
SCALE = 0.25
BATCH, HEADS, QUERIES, KEYS, WIDTH = 2, 3, 19, 21, 16
LATER = np.arange(KEYS) > np.arange(QUERIES)[:, None]


def swapped(x):
    return x.swapaxes(-1, -2)


def expected(q, k, v, terms=0, kept=1, replaced=False):
    """The result, and the gradients of q, k, v and the scores. `replaced` scores are `terms`."""
    q, k, v = (np.asarray(each, np.float64) for each in (q, k, v))
    weights = special.softmax(np.where(replaced, 0, q @ swapped(k) * SCALE) + terms, -1)
    out = (weights * kept) @ v
    dout = seed_for(out)
    slopes = dout @ swapped(v) * kept
    slopes = np.where(replaced, 0, weights * (slopes - (weights * slopes).sum(-1, keepdims=True)))
    return [
        out,
        slopes @ k * SCALE,
        swapped(slopes) @ q * SCALE,
        swapped(weights * kept) @ dout,
        slopes,
    ]


def scores(q, k):
    return paddle.matmul(q, k, transpose_y=True) * SCALE


class AttentionCase(TrainingCase):
    def operands(self, leading=(BATCH, HEADS), queries=QUERIES, width=WIDTH):
        lengths = queries, KEYS, KEYS
        return [np.round(4 * self.normal(*leading, length, width)) / 4 for length in lengths]

    def check(self, function, arrays, wanted, tasks=BOTH, shapes=()):
        """In float32, and then under autocast."""
        for is_mixed, tolerance in ((False, 2e-5), (True, 2**-6)):
            with compiled_kernels() as kernels, paddle.amp.auto_cast(is_mixed, dtype="bfloat16"):
                paddle.seed(3)
                got = run_both_passes(static(function, *shapes), arrays)
            for result, value in zip(got, wanted, strict=False):
                np.testing.assert_allclose(result, value, atol=tolerance * np.nanmax(abs(value)))
            self.tasks = members_named(kernels, *BOTH)
            self.assertEqual([each.name for each in self.tasks], tasks)


class TestSpellings(AttentionCase):
    def test_the_usual_ones(self):
        def turned(x):
            return x.transpose([0, 1, 3, 2])

        spellings = [
            lambda q, k, v: F.softmax(scores(q, k)) @ v,
            lambda q, k, v: F.softmax(q @ turned(k) / 4, 3) @ v,
            lambda q, k, v: F.softmax(scores(q, k) + 3.0) @ v,
            lambda q, k, v: F.softmax(paddle.zeros([1, KEYS]) + scores(q, k)) @ v,
            lambda q, k, v: F.softmax((q * SCALE) @ turned(k)) @ v,
            lambda q, k, v: F.softmax(scores(q, k), dtype="float32").astype(v.dtype) @ v,
            lambda q, k, v: paddle.matmul(F.softmax(scores(q, k)), turned(v), transpose_y=True),
        ]
        for number, function in enumerate(spellings):
            with self.subTest(number):
                arrays = self.operands()
                self.check(function, arrays, expected(*arrays))

    def test_heads_in_the_batch(self):
        arrays, terms = self.operands([4]), self.normal(4, 1, KEYS)
        *wanted, slopes = expected(*arrays, terms)
        self.check(
            lambda q, k, v, terms: F.softmax(scores(q, k) + terms) @ v,
            [*arrays, terms],
            [*wanted, slopes.sum(1, keepdims=True)],
        )

    def test_heads_of_keys_that_are_repeated(self):
        def function(q, k, v):
            k, v = (x.expand([BATCH, HEADS, KEYS, WIDTH]).flatten(0, 1) for x in (k, v))
            weights = F.softmax(paddle.bmm(q, k.transpose([0, 2, 1])) * SCALE)
            return paddle.bmm(weights, v)

        q, (_, k, v) = self.operands([BATCH * HEADS])[0], self.operands([BATCH, 1])
        out, dq, *repeated, _ = expected(q, *(x.repeat(HEADS, 0)[:, 0] for x in (k, v)))
        summed = [x.reshape(BATCH, HEADS, KEYS, WIDTH).sum(1, keepdims=True) for x in repeated]
        self.check(function, [q, k, v], [out, dq, *summed])

    def test_one_projection_for_all_three(self):
        def by_head(x):
            return x.reshape([BATCH, KEYS, HEADS, WIDTH]).transpose([0, 2, 1, 3])

        def indexed(x):
            qkv = x.reshape([BATCH, KEYS, 3, HEADS, WIDTH]).transpose([2, 0, 3, 1, 4])
            return qkv[0], qkv[1], qkv[2]

        def unbound(x):
            return x.reshape([BATCH, KEYS, 3, HEADS, WIDTH]).transpose([0, 3, 2, 1, 4]).unbind(2)

        def chunked(x):
            return [by_head(each) for each in x.chunk(3, -1)]

        def packed(parts):
            return np.stack(parts).transpose(1, 3, 0, 2, 4).reshape(BATCH, KEYS, -1)

        for cut, order in itertools.product((indexed, unbound, chunked), ((0, 1, 2), (0, 2, 1))):

            def function(x, cut=cut, order=order):
                parts = cut(x @ paddle.eye(x.shape[-1]))
                q, k, v = (parts[at] for at in order)
                return F.softmax(scores(q, k)) @ v

            arrays = self.operands(queries=KEYS)
            out, *gradients, _ = expected(*(arrays[at] for at in order))
            self.check(function, [packed(arrays)], [out, packed([gradients[at] for at in order])])
            [task] = [x for x in self.tasks if x.name == "attention_grad"]
            self.assertEqual(task.rank, 5 if order == (0, 1, 2) else 4)

    def test_one_layer_straight_after_another(self):
        def twice(q, k, v):
            return F.softmax(scores(F.softmax(scores(q, k)) @ v, k)) @ v

        arrays = self.operands()
        self.check(twice, arrays, run_both_passes(twice, arrays), sorted(BOTH * 2))

    def test_only_some_gradients(self):
        for learnt in ((0,), (1,), (2,), (1, 2)):
            arrays = self.operands()
            out, *gradients = expected(*arrays)

            def function(*xs, learnt=learnt):
                q, k, v = (x if at in learnt else x.detach() for at, x in enumerate(xs))
                return F.softmax(scores(q, k)) @ v

            self.check(
                function, arrays, [out, *(gradients[at] * (at in learnt) for at in range(3))]
            )

    def test_the_op_itself_reads_its_operands_where_they_lie(self):
        def function(qkv):
            out = F.scaled_dot_product_attention(*(qkv * 2 / 2).unbind(2), is_causal=True)
            return out.transpose([0, 2, 1, 3])

        def packed(parts):
            return np.stack(parts).transpose(1, 3, 0, 2, 4)

        arrays = self.operands(queries=KEYS)
        out, *gradients, _ = expected(*arrays, np.triu(np.full((KEYS, KEYS), -np.inf), 1))
        self.check(function, [packed(arrays)], [out, packed(gradients)])
        self.assertFalse(self.unfused() & {"flash_attn", "stack"})


class TestMasks(AttentionCase):
    def test_terms_that_hide(self):
        for low in (-1e4, -np.inf, np.finfo("float32").min):
            arrays, terms = self.operands(), np.where(LATER, low, 0).astype("float32")
            mask = to_device(terms)
            self.check(
                lambda q, k, v, mask=mask: F.softmax(scores(q, k) + paddle.assign(mask)) @ v,
                arrays,
                expected(*arrays, terms),
            )

    def test_large_terms_keep_their_differences(self):
        arrays, terms = self.operands(), (np.arange(KEYS) / 4 + 1000).astype("float32")
        mask = to_device(terms)
        self.check(
            lambda q, k, v: F.softmax(scores(q, k) - paddle.assign(mask)) @ v,
            arrays,
            expected(*arrays, -terms)[:1],
        )

    def test_a_row_whose_terms_absorb_its_scores_is_a_plain_mean(self):
        arrays, hidden = self.operands(), LATER | (np.arange(QUERIES) < 2)[:, None]
        for low in (-1e9, np.finfo("float32").min):
            mask = to_device((hidden * low).astype("float32"))
            self.check(
                lambda q, k, v, mask=mask: F.softmax(scores(q, k) + paddle.assign(mask)) @ v,
                arrays,
                expected(*arrays, hidden * -1e4, replaced=hidden)[:1],
            )

    def test_the_gradients_beside_rows_whose_scores_are_absorbed(self):
        arrays, padding = self.operands(), (np.arange(QUERIES) < 2)[:, None]
        hidden = LATER | padding
        mask, counted = to_device(np.float32(-1e9) * hidden), to_device(~padding)

        def attend(q, k, v):
            return F.softmax(scores(q, k) + paddle.assign(mask)) @ v

        def without_padding(*xs):
            return attend(*xs).masked_fill(~paddle.assign(counted), 0.0)

        self.check(without_padding, arrays, run_both_passes(without_padding, arrays))
        # Such a row's result does not depend on k.
        with paddle.amp.auto_cast(dtype="bfloat16"):
            got = run_both_passes(static(attend), arrays)
        wanted = expected(*arrays, hidden * -1e4, replaced=hidden)
        for at in (2, 3):
            np.testing.assert_allclose(got[at], wanted[at], atol=2**-6 * abs(wanted[at]).max())

    def test_a_row_of_minus_infinity_gives_nan(self):
        arrays, terms = self.operands(), np.zeros((QUERIES, KEYS), "float32")
        terms[4] = -np.inf
        mask = to_device(terms)
        with np.errstate(invalid="ignore"):
            wanted = expected(*arrays, terms)[:1]
        self.check(
            lambda q, k, v: F.softmax(scores(q, k) + paddle.assign(mask)) @ v, arrays, wanted
        )

    def test_scores_that_are_replaced(self):
        whole_rows = LATER | (np.arange(QUERIES) < 2)[:, None]
        for hidden, low in ((LATER, -np.inf), (whole_rows, -1e9), (whole_rows, -1e4)):
            arrays, mask = self.operands(), to_device(hidden)
            self.check(
                lambda q, k, v, mask=mask, low=low: (
                    F.softmax(scores(q, k).masked_fill(mask, low)) @ v
                ),
                arrays,
                expected(*arrays, np.where(hidden, low, 0), replaced=hidden),
            )

    def test_a_learnt_bias_and_a_mask_for_each_window(self):
        arrays, bias = self.operands((6, HEADS)), self.normal(1, HEADS, QUERIES, KEYS)
        terms = np.float32(-100) * (self.normal(3, 1, QUERIES, KEYS) > 0.5)
        mask = to_device(terms)

        def function(q, k, v, bias):
            windows = (scores(q, k) + bias).reshape([-1, 3, HEADS, QUERIES, KEYS]) + paddle.assign(
                mask
            )
            return F.softmax(windows.reshape([-1, HEADS, QUERIES, KEYS])) @ v

        *wanted, slopes = expected(*arrays, bias + np.tile(terms, (2, 1, 1, 1)))
        self.check(function, [*arrays, bias], [*wanted, slopes.sum(0, keepdims=True)])

    def test_a_mask_may_be_overwritten_between_the_passes(self):
        function = static(lambda q, k, v, mask: F.softmax(scores(q, k) + mask) @ v)
        arrays, terms = self.operands(), self.normal(QUERIES, KEYS)
        for _ in range(RECORDED_RUN + 1):
            inputs, mask = [to_device(x, grad=True) for x in arrays], to_device(terms)
            out = function(*inputs, mask)
            mask.zero_()
            out.backward(to_device(seed_for(out)).astype("float32"))
            self.assert_near([x.grad.numpy() for x in inputs], expected(*arrays, terms)[1:4], 2e-5)
        self.assertGreater(self.replays(), 0)


class TestDropout(AttentionCase):
    def test_it_drops_what_eager_mode_does(self):
        for queries, shapes in ((QUERIES, ()), (70, ()), (5, [[None, HEADS, None, WIDTH]] * 3)):
            arrays = self.operands(queries=queries)
            paddle.seed(3)
            kept = F.dropout(paddle.ones([BATCH, HEADS, queries, KEYS]), 0.25).numpy()

            def function(q, k, v):
                return F.dropout(F.softmax(scores(q, k)), 0.25) @ v

            # Sizes that may differ leave the products' gradients to Paddle.
            self.check(
                function, arrays, expected(*arrays, kept=kept), [] if shapes else BOTH, shapes
            )

    def test_sizes_that_change(self):
        def function(x):
            q, k, v = x.tanh(), x.sin(), x * 2
            return F.dropout(F.dropout(F.softmax(scores(q, k)), 0.25) @ v, 0.5)

        compiled = static(function, [None, HEADS, None, WIDTH])
        with compiled_kernels() as kernels:
            for batch, length in ((2, 5), (1, 1), (3, 67), (0, 4)):
                arrays, results = [self.normal(batch, HEADS, length, WIDTH)], []
                for each in (compiled, function):
                    paddle.seed(5)
                    results.append(run_both_passes(each, arrays))
                np.testing.assert_allclose(*results, atol=1e-4)
        self.assertEqual([each.name for each in members_named(kernels, *BOTH)], BOTH)


class TestWhatStaysApart(AttentionCase):
    def test_weights_that_are_returned(self):
        def function(q, k, v):
            weights = F.softmax(scores(q, k))
            return weights @ v, weights

        arrays = self.operands()
        self.check(function, arrays, run_both_passes(function, arrays), tasks=[])
        self.assertEqual(self.unfused(), set())

    def test_weights_that_the_program_transposes(self):
        def function(q, k, v, other):
            weights = F.softmax(scores(q, k)).detach()
            early = paddle.matmul(weights, other, transpose_x=True)
            return early, weights @ v, paddle.matmul(weights, other.tile([2]), transpose_x=True)

        def late(*arrays):
            return function(*arrays)[1:]

        arrays = [*self.operands(), self.operands()[0]]
        for each in (lambda *xs: function(*xs)[:2], late):
            self.check(each, arrays, run_both_passes(each, arrays), tasks=[])

    def test_an_odd_width(self):
        arrays = self.operands(width=15)
        self.check(lambda q, k, v: F.softmax(scores(q, k)) @ v, arrays, expected(*arrays), tasks=[])

    def test_a_fill_that_does_not_hide(self):
        arrays, mask = self.operands(), to_device(LATER)
        self.check(
            lambda q, k, v: F.softmax(scores(q, k).masked_fill(mask, -1.0)) @ v,
            arrays,
            expected(*arrays, -1.0 * LATER, replaced=LATER),
            tasks=[],
        )

    def test_weights_that_are_scaled_or_gated(self):
        gate = to_device(LATER)
        for change in (lambda x: x * 2, lambda x: x.masked_fill(gate, 0.0)):

            def function(q, k, v, change=change):
                return change(F.softmax(scores(q, k))) @ v

            arrays = self.operands()
            self.check(function, arrays, run_both_passes(function, arrays), tasks=[])


class TestEvaluation(AttentionCase):
    def test_unknown_sizes_broadcast(self):
        shapes = [[None, HEADS, None, WIDTH]] * 3 + [[None, 1, None, None]]
        specs = [paddle.static.InputSpec(each) for each in shapes]
        function = paddle.jit.not_to_static(lambda q, k, v, m: F.softmax(scores(q, k) + m) @ v)
        compiled = paddle.jit.to_static(function, specs, full_graph=True)
        (q, k, v), terms = self.operands(), self.normal(BATCH, 1, 1, KEYS)
        for arrays in ((q, k, v, terms), (q[:1], k, v[:1], terms), (q[:1], k[:1], v[:1], terms)):
            with paddle.no_grad():
                out = compiled(*map(to_device, arrays))
            weights = special.softmax(arrays[0] @ swapped(arrays[1]) * SCALE + terms, -1)
            self.assert_near(out.numpy(), weights @ arrays[2], 2e-5)
