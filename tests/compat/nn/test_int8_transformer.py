import numpy as np
from paddle import _legacy_C_ops

from tests.compat.nn.test_fused_transformer import block
from tests.support.attention import attention
from tests.support.definitions import DefinitionCase
from tests.support.device import to_device

SCALE = 0.5


class TestInt8Transformer(DefinitionCase):
    def test_a_layer(self):
        x = self.normal(2, 3, 8)
        sizes = ((24, 8), (8, 8), (16, 8), (8, 16))
        codes = [self.rng.integers(-127, 128, size) for size in sizes]
        steps = [self.normal(len(each)) / 2**14 for each in codes]
        biases = [self.normal(len(each)) for each in codes]

        def linear(x, i):
            return np.round(x * 127 * SCALE).clip(-127, 127) @ codes[i].T * steps[i] + biases[i]

        def attend(x):
            q, k, v = np.moveaxis(linear(x, 0).reshape(2, 3, 3, 2, 4), 2, 0)
            return linear(attention(q, k, v, None).reshape(x.shape), 1)

        want = block(block(x, attend, 1, True), lambda h: linear(linear(h, 2).clip(0), 3), 1, True)

        norm = [[to_device(np.full(8, value), "float32")] for value in (1, 0)]
        weights = [codes[0].reshape(3, 2, 4, 8), *codes[1:]]
        qkv, out, up, down = (
            ([to_device(weight, "int8")], [to_device(bias, "float32")])
            for weight, bias in zip(weights, biases, strict=True)
        )
        inputs = [to_device(x, "float32"), *norm, *qkv, None, None, None, *out, *norm, *up, *down]
        inputs += [*([to_device(each, "float32")] for each in steps), None]
        for name in ("qkv", "out_linear", "ffn1", "ffn2"):
            inputs += [f"{name}_in_scale", [SCALE]]
        _, got = _legacy_C_ops.fused_multi_transformer_int8(*inputs, "act_method", "relu")
        self.assert_close(got, want, 16, dtype="float32")
