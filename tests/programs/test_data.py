import numpy as np
import paddle
from paddle import io, nn

from tests.programs.networks import ProgramCase
from tests.support.device import on_cpu
from tests.support.graphs import running

COUNT = 22


class Points(io.Dataset):
    """Two classes that a line separates."""

    def __len__(self):
        return COUNT

    def __getitem__(self, i):
        return np.array([i % 2 - 0.5, i / COUNT], "float32"), np.array([i % 2])


class Images(Points):
    """Makes tensors in the worker, which is a fork and so must leave the GPU alone."""

    def __getitem__(self, i):
        image = np.full((2, 2, 3), i, "uint8")
        return paddle.vision.transforms.ToTensor()(image) * 255, i


class TestDataLoader(ProgramCase):
    def test_batches_arrive_on_the_device(self):
        points, labels = map(np.stack, zip(*(Points()[i] for i in range(COUNT)), strict=True))
        for settings in (
            {},
            {"num_workers": 2},
            {"num_workers": 2, "use_shared_memory": False},
            {"num_workers": 2, "persistent_workers": True},
        ):
            loader = io.DataLoader(Points(), batch_size=4, timeout=60, **settings)
            for _ in range(2):
                # Keeping every batch shows a buffer that is reused too soon.
                got = [paddle.concat(part) for part in zip(*list(loader), strict=True)]
                self.assert_close(got[0], points, slack=0)
                self.assert_close(got[1], labels)

    def test_workers_may_compute_with_tensors(self):
        paddle.ones([1]).numpy()
        for images, labels in io.DataLoader(Images(), batch_size=8, num_workers=2, timeout=60):
            self.assert_close(images.mean([1, 2, 3]), labels.numpy())


class TestHapi(ProgramCase):
    def model(self):
        model = paddle.Model(nn.Sequential(nn.Linear(2, 8), nn.Tanh(), nn.Linear(8, 2)))
        optimizer = paddle.optimizer.Adam(0.1, parameters=model.parameters())
        model.prepare(optimizer, nn.CrossEntropyLoss(), paddle.metric.Accuracy())
        return model

    def test_fit_evaluate_predict_and_save(self):
        model = self.model()
        with running("tanh_grad", "argsort"):
            model.fit(Points(), batch_size=4, epochs=3, verbose=0, num_workers=1)
        self.assertEqual(model.evaluate(Points(), batch_size=8, verbose=0)["acc"], 1)
        points = np.stack([Points()[i][0] for i in range(4)])
        (scores,) = model.predict_batch([points])
        model.save(self.prefix)
        with on_cpu():
            copy = self.model()
            copy.load(self.prefix, reset_optimizer=True)
            np.testing.assert_allclose(copy.predict_batch([points])[0], scores, atol=1e-5)
