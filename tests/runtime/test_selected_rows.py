"""Ops on selected rows, which is how the old IR holds a sparse embedding's gradient."""

import itertools

import numpy as np
import paddle
from paddle.base import core
from paddle.base.proto import framework_pb2

from tests.runtime.test_cpu_route import RouteCase
from tests.support.device import DeviceCase
from tests.support.dtypes import FLOATS, HALVES, TOLERANCE, rounded, stored, widened

PLACE = paddle.CustomPlace("nvgpu", 0)
HEIGHT = 4
ROWS = [2, 0, 2]


class Variables:
    """A scope, and single ops that run in it."""

    def __init__(self):
        self.scope = paddle.static.Scope()

    def dense(self, name, values=None, dtype=None):
        tensor = self.scope.var(name).get_tensor()
        if values is not None:
            tensor.set(stored(values, dtype), PLACE)
        return tensor

    def sparse(self, name, values=None, dtype=None):
        sparse = self.scope.var(name).get_selected_rows()
        if values is not None:
            sparse.set_height(HEIGHT)
            sparse.set_rows(ROWS)
            sparse.get_tensor().set(stored(values, dtype), PLACE)
        return sparse

    def run(self, op_type, inputs, outputs, **attributes):
        op = framework_pb2.OpDesc(type=op_type)
        for parameter, names in inputs.items():
            op.inputs.add(parameter=parameter, arguments=names.split())
        for parameter, name in outputs.items():
            op.outputs.add(parameter=parameter, arguments=[name])
        for name, value in attributes.items():
            if isinstance(value, bool):
                op.attrs.add(name=name, type=framework_pb2.BOOLEAN, b=value)
            elif isinstance(value, int):
                op.attrs.add(name=name, type=framework_pb2.LONG, l=value)
            else:
                op.attrs.add(name=name, type=framework_pb2.FLOAT, f=value)
        core.Operator.create(op.SerializeToString()).run(self.scope, PLACE)


def densified(values, rows=ROWS):
    total = np.zeros((HEIGHT, values.shape[1]))
    np.add.at(total, rows, values)
    return total


def read(tensor, dtype):
    array = np.array(tensor)
    assert array.dtype == stored([], dtype).dtype
    return widened(array, dtype)


def assert_near(got, want, dtype):
    np.testing.assert_allclose(got, want, rtol=TOLERANCE[dtype], atol=TOLERANCE[dtype])


class TestNative(DeviceCase):
    def test_rows_that_repeat_add_up(self):
        dense, values = self.rng.normal(size=(HEIGHT, 5)), self.rng.normal(size=(len(ROWS), 5))
        variables = Variables()
        variables.dense("dense", dense, "float32")
        variables.sparse("sparse", values, "float32")
        total = variables.dense("total")
        variables.run("sum", {"X": "dense sparse"}, {"Out": "total"})
        assert_near(read(total, "float32"), dense + densified(values), "float32")


class TestRouted(RouteCase):
    def values(self, dtype, height=None):
        return rounded(self.rng.normal(size=(height or len(ROWS), 5)), dtype)

    def test_scale_keeps_the_rows_and_the_dtype(self):
        for dtype, target in itertools.product(FLOATS, ("x", "out")):
            with self.subTest(dtype=dtype, target=target):
                values, variables = self.values(dtype), Variables()
                variables.sparse("x", values, dtype)
                out = variables.sparse(target)
                with self.assert_routed("scale_sr"):
                    variables.run("scale", {"X": "x"}, {"Out": target}, scale=3.0)
                self.assertEqual((out.rows(), out.height()), (ROWS, HEIGHT))
                assert_near(read(out.get_tensor(), dtype), 3 * values, dtype)

    def test_a_sum_of_sparse_terms_is_sparse(self):
        for dtype, target in itertools.product(FLOATS, ("a", "out")):
            with self.subTest(dtype=dtype, target=target):
                a, b, variables = self.values(dtype), self.values(dtype), Variables()
                variables.sparse("a", a, dtype)
                variables.sparse("b", b, dtype)
                out = variables.sparse(target)
                with self.assert_routed("add_n_sr"):
                    variables.run("sum", {"X": "a b"}, {"Out": target})
                self.assertEqual(sorted(out.rows()), sorted(set(ROWS)))
                got = densified(read(out.get_tensor(), dtype), out.rows())
                assert_near(got, densified(a + b), dtype)

    def test_a_dense_result_of_sparse_rows(self):
        for dtype in FLOATS:
            with self.subTest(dtype=dtype):
                values, variables = self.values(dtype), Variables()
                variables.sparse("x", values, dtype)
                out = variables.dense("out")
                variables.run("get_tensor_from_selected_rows", {"X": "x"}, {"Out": "out"})
                np.testing.assert_array_equal(read(out, dtype), values)

    def test_a_sparse_gradient_has_the_dtype_of_its_table(self):
        for dtype in FLOATS:
            with self.subTest(dtype=dtype):
                values, variables = self.values(dtype), Variables()
                variables.dense("table", self.values(dtype, HEIGHT), dtype)
                variables.dense("ids", ROWS, "int64")
                variables.dense("upstream", values, dtype)
                out = variables.sparse("gradient")
                inputs = {"W": "table", "Ids": "ids", "Out@GRAD": "upstream"}
                options = {"is_sparse": True, "padding_idx": -1}
                variables.run("lookup_table_v2_grad", inputs, {"W@GRAD": "gradient"}, **options)
                self.assertEqual((out.rows(), out.height()), (ROWS, HEIGHT))
                np.testing.assert_array_equal(read(out.get_tensor(), dtype), values)

    def test_momentum_updates_the_master_weights(self):
        for dtype in HALVES:
            with self.subTest(dtype=dtype):
                start, before = self.values("float32", HEIGHT), self.values("float32", HEIGHT)
                gradient, variables = self.values(dtype), Variables()
                weight = variables.dense("weight", start, dtype)
                master = variables.dense("master", start, "float32")
                velocity = variables.dense("velocity", before, "float32")
                variables.dense("rate", [0.125], "float32")
                variables.sparse("gradient", gradient, dtype)
                state = {"Param": "weight", "Velocity": "velocity", "MasterParam": "master"}
                variables.run(
                    "momentum",
                    {**state, "Grad": "gradient", "LearningRate": "rate"},
                    {f"{parameter}Out": name for parameter, name in state.items()},
                    mu=0.5,
                    multi_precision=True,
                )
                after = 0.5 * before + densified(gradient)
                assert_near(read(velocity, "float32"), after, "float32")
                assert_near(read(master, "float32"), start - 0.125 * after, "float32")
                np.testing.assert_array_equal(
                    read(weight, dtype), rounded(read(master, "float32"), dtype)
                )

    def test_an_optimizer_that_would_skip_master_weights_is_refused(self):
        variables = Variables()
        variables.dense("weight", self.values("float16", HEIGHT), "float16")
        variables.dense("rate", [0.125], "float32")
        variables.sparse("gradient", self.values("float16"), "float16")
        inputs = {"Param": "weight", "Grad": "gradient", "LearningRate": "rate"}
        with self.assertRaisesRegex(RuntimeError, "sgd"):
            variables.run("sgd", inputs, {"ParamOut": "weight"})
