"""A program's mistakes raise an error that names them, and leave the device working."""

import functools
import io
import itertools

import numpy as np
import paddle
import paddle.nn.functional as F
from paddle import _legacy_C_ops as legacy

from tests.support.device import DeviceCase, run_python, to_device, to_host
from tests.support.dtypes import INTEGERS

MIB = 1 << 20


class MistakeCase(DeviceCase):
    def setUp(self):
        super().setUp()
        self.values = self.rng.normal(size=(4, 5))
        self.x = to_device(self.values)

    def tearDown(self):
        self.assert_close(self.x + self.x, 2 * self.values, slack=0)


class TestBadIndices(MistakeCase):
    BAD = "paddle.take_along_axis(paddle.ones([3]), paddle.to_tensor([7]), 0)"

    def test_every_wait_and_read_raises_once(self):
        stream = paddle.device.current_stream()
        reads = (
            *(np.asarray, str, float, bool, paddle.Tensor.item, paddle.Tensor.tolist),
            paddle.Tensor.cpu,
            lambda result: paddle.save(result, io.BytesIO()),
            lambda _: paddle.device.synchronize(),
            lambda _: stream.synchronize(),
            lambda _: stream.record_event().synchronize(),
        )
        index = to_device([1, 4])
        for read in reads:
            result = paddle.gather(self.x, index).sum()
            with self.assertRaisesRegex(IndexError, r"gather: index 4 is outside \[-4, 4\)"):
                read(result)
            paddle.device.synchronize()

    def test_an_event_may_be_dropped_while_one_is_pending(self):
        side, index = paddle.device.Stream(), to_device([4])
        paddle.gather(self.x, index)
        side.wait_stream(paddle.device.current_stream())
        side.record_event()
        with self.assertRaisesRegex(IndexError, "index 4"):
            side.synchronize()

    def test_a_data_loader_leaves_it_to_the_program(self):
        class Doubles(paddle.io.Dataset):
            def __len__(self):
                return 6

            def __getitem__(self, i):
                return (paddle.to_tensor([i]) * 2).numpy()

        result = paddle.gather(self.x, to_device([4]))
        batches = list(paddle.io.DataLoader(Doubles(), batch_size=2))
        with self.assertRaisesRegex(IndexError, "index 4"):
            result.numpy()
        self.assert_close(paddle.concat(batches).flatten(), range(0, 12, 2))

    def test_the_first_of_several_is_raised(self):
        first, second = to_device([-(2**62)]), to_device([9])
        F.embedding(first, self.x), F.one_hot(second, 3)
        with self.assertRaisesRegex(IndexError, f"embedding: index {-(2**62)} "):
            paddle.device.synchronize()

    def test_a_bad_write_lands_nowhere(self):
        memory = paddle.zeros([3, 4])
        memory[1].put_along_axis_(to_device([-5, 1, 4, 5]), 1.0, 0)
        with self.assertRaises(IndexError):
            paddle.device.synchronize()
        self.assert_close(memory, np.arange(12).reshape(3, 4) == 5, slack=0)

    def test_the_debug_switch_raises_at_the_op(self):
        done = run_python(f"import paddle; {self.BAD}; print('went on')", NVGPU_SYNC_OPS="1")
        self.assertEqual(done.stdout, "")
        self.assertIn("IndexError", done.stderr)

    def test_one_that_is_never_read_fails_the_process(self):
        output = "import ctypes; ctypes.CDLL(None).puts(b'C'); print('Python')"
        for ending, status in [("", 1), ("raise SystemExit(3)", 3)]:
            done = run_python(
                f"import paddle; {self.BAD}; {output}; {ending}", PYTHONUNBUFFERED=None
            )
            self.assertEqual(
                (done.returncode, *sorted(done.stdout.split())), (status, "C", "Python")
            )
            self.assertIn("index 7 is outside [-3, 3)", done.stderr)


