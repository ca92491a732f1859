import itertools

import numpy as np
import paddle
from paddle.nn import quant

from tests.support.definitions import DefinitionCase
from tests.support.device import native, needs_gpu, on_cpu, to_device, to_host

FORMATS = list(itertools.product(("int8", "int4"), (-1, 64, 128)))


def on_the_grid(rng, bits, group, inputs, outputs):
    """Weights that quantising leaves as they are."""
    largest = 127 if bits == "int8" else 7
    codes = rng.integers(-largest, largest + 1, (inputs, outputs))
    codes[:: inputs if group < 0 else group] = largest
    scales = 2.0 ** rng.integers(-9, -5, (1 if group < 0 else inputs // group, outputs))
    return codes * np.repeat(scales, inputs // len(scales), 0)


class TestWeightOnly(DefinitionCase):
    def test_bytes_are_those_of_paddles_own_quantiser(self):
        for (bits, group), arch in itertools.product(FORMATS, (70, 75, 80, 90)):
            w = on_the_grid(self.rng, bits, group, 128, 64).astype("float16")
            with on_cpu():
                want = quant.weight_quantize(
                    paddle.to_tensor(w), f"weight_only_{bits}", arch, group
                )
            got = quant.weight_quantize(to_device(w), f"weight_only_{bits}", arch, group)
            for ours, theirs in zip(got, want, strict=True):
                np.testing.assert_array_equal(
                    to_host(ours), to_host(theirs), f"{bits} {group} {arch}"
                )

    def test_there_and_back(self):
        for bits, group in FORMATS:
            w = on_the_grid(self.rng, bits, group, 256, 32)
            stored = quant.weight_quantize(
                to_device(w, "bfloat16"), f"weight_only_{bits}", group_size=group
            )
            back = quant.weight_dequantize(*stored, f"weight_only_{bits}", "bfloat16", group)
            np.testing.assert_array_equal(to_host(back), w)

    def check_linear(self, bits, group, dtype, rows, inputs, outputs, arch=None):
        w = on_the_grid(self.rng, bits, group, inputs, outputs)
        x, bias, dout = (
            self.normal(*shape, dtype=dtype)
            for shape in ((rows, inputs), (outputs,), (rows, outputs))
        )
        codes, scales = quant.weight_quantize(
            to_device(w, dtype), f"weight_only_{bits}", arch, group
        )
        tensor = to_device(x, dtype, grad=True)
        out = quant.weight_only_linear(
            tensor, codes, to_device(bias, dtype), scales, bits, arch, group
        )
        self.assert_close(out, x @ w + bias, slack=2)
        if (
            group < 0 and native.devices()[0]["capability"] in (80, 86, 90, 100) and not arch
        ):  # Paddle refuses the others' gradient
            out.backward(to_device(dout, dtype))
            self.assert_close(tensor.grad, dout @ w.T, slack=2)

    def test_linear(self):
        for (bits, group), (dtype, rows) in itertools.product(
            FORMATS, [("float16", 1), ("bfloat16", 3), ("bfloat16", 40)]
        ):
            self.check_linear(bits, group, dtype, rows, 384, 96)
        self.check_linear("int4", -1, "float16", 2, 64, 32, arch=70)

    @needs_gpu
    def test_large_layers(self):
        for (bits, group), rows in itertools.product(FORMATS, (1, 8, 13)):
            self.check_linear(bits, group, "bfloat16", rows, 4096 + 128, 1056)

    def test_other_formats_are_refused_by_name(self):
        with self.assertRaisesRegex(NotImplementedError, "'w4a8'"):
            quant.weight_quantize(paddle.ones([64, 64], "float16"), "w4a8")

    def test_llm_int8_keeps_outliers(self):
        w, x = on_the_grid(self.rng, "int8", -1, 64, 32), self.normal(3, 64, dtype="float16")
        x[1, 5] = 300
        codes, scales = quant.weight_quantize(to_device(w, "float16"), "llm.int8")
        usual = np.abs(x).max(0) <= 6
        step = np.abs(x * usual).max(1, keepdims=True) / 127
        out = quant.llm_int8_linear(to_device(x, "float16"), codes, None, scales)
        self.assert_close(out, np.where(usual, np.rint(x / step) * step, x) @ w, slack=4)

    def test_a_scale_for_each_channel(self):
        x, scales = self.normal(3, 8, dtype="float16"), self.normal(8, dtype="float16")
        self.assert_close(
            quant.apply_per_channel_scale(to_device(x, "float16"), to_device(scales, "float16")),
            x * scales,
        )
