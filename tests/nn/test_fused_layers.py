import itertools

import numpy as np
import paddle
import paddle.incubate.nn.functional as fused
from paddle import _C_ops
from scipy import special

from tests.support.definitions import DefinitionCase
from tests.support.device import dtype_of, to_device


def gelu(x):
    return x * special.ndtr(x)


def gelu_by_tanh(x):
    return x / 2 * (1 + np.tanh(np.sqrt(2 / np.pi) * (x + 0.044715 * x**3)))


def swiglu(x):
    gate, value = np.split(x, 2, -1)
    return gate * special.expit(gate) * value


class TestFusedLayers(DefinitionCase):
    def test_bias_and_activation(self):
        definitions = {
            "relu": lambda x: x.clip(0),
            "gelu": gelu,
            "swiglu": swiglu,
            "geglu": lambda x: gelu(x[..., :12]) * x[..., 12:],
        }
        for (name, definition), dtype in itertools.product(
            definitions.items(), ("float32", "bfloat16")
        ):
            x, bias = self.normal(2, 3, 24, dtype=dtype), self.normal(24, dtype=dtype)
            out = fused.fused_bias_act(to_device(x, dtype), to_device(bias, dtype), act_method=name)
            self.assert_close(out, definition(x + bias), slack=2)
        with self.assertRaisesRegex(ValueError, "tanh"):
            fused.fused_bias_act(paddle.ones([1, 2]), act_method="tanh")

    def test_between_quantised_products(self):
        sums = self.rng.integers(-999, 999, (3, 8))
        scales, shift, smooth = (
            to_device(np.full(8, value), "float32") for value in (1 / 8, -3, 2)
        )
        out = fused.fused_bias_act(
            to_device(sums, "int32"),
            None,
            scales,
            shift,
            smooth,
            "relu",
            "fp32",
            1 / 128,
            0,
            128.0 - 1,
            -127.0,
        )
        self.assertEqual(dtype_of(out), "int8")
        self.assert_close(out, np.rint((sums.clip(0) / 8 - 3) * 2 * 127 / 128).clip(-127, 127))

    def test_quantised_norms(self):
        x, ones = self.normal(3, 16), paddle.ones([16])
        settings = {"quant_scale": 0.25, "quant_max_bound": 127, "quant_min_bound": -127}
        for norm, centred in (
            (fused.fused_rms_norm, x),
            (fused.fused_layer_norm, x - x.mean(1, keepdims=True)),
        ):
            out = norm(to_device(x, "float32"), ones, None, 0.0, **settings)[0]
            self.assert_close(
                out, np.rint(centred / np.sqrt(np.mean(centred**2, 1, keepdims=True)) * 127 / 4)
            )

    def test_a_product_with_its_epilogue(self):
        activations = {"none": lambda x: x, "relu": lambda x: x.clip(0), "gelu": gelu_by_tanh}
        for (name, activation), flipped in itertools.product(activations.items(), (False, True)):
            x, w, bias = self.normal(3, 4), self.normal(4, 128), self.normal(128)
            self.assert_is(
                lambda *xwb, name=name, flipped=flipped: _C_ops.fused_gemm_epilogue(
                    *xwb, flipped, flipped, name
                )[0],
                lambda x, w, bias, f=activation, flipped=flipped: f(
                    (x.T @ w.T if flipped else x @ w) + bias
                ),
                [x.T, w.T, bias] if flipped else [x, w, bias],
            )

    def test_accumulating_a_linear_layers_gradients(self):
        x, dout = self.normal(2, 5, 8, dtype="bfloat16"), self.normal(2, 5, 16, dtype="bfloat16")
        tensors = [to_device(each, "bfloat16") for each in (x, dout)]
        for is_wide in (False, True):
            dweight, dbias = _C_ops.fused_linear_param_grad_add(*tensors, None, None, is_wide, True)
            _C_ops.fused_linear_param_grad_add(*tensors, dweight, dbias, is_wide, True)
            self.assertEqual(dtype_of(dweight), "float32" if is_wide else "bfloat16")
            self.assert_close(dweight, 2 * np.einsum("bti,bto->io", x, dout), slack=4)
            self.assert_close(dbias, 2 * dout.sum((0, 1)), slack=4)

    def test_accumulating_an_embeddings_gradient(self):
        table, dout, ids = self.normal(5, 8), self.normal(4, 8, dtype="bfloat16"), [3, 0, 3, 1]
        total = to_device(table, "float32")
        fused.embedding_grad_add_to_(to_device(ids), total, to_device(dout, "bfloat16"))
        np.add.at(table, ids, dout)
        self.assert_close(total, table)

    def test_a_narrow_gradient_of_cross_entropy(self):
        chances, dloss, labels = (
            special.softmax(self.normal(1, 3, 8), -1),
            self.normal(1, 3, 1),
            np.array([[2, -100, 7]]),
        )
        out = fused.cross_entropy_with_softmax_bwd_w_downcast(
            to_device(labels[..., None]), to_device(chances, "float32"), to_device(dloss, "float32")
        )
        self.assertEqual(dtype_of(out), "bfloat16")
        self.assert_close(
            out, (chances - (labels[..., None] == np.arange(8))) * dloss * (labels[..., None] >= 0)
        )

    def test_the_gradient_of_a_weighted_swiglu(self):
        x, dout, weights = (
            self.normal(3, 16, dtype="bfloat16"),
            self.normal(3, 8, dtype="bfloat16"),
            self.normal(3, 1),
        )
        dx, dweights, out = fused.fused_swiglu_weighted_bwd(
            to_device(x, "bfloat16"), to_device(dout, "bfloat16"), to_device(weights, "float32")
        )
        slopes = [
            ((swiglu(x + step) - swiglu(x - step)) * weights * dout).sum(1) / 2e-6
            for step in np.eye(16) * 1e-6
        ]
        self.assert_close(out, swiglu(x) * weights, slack=2)
        self.assert_close(
            dweights, (swiglu(x) * dout).sum(1, keepdims=True), slack=2, dtype="bfloat16"
        )
        self.assert_close(dx, np.transpose(slopes), slack=2)
