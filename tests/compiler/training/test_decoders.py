"""A function that writes into a cache is replayed, and goes on writing into the caller's memory."""

import numpy as np
import paddle
import paddle.incubate.nn.functional as fused
from paddle import nn
from paddle_nvgpu._compat._probing import waits
from scipy import special

from tests.support.device import DeviceCase, counting_calls, native, to_device, to_host
from tests.support.exported import RECORDED_RUN, environment
from tests.support.graphs import as_graph

STEPS = RECORDED_RUN + 3


class Totals(nn.Layer):
    def __init__(self):
        super().__init__()
        self.register_buffer("own", paddle.zeros([STEPS, 2]))

    def forward(self, x, position, given):
        own = self.own.index_put_((position,), x * 2)
        return (own + given.index_put_((position,), x + 1)).sum(0)


class Following(nn.Layer):
    def forward(self, position):
        return position + 1


class TestDecoders(DeviceCase):
    def setUp(self):
        super().setUp()
        self.enter_context(paddle.no_grad())

    def test_caches_that_are_buffers_and_inputs(self):
        model = paddle.jit.to_static(Totals().eval(), full_graph=True)
        for _ in range(2):  # the second time with another cache
            given, rows = paddle.zeros([STEPS, 2]), self.rng.normal(size=(STEPS, 1, 2))
            model.own.zero_()
            for step, row in enumerate(rows):
                with counting_calls() as calls:
                    total = model(to_device(row, "float32"), to_device([step]), given)
                self.assert_close(total, (3 * rows[: step + 1] + 1).sum((0, 1)), slack=8)
            self.assertNotIn("index_put", calls)
            self.assert_close(given, rows[:, 0] + 1)
            self.assert_close(model.own, rows[:, 0] * 2)

    def test_a_step_does_not_wait_for_the_device(self):
        step = paddle.jit.to_static(Totals().eval(), full_graph=True)
        following = paddle.jit.to_static(Following(), full_graph=True)
        x, position, given = paddle.ones([1, 2]), to_device([0]), paddle.zeros([STEPS, 2])
        for _ in range(STEPS):
            step(x, position, given), following(position)
        self.assertFalse(waits(lambda: (step(x, position, given), following(position))))
        self.assertEqual(following(position).tolist(), [1])

    def test_one_index_is_put_in_one_launch(self):
        cache, position, row = paddle.zeros([4, 2]), to_device([-1]), paddle.ones([1, 2])
        before = native.launch_count()
        cache.index_put_((position,), row)
        self.assertEqual(native.launch_count() - before, 1)
        self.assert_close(cache, [[0, 0]] * 3 + [[1, 1]])

    def test_a_cache_that_is_read_through_another_input_or_returned(self):
        def shift(cache, same, position):
            cache = cache.index_put_((position,), paddle.ones([1]))
            return same.sum(), cache

        def total(cache, same, position):
            return [shift(cache, same, position)[0]]

        for returns in (False, True):
            graph = paddle.jit.to_static(shift if returns else total, full_graph=True)
            cache = paddle.zeros([STEPS])
            for step in range(STEPS):
                results = graph(cache, cache, to_device([step]))
                self.assert_close(results[0], step + 1)
            results[-1].zero_()
            self.assert_close(cache, np.full(STEPS, not returns))

    def test_a_later_op_does_not_reuse_an_updated_input(self):
        def total(cache):
            cache[0] = 5
            return (cache + 1).sum()

        for switch in "01":
            with environment(NVGPU_OPTIMIZE=switch):
                cache = paddle.zeros([2])
                self.assert_close(as_graph(total)(cache), 7)
                self.assert_close(cache, [5, 0])

    def test_attention_reads_a_reshaped_cache_where_it_lies(self):
        def attend(x, cache, position):
            keys = cache.index_put_((position,), x).unsqueeze(0)
            return nn.functional.scaled_dot_product_attention(x.unsqueeze(0), keys, keys)

        graph, cache = paddle.jit.to_static(attend, full_graph=True), paddle.zeros([STEPS, 1, 8])
        rows = np.zeros((STEPS, 8))
        for step in range(STEPS):
            rows[step] = self.rng.normal(size=8)
            x = to_device(rows[None, None, step], "float32")
            with counting_calls() as calls:
                out = graph(x, cache, to_device([step]))
            self.assertNotIn("unsqueeze", calls)
            weights = special.softmax(rows @ rows[step] / np.sqrt(8))
            self.assert_close(out.flatten(), weights @ rows, slack=8)

    def test_a_reshaped_cache_takes_no_memory(self):
        def total(x, cache, position):
            return x @ cache.index_put_((position,), x).reshape([16, -1])

        graph, cache = paddle.jit.to_static(total, full_graph=True), paddle.ones([2**12, 16])
        arguments = paddle.ones([1, 16]), cache, to_device([0])
        paddle.device.reset_max_memory_allocated()
        before = paddle.device.memory_allocated()
        self.assert_close(graph(*arguments), np.full([1, 2**12], 16))
        if native.emulated:  # a GPU adds the library's workspace
            self.assertLess(paddle.device.max_memory_allocated() - before, 4 * cache.size)

    def test_a_reshaped_cache_that_is_returned_is_a_copy(self):
        def squared(x, cache, position):
            matrix = cache.index_put_((position,), x).reshape([2, 2])
            return paddle.matmul(matrix, matrix), matrix

        graph, cache = paddle.jit.to_static(squared, full_graph=True), paddle.zeros([4])
        results = [graph(to_device([n], "float32"), cache, to_device([0])) for n in range(STEPS)]
        for n, (product, matrix) in enumerate(results):
            self.assert_close(product, [[n * n, 0], [0, 0]])
            self.assert_close(matrix, [[n, 0], [0, 0]])

    def test_a_rotary_embedding_whose_angles_are_computed_stores_no_product(self):
        def turned(heads, position, rates):
            angles = position.astype("float32") * rates
            cos, sin = angles.cos().astype("float16"), angles.sin().astype("float16")
            return [x * cos + paddle.concat([-x[:, 4:], x[:, :4]], -1) * sin for x in heads]

        heads, rates = self.rng.normal(size=(4, 3, 8)), self.rng.normal(size=8)
        arguments = (
            [to_device(x, "float16") for x in heads],
            to_device([2]),
            to_device(rates, "float32"),
        )
        graph, before = paddle.jit.to_static(turned, full_graph=True), native.launch_count()
        got = graph(*arguments)
        self.assertLessEqual(native.launch_count() - before, len(heads) + 1)
        swapped = np.concatenate([-heads[..., 4:], heads[..., :4]], -1)
        want = heads * np.cos(2 * rates) + swapped * np.sin(2 * rates)
        np.testing.assert_allclose(paddle.stack(got).numpy(), want, atol=5e-3)

    def test_fused_attention(self):
        def attend(x, cache, length):
            return fused.masked_multihead_attention(x, cache, sequence_lengths=length)[0]

        tokens, results = to_device(self.rng.normal(size=(STEPS, 1, 24)), "float32"), []
        for run in (attend, paddle.jit.to_static(attend, full_graph=True)):
            cache, outputs = paddle.zeros([2, 1, 1, STEPS, 8]), []
            for step, x in enumerate(tokens):
                with counting_calls() as calls:
                    outputs.append(run(x, cache, to_device([[step]], "int32")))
            results.append(paddle.concat([cache.flatten(), paddle.stack(outputs).flatten()]))
        self.assertNotIn("masked_multihead_attention", calls)
        self.assert_close(results[1], to_host(results[0]))
