"""The ResNet units that a CUDA build's `fuse_resunit` pass writes, with 1 x 1 filters."""

import numpy as np

from tests.support.definitions import DefinitionCase
from tests.support.old_ir import run_op

CONVOLUTION = {
    "paddings": [0, 0],
    "dilations": [1, 1],
    "strides": [1, 1],
    "padding_algorithm": "EXPLICIT",
    "groups": 1,
    "data_format": "NHWC",
    "exhaustive_search": False,
}
PIXELS = (0, 1, 2)


def statistics(x):
    return x.mean(PIXELS), 1 / np.sqrt(x.var(PIXELS) + 1e-5)


def norm_gradients(x, scale, slope):
    mean, spread = statistics(x)
    unit = (x - mean) * spread
    centred = slope - slope.mean(PIXELS) - unit * (slope * unit).mean(PIXELS)
    return [centred * scale * spread, (slope * unit).sum(PIXELS), slope.sum(PIXELS)]


def typed(dtype, **arrays):
    return {name: each.astype(dtype) for name, each in arrays.items()}


class TestResidualUnits(DefinitionCase):
    def halves(self, *shape):
        return self.normal(*shape, dtype="float16").astype("float64")

    def assert_all_near(self, results, expected):
        for got, want in zip(results, expected, strict=True):
            np.testing.assert_allclose(got, want, atol=4e-3 * np.abs(want).max())

    def test_forward(self):
        x, weight = self.halves(2, 3, 4, 8), self.halves(16, 8, 1, 1)
        (scale, bias), (gamma, beta, old_mean, old_variance) = self.halves(2, 8), self.halves(4, 16)
        inputs = typed("float16", x=x, w=weight, scale=scale, bias=bias)
        inputs |= typed("float32", bn_scale=gamma, bn_bias=beta)
        inputs |= typed("float32", input_running_mean=old_mean, input_running_var=old_variance)
        outputs = ["out", "out_running_mean", "out_running_var", "saved_mean", "saved_var"]
        for has_prologue in (False, True):
            out = ((x * scale + bias).clip(0) if has_prologue else x) @ weight[..., 0, 0].T
            mean, spread = statistics(out)
            running = 0.75 * old_mean + mean / 4, 0.75 * old_variance + out.var(PIXELS) / 4
            options = {"momentum": 0.75, "epsilon": 1e-5, "fuse_prologue": has_prologue}
            self.assert_all_near(
                run_op(
                    "fused_scale_bias_relu_conv_bn",
                    inputs,
                    [*outputs, "eq_scale", "eq_bias"],
                    CONVOLUTION | options,
                ),
                [out, *running, mean, spread, gamma * spread, beta - gamma * spread * mean],
            )

    def test_backward(self):
        x, y, saved, other = self.halves(4, 2, 3, 4, 8)
        dout, weight = self.halves(2, 3, 4, 16), self.halves(16, 8, 1, 1)
        factor, shift, *gammas = self.halves(4, 8)
        inputs = typed("float16", grad_output=dout, weight=weight, grad_output_add=other)
        inputs |= typed("float16", bn1_eqscale=factor, bn1_eqbias=shift, conv_input=saved.clip(0))
        inputs |= typed("float16", bn1_input=x, bn2_input=y, residual_input=y)
        for name, term, gamma in zip(("bn1", "bn2"), (x, y), gammas, strict=True):
            mean, spread = statistics(term)
            parts = typed("float32", mean=mean, inv_std=spread, gamma=gamma, beta=shift)
            inputs |= {f"{name}_{part}": each for part, each in parts.items()}
        outputs = [f"grad_bn{side}_{part}" for side in "12" for part in ("input", "gamma", "beta")]
        for kind, adds in (("plain", False), ("shortcut", True), ("dual", False)):
            active = (x * factor + shift if kind == "plain" else saved).clip(0)
            slope = (dout @ weight[..., 0, 0] + adds * other) * (active > 0)
            second = {"plain": [], "shortcut": [slope], "dual": norm_gradients(y, gammas[1], slope)}
            want = [*norm_gradients(x, gammas[0], slope), *second[kind]]
            options = {f"fuse_{each}": each == kind for each in ("shortcut", "dual")}
            self.assert_all_near(
                run_op(
                    "fused_dconv_drelu_dbn",
                    inputs,
                    ["grad_weight", *outputs[: len(want)]],
                    CONVOLUTION | options | {"fuse_add": adds},
                ),
                [np.einsum("nhwo,nhwi->oi", dout, active)[..., None, None], *want],
            )
