"""Work that the main thread leaves to the launching thread keeps its order with everything else."""

import re
import textwrap
import unittest
from pathlib import Path

from tests.support.device import run_python

ROOT = Path(__file__).parents[2]

START = """
    import numpy as np
    import paddle
    from paddle_nvgpu._backend import native

    def counted(times=200):
        x = paddle.zeros([64])
        for _ in range(times):
            x = x + 1
        return x

    def until_queued():
        before = native().queued_launches()
        for _ in range(10_000):
            x = counted()
            if native().queued_launches() > before:
                return x
        raise AssertionError("nothing was queued")
"""

READERS = """
    import pickle, threading

    assert (until_queued().numpy() == 200).all()
    assert counted().sum().item() == 200 * 64
    assert (counted().cpu().numpy() == 200).all()
    assert (pickle.loads(pickle.dumps(counted().numpy())) == 200).all()

    x, seen = counted(), []
    reader = threading.Thread(target=lambda: seen.append((x * 2).numpy()))
    reader.start()
    reader.join()
    assert (seen[0] == 400).all()

    x, side = counted(), paddle.device.Stream()
    side.wait_stream(paddle.device.current_stream())
    with paddle.device.stream_guard(side):
        for _ in range(50):
            x = x + 1
    paddle.device.current_stream().wait_stream(side)
    assert ((x + 1).numpy() == 251).all()

    x = counted()
    doubled = x * 2
    x.set_value(np.ones(64, "float32"))
    assert (doubled.numpy() == 400).all() and (x.numpy() == 1).all()

    total = counted().sum()
    paddle.device.empty_cache()
    assert total.item() == 200 * 64
"""

TRAINING = """
    from paddle import nn

    def train(device):
        paddle.set_device(device)
        rng = np.random.default_rng(0)
        images = paddle.to_tensor(rng.normal(size=(4, 8, 6, 6)).astype("float32"))
        model = nn.Sequential(
            nn.Conv2D(8, 8, 3), nn.Tanh(), nn.Flatten(), nn.Linear(128, 8)
        )
        for weight in model.parameters():
            weight.set_value(rng.normal(size=weight.shape).astype("float32") / 10)
        optimizer = paddle.optimizer.SGD(0.01, parameters=model.parameters())
        for _ in range(40):
            model(images).square().mean().backward()
            optimizer.step()
            optimizer.clear_grad()
        return model(images).numpy()

    until_queued()
    np.testing.assert_allclose(train("nvgpu"), train("cpu"), rtol=1e-3, atol=1e-5)
"""


class QueueCases:
    def check(self, program):
        parts = (START, self.begin, program)
        run = run_python("".join(map(textwrap.dedent, parts)), NVGPU_LAUNCH_THREAD=self.setting)
        self.assertEqual(run.returncode, 0, run.stderr)

    def test_every_reader_sees_the_queued_work(self):
        self.check(READERS)

    def test_training_agrees_with_the_cpu(self):
        self.check(TRAINING)

    def test_a_bad_index_is_raised_at_the_next_wait(self):
        self.check("""
            x, index = counted(), paddle.full([1], 77, "int64")
            paddle.gather(x, index * 0)
            paddle.gather(until_queued(), index)
            with np.testing.assert_raises_regex(IndexError, "index 77"):
                paddle.device.synchronize()
            assert (counted().numpy() == 200).all()
        """)

    def test_loader_workers_fork_while_work_is_queued(self):
        self.check("""
            class Numbers(paddle.io.Dataset):
                def __len__(self):
                    return 8

                def __getitem__(self, i):
                    return np.full(64, i, "float32")

            total = until_queued()
            for batch in paddle.io.DataLoader(Numbers(), batch_size=2, num_workers=2):
                total = total + batch.sum(0) + counted()
            assert (total.numpy() == 28 + 5 * 200).all()
        """)

    def test_it_ends_once_other_code_may_use_the_memory_or_the_stream(self):
        for exposure in (
            "x.data_ptr()",
            "x.__dlpack__()",
            "paddle.device.current_stream().stream_base.raw_stream",
        ):
            with self.subTest(exposure):
                self.check(f"""
                    x = until_queued()
                    {exposure}
                    queued = native().queued_launches()
                    assert ((x + counted(2000)).numpy() == 2200).all()
                    assert native().queued_launches() == queued
                """)


class ThreadTest(QueueCases, unittest.TestCase):
    begin, setting = "", "1"


class LateTest(QueueCases, unittest.TestCase):
    """Nothing is launched before it must be, so a missing wait gives a wrong value every time."""

    begin, setting = "native().delay_launches()\n", "0"


class SwitchTest(unittest.TestCase):
    def test_switched_off_nothing_is_queued(self):
        program = START + "    counted(2000)\n    print(native().queued_launches())"
        self.assertEqual(run_python(program, NVGPU_LAUNCH_THREAD="0").stdout.strip(), "0")


class OrderedCallsTest(unittest.TestCase):
    # These put no work on a stream and take no memory from one. The launches order themselves.
    NEED_NO_ORDER = re.compile(
        r"cuda(Get|Set|Func|Library|Launch(Kernel)|Malloc|MemGetInfo|Pointer|Driver|Host(Alloc|Reg)"
        r"|Event(Create|Destroy|Elapsed|Query|Synchronize)|Ipc(Get|Open)|Graph(?!Launch)"
        r"|Stream(Create|Get|EndCapture|BeginCaptureToGraph))"
    )

    def test_every_call_of_cuda_that_needs_order_is_wrapped(self):
        wrapped = (ROOT / "backends/gpu/runtime/ordered_calls.cc").read_text()
        called = {
            name
            for folder in ("kernels", "backends/gpu")
            for file in (ROOT / folder).rglob("*.*")
            for name in re.findall(r"\b(cuda[A-Z][A-Za-z0-9]*)\(", file.read_text())
        }
        self.assertIn("cudaMemcpyAsync", called)
        unordered = [
            n for n in called if f"({n})" not in wrapped and not self.NEED_NO_ORDER.match(n)
        ]
        self.assertEqual(unordered, [])
