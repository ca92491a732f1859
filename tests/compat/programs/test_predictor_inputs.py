import inspect
import tempfile

import paddle
from paddle import inference

from tests.support.device import DeviceCase, to_device


class TestPredictorInputs(DeviceCase):
    def setUp(self):
        super().setUp()
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.path = f"{folder.name}/model"
        layer = paddle.nn.Linear(3, 2)
        paddle.jit.save(layer, self.path, [paddle.static.InputSpec([None, 3])])
        values = self.rng.normal(size=(4, 3))
        self.x, self.want = to_device(values, "float32"), values @ layer.weight.numpy()

    def predictor(self, on_device, copied=False):
        config = inference.Config(f"{self.path}.json", f"{self.path}.pdiparams")
        config.disable_glog_info()
        if on_device:
            config.enable_custom_device("nvgpu")
        return inference.create_predictor(inference.Config(config) if copied else config)

    def test_either_predictor_takes_tensors_from_either_place(self):
        for on_device in (False, True):
            first = self.predictor(on_device)
            for predictor in (first, first.clone(), self.predictor(on_device, copied=True)):
                for x in (self.x, self.x.cpu()):
                    [out] = predictor.run([x])
                    self.assertEqual(out.place.is_custom_place(), on_device)
                    self.assert_close(out.cuda(), self.want)

    def test_paddle_alone_does_not_move_them(self):
        with self.assertRaisesRegex(ValueError, "is not on the device"):
            inspect.unwrap(inference.Predictor.run)(self.predictor(True), [self.x.cpu()])
