import itertools

import numpy as np
import paddle
import paddle_nvgpu

from tests.places.sides import CROSSINGS, SIDES, MixedCase, on, side_of
from tests.runtime.test_cpu_route import fallback_allowed

MOVES = {
    "method": lambda x, side: x.cpu() if side == "cpu" else x.cuda(),
    "name": lambda x, side: x.to(side),
    "keyword": lambda x, side: x.to(device=side, blocking=True),
    "place": lambda x, side: x.to(on(side, 0).place),
    "device": lambda x, side: x.to(paddle.device(side)),
    "tensor": lambda x, side: x.to(on(side, 0)),
    "with a dtype": lambda x, side: x.to(side, "float64"),
    "not blocking": lambda x, side: x.to(side, non_blocking=True, copy=True),
}


class TestMoves(MixedCase):
    def test_gradients_flow_back_through_each_spelling(self):
        for (home, other), (name, move) in itertools.product(CROSSINGS, MOVES.items()):
            with self.subTest(name, home=home):
                x = on(home, [1, 2], grad=True)
                there = move(x * 3, other)
                self.assertEqual(side_of(there), other)
                loss = there.square().sum()
                loss.backward(retain_graph=True)
                loss.backward()
                self.assert_holds(x.grad, [36, 72], home)

    def test_second_derivatives(self):
        for home, other in CROSSINGS:
            x = on(home, [1, 2], grad=True)
            [slope] = paddle.grad((x * x).to(other) * x, x, create_graph=True)
            self.assert_holds(slope, [3, 12], home)
            self.assert_holds(paddle.grad(slope, x)[0], [6, 12], home)

    def test_a_moved_leaf_has_a_gradient_too(self):
        for home, other in CROSSINGS:
            x = on(home, [1, 2], grad=True)
            moved = x.to(other)
            moved.square().sum().backward()
            self.assert_holds(moved.grad, [2, 4], other)
            self.assert_holds(x.grad, [2, 4], home)

    def test_nothing_is_recorded_without_gradients(self):
        x = on("nvgpu", [1, 2], grad=True)
        with paddle.no_grad():
            self.assertTrue(x.cpu().is_leaf)
        self.assertTrue(x.detach().cpu().stop_gradient)
        self.assertIs(x.cuda(), x)

    def test_in_a_graph(self):
        def loss(x):
            return (x * 3).cpu().square().to("nvgpu").sum()

        for whole in (False, True):
            x = on("nvgpu", [1, 2], grad=True)
            paddle.jit.to_static(loss, full_graph=whole)(x).backward()
            self.assert_holds(x.grad, [18, 36], "nvgpu")


class TestAccumulation(MixedCase):
    def test_gradients_from_both_sides_add_up_on_the_leafs(self):
        for home, looks, *sides in itertools.product(SIDES, (False, True), SIDES, SIDES, SIDES):
            with self.subTest(home=home, looks=looks, sides=sides):
                x = on(home, [1, 2], grad=True)
                for side in sides:
                    x.backward(on(side, [1, 2]))
                    (x * on(side, [3, 4]) + x * x).sum().backward()
                    self.assertTrue(not looks or side_of(x.grad) == home)
                self.assert_holds(x.grad, [18, 30], home)

    def test_lists_of_tensors(self):
        for first, second in CROSSINGS:
            x, y = on(first, [1], grad=True), on(second, [2], grad=True)
            for join in (paddle.concat, paddle.stack, paddle.add_n):
                join([x * x, y * y]).sum().backward()
            self.assert_holds(x.grad, [6], first)
            self.assert_holds(y.grad, [12], second)

    def test_a_gradient_can_be_changed_and_replaced(self):
        x = on("cpu", [1, 2], grad=True)
        (x * paddle.ones([2])).sum().backward()
        x.grad = paddle.full([2], 3.0)
        with paddle.no_grad():
            x.grad.add_(paddle.ones([2]))
        self.assert_holds(x.grad, [4, 4], "cpu")

    def test_a_sparse_table_on_the_cpu(self):
        table = paddle.nn.Embedding(3, 2, sparse=True).to("cpu")
        before = table.weight.numpy()
        for side in (*SIDES, *SIDES):
            (table(on(side, [2], dtype="int64")) * paddle.ones([2])).sum().backward()
        with fallback_allowed(), paddle_nvgpu.fallbacks() as counts:
            paddle.optimizer.SGD(1.0, table.parameters()).step()  # its rate is on the device
        self.assertEqual(counts, {"sgd_dense_param_sparse_grad": 1})
        self.assert_holds(table.weight, before - np.array([[0], [0], [4]]), "cpu")
