import contextlib

import numpy as np
import paddle

from tests.programs.networks import Convolutional, ProgramCase, train
from tests.support.device import on_cpu, to_device, to_host
from tests.support.dtypes import ALL_TYPES

ON_DEVICE = contextlib.nullcontext


def new_run():
    with paddle.utils.unique_name.guard():  # an optimizer's state goes by the parameters' names
        model = Convolutional()
    rate = paddle.optimizer.lr.ExponentialDecay(0.01, 0.9)
    return model, paddle.optimizer.AdamW(rate, parameters=model.parameters())


class TestCheckpoints(ProgramCase):
    def test_training_resumes_on_the_other_device(self):
        for first, second in [(on_cpu, ON_DEVICE), (ON_DEVICE, on_cpu)]:
            batches = self.batches(Convolutional, 5)
            with first(), paddle.utils.unique_name.guard():
                model, optimizer = new_run()
                train(model, batches[:2], optimizer)
                paddle.save([model.state_dict(), optimizer.state_dict()], self.prefix)
                want = train(model, batches[2:], optimizer)
            with second(), paddle.utils.unique_name.guard():
                model, optimizer = new_run()
                for owner, state in zip((model, optimizer), paddle.load(self.prefix), strict=True):
                    owner.set_state_dict(state)
                self.assert_same_losses(train(model, batches[2:], optimizer), want)
                self.assertEqual(model.head.weight.place.is_cpu_place(), second is on_cpu)

    def test_views_of_every_dtype(self):
        values = np.arange(12).reshape(3, 4)
        saved = {dtype: to_device(values, dtype).T[::2] for dtype in ALL_TYPES}
        paddle.save(saved, self.prefix)
        with on_cpu():
            paddle.save(paddle.load(self.prefix), self.prefix)
        for dtype, tensor in paddle.load(self.prefix).items():
            self.assertEqual(tensor.dtype, saved[dtype].dtype)
            self.assert_close(tensor, to_host(saved[dtype]), slack=0)

    def test_a_layer_moves_there_and_back(self):
        model, x = Convolutional(), Convolutional.sample(self.rng, 2)
        want = model(to_device(x)).numpy()
        with on_cpu():
            got = model.to("cpu")(to_device(x))
        self.assertTrue(got.place.is_cpu_place())
        np.testing.assert_allclose(got, want, atol=1e-5)
        self.assert_close(model.to("nvgpu")(to_device(x)), want)
