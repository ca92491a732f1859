import itertools
from unittest import mock

import numpy as np
import paddle
import paddle.incubate.nn.functional as fused
from scipy import special

from tests.support.definitions import DefinitionCase
from tests.support.device import to_device, to_host

LARGEST = 448


def numbers(codes):
    return to_host(codes.astype("float32"))


def blocks_of(x, rows):
    return x.reshape(-1, rows, x.shape[1] // 128, 128)


def values_of(codes, scales, rows):
    return (blocks_of(numbers(codes), rows) * to_host(scales)[:, None, :, None]).reshape(
        codes.shape
    )


class TestFloat8(DefinitionCase):
    def draw(self, *shape):
        x = self.normal(*shape, dtype="bfloat16") * 2.0 ** self.rng.integers(-2, 3, (shape[0], 1))
        return x, to_device(x, "bfloat16")

    def assert_holds(self, codes, scales, want, rows, in_powers_of_two=False):
        exact = np.abs(blocks_of(want, rows)).max((1, 3)) / LARGEST
        self.assert_close(
            scales, 2 ** np.ceil(np.log2(exact)) if in_powers_of_two else exact, slack=4
        )
        np.testing.assert_allclose(values_of(codes, scales, rows), want, 2**-4, exact.max() * 2**-8)

    def test_blocks(self):
        x, tensor = self.draw(128, 256)
        for rows, powers, flipped in itertools.product((1, 128), (False, True), (False, True)):
            codes, scales, other_codes, other_scales = fused.fp8_quant_blockwise(
                tensor, 0.0, True, flipped, False, powers, False, f"{rows}x128"
            )
            self.assert_holds(codes, scales.T if flipped else scales, x, rows, powers)
            self.assert_holds(
                other_codes, other_scales.T if flipped else other_scales, x.T, rows, powers
            )

    def test_an_odd_count_of_rows_and_the_way_back(self):
        x, tensor = self.draw(5, 128)
        codes, scales = fused.fp8_quant_blockwise(tensor)
        self.assert_holds(codes, scales.T[:5], x, 1, True)
        self.assert_close(
            fused.fused_act_dequant(codes, scales.T[:5]), values_of(codes, scales.T[:5], 1)
        )

    def test_stacks_and_splits(self):
        x, tensor = self.draw(256, 128)
        for flipped in (False, True):
            want = np.concatenate([each.T if flipped else each for each in (x, -x)])
            self.assert_holds(
                *fused.fused_stack_transpose_quant([tensor, -tensor], flipped), want, 128
            )
        by_rank = x.reshape(2, 2, 64, 128)
        splits = [
            (fused.fused_transpose_split_quant(tensor, None, [128, 128]), x),
            (
                fused.fused_transpose_wlch_split_quant(tensor.reshape(by_rank.shape), [128, 128]),
                by_rank.swapaxes(0, 1),
            ),
        ]
        for (all_codes, all_scales), want in splits:
            for codes, scales, part in zip(
                all_codes, all_scales, want.reshape(2, 128, 128), strict=True
            ):
                self.assert_holds(codes, scales.T, part.T, 1)

    def test_a_weighted_swiglu(self):
        (x, tensor), weights = self.draw(4, 256), self.normal(4, 1)
        want = x[:, :128] * special.expit(x[:, :128]) * x[:, 128:] * weights
        self.assert_holds(
            *fused.fused_weighted_swiglu_act_quant(tensor, to_device(weights, "float32")), want, 1
        )

    def test_a_product(self):
        for dtype, flipped, batch in itertools.product(
            ("float16", "bfloat16"), (False, True), ((), (2,))
        ):
            a, b = (
                to_device(self.normal(*batch, n, 32), "float32").astype("float8_e4m3fn")
                for n in (16, 32)
            )
            bias = self.normal(32, dtype=dtype)
            out = paddle.linalg.fp8_fp8_half_gemm_fused(
                a, b, False, flipped, to_device(bias, dtype), 0.5, dtype, "relu"
            )
            right = numbers(b).swapaxes(-1, -2) if flipped else numbers(b)
            self.assert_close(out, (numbers(a) @ right / 2 + bias).clip(0), slack=4)

    def test_matmul(self):
        a, b = (to_device(self.normal(n, 32), "float32").astype("float8_e4m3fn") for n in (5, 16))
        self.assert_close(paddle.matmul(a, b, transpose_y=True), numbers(a) @ numbers(b).T, slack=4)

    def test_a_product_of_blocks(self):
        properties = paddle.device.get_device_properties  # as with the alias
        self.enter_context(mock.patch("paddle.device.cuda.get_device_properties", properties))
        a, a_scales = fused.fp8_quant_blockwise(self.draw(16, 256)[1])
        b, b_scales = fused.fp8_quant_blockwise(
            self.draw(128, 256)[1], quant_method="128x128", output_scale_transpose=False
        )
        out = fused.fp8_gemm_blockwise(
            a, a_scales, b, b_scales, paddle.bfloat16, is_b_1d_scaled=False
        )
        self.assert_close(out, values_of(a, a_scales.T, 1) @ values_of(b, b_scales, 128).T, slack=2)
