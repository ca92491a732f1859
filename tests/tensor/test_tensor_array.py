"""Lists that a graph's loops change."""

import numpy as np
import paddle
from paddle import static, tensor

from tests.support.device import DeviceCase, to_device
from tests.support.graphs import as_graph, running


def powers(x, count):
    terms, term = [], x
    for _ in range(count):
        term = term * x
        terms.append(term)
    return terms


def stacked(x, count):
    return paddle.stack(powers(x, count), 1)


def joined(x, count):
    return paddle.concat(powers(x, count))


def edited(x, count):
    terms = powers(x, count)
    last = terms.pop()
    terms[0] = 2 * last
    return paddle.concat(terms[:2])


def sizes(x, count):
    found = []
    for i in range(count):
        found.append(paddle.shape(x)[0] + i)
    return paddle.stack(found)


class TestTensorArray(DeviceCase):
    def test_joining_what_a_loop_appended(self):
        values = np.array([[1, 2, -1], [2, 0, 1]])
        want = [values**2, values**3, values**4]
        for dtype in ("float32", "bfloat16", "int64"):
            x, count = to_device(values, dtype), to_device(3)
            with running("create_array", "array_write", "array_to_tensor"):
                self.assert_close(as_graph(stacked)(x, count), np.stack(want, 1))
            self.assert_close(as_graph(joined)(x, count), np.concatenate(want))

    def test_popping_indexing_and_slicing(self):
        with running("array_pop", "slice_array"):
            got = as_graph(edited)(to_device([2.0]), to_device(4))
        self.assert_close(got, [64, 8])

    def test_elements_that_were_made_on_the_host(self):
        specs = [static.InputSpec([None]), static.InputSpec([], "int64")]
        got = as_graph(sizes, specs)(paddle.ones([5]), to_device(2))
        self.assertEqual(got.tolist(), [5, 6])

    def run_program(self, build, values):
        paddle.enable_static()
        self.addCleanup(paddle.disable_static)
        with static.program_guard(static.Program()):
            x = static.data("x", values.shape, values.dtype)
            x.stop_gradient = False
            results = build(x, tensor.create_array(x.dtype, [x, x * x]))
            return static.Executor().run(feed={"x": values}, fetch_list=results)

    def test_gradients_of_two_reads(self):
        def build(x, array):
            reads = [tensor.array_read(array, paddle.full([1], i, "int64")) for i in (0, 1, 1)]
            return static.gradients(paddle.add_n(reads).sum(), x)

        values = self.rng.normal(size=3)
        with running("array_read", "create_array_like"):
            np.testing.assert_allclose(self.run_program(build, values)[0], 1 + 4 * values)

    def test_gradients_of_two_joins(self):
        def build(x, array):
            return static.gradients(paddle.stack(array).sum() + 2 * paddle.concat(array).sum(), x)

        values = self.rng.normal(size=3)
        with running("add_n_array", "tensor_to_array"):
            np.testing.assert_allclose(self.run_program(build, values)[0], 3 + 6 * values)

    def test_copying_and_indexing(self):
        with running("assign_array", "slice_array_dense"):
            got = self.run_program(lambda _, array: [paddle.assign(array)[-1]], np.arange(3.0))
        np.testing.assert_array_equal(got[0], [0, 1, 4])

    def test_an_index_outside_the_list(self):
        with self.assertRaisesRegex(IndexError, "index 2 is outside a list of 2 tensors"):
            self.run_program(lambda _, array: [array[2]], np.arange(3.0))
