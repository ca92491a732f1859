"""Programs that ask for the CPU, or whose state lies on the side where they do not run."""

import concurrent.futures
import contextlib
import itertools

import numpy as np
import paddle
from paddle import static

from tests.places.sides import SIDES, MixedCase, on, side_of
from tests.runtime.test_cpu_route import fallback_allowed
from tests.support.device import counting_calls

PLACES = {"cpu": paddle.CPUPlace(), "nvgpu": paddle.CustomPlace("nvgpu", 0)}
OFFSETS = None


@contextlib.contextmanager
def static_mode():
    paddle.enable_static()
    try:
        yield
    finally:
        paddle.disable_static()


class TestChoosingTheCpu(MixedCase):
    def assert_nothing_uses_the_device(self):
        def step():
            layer = paddle.nn.Linear(2, 2)
            paddle.jit.to_static(layer, full_graph=True)(paddle.rand([1, 2])).sum().backward()
            return side_of(layer.weight.grad)

        self.assertEqual(paddle.get_device(), "cpu")
        with counting_calls() as calls, concurrent.futures.ThreadPoolExecutor(1) as pool:
            self.assertEqual((step(), pool.submit(step).result()), ("cpu", "cpu"))
        self.assertEqual(calls, {})

    def test_the_choice_outlasts_static_mode(self):
        paddle.set_device("cpu")
        with static_mode():
            self.assertIsInstance(static.Executor().place, paddle.CPUPlace)
        self.assert_nothing_uses_the_device()

    def test_other_ways_to_choose(self):
        of_a_tensor = on("cpu", 0).place
        for choose in (paddle.set_device, paddle.disable_static):
            paddle.set_device("nvgpu")
            choose(of_a_tensor)
            self.assertEqual(paddle.get_device(), "cpu")
        paddle.set_device("nvgpu")
        for guard in (paddle.device.device_guard, paddle.base.dygraph.guard):
            with guard(of_a_tensor):
                self.assertEqual(side_of(paddle.ones([1])), "cpu")
            self.assertEqual(paddle.get_device(), "nvgpu:0")

    def test_a_result_that_was_not_asked_for(self):
        self.assert_holds(paddle.linalg.qr(on("cpu", [[3], [4]]), mode="r").abs(), [[5]], "cpu")

    def test_distributed_tensors_are_for_the_cpu_alone(self):
        dist = paddle.distributed
        layout = dist.ProcessMesh([0], dim_names=["x"]), [dist.Replicate()]
        for make in (dist.shard_tensor, dist.auto_parallel.api.dtensor_from_local):
            with self.assertRaisesRegex(NotImplementedError, r"auto-parallel.*nvgpu:0"):
                make(paddle.ones([2]), *layout)
        paddle.set_device("cpu")
        self.assert_holds(dist.shard_tensor(paddle.ones([2]), *layout), [1, 1], "cpu")

    def test_sparse_tensors_move(self):
        self.enter_context(fallback_allowed())
        for sparse in (paddle.eye(2).to_sparse_coo(2), paddle.eye(2).to_sparse_csr()):
            self.assert_holds(sparse.cpu().to_dense(), np.eye(2), "cpu")
            self.assert_holds(sparse.to("cpu").cuda().to_dense(), np.eye(2), "nvgpu")


class TestExecutors(MixedCase):
    def test_state_is_trained_whichever_side_made_it(self):
        x, weights = self.normal(4, 3), self.normal(3, 2)

        def trained(made_on, run_on):
            main, startup = static.Program(), static.Program()
            with static.program_guard(main, startup), static.scope_guard(static.Scope()):
                layer = paddle.nn.Linear(3, 2, bias_attr=False)
                loss = layer(static.data("x", [4, 3])).square().sum()
                paddle.optimizer.Adam(0.1).minimize(loss)
                static.Executor(PLACES[made_on]).run(startup)
                static.set_program_state(main, {layer.weight.name: weights})
                storage = static.global_scope().find_var(layer.weight.name).get_tensor()
                self.assertEqual(storage._place().is_cpu_place(), made_on == "cpu")
                executor = static.Executor(PLACES[run_on])
                for _ in range(4):
                    executor.run(main, {"x": x}, [loss])
                return np.array(storage)

        want, first, second = weights, 0, 0
        for step in range(1, 5):
            gradient = 2 * x.T @ x @ want
            first, second = 0.9 * first + 0.1 * gradient, 0.999 * second + 0.001 * gradient**2
            want = want - 0.1 * first / (1 - 0.9**step) / np.sqrt(second / (1 - 0.999**step))
        with static_mode():
            for sides in itertools.product(SIDES, SIDES):
                np.testing.assert_allclose(trained(*sides), want, atol=1e-4, err_msg=str(sides))


class Samples(paddle.io.Dataset):
    """Its tensors are in a long list, in a layer, and in a global."""

    def __init__(self):
        self.samples = {"all": [(paddle.full([1], i), "label") for i in range(300)]}
        self.transform = paddle.nn.PReLU(init=2.0)

    def __len__(self):
        return 2

    def __getitem__(self, i):
        return self.transform(-self.samples["all"][i + 298][0]).detach() + OFFSETS[i]


class TestWorkers(MixedCase):
    def batch(self, dataset):
        [batch] = paddle.io.DataLoader(dataset, batch_size=2, num_workers=1)
        return batch

    def test_a_dataset_of_tensors_follows_their_changes(self):
        x = on("nvgpu", [[0, 1], [2, 3], [4, 5]])
        dataset = paddle.io.Subset(paddle.io.TensorDataset([x[:, 1]]), [2, 0])
        self.assert_holds(self.batch(dataset)[0], [5, 1], "nvgpu")
        x.scale_(2)
        self.assert_holds(self.batch(dataset)[0], [10, 2], "nvgpu")
        self.assertEqual(side_of(x), "nvgpu")

    def test_tensors_that_a_dataset_refers_to(self):
        global OFFSETS
        OFFSETS = on("nvgpu", [1, 2])
        self.assert_holds(self.batch(Samples()), [[-595], [-596]], "nvgpu")