class TestBadValues(MistakeCase):
    def assert_recorded(self, call, words, kind=ValueError):
        """The op itself must not wait, and its result must do no harm."""
        result = call()
        with self.assertRaisesRegex(kind, words):
            paddle.device.synchronize()
        self.assertTrue(np.isfinite(to_host(result)).all())

    def test_integer_division_by_zero(self):
        truncated = functools.partial(paddle.divide, rounding_mode="trunc")
        divisions = (paddle.floor_divide, paddle.remainder, truncated, legacy.elementwise_div)
        for divide, dtype in itertools.product(divisions, INTEGERS):
            x, y = to_device([6, 7, 8], dtype), to_device([2, 0, 1], dtype)
            self.assert_recorded(functools.partial(divide, x, y), "division by zero.* 7")

    def test_a_probability_outside_the_unit_interval(self):
        for bad, dtype in itertools.product((-0.25, 1.5, np.nan), ("float32", "bfloat16")):
            x, words = to_device([0, bad, 1], dtype), rf"within \[0, 1\], but is -?{abs(bad)}"
            loss = functools.partial(F.binary_cross_entropy, x, paddle.ones_like(x))
            self.assert_recorded(loss, words)
            self.assert_recorded(functools.partial(paddle.bernoulli, x), words, IndexError)

    def test_parameters_of_distributions(self):
        draws = (paddle.poisson, paddle.standard_gamma, paddle._C_ops.dirichlet, paddle.multinomial)
        for draw, bad in itertools.product(draws, (-2.0, np.nan)):
            call = functools.partial(draw, to_device([1, bad]))
            self.assert_recorded(call, f"0 or more, but is {bad:g}")
        count, probability, zeros = to_device([3.0]), to_device([np.nan]), paddle.zeros([3])
        self.assert_recorded(lambda: paddle.binomial(count, probability), "binomial: .* nan")
        self.assert_recorded(lambda: paddle.multinomial(zeros), "too few")


class TestOutOfMemory(MistakeCase):
    """Each request is larger than any GPU, so it takes nothing from other processes."""

    def test_the_caches_of_all_streams_are_released_first(self):
        paddle.device.empty_cache()
        before = paddle.device.memory_reserved()
        for stream in (paddle.device.current_stream(), paddle.device.Stream()):
            with paddle.device.stream_guard(stream):
                paddle.empty([64 * MIB], "uint8")
        self.assertGreaterEqual(paddle.device.memory_reserved(), before + 64 * MIB)
        with self.assertRaisesRegex(MemoryError, r"allocate 4\.0+TB .* available memory is only"):
            paddle.ones([1 << 40])
        self.assertLessEqual(paddle.device.memory_reserved(), before)

    def test_a_smaller_batch_then_runs(self):
        weight = to_device([2.0], "float32", grad=True)

        def step(batch):
            (paddle.ones([batch, 1]) * paddle.ones([batch]) * weight).sum().backward()

        with self.assertRaises(MemoryError):
            step(1 << 20)
        step(10)
        self.assert_close(weight.grad, [100])

    def test_a_size_that_would_wrap_around(self):
        with self.assertRaisesRegex(MemoryError, r"full: .*\[2147483648, 2147483648, 4\]"):
            paddle.ones([1 << 31, 1 << 31, 4])


class TestBadArguments(MistakeCase):
    def test_shapes(self):
        with self.assertRaisesRegex(ValueError, r"\[4, 5\].*\[5, 4\]"):
            self.x + self.x.T
        with self.assertRaisesRegex(ValueError, "topk: k is 9, but axis 1 has 5"):
            self.x.topk(9)

    def test_dtypes(self):
        with self.assertRaisesRegex(RuntimeError, "int32.*softmax"):
            F.softmax(self.x.astype("int32"))
        with self.assertRaisesRegex(ValueError, "conv2d: .*float64.*float32"):
            F.conv2d(paddle.ones([1, 1, 4, 5]), self.x[None, None])

    def test_device_numbers(self):
        for use in (paddle.set_device, self.x.to, paddle.device.Stream, paddle.device.synchronize):
            with self.assertRaisesRegex(ValueError, "there is no device 99; the devices are 0 to"):
                use("nvgpu:99")

    def test_too_many_dimensions(self):
        with self.assertRaisesRegex(OSError, "dimension is 10"):
            paddle.stack([paddle.ones([1] * 9)] * 2)

    def test_a_view_outside_its_memory(self):
        for view in (paddle.as_strided, paddle.Tensor.as_strided):
            with self.assertRaisesRegex(ValueError, "as_strided: .* elements 0 to 999000,"):
                view(self.x, [1000], [1000])
            with self.assertRaisesRegex(ValueError, "elements -1 to 1,"):
                view(self.x, [3], [-1], offset=8)
            self.assert_close(view(self.x, [2], [-19], offset=19 * 8), self.values.flat[::-19])


class TestLazyParameters(DeviceCase):
    def test_one_that_is_not_initialised_raises_as_on_the_cpu(self):
        with paddle.LazyGuard():
            layer = paddle.nn.Linear(3, 2)
        with self.assertRaisesRegex(RuntimeError, "holds no data"):
            layer(paddle.ones([1, 3]))
