import inspect

import numpy as np
import paddle
import paddle.nn.functional as F
from paddle.optimizer import SGD, Adagrad, Adam, Momentum, RMSProp

from tests.optim.optimizer_case import parameter
from tests.support.device import DeviceCase, on_cpu, to_device, to_host

START = np.arange(1, 13).reshape(6, 2) / 8
BATCHES = ([1, 1, 3], [0, 3], [4])


def loss_of(batch, weight):
    return F.embedding(batch, weight, sparse=True).square().sum()


def train(kind, grouped=False, dtype="float64", **options):
    weight = parameter(START, dtype)
    optimizer = kind(0.125, parameters=[{"params": [weight]}] if grouped else [weight], **options)
    for batch in BATCHES:
        for _ in range(2):
            loss_of(to_device(batch), weight).backward()
        is_sparse = weight.grad.is_selected_rows()
        optimizer.step()
        optimizer.clear_grad()
    return weight, is_sparse


def adam_by_rows(lazy):
    """The CPU's sparse kernel corrects its moments' bias as if it were one step further."""
    weight, first, second = START.copy(), np.zeros((6, 2)), np.zeros((6, 2))
    for step, batch in enumerate(BATCHES, 1):
        grad = 4 * np.bincount(batch, minlength=6)[:, None] * weight
        rows = np.unique(batch) if lazy else slice(None)
        first[rows] = (0.9 * first + 0.1 * grad)[rows]
        second[rows] = (0.999 * second + 0.001 * grad**2)[rows]
        move = first / (1 - 0.9**step) / (np.sqrt(second / (1 - 0.999**step)) + 1e-8)
        weight[rows] -= 0.125 * move[rows]
    return weight


class TestSparseEmbedding(DeviceCase):
    def test_results_are_those_of_sparse_updates_on_the_cpu(self):
        for kind in (SGD, Momentum, Adagrad, RMSProp):
            with on_cpu():
                expected, is_sparse = train(kind)
            self.assertTrue(is_sparse)
            self.assert_close(train(kind)[0], to_host(expected), dtype="float32")

    def test_only_lazy_adam_leaves_other_rows_alone(self):
        self.assert_close(train(Adam)[0], adam_by_rows(lazy=False), dtype="float32")
        for options in ({}, {"grouped": True}, {"dtype": "float16", "multi_precision": True}):
            weight = train(Adam, lazy_mode=True, **options)[0]
            self.assert_close(weight, adam_by_rows(lazy=True), dtype="float32")

    def test_the_gradient_is_dense_only_because_of_the_fix(self):
        weight = parameter(np.ones((3, 2)), "float32")
        F.embedding(input=to_device([1]), weight=weight, sparse=True).backward()
        self.assert_close(weight.grad, [[0, 0], [1, 1], [0, 0]])
        with self.assertRaisesRegex(RuntimeError, "embedding_sparse_grad"):
            inspect.unwrap(F.embedding)(to_device([1]), weight, sparse=True).backward()

    def test_lazy_adam_with_to_static(self):
        for full_graph in (True, False):
            table = paddle.nn.Embedding(6, 2, sparse=True)
            table.weight.set_value(START.astype("float32"))
            optimizer = Adam(0.125, parameters=table.parameters(), lazy_mode=True)
            paddle.jit.to_static(table, full_graph=full_graph, backend=None)
            for batch in BATCHES:
                (2 * table(to_device(batch)).square().sum()).backward()
                optimizer.step()
                optimizer.clear_grad()
            self.assert_close(table.weight, adam_by_rows(lazy=True))

    def test_lazy_adam_in_a_static_program(self):
        static, start = paddle.static, paddle.nn.initializer.Assign(START)
        with paddle.pir_utils.IrGuard(), static.program_guard(static.Program(), static.Program()):
            weight = paddle.create_parameter([6, 2], "float64", default_initializer=start)
            Adam(0.125, lazy_mode=True).minimize(
                2 * loss_of(static.data("ids", [-1], "int64"), weight)
            )
            executor = static.Executor()
            executor.run(static.default_startup_program())
            for batch in BATCHES:
                executor.run(feed={"ids": np.array(batch)})
            got = np.array(static.global_scope().find_var(weight.name).get_tensor())
        np.testing.assert_allclose(got, adam_by_rows(lazy=True), atol=1e-5)
