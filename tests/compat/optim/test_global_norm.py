import inspect

import numpy as np
import paddle

from tests.optim.optimizer_case import parameter
from tests.support import layouts
from tests.support.device import DeviceCase, counting_calls, on_cpu
from tests.support.dtypes import rounded

# More tensors than one launch takes.
SHAPES = [(), (9001,), (40, 130), *[(i % 5 + 1, 2) for i in range(130)]]


class TestGlobalNorm(DeviceCase):
    def draw(self, dtypes, layout=layouts.dense, shapes=SHAPES[:4], spread=1):
        weights, grads = [], []
        for i, shape in enumerate(shapes):
            dtype = dtypes[i % len(dtypes)]
            grads.append(rounded(spread * self.rng.normal(size=shape), dtype))
            weights.append(parameter(np.zeros(shape), dtype))
            weights[-1].grad = layouts.place(grads[-1], dtype, layout)
        return weights, grads, np.sqrt(sum(np.sum(grad**2) for grad in grads))

    def check_clip(self, limit, *arguments, **keywords):
        weights, grads, norm = self.draw(*arguments, **keywords)
        with counting_calls() as calls:
            pairs = paddle.nn.ClipGradByGlobalNorm(limit)([(w, w.grad) for w in weights])
        for (_, clipped), grad in zip(pairs, grads, strict=True):
            self.assert_close(clipped, grad * min(1, limit / norm))
        return calls["squared_l2_norm"]

    def test_above_and_below_the_limit(self):
        dtypes = ["float32", "bfloat16", "float16"]
        self.assertEqual(self.check_clip(30, dtypes, shapes=SHAPES), 0)
        self.assertEqual(self.check_clip(1e4, dtypes), 0)

    def test_views(self):
        for layout in (layouts.offset, layouts.transposed):
            self.assertEqual(self.check_clip(1, ["float32"], layout), 0)
        self.check_clip(1, ["float32"], layouts.stepped, SHAPES[1:4])

    def test_squares_past_the_range_of_float16(self):
        self.check_clip(100, ["float16"], spread=300)

    def test_float64_shows_that_paddle_still_takes_a_call_for_each(self):
        self.assertEqual(self.check_clip(1, ["float64"], shapes=SHAPES[1:4]), 3)

    def test_parameters_that_opt_out(self):
        weights, grads, _ = self.draw(["float32"], shapes=[(3,), (4,)])
        weights[0].need_clip = False
        clip = paddle.nn.ClipGradByGlobalNorm(0.125)
        paddle.optimizer.SGD(1.0, weights, grad_clip=clip).step()
        self.assert_close(weights[0], -grads[0])
        self.assert_close(weights[1], -0.125 * grads[1] / np.linalg.norm(grads[1]))

    def test_clip_grad_norm(self):
        clip = paddle.nn.utils.clip_grad_norm_
        for function, calls_each in ((clip, False), (inspect.unwrap(clip), True)):
            weights, grads, norm = self.draw(["float32"], shapes=SHAPES[1:4])
            with paddle.no_grad(), counting_calls() as calls:
                self.assert_close(function(weights, 2), norm)
            self.assertEqual(calls["multiply"] >= 3, calls_each)
            for weight, grad in zip(weights, grads, strict=True):
                self.assert_close(weight.grad, grad * 2 / norm)

    def test_an_infinite_limit_only_measures(self):
        weights, grads, norm = self.draw(["float32"], shapes=[(3,)])
        self.assert_close(paddle.nn.utils.clip_grad_norm_(weights, np.inf), norm)
        self.assert_close(weights[0].grad, grads[0], slack=0)

    def test_a_tensor_that_is_listed_twice_is_left_to_paddle(self):
        weights, grads, norm = self.draw(["float32"], shapes=[(3,)])
        with counting_calls() as calls:
            paddle.nn.ClipGradByGlobalNorm(norm)([(weights[0], weights[0].grad)] * 2)
        self.assertEqual(calls["squared_l2_norm"], 2)
        self.assert_close(weights[0].grad, grads[0] / 2)

    def test_a_nan_spreads(self):
        weights, _, _ = self.draw(["float32"], shapes=[(3,), (4,)])
        weights[0].grad.fill_(np.nan)
        self.assert_close(paddle.nn.utils.clip_grad_norm_(weights, 1), np.nan)
        self.assert_close(weights[1].grad, np.full(4, np.nan))

    def test_cpu_tensors(self):
        with on_cpu():
            weights, _, norm = self.draw(["float32"], shapes=[(3,)])
            result = paddle.nn.utils.clip_grad_norm_(weights, 1)
        self.assertTrue(result.place.is_cpu_place())
        self.assertAlmostEqual(result.item(), norm, 5)
