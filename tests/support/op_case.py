"""The base of every op's test. From a description of the op, it tries each kind of fault."""

import contextlib
import itertools
import re

import numpy as np
import paddle
from paddle_nvgpu._registry import registered_dtypes

from tests.support import layouts
from tests.support.channels import channels_last
from tests.support.device import (
    DeviceCase,
    dtype_of,
    index_limit,
    native,
    on_cpu,
    to_device,
    to_host,
)
from tests.support.dtypes import ALL_TYPES, COMPLEXES, FLOATS, HALVES, INEXACT, rounded
from tests.support.inputs import Kind

ODD = (3, 5, 7)
ALIGNED = (2, 6, 16)
# 0-d, empty, single, odd, pack-sized, and past one block both ways.
SHAPES = (
    *((), (0,), (3, 0), (0, 4, 2), (1,), (1, 1, 1), (13,), (4, 1), ALIGNED, (2, 3, 2, 5)),
    *((2100,), (5, 517), (261, 9), (3, 20, 40)),
)
BROADCASTS = (
    *(((4, 16), (16,)), ((5, 7), (7,)), ((4, 16), (4, 1)), ((3, 1, 5), (4, 1))),
    *(((2, 3, 8), (3, 1)), ((3, 4), ()), ((0, 3), (1,)), ((300, 3), (3,))),
)
# Finite differences visit every element of an input up to this size, and random directions beyond.
LARGEST_FULL_CHECK = 40
STEP = 1e-6


def as_list(results):
    return list(results) if isinstance(results, list | tuple) else [results]


