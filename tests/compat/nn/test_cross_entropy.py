import inspect

import numpy as np
import paddle
from paddle.nn import functional
from scipy import special

from tests.support.device import DeviceCase, counting_calls, dtype_of, to_device, to_host
from tests.support.dtypes import rounded

FIXED = functional.cross_entropy
ORIGINAL = inspect.unwrap(FIXED)


class TestCrossEntropy(DeviceCase):
    def setUp(self):
        super().setUp()
        self.logits = rounded(3 * self.rng.normal(size=(3, 2, 301)), "bfloat16")
        self.labels = np.array([[0, 300], [7, 7], [12, 100]])

    def run_loss(self, function, dtype="bfloat16", amp=None, **options):
        """The loss, the gradient, and the kernels that both took."""
        logits, labels = to_device(self.logits, dtype, grad=True), to_device(self.labels)
        with counting_calls() as calls:
            with paddle.amp.auto_cast(**{"dtype": dtype} | (amp or {})):
                loss = function(logits, labels, **options)
            loss.backward()
        return loss, logits.grad, calls

    def test_bfloat16_logits_are_not_copied(self):
        loss, grad, calls = self.run_loss(paddle.nn.CrossEntropyLoss())
        hot = np.eye(301)[self.labels]
        self.assertEqual((dtype_of(loss), dtype_of(grad)), ("float32", "bfloat16"))
        self.assert_close(loss, -np.sum(hot * special.log_softmax(self.logits, -1)) / 6)
        self.assert_close(grad, (special.softmax(self.logits, -1) - hot) / 6, scale=0)
        self.assertEqual([calls[name] for name in ("cast", "not_equal", "multiply")], [0, 0, 0])

    def check_same(self, *arguments, **options):
        ours, theirs = (self.run_loss(f, *arguments, **options)[:2] for f in (FIXED, ORIGINAL))
        for got, want in zip(ours, theirs, strict=True):
            self.assertEqual(got.dtype, want.dtype)
            self.assert_close(got, to_host(want))

    def test_options(self):
        for options in ({"reduction": "none"}, {"reduction": "sum"}, {"ignore_index": 7}):
            self.check_same(**options)
        self.labels[0, 0] = -100
        self.check_same()
        self.labels = self.labels[..., None]
        self.check_same()

    def test_dtypes_follow_autocast(self):
        self.check_same("float16")
        for amp in ({"level": "O2"}, {"level": "OD"}, {"enable": False}):
            self.check_same("bfloat16", amp)
        self.check_same("bfloat16", {"custom_white_list": ["softmax_with_cross_entropy"]})

    def test_an_error_leaves_autocast_as_it_was(self):
        logits = to_device(self.logits, "bfloat16")
        with paddle.amp.auto_cast(dtype="bfloat16"):
            with self.assertRaises(ValueError):
                FIXED(logits, target=to_device(self.labels), reduction="median")
            self.assertTrue(paddle.amp.is_autocast_enabled())

    def test_to_static(self):
        expected = to_host(self.run_loss(ORIGINAL)[0])
        for full_graph in (True, False):
            compiled = paddle.jit.to_static(paddle.nn.CrossEntropyLoss(), full_graph=full_graph)
            self.assert_close(self.run_loss(compiled)[0], expected)
