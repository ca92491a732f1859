import itertools

import numpy as np
import paddle
import paddle.incubate.nn.functional as fused

from tests.support.attention import turned
from tests.support.definitions import DefinitionCase
from tests.support.device import dtype_of, to_device
from tests.support.dtypes import rounded

rotate = fused.fused_rotary_position_embedding


class TestRotary(DefinitionCase):
    def test_default_angles_and_gradient(self):
        angles = np.arange(5)[:, None] * 50.0 ** (-np.arange(4) / 4)
        for dtype in ("float16", "bfloat16", "float32", "float64"):
            x, dout = rounded(self.rng.normal(size=(2, 2, 5, 3, 8)), dtype)
            q = to_device(x, dtype, grad=True)
            out = rotate(q, rotary_emb_base=50.0)[0]
            out.backward(to_device(dout, dtype))
            self.assertEqual(dtype_of(out), dtype)
            self.assert_close(out, turned(x, angles, True), slack=2)
            self.assert_close(q.grad, turned(dout, -angles, True), slack=2)

    def test_tables_and_positions(self):
        angles, positions = self.rng.normal(size=(7, 4)), self.rng.integers(7, size=(2, 5))
        inputs = [self.rng.normal(size=(2, 5, heads, 8)) for heads in (4, 2, 2)]
        for neighbours, time_major, ids in itertools.product((0, 1), (0, 1), (None, positions)):
            table = np.repeat(angles, 2, 1) if neighbours else np.tile(angles, 2)[None, :, None]
            arrays = [x.swapaxes(0, time_major) for x in inputs] + [np.sin(table), np.cos(table)]
            chosen = None if ids is None else to_device(ids)
            outs = rotate(*map(to_device, arrays), chosen, bool(neighbours), bool(time_major))
            for out, x in zip(outs, inputs, strict=True):
                want = turned(x, angles[:5] if ids is None else angles[ids], neighbours)
                self.assert_close(out, want.swapaxes(0, time_major))

    def test_graph_of_any_length(self):
        def first(q):
            return rotate(q)[0]

        spec = [paddle.static.InputSpec([None, None, 1, 2])]
        graph = paddle.jit.to_static(first, spec, full_graph=True)
        x = rounded(self.rng.normal(size=(2, 3, 1, 2)), "float32")
        self.assert_close(graph(to_device(x, "float32")), turned(x, np.arange(3)[:, None], True))

    def test_bad_shapes(self):
        with self.assertRaisesRegex(ValueError, "even size"):
            rotate(paddle.ones([1, 2, 1, 3]))
        with self.assertRaisesRegex(ValueError, r"sin and cos .* \[2, 2\]"):
            rotate(paddle.ones([1, 2, 1, 4]), sin=paddle.ones([2, 2]), cos=paddle.ones([2, 2]))

    def test_only_the_last_features(self):
        angles = self.normal(5, 2)
        cos, sin = (
            to_device(f(np.tile(angles, 2))[None, :, None], "bfloat16") for f in (np.cos, np.sin)
        )

        def definition(x):
            halves = np.concatenate([x[..., 6::2], x[..., 7::2]], -1)
            return np.concatenate([x[..., :6], turned(halves, angles, False)], -1)

        self.assert_is(
            lambda x: fused.fused_partial_rope(x, cos, sin),
            definition,
            [self.normal(2, 5, 3, 10)],
            "bfloat16",
        )
