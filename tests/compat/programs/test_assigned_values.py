import tempfile
import unittest

import numpy as np
import paddle

from tests.support.device import DeviceCase, to_device
from tests.support.graphs import as_graph


class TestAssignedValues(DeviceCase):
    def test_a_function_that_to_static_does_not_rewrite(self):
        def fill(x, value):
            y = x * 1
            early = y * 10
            y[0] = value
            y[2:] = 2 * value
            return (early + y * 3).sum()

        x, value = to_device(np.ones(4), grad=True), to_device(5.0, grad=True)
        total = as_graph(lambda x, value: fill(x, value))(x, value)
        total.backward()
        self.assert_close(total, 118)
        self.assert_close(x.grad, [10, 13, 10, 10])
        self.assert_close(value.grad, 15)

    def test_the_old_value_as_the_result(self):
        def fill(x):
            y = x * 1
            y.index_put_((paddle.to_tensor([0]),), x[1] * 3)
            return y

        x = to_device([1.0, 2.0], grad=True)
        out = as_graph(fill)(x)
        out.sum().backward()
        self.assert_close(out, [6, 2])
        self.assert_close(x.grad, [0, 4])

    def test_a_predictor_makes_the_assignment_anew_in_each_run(self):
        def fill(x):
            changed, kept = paddle.zeros([2]), paddle.zeros([2])
            changed[0] = changed[0] + x[1]
            return 2 * changed + kept + x

        def model(x):
            return fill(x)

        spec = [paddle.static.InputSpec([2])]
        with tempfile.TemporaryDirectory() as folder:
            graph = paddle.jit.to_static(model, spec, full_graph=True, backend=None)
            paddle.jit.save(graph, f"{folder}/model")
            config = paddle.inference.Config(f"{folder}/model.json", f"{folder}/model.pdiparams")
            config.enable_custom_device("nvgpu", 0)
            config.disable_glog_info()
            predictor = paddle.inference.create_predictor(config)
        for _ in range(2):
            (got,) = predictor.run([to_device([1, 2], "float32")])
            np.testing.assert_array_equal(got.numpy(), [5, 2])

    def test_a_buffer_in_a_static_program(self):
        with paddle.pir_utils.IrGuard(), paddle.static.program_guard(paddle.static.Program()):
            value, buffer = paddle.static.data("value", [2]), paddle.zeros([3])
            value.stop_gradient = False
            buffer[1:] = value
            gradient = paddle.static.gradients(buffer.square().sum(), value)
            feed = {"value": np.array([2, 3], "float32")}
            (got,) = paddle.static.Executor().run(feed=feed, fetch_list=gradient)
        np.testing.assert_array_equal(got, [4, 6])


class TestCounters(unittest.TestCase):
    def gradient_of_doublings(self, place):
        with paddle.static.program_guard(program := paddle.static.Program()):
            x = paddle.static.data("x", [3])
            x.stop_gradient = False
            step, last = paddle.zeros([1], "int64"), paddle.full([1], 4, "int64")
            history = paddle.tensor.array_write(x, step)
            history.stop_gradient = False
            goes_on = step < last
            with paddle.static.nn.control_flow.While(goes_on).block():
                doubled = paddle.tensor.array_read(history, step) * 2
                paddle.increment(step)
                paddle.tensor.array_write(doubled, step, history)
                paddle.assign(step < last, goes_on)
            gradient = paddle.static.gradients(paddle.tensor.array_read(history, step).sum(), x)
        return paddle.static.Executor(place).run(program, {"x": np.ones(3, "float32")}, gradient)[0]

    def test_a_loop_that_counts_in_place_has_one_gradient(self):
        with paddle.pir_utils.IrGuard():
            for place in [paddle.CPUPlace(), paddle.CustomPlace("nvgpu", 0)] * 15:
                np.testing.assert_array_equal(self.gradient_of_doublings(place), [16] * 3)
