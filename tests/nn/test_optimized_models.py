"""The ops that a CUDA build's inference passes write into a model."""

import numpy as np
from scipy import signal, special

from tests.support.attention import attention
from tests.support.definitions import DefinitionCase
from tests.support.old_ir import run_op


def layer_norm(x, scale, bias):
    return (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-5) * scale + bias


class TestOptimizedModels(DefinitionCase):
    def floats(self, *shape):
        return self.normal(*shape).astype("float32")

    def assert_near(self, got, want, tolerance=2e-5):
        self.assertEqual(got.shape, want.shape)
        np.testing.assert_allclose(got, want, rtol=tolerance, atol=tolerance)

    def test_convolution_with_what_follows(self):
        x, weight = self.floats(2, 3, 5, 6), self.floats(4, 3, 3, 3)
        bias, residual = self.floats(4), self.floats(2, 4, 3, 4)
        sums = np.array([[signal.correlate(a, w, "valid")[0] for w in weight] for a in x])
        sums += bias[:, None, None] + residual
        for name, want in (
            ("identity", sums),
            ("relu", np.maximum(sums, 0)),
            ("swish", sums * special.expit(sums)),
        ):
            for data_format, order in (("NCHW", (0, 1, 2, 3)), ("NHWC", (0, 2, 3, 1))):
                images = {"Input": x, "Filter": weight, "ResidualData": residual}
                inputs = {key: each.transpose(order) for key, each in images.items()}
                options = {"activation": name, "data_format": data_format}
                [out] = run_op("fused_conv2d_add_act", inputs | {"Bias": bias}, ["Output"], options)
                self.assert_near(out, want.transpose(order), 2e-2)  # TF32

    def test_norms_of_sums(self):
        x, y, weight = self.floats(2, 3, 8), self.floats(2, 3, 8), self.floats(8, 8)
        scale, shift, bias = self.floats(3, 8)
        options = {"epsilon": 1e-5, "begin_norm_axis": 2}
        inputs = {"X": x, "Y": y, "Scale": scale}
        [out] = run_op("skip_layernorm", inputs | {"Bias": shift}, ["Out"], options)
        self.assert_near(out, layer_norm(x + y, scale, shift))

        inputs |= {"W": weight, "Bias0": bias, "Bias1": shift}
        options |= {"x_num_col_dims": 2, "activation_type": "relu"}
        out, mean, variance = run_op(
            "fused_fc_elementwise_layernorm", inputs, ["Out", "Mean", "Variance"], options
        )
        sums = np.maximum(x @ weight + bias, 0) + y
        self.assert_near(out, layer_norm(sums, scale, shift))
        self.assert_near(mean, sums.mean(-1).ravel())
        self.assert_near(variance, sums.var(-1).ravel())

    def test_norm_of_embeddings(self):
        tables, (scale, shift) = [self.floats(5, 8), self.floats(7, 8)], self.floats(2, 8)
        ids = list(self.rng.integers(5, size=(2, 2, 3, 1)))
        inputs = {"Ids": ids, "Embs": tables, "Scale": scale, "Bias": shift}
        [out] = run_op("fused_embedding_eltwise_layernorm", inputs, ["Out"], {"epsilon": 1e-5})
        sums = tables[0][ids[0][..., 0]] + tables[1][ids[1][..., 0]]
        self.assert_near(out, layer_norm(sums, scale, shift))

    def test_attention_with_its_projections(self):
        x, weight, bias = self.floats(2, 5, 8), self.floats(8, 3, 8), self.floats(3, 8)
        q, k, v = ((x @ weight[:, i] + bias[i]).reshape(2, 5, 2, 4) for i in range(3))
        for mask in (self.floats(2, 2, 5, 5), self.floats(2, 1, 1, 5), self.floats(1, 1, 5, 5)):
            inputs = {"Input": x, "W": weight, "Bias": bias, "BiasQK": mask}
            [out] = run_op("multihead_matmul", inputs, ["Out"], {"alpha": 0.1, "head_number": 2})
            self.assert_near(out, attention(q, k, v, mask, scale=0.1).reshape(x.shape), 1e-4)

    def test_scaled_residual(self):
        shapes = {"x": (2, 3, 3, 8), "scale": (8,), "bias": (8,)}
        inputs = {
            f"{name}{side}": self.normal(*shape).astype("float16")
            for side in "12"
            for name, shape in shapes.items()
        }
        x, a, b, y, c, d = (each.astype("float64") for each in inputs.values())
        for is_dual, other in ((False, y), (True, y * c + d)):
            [out] = run_op(
                "fused_scale_bias_add_relu",
                inputs,
                ["out"],
                {"fuse_dual": is_dual, "exhaustive_search": False},
            )
            self.assert_near(out, np.maximum(x * a + b + other, 0), 1e-3)

    def test_flattened_pieces(self):
        pieces = [self.floats(2, 3, 4, 5), self.floats(2, 6, 2, 2)]
        options = {"trans_axis": [0, 2, 3, 1], "flatten_axis": 1, "concat_axis": 1}
        [out] = run_op("fusion_transpose_flatten_concat", {"X": pieces}, ["Out"], options)
        self.assert_near(out, np.hstack([x.transpose(0, 2, 3, 1).reshape(2, -1) for x in pieces]))

    def test_linear_of_int8(self):
        x, bias, scales = self.floats(3, 8), self.floats(4), np.array([0.5, 1, 2, 4])
        codes = self.rng.integers(-127, 128, (8, 4), "int8")
        options = {"scale_in": 0.5, "scale_weights": scales.tolist(), "quant_round_type": 0}
        [out] = run_op("quant_linear", {"x": x, "w": codes, "bias": bias}, ["out"], options)
        levels = np.clip(np.round(x * 63.5), -127, 127)
        self.assert_near(out, levels / 63.5 @ (codes / 127 / scales) + bias)

    def test_tokens_that_draw_the_most_attention(self):
        weights, mask, x = self.floats(2, 3, 6, 6), self.floats(2, 3, 6, 6), self.floats(2, 6, 4)
        inputs = {"Attn": weights, "X": x, "Mask": mask, "NewMask": self.floats(2, 3, 4, 4)}
        totals = np.where(mask >= 0, weights, 0).sum((1, 2))
        for keeps in (False, True):
            totals[:, 0] += 100 * keeps
            want = np.argsort(-totals)[:, :4]
            want = np.sort(want) if keeps else want
            options = {"keep_first_token": keeps, "keep_order": keeps}
            out, kept = run_op("fused_token_prune", inputs, ["SlimmedX", "CLSInds"], options)
            np.testing.assert_array_equal(kept, want)
            np.testing.assert_array_equal(out, np.take_along_axis(x, want[..., None], 1))

    def test_a_change_of_layout(self):
        x = self.floats(2, 3, 4, 5)
        [out] = run_op("transfer_layout", {"X": x}, ["Out"], {"src_layout": 2, "dst_layout": 1})
        np.testing.assert_array_equal(out, x.transpose(0, 2, 3, 1))

    def test_an_unknown_activation_is_named(self):
        inputs = {"Input": self.floats(1, 1, 2, 2), "Filter": self.floats(1, 1, 1, 1)}
        inputs["Bias"] = self.floats(1)
        with self.assertRaisesRegex(ValueError, "no activation 'mish'"):
            run_op("fused_conv2d_add_act", inputs, ["Output"], {"activation": "mish"})
