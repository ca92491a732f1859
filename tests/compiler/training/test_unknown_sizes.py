"""What is fused, and what is refused, where the compiler does not know a size."""

import paddle
import paddle.nn.functional as F

from tests.support.training import (
    TrainingCase,
    run_both_passes,
    static,
)


class TestUnknownSizes(TrainingCase):
    def check(self, function, sizes):
        compiled = static(function, [None, None, 8], [8, 8])
        for size in sizes:
            arrays, results = [self.normal(*size, 8), self.normal(8, 8)], []
            for each in (compiled, function):
                paddle.seed(5)
                results.append(run_both_passes(each, arrays))
            self.assert_near(*results, 1e-5)

    def test_heads_that_are_cut_by_the_inputs_sizes(self):
        def block(x, weight):
            batch, length = paddle.shape(x)[0], paddle.shape(x)[1]
            x = x + F.embedding(paddle.arange(length), weight)
            heads = (x @ weight).reshape([batch, length, 2, 4]).transpose([0, 2, 1, 3])
            mixed = F.softmax(heads @ heads.transpose([0, 1, 3, 2])) @ heads
            joined = mixed.transpose([0, 2, 1, 3]).reshape([batch, length, -1])
            return x + F.dropout(F.gelu(joined @ weight), 0.25)

        self.check(block, [(2, 3), (3, 2), (1, 1), (4, 4)])
        self.assertFalse(self.unfused() & {"reshape", "dropout", "add_grad", "matmul_grad"})

    def test_sizes_that_change_places(self):
        def swapped(x, weight):
            first, second = paddle.shape(x)[0], paddle.shape(x)[1]
            turned = x.reshape([second, first, 8]).tanh()
            kept = x.reshape([first, second, 8]).sin()
            return turned @ weight, kept, x.reshape([first, -1]) * 2

        self.check(swapped, [(2, 3), (3, 3), (1, 4)])

    def test_parts_of_one_tensor_are_joined(self):
        def turned(x, weight):
            first, second = (x @ weight).chunk(2, -1)
            y = paddle.concat([-second, first], -1)
            return paddle.concat([-x[..., 4:], x[..., :4].sin()], -1), y.tanh()

        self.check(turned, [(2, 3), (1, 4)])
        self.assertFalse(self.unfused() & {"concat", "concat_grad"})

    def test_parts_that_do_not_fit_each_other(self):
        for join, axis in ((paddle.concat, -1), (paddle.concat, 1), (paddle.stack, 0)):
            both = static(lambda x, y, f=join, at=axis: f([x * 2, y], at), *[[None, 4, 2]] * 2)
            self.assertEqual(both(paddle.ones([3, 4, 2]), paddle.ones([3, 4, 2])).sum().item(), 72)
            with self.assertRaises(ValueError):
                both(paddle.ones([1, 4, 2]), paddle.ones([3, 4, 2]))

    def test_a_size_that_does_not_fit(self):
        wrong = static(lambda x: x.reshape([paddle.shape(x)[1], 8]) * 2, [None, None, 8])
        self.assertEqual(wrong(paddle.ones([1, 3, 8])).shape, [3, 8])
        with self.assertRaises(ValueError):
            wrong(paddle.ones([2, 3, 8]))


class TestSizesOfConvolutions(TrainingCase):
    def check(self, first, second, sides, data_format="NCHW"):
        """Adds two convolutions of one image, whose sizes the compiler does not know."""
        is_last = data_format == "NHWC"

        def branches(x, small, large):
            return F.conv2d(x, small, data_format=data_format, **first) + F.conv2d(
                x, large, data_format=data_format, **second
            )

        weights = self.normal(2, 2, 1, 1), self.normal(2, 2, 3, 3)
        shape = [None, None, None, 2] if is_last else [None, 2, None, None]
        compiled = static(branches, shape, *(each.shape for each in weights))
        for side in sides:
            arrays = [self.normal(2, *side, 2) if is_last else self.normal(2, 2, *side), *weights]
            results = run_both_passes(compiled, arrays), run_both_passes(branches, arrays)
            for got, expected in zip(*results, strict=True):
                self.assert_near(got, expected, 1e-3)

    def test_branches_that_keep_in_step_are_fused(self):
        for data_format in ("NCHW", "NHWC"):
            for stride, padding in ((1, 1), ([2, 1], "SAME"), (2, [0, 2, 2, 0])):
                second = {"stride": stride, "padding": padding}
                self.check({"stride": stride}, second, [(5, 6), (4, 3)], data_format)
        self.assertNotIn("add_grad", self.unfused())

    def test_a_branch_that_shrinks_may_broadcast(self):
        self.check({}, {}, [(3, 3)])
        self.check({"stride": 4}, {"padding": 1}, [(4, 3)])
        self.assertIn("add_grad", self.unfused())
