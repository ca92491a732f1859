"""x[...] and x[...] = values, against NumPy."""

import itertools

import numpy as np
import paddle

from tests.support import layouts
from tests.support.device import DeviceCase, index_limit, to_device
from tests.support.dtypes import ALL_TYPES, rounded

SHAPE = (4, 5, 3, 6)
LAYOUTS = (layouts.dense, layouts.dense, *layouts.VIEWS)


def on_device(subscript):
    return tuple(to_device(part) if isinstance(part, np.ndarray) else part for part in subscript)


def numbered(shape):
    return np.arange(np.prod(shape, dtype=int), dtype="float64").reshape(shape)


def summed_by_number(numbers, weights, shape):
    """The gradient of an op that only moves elements, from where it put numbered(shape)."""
    present = (numbers >= 0) & (numbers < np.prod(shape))
    numbers, weights = np.asarray(numbers)[present], np.asarray(weights)[present]
    return np.bincount(numbers.astype(int), weights, np.prod(shape, dtype=int)).reshape(shape)


class SubscriptCase(DeviceCase):
    def leaf(self, values, layout):
        tensor = layouts.place(values, "float64", layout)
        tensor.stop_gradient = False
        return tensor

    def check_read(self, subscript, layout=layouts.dense):
        x = self.leaf(numbered(SHAPE), layout)
        got, want = x[on_device(subscript)], numbered(SHAPE)[subscript]
        self.assert_close(got, want)
        if want.size:
            weights = self.rng.normal(size=want.shape)
            got.backward(to_device(weights))
            self.assert_close(x.grad, summed_by_number(want, weights, SHAPE))

    def check_write(self, subscript, values_shape, layout=layouts.dense):
        """Without a shape, a Python number is written."""
        want = numbered(SHAPE)
        first = want.size
        values = -1.0 if values_shape is None else first + numbered(values_shape)
        want[subscript] = values

        x = layouts.place(numbered(SHAPE), "float64", layout)
        alias = x.unsqueeze(0)
        x[on_device(subscript)] = values if values_shape is None else to_device(values)
        self.assert_close(x, want)
        self.assert_close(alias[0], want)

        source = self.leaf(numbered(SHAPE), layout)
        assigned = values if values_shape is None else self.leaf(values, layouts.dense)
        x = source * 1
        x[on_device(subscript)] = assigned
        weights = self.rng.normal(size=SHAPE)
        x.backward(layouts.place(weights, "float64", layout))
        self.assert_close(source.grad, summed_by_number(want, weights, SHAPE))
        if values_shape is not None and want[subscript].size:
            expected = summed_by_number(want - first, weights, values_shape)
            self.assert_close(assigned.grad, expected, scale=10)


class TestRandomSubscripts(SubscriptCase):
    def draw_slice(self, length):
        start, stop = (self.pick(None, None, self.number(-length - 2, length + 2)) for _ in "ab")
        return slice(start, stop, self.pick(None, None, 2, 3, -1, -2))

    def number(self, low, high):
        return int(self.rng.integers(low, high))

    def pick(self, *choices):
        return choices[self.number(0, len(choices))]

    def draw_index(self, length, count):
        shape = self.pick((count,), (count,), (1,), (2, 1), (2, count))
        index = self.rng.integers(-length, length, shape)
        chosen = self.rng.permutation(length) < count
        return self.pick(index, index, index.astype("int32"), index.tolist(), chosen)

    def draw_subscript(self, with_tensors):
        """Integers stay apart from tensors, which Paddle and NumPy combine in different ways.

        Paddle misplaces a second None among integers.
        """
        count = self.number(1, 4)
        parts = [
            self.pick(
                self.draw_slice(length),
                self.draw_index(length, count) if with_tensors else self.number(-length, length),
            )
            for length in SHAPE
        ]
        first = self.number(0, len(SHAPE) + 1)
        if self.pick(True, False):
            parts[first : self.number(first + 1, len(SHAPE) + 2)] = [...]
        else:
            del parts[max(first, 1) :]
        for _ in range(self.pick(0, 0, 1, 1 + with_tensors)):
            parts.insert(self.number(0, len(parts) + 1), None)
        return tuple(parts)

    def draw_values_shape(self, target):
        partial = tuple(self.pick(size, 1) for size in target[self.number(0, len(target) + 1) :])
        return self.pick(None, target, target, partial)

    def cases(self, count):
        for i in range(count):
            yield self.draw_subscript(i % 3 > 0), self.pick(*LAYOUTS)

    def test_reading(self):
        for subscript, layout in self.cases(250):
            with self.subTest(subscript=subscript, layout=layout.__name__):
                self.check_read(subscript, layout)

    def test_writing(self):
        for subscript, layout in self.cases(250):
            shape = self.draw_values_shape(numbered(SHAPE)[subscript].shape)
            with self.subTest(subscript=subscript, layout=layout.__name__, values=shape):
                self.check_write(subscript, shape, layout)


