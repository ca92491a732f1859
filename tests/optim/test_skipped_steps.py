"""A batch with a recorded fault, or with an overflow, leaves training as if it had never come."""

import contextlib
import functools

import numpy as np
import paddle
from paddle import nn
from paddle import optimizer as optimizers
from paddle.device.cuda.graphs import CUDAGraph

from tests.support.device import DeviceCase, to_device, to_host

GOOD, OTHER, BAD = [0, 1, 2], [4, 3, 1], [0, 7, 2]
PLAIN = ("SGD", "Momentum", "Adam", "AdamW", "Adamax", "Adagrad", "Adadelta", "RMSProp", "NAdam")
KINDS = {name: getattr(optimizers, name) for name in (*PLAIN, "RAdam", "Lamb", "Rprop", "ASGD")}
KINDS["merged Adam"] = functools.partial(optimizers.Adam, use_multi_tensor=True)
KINDS["merged Momentum"] = functools.partial(optimizers.Momentum, use_multi_tensor=True)
KINDS["LookAhead"] = lambda rate, parameters: paddle.incubate.LookAhead(
    optimizers.SGD(rate, parameters), k=2
)


def new_model():
    paddle.seed(1)
    return nn.Sequential(nn.Embedding(5, 4), nn.BatchNorm1D(4), nn.Linear(4, 2))


def loss_of(model, ids):
    return model(ids).sin().sum()


def all_of(model, optimizer):
    states = [state for table in optimizer._accumulators.values() for state in table.values()]
    tensors = [*model.state_dict().values(), *states, *optimizer._master_weights.values()]
    return np.concatenate([to_host(each).ravel() for each in tensors])


class TestFaults(DeviceCase):
    def trained(self, kind, batches, prepare=lambda *both: both):
        """A loop that skips whatever raises, and so does not clear that batch's gradients."""
        model = new_model()
        model, optimizer = prepare(model, kind(0.1, parameters=model.parameters()))
        for ids in batches:
            with contextlib.suppress(IndexError):
                loss = loss_of(model, to_device(ids))
                loss.backward()
                optimizer.step()
                float(loss)
                optimizer.clear_grad()
        return all_of(model, optimizer)

    def test_every_optimizer(self):
        for name, kind in KINDS.items():
            with self.subTest(name):
                np.testing.assert_array_equal(
                    self.trained(kind, [BAD, GOOD, BAD, OTHER, GOOD]),
                    self.trained(kind, [GOOD, OTHER, GOOD]),
                )

    def test_master_weights(self):
        prepare = functools.partial(paddle.amp.decorate, level="O2", dtype="bfloat16")
        np.testing.assert_array_equal(
            self.trained(optimizers.AdamW, [GOOD, BAD, OTHER], prepare),
            self.trained(optimizers.AdamW, [GOOD, OTHER], prepare),
        )

    def test_a_model_average(self):
        model = new_model()
        average = paddle.incubate.ModelAverage(0.5, model.parameters(), 1, 4)
        loss_of(model, to_device(GOOD)).backward()
        average.step()
        before = all_of(model, average)
        loss_of(model, to_device(BAD))
        average.step()
        self.assertRaises(IndexError, paddle.device.synchronize)
        np.testing.assert_array_equal(all_of(model, average), before)

    def test_accumulated_gradients_keep_the_good_batches_alone(self):
        weight = paddle.create_parameter([5], "float32")
        for ids, start in [(GOOD, None), (BAD, None), (BAD, paddle.ones([3])), (OTHER, None)]:
            with contextlib.suppress(IndexError):
                result = weight.gather(to_device(ids))
                result.backward(start)
                result.numpy()
        self.assert_close(weight.grad, [1, 2, 1, 1, 1])

    def test_an_infinite_result_leaves_no_nan_in_the_gradients(self):
        weight = paddle.create_parameter([1], "float32")
        weight.set_value(np.ones(1, "float32"))
        (weight * paddle.ones([5]).gather(to_device(BAD)).log()).sum().backward()
        self.assertRaises(IndexError, paddle.device.synchronize)
        (3 * weight).sum().backward()
        self.assert_close(weight.grad, [3])

    def test_a_replayed_graph(self):
        def trained(batches):
            model, ids = new_model(), to_device(GOOD)
            optimizer, graph = optimizers.Adam(0.1, parameters=model.parameters()), CUDAGraph()

            def step():
                loss_of(model, ids).backward()
                optimizer.step()
                optimizer.clear_grad()

            step()
            graph.capture_begin()
            step()
            graph.capture_end()
            for batch in batches:
                ids.copy_(to_device(batch))
                graph.replay()
                with contextlib.suppress(IndexError):
                    paddle.device.synchronize()
            return all_of(model, optimizer)

        np.testing.assert_array_equal(trained([OTHER, BAD, GOOD]), trained([OTHER, GOOD]))

    def test_a_static_program(self):
        def trained(kind, batches):
            main, startup = paddle.static.Program(), paddle.static.Program()
            with paddle.static.program_guard(main, startup):
                model = new_model()
                loss = loss_of(model, paddle.static.data("ids", [3], "int64"))
                kind(0.1).minimize(loss)
            executor = paddle.static.Executor()
            with paddle.static.scope_guard(paddle.static.Scope()):
                executor.run(startup)
                for ids in batches:
                    with contextlib.suppress(IndexError):
                        (last,) = executor.run(main, {"ids": np.array(ids)}, [loss])
            return last

        paddle.enable_static()
        self.addCleanup(paddle.disable_static)
        for kind in (optimizers.Adam, optimizers.Adamax):
            with_fault, without = (trained(kind, [GOOD, *bad, OTHER, GOOD]) for bad in ([BAD], []))
            self.assertEqual(with_fault, without, kind)


class TestOverflows(DeviceCase):
    def trained(self, kind, factors):
        weight = paddle.create_parameter([1], "float32")
        weight.set_value(np.ones(1, "float32"))
        optimizer = kind(0.1, parameters=[weight])
        scaler = paddle.amp.GradScaler(init_loss_scaling=2.0, decr_every_n_nan_or_inf=9)
        for factor in factors:
            with paddle.amp.auto_cast(dtype="float16"):
                loss = (weight * weight * factor).sum()
            scaler.scale(loss).backward()
            scaler.step(optimizer)
            scaler.update()
            optimizer.clear_grad()
        return weight.item()

    def test_every_optimizer(self):
        for name, kind in KINDS.items():
            with self.subTest(name):
                skipping = self.trained(kind, [np.inf, 1.0, np.inf, 2.0, 1.0])
                self.assertEqual(skipping, self.trained(kind, [1.0, 2.0, 1.0]))
                self.assertLess(skipping, 1)
