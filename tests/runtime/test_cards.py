"""What differs on cards other than Hopper. `make test-cards` checks their results."""

import unittest

from tests.support.device import native, run_python

DESCRIBE = """
    import paddle
    card = paddle.device.get_device_properties(0)
    print(card.major, card.minor, card.multi_processor_count, card.total_memory >> 30)
"""
ATTEND_TWICE = """
    import paddle
    x = paddle.ones([1, {length}, 1, 64], "{dtype}")
    for _ in range(2):
        print(paddle.nn.functional.scaled_dot_product_attention(x, x, x).mean().item())
"""
TILE_PRODUCT = """
    #include "kernels/device/tensor_cores.cuh"
    using namespace nvgpu;
    __global__ void product(mma::Sums* sums, const mma::Words<4>* a, const mma::Words<2>* b) {
      mma::multiply_add<float16>(sums[threadIdx.x], a[threadIdx.x], b[threadIdx.x]);
    }
"""


def run_on(card, program):
    return run_python(program, NVGPU_EMULATED_CARD=card)


def warnings_of(done):
    return [line for line in done.stderr.splitlines() if line.startswith("paddle-nvgpu:")]


class TestCards(unittest.TestCase):
    def test_the_device_describes_the_card(self):
        self.assertEqual(run_on("T4", DESCRIBE).stdout, "7 5 40 15\n")
        self.assertIn("'T5', and must be one of T4, ", run_on("T5", DESCRIBE).stderr)

    def test_slow_attention_is_named_once(self):
        done = run_on("T4", ATTEND_TWICE.format(length=1024, dtype="bfloat16"))
        self.assertEqual(done.stdout, "1.0\n1.0\n")
        [warning] = warnings_of(done)
        self.assertRegex(warning, r"flash_attn is slow, .* bfloat16 heads of width 64 on sm_75")

    def test_fused_or_small_attention_is_not(self):
        for length, dtype in ((1024, "float16"), (32, "bfloat16")):
            done = run_on("T4", ATTEND_TWICE.format(length=length, dtype=dtype))
            self.assertEqual((done.stdout, warnings_of(done)), ("1.0\n1.0\n", []))

    def test_turings_own_instructions_assemble(self):
        code = native.KernelSource(TILE_PRODUCT, "product").compile_with_nvrtc(75)
        self.assertEqual(code[:4], b"\x7fELF")

    def test_a_v100_attends_without_our_tensor_core_kernels(self):
        done = run_on("V100", ATTEND_TWICE.format(length=64, dtype="float16"))
        self.assertEqual(done.stdout, "1.0\n1.0\n", done.stderr)
