import warnings

import numpy as np
import paddle
import paddle_nvgpu

from tests.support.device import DeviceCase, to_device

FALLBACK = "FLAGS_enable_api_kernel_fallback"


def gradient(a, loss, eig=paddle.linalg.eig):
    a = to_device(a, grad=True)
    loss(*eig(a)).backward()
    return a.grad


def of_both(values, vectors):
    """It depends on neither the order of the pairs nor the phase of a vector."""
    return (values.real().unsqueeze(-2) * vectors.abs() ** 3).sum() + values.abs().sum()


class TestRealEig(DeviceCase):
    def setUp(self):
        super().setUp()
        self.addCleanup(paddle.set_flags, paddle.get_flags(FALLBACK))
        paddle.set_flags({FALLBACK: True})  # the forward pass takes the CPU route
        self.enter_context(warnings.catch_warnings())
        warnings.simplefilter("ignore", paddle_nvgpu.FallbackWarning)

    def test_against_finite_differences(self):
        def exact(a):
            values, vectors = np.linalg.eig(a)
            return (values.real[..., None, :] * np.abs(vectors) ** 3).sum() + np.abs(values).sum()

        a = self.rng.normal(size=(2, 1, 4, 4))
        steps = 1e-6 * np.eye(a.size).reshape(-1, *a.shape)
        slopes = [(exact(a + step) - exact(a - step)) / 2e-6 for step in steps]
        self.assert_close(gradient(a, of_both), np.reshape(slopes, a.shape), dtype="float32")

    def test_equal_values_have_a_gradient(self):
        self.assert_close(gradient(np.eye(3), lambda values, _: values.real().sum()), np.eye(3))

    def test_a_second_pass_adds_as_much_and_a_second_derivative_raises(self):
        a = to_device(np.eye(3), grad=True)
        loss = paddle.linalg.eig(a)[0].real().sum()
        for _ in range(2):
            loss.backward(retain_graph=True)
        self.assert_close(a.grad, 2 * np.eye(3))
        with self.assertRaisesRegex(Exception, "eig has no second derivative"):
            paddle.grad(paddle.linalg.eig(a)[0], a, create_graph=True)

    def test_results_are_freed_without_a_backward_pass(self):
        a = to_device(np.eye(3), grad=True)
        before = paddle.device.memory_allocated()
        paddle.linalg.eig(a)
        self.assertLessEqual(paddle.device.memory_allocated(), before)
