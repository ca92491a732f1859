import inspect
import itertools
from unittest import mock

import numpy as np
import paddle

from tests.support.device import DeviceCase, on_cpu

ORIGINAL = inspect.unwrap(paddle.arange)


def host_tensors_made(arange):
    creation = paddle.tensor.creation
    with mock.patch.object(creation, "fill_constant", wraps=creation.fill_constant) as fill:
        arange(3)
    return fill.call_count


class TestArange(DeviceCase):
    def test_results_are_those_of_paddles_own_function(self):
        bounds = [(4,), (0,), (-2, 3), (9, 0, -4), (2**24, 2**24 + 3), (1, 4, 1, "float16")]
        dtypes = (None, "int32", paddle.int64, paddle.float32, "float64", np.int32, np.dtype("i8"))
        for arguments, dtype in itertools.product(bounds, dtypes):
            options = {"dtype": dtype} if len(arguments) < 4 else {}
            got = paddle.arange(*arguments, **options)
            want = ORIGINAL(*arguments, **options)
            self.assertEqual((got.dtype, got.stop_gradient), (want.dtype, True))
            self.assert_close(got, want.numpy(), slack=0)

    def test_integers_keep_every_digit(self):
        self.assert_close(paddle.arange(2**62 + 1, 2**62 + 3), [2**62 + 1, 2**62 + 2])

    def test_in_translated_functions(self):
        def positions(x):
            return x + paddle.arange(3)

        for full_graph in (False, True):
            translated = paddle.jit.to_static(positions, full_graph=full_graph, backend=None)
            self.assert_close(translated(paddle.ones([3], "int64")), [1, 2, 3])

    def test_paddle_still_needs_the_fix(self):
        self.assertEqual(host_tensors_made(paddle.arange), 0)
        self.assertEqual(host_tensors_made(ORIGINAL), 3)
        with on_cpu():
            self.assertEqual(host_tensors_made(paddle.arange), 3)