class TestSubscripts(SubscriptCase):
    def test_gradient_of_an_assignment_on_the_old_executor(self):
        static = paddle.static
        with paddle.pir_utils.OldIrGuard(), static.program_guard(static.Program()):
            x = static.data("x", [2, 3])
            x.stop_gradient = False
            gradient = static.gradients(static.setitem(x, (0, slice(1, 3)), paddle.ones([2])), x)
            executor = static.Executor(paddle.CustomPlace("nvgpu", 0))
            [got] = executor.run(feed={"x": np.ones((2, 3), "float32")}, fetch_list=gradient)
        np.testing.assert_array_equal(got, [[1, 0, 0], [1, 1, 1]])

    def test_every_dtype(self):
        rows = np.array([2, -1, 0, 2])
        for dtype in ALL_TYPES:
            x, values = (rounded(self.rng.integers(0, 3, (4, 5)), dtype) for _ in "xv")
            self.assert_close(to_device(x, dtype)[to_device(rows)], x[rows])
            for subscript in ((rows,), (slice(None, None, -1),)):
                for assigned in (values, True):
                    want, got = x.copy(), to_device(x, dtype)
                    want[subscript] = assigned
                    got[on_device(subscript)] = assigned is True or to_device(values, dtype)
                    self.assert_close(got, want)

    def test_rows_that_move_in_wider_elements(self):
        rows = np.array([2, -1, 0, 2])
        for width, layout in itertools.product((2, 12, 16), LAYOUTS[1:]):
            want, values = self.rng.integers(0, 99, (2, 4, width))
            got = layouts.place(want, "bfloat16", layout)
            got[to_device(rows)], want[rows] = to_device(values, "bfloat16"), values
            self.assert_close(got, want, slack=0)

    def test_integer_beside_a_tensor(self):
        for subscript in ((1, np.array([0, -1, 0])), (..., np.array([[2], [1]]), -2)):
            self.check_read(subscript)
            self.check_write(subscript, numbered(SHAPE)[subscript].shape)

    def test_two_indices_in_the_last_axes(self):
        rows, columns = np.array([[2], [-3]]), np.array([5, 0, -1], "int32")
        for layout in LAYOUTS:
            self.check_read((..., rows, columns.astype("int64")), layout)
        for dtype in ALL_TYPES:
            x = rounded(self.rng.integers(0, 99, (3, 6)), dtype)
            self.assert_close(to_device(x, dtype)[on_device((rows, columns))], x[rows, columns])
        for bad in ((rows + 1, columns), (rows, columns + 1)):
            with self.assertRaisesRegex(IndexError, r"index (3|6) is outside \[-\1, "):
                paddle.ones([3, 6])[on_device(bad)].numpy()

    def test_masks(self):
        for first, end in ((0, 1), (0, 2), (0, 4), (1, 3), (3, 4)):
            for share in (0, 0.5):
                subscript = (*[slice(None)] * first, self.rng.random(SHAPE[first:end]) < share)
                self.check_read(subscript)
                for shape in (None, (), numbered(SHAPE)[subscript].shape):
                    self.check_write(subscript, shape)

    def test_mask_of_two_axes_beside_other_parts(self):
        first, last = (numbered(shape) % 7 == 1 for shape in (SHAPE[:2], SHAPE[2:]))
        index, whole = np.array([2, 0, -2]), slice(None)
        for subscript in (
            (first, index),
            (first, whole, index),
            (first, last),
            (index, None, whole, last),
            (..., last),
            (first, ..., slice(1, 3)),
        ):
            for layout in (layouts.dense, layouts.transposed):
                self.check_read(subscript, layout)
                for shape in (None, numbered(SHAPE)[subscript].shape):
                    self.check_write(subscript, shape, layout)
        with self.assertRaisesRegex(IndexError, r"mask of shape \[4, 5\].*from axis 2"):
            paddle.ones(SHAPE)[..., to_device(first)]

    def test_number_through_a_mask_beside_slices(self):
        for layout in LAYOUTS:
            self.check_write((np.array([True, False, True, True]), slice(1, None, 2)), None, layout)

    def test_last_of_many_writers_wins(self):
        rows, columns = self.rng.integers(-3, 3, (2, 700))
        for subscript in ((rows,), (rows, slice(None), columns)):
            self.check_write(subscript, numbered(SHAPE)[subscript].shape)

    def test_no_indices(self):
        subscript = (slice(None), np.zeros(0, "int64"))
        self.check_read(subscript)
        self.check_write(subscript, None)

    def test_values_with_extra_leading_ones(self):
        self.check_write((1, 2), (1, 1, 3, 6))

    def test_overlapping_sides(self):
        shuffle = self.rng.permutation(300)
        ahead, behind, whole = slice(1, None), slice(-1), slice(None)
        for left, right in ((ahead, behind), (behind, ahead), (shuffle, whole)):
            want = numbered((300, 7))
            got = to_device(want)
            want[left] = want[right].copy()
            got[on_device((left,))] = got[right]
            self.assert_close(got, want)

    def test_tensor_that_indexes_itself(self):
        want = self.rng.permutation(900)
        got = to_device(want)
        want[want.copy()] = np.arange(900)
        got[got] = to_device(np.arange(900))
        self.assert_close(got, want)

    def test_half_precision_gradient_of_a_repeated_element(self):
        x, zeros = to_device(np.ones((2, 3, 2)), "bfloat16", grad=True), to_device([0] * 1024)
        x[zeros, :, zeros].backward()
        self.assert_close(x.grad, [[[1024, 0]] * 3, [[0, 0]] * 3])

    def test_index_out_of_range(self):
        good, bad = np.array([0, 1]), np.array([0, 5])
        pairs = ((good, bad), (bad, slice(None), good), (good, -bad - 1))
        for subscript in ((bad,), *pairs, (bad, good, good), (good, good, bad)):
            x = to_device(numbered(SHAPE))
            with self.assertRaisesRegex(IndexError, "index (5|-6) "):
                x[on_device(subscript)].numpy()
            with self.assertRaisesRegex(IndexError, "index (5|-6) "):
                x[on_device(subscript)] = -1
                x.numpy()
            self.assertTrue((x.numpy()[1:] >= 0).all())

    def test_paths_for_huge_tensors(self):
        subscript = (np.array([3, 0, 3]), slice(None), np.array([-1, 1, 2]))
        with index_limit(128):
            self.check_read(subscript)
            self.check_write(subscript, (3, 5, 6))

    def test_static_graph(self):
        def program(x, values):
            x = x * 1
            x[None, ::-2, None, 1] = values
            x[0, :2] = np.array([7.0, 8.0])
            x[1, -1] = 9
            return x

        x, values = numbered((4, 3)), -numbered((1, 2, 1)) - 1
        static = paddle.jit.to_static(program, full_graph=True, backend=None)
        self.assert_close(static(to_device(x), to_device(values)), program(x, values))

    def test_last_position_from_a_tensor_in_a_static_graph(self):
        def program(x, position):
            x = x * 1
            x[:, position] = 9
            return x

        static = paddle.jit.to_static(program, full_graph=True, backend=None)
        self.assert_close(static(paddle.zeros([1, 3]), to_device(-1)), [[0, 0, 9]])
