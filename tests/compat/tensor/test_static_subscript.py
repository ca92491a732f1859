import numpy as np
import paddle

from tests.support.device import DeviceCase, to_device
from tests.support.graphs import as_graph
from tests.support.subscripts import SHAPE, VALUES, assigned, subscripts, with_tensors


def with_constants(x, last):
    y = x * 1
    y[0, 1:] = 5.0
    y[last, ::2] = np.array([6.0, 7.0])
    return y, y[last, ::-1]


def through_a_mask(x, mask, value):
    y = x * 1
    y[1:, mask, ::2] = value
    return y[None, :, mask, None, 0]


class TestStaticSubscript(DeviceCase):
    def test_random_subscripts_read_and_write_what_numpy_does(self):
        for shape in (SHAPE, (-1, SHAPE[1], -1, SHAPE[3])):
            results, wanted = [], []
            with paddle.pir_utils.IrGuard(), paddle.static.program_guard(paddle.static.Program()):
                x = paddle.static.data("x", shape, "float64")
                for parts, positions in subscripts(self.rng, 40):
                    value, written = assigned(self.rng, positions)
                    given = with_tensors(self.rng, parts)
                    results += [x[given], paddle.static.setitem(x + 0, given, value)]
                    wanted += [(parts, positions * 1.0), (parts, written)]
                got = paddle.static.Executor().run(feed={"x": VALUES}, fetch_list=results)
            for each, (parts, want) in zip(got, wanted, strict=True):
                np.testing.assert_array_equal(each, want, str(parts), strict=True)

    def test_an_element_that_a_constant_overwrites_has_no_gradient(self):
        x = to_device(np.ones((2, 3)), grad=True)
        y, row = as_graph(with_constants)(x, to_device(-1))
        self.assert_close(y, [[1, 5, 5], [6, 1, 7]])
        self.assert_close(row, [7, 1, 6])
        y.sum().backward()
        self.assert_close(x.grad, [[1, 0, 0], [0, 1, 0]])

    def test_gradients_through_a_mask_of_two_axes(self):
        mask = np.arange(8).reshape(2, 4) % 3 == 0
        x, value = to_device(VALUES, grad=True), to_device(np.ones((2, 3, 2)), grad=True)
        as_graph(through_a_mask)(x, to_device(mask), value).sum().backward()
        read = np.zeros(SHAPE)
        read[0, mask, 0] = 1
        self.assert_close(x.grad, read)
        self.assert_close(value.grad, np.broadcast_to([1, 0], (2, 3, 2)))