class OpCase(DeviceCase):
    """Subclasses set `op`, `reference` and `inputs`, and whatever else differs from the defaults.

    Both functions take the inputs in order and one of `options` as keywords, and return one array
    or several. The reference sees float64 or complex128, or integers of the dtype itself.
    """

    op = None
    reference = None
    inputs = ()
    options = ({},)
    in_place = None  # the op's in-place form, which writes to its first input
    kernel = None  # must run; by default the class's name, as `leaky_relu` for TestLeakyRelu
    dtypes = None  # by default all that `kernel` is registered for
    grad_dtypes = INEXACT
    ranks = range(10)
    shapes = None  # in place of the general ones, for an op with few valid shapes
    allows_empty = True
    broadcasts = False
    slack = 1.0  # a multiple of the usual tolerance, for an op that is ill-conditioned
    grad_slack = 4.0  # many gradients are computed from an output that was already rounded

    def __init_subclass__(cls):
        for name in ("op", "reference", "in_place"):
            if callable(vars(cls).get(name)):
                setattr(cls, name, staticmethod(vars(cls)[name]))
        cls.__test__ = cls.__name__.startswith("Test")
        if cls.__test__:
            cls.kernel = cls.kernel or re.sub(r"(?<=.)([A-Z])", r"_\1", cls.__name__[4:]).lower()
            for name, applies in cls._conditions().items():
                if name not in vars(cls):
                    setattr(cls, name, getattr(OpCase, name) if applies else None)

    @classmethod
    def _dtypes(cls, among=ALL_TYPES):
        chosen = cls.dtypes or registered_dtypes(cls.kernel) or ALL_TYPES
        return [dtype for dtype in among if dtype in chosen]

    @classmethod
    def _conditions(cls):
        """The tests that only some ops have. A subclass may define its own, or set one to None."""
        has_grad = any(spec.grad for spec in cls.inputs) and cls._dtypes(cls.grad_dtypes)
        has_indices = any(spec.length for spec in cls.inputs)
        twins = len(cls.inputs) > 1 and cls.inputs[0] is cls.inputs[1]
        conditions = {
            "test_gradients": has_grad,
            "test_gradients_of_every_dtype": has_grad,
            "test_gradients_of_shapes_and_views": has_grad,
            "test_result_dtypes_are_those_of_the_cpu": registered_dtypes(cls.kernel, "CPU"),
            "test_broadcasting": cls.broadcasts,
            "test_in_place": cls.in_place,
            "test_one_tensor_as_two_inputs": twins,
            "test_half_precision_accumulation": cls._dtypes(HALVES) and not cls.shapes,
            "test_more_rows_than_a_grid_has": not cls.shapes,
            "test_int32_indices": has_indices,
            "test_index_out_of_range": has_indices,
        }
        inherited = [base for base in cls.__mro__[1:] if base not in OpCase.__mro__]
        return {
            name: applies
            for name, applies in conditions.items()
            if not any(name in vars(base) and not base.__test__ for base in inherited)
        }

    __test__ = False

    # Building cases

    def fit(self, shape):
        """`shape`, with dimensions merged or added until the op accepts its rank."""
        if self.shapes:
            return self.shapes[0]
        shape = list(shape)
        while len(shape) > max(self.ranks):
            shape[:2] = [shape[0] * shape[1]]
        while len(shape) < min(self.ranks):
            shape.insert(0, 1 if np.prod(shape) > 1000 else 2)
        return tuple(shape)

    def all_shapes(self):
        if self.shapes:
            return self.shapes
        fitted = (self.fit(shape) for shape in SHAPES if self.allows_empty or 0 not in shape)
        return list(dict.fromkeys(fitted))

    def main_dtypes(self):
        """The first, and one of another size, since pack widths and paths depend on it."""
        first, *others = self._dtypes()
        narrow = [dtype for dtype in others if dtype in ("bfloat16", "float16", "int16", "uint8")]
        return [first, *narrow[:1]]

    def draw(self, shape, dtype, kind=Kind.PLAIN):
        """(values, dtype) for each input."""
        return [
            (spec.draw(self.rng, shape, spec.dtype or dtype, kind), spec.dtype or dtype)
            for spec in self.inputs
        ]

    def each(self, *choices):
        """Every combination of the choices and the options. A failure names its combination."""
        for combination in itertools.product(*choices, self.options):
            self._combination = [getattr(part, "__name__", part) for part in combination]
            yield combination

    @contextlib.contextmanager
    def naming_the_case(self):
        try:
            yield
        except Exception as error:
            case = getattr(self, "_combination", "")
            raise AssertionError(f"{case}: {type(error).__name__}: {error}") from error

    # Checking

    def place(self, arrays, layout):
        return [layouts.place(values, dtype, layout) for values, dtype in arrays]

    def expected(self, arrays, options):
        return as_list(self.reference(*(values.copy() for values, _ in arrays), **options))

    def assert_results(self, results, arrays, options):
        expected = self.expected(arrays, options)
        self.assertEqual(len(as_list(results)), len(expected))
        for got, want in zip(as_list(results), expected, strict=True):
            self.assert_close(got, want, self.slack, self._scale(want, arrays), arrays[0][1])

    @staticmethod
    def _scale(want, arrays):
        """A few results say little about the size of the terms that cancelled in them."""
        values = arrays[0][0]
        if np.size(want) >= 8 or values.size <= np.size(want) or not np.isfinite(values).all():
            return None
        return np.abs(values.astype(complex)).mean()

    def check(self, arrays, options, layout=layouts.dense):
        with self.naming_the_case():
            tensors = self.place(arrays, layout)
            self.assert_results(self.op(*tensors, **options), arrays, options)
            for tensor, (values, _) in zip(tensors, arrays, strict=True):
                np.testing.assert_array_equal(to_host(tensor), values, "an input was changed")

    def backward(self, arrays, options, weights, layout=layouts.dense):
        """The gradients of sum(weights * results), by position of the input."""
        tensors = self.place(arrays, layout)
        wanted = {i: tensors[i] for i, spec in enumerate(self.inputs) if spec.grad}
        for tensor in wanted.values():
            tensor.stop_gradient = False
        pairs = [
            # The product makes the op's incoming gradient a temporary, which Paddle reuses as the
            # outgoing one. Without it, that gradient has the layout under test.
            (result * 1 if layout is layouts.dense else result, weight)
            for result, weight in zip(as_list(self.op(*tensors, **options)), weights, strict=True)
            if not result.stop_gradient and dtype_of(result) in INEXACT
        ]
        paddle.autograd.backward(
            [result for result, _ in pairs],
            [layouts.place(weight, dtype_of(result), layout) for result, weight in pairs],
        )
        return {i: tensor.grad for i, tensor in wanted.items()}

    def draw_weights(self, arrays, options):
        def draw(result):
            real, imag = (rounded(self.rng.normal(size=np.shape(result)), "bfloat16") for _ in "ri")
            return np.asarray(real + 1j * imag if np.iscomplexobj(result) else real)

        return [draw(result) for result in self.expected(arrays, options)]

    def slope(self, arrays, options, weights, position, direction):
        """The reference's derivative along `direction`, by central differences."""

        def moved(step):
            values, dtype = arrays[position]
            changed = list(arrays)
            changed[position] = (np.asarray(values + step * direction), dtype)
            return self.expected(changed, options)

        return sum(
            np.sum(np.real(np.conj(weight) * (ahead - np.asarray(behind))))
            for weight, ahead, behind in zip(weights, moved(STEP), moved(-STEP), strict=True)
            if np.asarray(ahead).dtype.kind in "fc"
        ) / (2 * STEP)

    def directions(self, values):
        parts = (1, 1j) if np.iscomplexobj(values) else (1,)
        if values.size > LARGEST_FULL_CHECK:
            return [part * self.rng.uniform(-1, 1, values.shape) for part in parts]
        return [part * unit.reshape(values.shape) for unit in np.eye(values.size) for part in parts]

    def check_gradients(self, arrays, options, layout=layouts.dense):
        """In double precision, against finite differences of the reference."""
        with self.naming_the_case():
            weights = self.draw_weights(arrays, options)
            for position, tensor in self.backward(arrays, options, weights, layout).items():
                self.assertIsNotNone(tensor, f"input {position} got no gradient")
                gradient, values = to_host(tensor), arrays[position][0]
                self.assertEqual(gradient.shape, values.shape)
                typical = np.sqrt(np.mean(np.abs(gradient) ** 2)) if gradient.size else 0
                for direction in self.directions(values):
                    np.testing.assert_allclose(
                        np.sum(np.real(np.conj(gradient) * direction)),
                        self.slope(arrays, options, weights, position, direction),
                        rtol=1e-5,
                        atol=(1e-5 * typical + 1e-7) * np.linalg.norm(direction.ravel()),
                        err_msg=f"the gradient of input {position}",
                    )

    def check_narrow_gradients(self, arrays, options, dtype):
        """Against the same op in double precision, which check_gradients has tried."""
        with self.naming_the_case():
            wide = "complex128" if dtype in COMPLEXES else "float64"
            widened = [(values, wide if own == dtype else own) for values, own in arrays]
            weights = self.draw_weights(arrays, options)
            exact = self.backward(widened, options, weights)
            for position, tensor in self.backward(arrays, options, weights).items():
                self.assertEqual(dtype_of(tensor), arrays[position][1])
                want = to_host(exact[position])
                self.assert_close(tensor, want, self.grad_slack * self.slack, None, dtype)

    # The tests

    def test_every_dtype(self):
        for dtype, options in self.each(self._dtypes()):
            before = native.kernel_calls().get(self.kernel, 0)
            self.check(self.draw(self.fit(ODD), dtype), options)
            self.assertGreater(native.kernel_calls().get(self.kernel, 0), before, self.kernel)

    def test_result_dtypes_are_those_of_the_cpu(self):
        on_both = registered_dtypes(self.kernel, "CPU") & set(self._dtypes())
        self.options = self.options[:1]
        for dtype, options in self.each(sorted(on_both - set(HALVES))):
            tensors = self.place(self.draw(self.fit(ODD), dtype), layouts.dense)
            ours = [dtype_of(result) for result in as_list(self.op(*tensors, **options))]
            with on_cpu():
                theirs = as_list(self.op(*(tensor.cpu() for tensor in tensors), **options))
            self.assertEqual(ours, [dtype_of(result) for result in theirs], dtype)

    def test_shapes(self):
        for shape, dtype, options in self.each(self.all_shapes(), self.main_dtypes()):
            self.check(self.draw(shape, dtype), options)

    def test_views(self):
        shapes = {self.fit(ODD), self.fit(ALIGNED)}
        for layout, shape, dtype, options in self.each(layouts.VIEWS, shapes, self.main_dtypes()):
            self.check(self.draw(shape, dtype), options, layout)

    def test_special_values(self):
        for dtype, options in self.each(self._dtypes()):
            self.check(self.draw(self.fit((6, 5, 7)), dtype, Kind.SPECIAL), options)

    def test_ties(self):
        for shape, dtype, options in self.each(
            {self.fit(ODD), self.fit((2, 300))}, self.main_dtypes()
        ):
            self.check(self.draw(shape, dtype, Kind.TIED), options)

    def test_half_precision_accumulation(self):
        for shape, dtype, options in self.each([(2, 4099), (4099, 2)], self._dtypes(HALVES)):
            self.check(self.draw(self.fit(shape), dtype, Kind.ONE_SIGN), options)

    def test_more_rows_than_a_grid_has(self):
        self.options = self.options[:2]
        for (options,) in self.each():
            self.check(self.draw(self.fit((66000, 2)), self._dtypes()[0]), options)

    def test_paths_for_huge_tensors(self):
        for layout, options in self.each([layouts.dense, layouts.transposed]):
            arrays = self.draw(self.fit((3, 11, 13)), self._dtypes()[0])
            with index_limit(256):
                self.check(arrays, options, layout)

    def test_broadcasting(self):
        orders = [order for pair in BROADCASTS for order in (pair, pair[::-1])]
        differentiable = "float64" in self._dtypes(self.grad_dtypes) and self.test_gradients
        for shapes, dtype, options in self.each(orders, [*self.main_dtypes(), None]):
            drawn = [self.draw(shape, dtype or "float64") for shape in shapes]
            arrays = [drawn[i % 2][i] for i in range(len(self.inputs))]
            if dtype:
                self.check(arrays, options)
            elif differentiable:
                self.check_gradients(arrays, options)

    def test_in_place(self):
        """The write must land in the tensor's own memory, where its views see it."""
        places = [layouts.dense, layouts.offset, layouts.stepped, layouts.transposed]
        for layout, dtype, options in self.each(places, self.main_dtypes()):
            with self.naming_the_case():
                arrays = self.draw(self.fit(ODD), dtype)
                target, *others = self.place(arrays, layout)
                alias = target.unsqueeze(0)
                self.in_place(target, *others, **options)
                self.assert_results(target, arrays, options)
                if dtype_of(target) == dtype:
                    self.assert_results(alias[0], arrays, options)

    def test_one_tensor_as_two_inputs(self):
        for dtype, options in self.each(self.main_dtypes()):
            with self.naming_the_case():
                arrays = self.draw(self.fit((7, 300)), dtype)
                arrays[1] = arrays[0]
                first, _, *others = self.place(arrays, layouts.dense)
                self.assert_results(self.op(first, first, *others, **options), arrays, options)
                if self.in_place:
                    arrays[1] = (arrays[0][0][::-1], dtype)
                    self.in_place(first, first[::-1], *others, **options)
                    self.assert_results(first, arrays, options)

    def test_int32_indices(self):
        for (options,) in self.each():
            drawn = zip(self.draw(self.fit(ODD), self._dtypes()[0]), self.inputs, strict=True)
            arrays = [(v, "int32" if spec.length else dtype) for (v, dtype), spec in drawn]
            self.check(arrays, options)

    def test_index_out_of_range(self):
        shape = self.fit(ODD)
        positions = [i for i, spec in enumerate(self.inputs) if spec.length]
        for position, too_low, options in self.each(positions, [False, True]):
            arrays = self.draw(shape, self._dtypes()[0])
            length = self.inputs[position].length(shape)
            bad = -length - 1 if too_low else length
            arrays[position][0].flat[-1] = bad
            with self.naming_the_case(), self.assertRaisesRegex(IndexError, f"index {bad} "):
                as_list(self.op(*self.place(arrays, layouts.dense), **options))[0].numpy()
        self.assert_close(to_device([1.0]) * 2, [2.0])

    def test_gradients(self):
        double = [d for d in self._dtypes(self.grad_dtypes) if d in ("float64", "complex128")]
        self.assertTrue(double, "gradients are checked in double precision")
        for dtype, options in self.each(double):
            self.check_gradients(self.draw(self.fit((2, 3, 4)), dtype), options)

    def test_gradients_of_shapes_and_views(self):
        dtype = "float64" if "float64" in self._dtypes(FLOATS) else "complex128"
        shapes = [
            shape for shape in self.all_shapes() if not 8 < np.prod(shape) <= 40 or self.shapes
        ]
        cases = [(shape, layouts.dense) for shape in shapes]
        cases += [(self.fit(ALIGNED), layout) for layout in layouts.VIEWS]
        cases += [(shape, channels_last) for shape in shapes if len(shape) > 3 and all(shape)][:1]
        for (shape, layout), options in self.each(cases):
            self.check_gradients(self.draw(shape, dtype), options, layout)

    def test_gradients_of_every_dtype(self):
        narrow = [d for d in self._dtypes(self.grad_dtypes) if d not in ("float64", "complex128")]
        for shape, dtype, options in self.each({self.fit(ODD), self.fit((300, 8))}, narrow):
            self.check_narrow_gradients(self.draw(shape, dtype), options, dtype)
