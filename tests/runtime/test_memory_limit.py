"""Sharing a card with other programs."""

import unittest

from tests.support.device import run_python

LIMITED = """
    import paddle
    MIB = 1 << 20
    held = paddle.ones([40 * MIB], "uint8")
    print(*(each // MIB for each in paddle.cuda.mem_get_info()))
    try:
        paddle.empty([30 * MIB], "uint8")
    except MemoryError:
        print("refused")
    del held
    for size in (50, 30, 60):  # each fits only once the cache has let go of the last
        print(paddle.full([size * MIB], size, "uint8")[-1].item())
"""
FOUR_NUMBERS = """
    import paddle
    paddle.base.core.globals()["FLAGS_use_system_allocator"] = {}
    print(paddle.ones([4]).sum().item(), paddle.device.memory_reserved() <= 64 << 20)
"""


class TestMemoryLimit(unittest.TestCase):
    def test_the_limit_is_obeyed_and_reported(self):
        done = run_python(LIMITED, FLAGS_gpu_memory_limit_mb="64")
        self.assertRegex(done.stdout, r"^2[34] 64\nrefused\n50\n30\n60\n$", done.stderr)

    def test_no_allocator_takes_the_card_for_a_few_numbers(self):
        for is_system, strategy in ((True, "auto_growth"), (False, "naive_best_fit")):
            done = run_python(FOUR_NUMBERS.format(is_system), FLAGS_allocator_strategy=strategy)
            self.assertEqual(done.stdout, "4.0 True\n", done.stderr)
