import itertools

import numpy as np
import paddle
from scipy import stats

from tests.support import layouts
from tests.support.device import dtype_of, to_device, to_host
from tests.support.dtypes import COMPLEXES, FLOATS, INDICES, INEXACT
from tests.support.randomness import SAMPLES, RandomCase


class TestGenerator(RandomCase):
    def test_the_published_philox_block(self):
        """Random123's answer for a zero key and counter; each float keeps its word's top bits."""
        paddle.seed(0)
        words = np.array([0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8])
        self.assert_close(paddle.rand([4]), (words >> 8) / 2**24, slack=0)

    def test_values_depend_only_on_their_position(self):
        paddle.seed(1)
        want = to_host(paddle.rand([3001]))
        for shape in [(), (0, 2), (7,), (3, 1000)]:
            paddle.seed(1)
            self.assert_close(paddle.rand(shape), want[: int(np.prod(shape))].reshape(shape), 0)

    def test_neighbours_and_later_calls_are_independent(self):
        first, second = (to_host(paddle.randn([SAMPLES])) for _ in range(2))
        self.assert_uncorrelated(first, second)
        for lag in (1, 2, 4):
            self.assert_uncorrelated(first[lag:], first[:-lag])
            self.assert_uncorrelated(first[lag:] ** 2, first[:-lag] ** 2)

    def test_every_op_replays(self):
        self.assert_replays(lambda: paddle.rand([999]))
        self.assert_replays(lambda: paddle.randn([999], "float64"))
        self.assert_replays(lambda: paddle.randint(0, 9, [999]))
        for name in ("uniform_", "normal_", "exponential_", "random_"):
            self.assert_replays(lambda name=name: getattr(paddle.zeros([999]), name)())

    def test_an_op_with_its_own_seed_leaves_the_generator_alone(self):
        state = paddle.get_rng_state()
        seeded = to_host(paddle.uniform([9], seed=5))
        following = to_host(paddle.rand([9]))
        paddle.set_rng_state(state)
        self.assert_close(paddle.rand([9]), following, slack=0)
        self.assert_close(paddle.uniform([9], seed=5), seeded, slack=0)


class TestUniform(RandomCase):
    def test_distribution(self):
        for dtype in FLOATS:
            got = paddle.uniform([SAMPLES], dtype, -2, 3)
            self.assertEqual(dtype_of(got), dtype)
            self.assert_follows(to_host(got), stats.uniform(-2, 5))

    def test_both_parts_of_a_complex_number(self):
        for dtype in COMPLEXES:
            got = to_host(paddle.uniform([SAMPLES], dtype, 1, 3))
            self.assert_follows([got.real, got.imag], stats.uniform(1, 2))

    def test_rounding_stays_within_the_bounds(self):
        bounds = [(0, 1), (-1, 0), (127, 128), (1 + 2**-12, 1.125)]  # no half holds the last low
        for dtype, (low, high) in itertools.product(FLOATS, bounds):
            got = to_host(paddle.uniform([SAMPLES], dtype, low, high))
            self.assertTrue(low <= got.min() < got.max() < high, (dtype, low, high))

    def test_the_widest_and_narrowest_ranges(self):
        got = to_host(paddle.uniform([SAMPLES], "float32", -3e38, 3e38))
        self.assert_follows(got, stats.uniform(-3e38, 6e38))
        self.assert_close(paddle.zeros([99]).uniform_(1.0, 1 + 2**-23), np.ones(99), slack=0)


class TestGaussian(RandomCase):
    def test_distribution(self):
        for dtype in FLOATS:
            got = paddle.tensor.random.gaussian([SAMPLES], 1.0, 3.0, dtype=dtype)
            self.assertEqual(dtype_of(got), dtype)
            self.assert_follows(to_host(got), stats.norm(1, 3))

    def test_a_complex_number_has_unit_variance(self):
        for dtype in COMPLEXES:
            got = to_host(paddle.randn([SAMPLES], dtype))
            self.assert_follows([got.real, got.imag], stats.norm(0, np.sqrt(0.5)))
            self.assert_uncorrelated(got.real, got.imag)


class TestExponential(RandomCase):
    def test_distribution(self):
        for dtype in FLOATS:
            got = paddle.zeros([SAMPLES], dtype).exponential_(4.0)
            self.assert_follows(to_host(got), stats.expon(scale=0.25))

    def test_a_negative_rate(self):
        with self.assertRaisesRegex(ValueError, "-1"):
            paddle.zeros([2]).exponential_(-1.0)


class TestRandint(RandomCase):
    def test_distribution(self):
        for dtype, (low, high) in itertools.product(INDICES, [(-3, 4), (-(2**31), 2**31 - 1)]):
            got = paddle.randint(low, high, [SAMPLES], dtype)
            self.assertEqual(dtype_of(got), dtype)
            self.assert_follows(to_host(got).astype(float), stats.randint(low, high))

    def test_in_place_in_every_dtype(self):
        for dtype in (*FLOATS, *INDICES):
            got = paddle.zeros([SAMPLES], dtype).random_(-5, 20)
            self.assert_follows(to_host(got), stats.randint(-5, 20))

    def test_a_range_beyond_32_bits(self):
        got = to_host(paddle.zeros([SAMPLES], "int64").random_(0, 2**50))
        self.assert_follows(got, stats.uniform(0, 2**50))
        self.assert_follows(got % 16, stats.randint(0, 16))


class TestInPlaceForms(RandomCase):
    forms = (("uniform_", ()), ("normal_", ()), ("exponential_", ()), ("random_", (0, 9)))

    def test_a_view_is_filled_where_it_lies(self):
        places = [layouts.offset, layouts.stepped, layouts.transposed]
        for (name, arguments), layout in itertools.product(self.forms, places):
            paddle.seed(3)
            want = to_host(getattr(paddle.zeros([5, 7]), name)(*arguments))
            x = layouts.place(np.zeros((5, 7)), "float32", layout)
            alias = x.unsqueeze(0)
            paddle.seed(3)
            getattr(x, name)(*arguments)
            self.assert_close(alias[0], want, slack=0)

    def test_normal_in_every_dtype(self):
        for dtype in INEXACT:
            got = to_host(paddle.zeros([SAMPLES], dtype).normal_(0.0, 2.0))
            self.assert_follows(got.real, stats.norm(0, np.sqrt(2) if dtype in COMPLEXES else 2))

    def test_old_values_have_no_gradient(self):
        for name, arguments in self.forms:
            x = to_device([1.0, 2.0], grad=True)
            getattr(x * 1, name)(*arguments).backward()
            self.assert_close(x.grad, [0, 0])
