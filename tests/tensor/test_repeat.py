import numpy as np
import paddle

from tests.support.device import to_device
from tests.support.graphs import as_graph, running
from tests.support.inputs import normal
from tests.support.movement import MovementCase
from tests.support.op_case import OpCase


class TestTile(MovementCase):
    op = paddle.tile
    options = [{"repeat_times": [3]}, {"repeat_times": [2, 1, 1, 2]}]

    def reference(x, repeat_times):
        return np.tile(x, repeat_times)

    def test_the_gradient_of_many_copies_is_summed_in_float(self):
        x = to_device([1.0, 2.0], "bfloat16", grad=True)
        x.tile([1024]).backward()
        self.assert_close(x.grad, [1024, 1024], slack=0)

    def test_the_form_of_programs_from_before_paddle_2(self):
        x = to_device([[1.0, 2.0]], grad=True)
        with running("legacy_expand", "legacy_expand_grad"):
            out = paddle._legacy_C_ops.expand(x, None, "expand_times", [2, 3])
            out.backward()
        self.assert_close(out, [[1, 2] * 3] * 2)
        self.assert_close(x.grad, [[6, 6]])

    def test_counts_that_a_graph_learns_at_run_time(self):
        with running("tile"):
            got = as_graph(paddle.tile)(to_device([1, 2]), to_device([2, 1], "int32"))
        self.assert_close(got, [[1, 2], [1, 2]])


class TestRepeatInterleave(MovementCase):
    op = paddle.repeat_interleave
    options = [{"repeats": 3, "axis": -1}, {"repeats": 2, "axis": 0}]
    ranks = range(1, 6)
    reference = np.repeat


class TestRepeatInterleaveWithTensorIndex(MovementCase):
    options = [{"axis": -1}, {"axis": 0}]
    shapes = [(3, 5, 7), (1,), (300,), (4, 0, 2), (2, 16)]

    def op(x, axis):
        return x.repeat_interleave(to_device((np.arange(x.shape[axis]) + 2) % 4), axis)

    def reference(x, axis):
        return x.repeat((np.arange(x.shape[axis]) + 2) % 4, axis)

    def test_one_count_for_all(self):
        for count in (0, 2):
            got = to_device([1, 2]).repeat_interleave(to_device([count], "int32"))
            self.assert_close(got, np.repeat([1, 2], count))

    def test_bad_counts(self):
        x = to_device([1, 2])
        with self.assertRaisesRegex(ValueError, "a count is -1"):
            x.repeat_interleave(to_device([3, -1]))
        with self.assertRaisesRegex(ValueError, f"a count is {2**62}"):
            paddle.ones([4]).repeat_interleave(to_device([2**62] * 4))
        with self.assertRaisesRegex(ValueError, "output_size is 4, but the repeats total 3"):
            x.repeat_interleave(to_device([2, 1]), output_size=4)


class TestExpand(OpCase):
    inputs = [normal(shape=lambda shape: (*shape[:1], 1, *shape[1:]))]
    ranks = range(1, 5)

    def op(x):
        return x.expand([2, -1, 3, *x.shape[2:]])

    def reference(x):
        return np.broadcast_to(x, (2, x.shape[0], 3, *x.shape[2:]))

    def test_the_result_is_a_copy(self):
        x = to_device([1.0, 2.0])
        x.expand([2]).scale_(5)
        self.assert_close(x, [1, 2])

    def test_sizes_that_do_not_fit(self):
        for size in (3, 0):
            with self.assertRaisesRegex(ValueError, str(size)):
                to_device([1.0, 2.0]).expand([size])


class TestExpandAs(MovementCase):
    shapes = [(3, 1, 7), (1, 1), (0, 1), ()]

    def op(x):
        return paddle._C_ops.expand_as(x, None, [2, *(4 if n == 1 else n for n in x.shape)])

    def reference(x):
        return np.broadcast_to(x, [2, *(4 if n == 1 else n for n in x.shape)])

    def test_a_shape_that_a_graph_learns_at_run_time(self):
        specs = [paddle.static.InputSpec([2], "int64"), paddle.static.InputSpec([None, 2], "int64")]
        with running("expand_as"):
            got = as_graph(paddle.expand_as, specs)(to_device([1, 2]), to_device([[0, 0]] * 3))
        self.assert_close(got, [[1, 2]] * 3)


class TestBroadcastTensors(MovementCase):
    inputs = [normal(shape=lambda s: (s[0], 1, s[2])), normal(shape=lambda s: (s[1], 1))]
    shapes = [(3, 5, 7), (1, 1, 1), (2, 0, 3)]
    reference = np.broadcast_arrays

    def op(x, y):
        return paddle.broadcast_tensors([x, y])


class TestMeshgrid(MovementCase):
    inputs = [normal(shape=lambda s, axis=axis: s[axis : axis + 1]) for axis in range(3)]
    shapes = [(3, 5, 7), (4, 1), (2, 0, 3)]
    op = paddle.meshgrid

    def reference(*lines):
        return np.meshgrid(*lines, indexing="ij")
