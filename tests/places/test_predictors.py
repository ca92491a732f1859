import tempfile

import paddle
from paddle import inference

from tests.places.sides import SIDES, MixedCase, on


class TestPredictors(MixedCase):
    def setUp(self):
        super().setUp()
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.path = f"{folder.name}/model"
        layer = paddle.nn.Sequential(paddle.nn.Flatten(), paddle.nn.Linear(3, 2))
        paddle.jit.save(layer, self.path, [paddle.static.InputSpec([None, 1, 3])])
        self.x = self.normal(4, 1, 3)
        self.want = self.x[:, 0] @ layer[1].weight.numpy()

    def predictors(self, side):
        config = inference.Config(f"{self.path}.json", f"{self.path}.pdiparams")
        config.disable_glog_info()
        if side != "cpu":
            config.enable_custom_device(side)
        pool = inference.PredictorPool(inference.Config(config), 2)
        first = inference.create_predictor(config)
        yield from (first, first.clone(), pool.retrieve(0), pool.retrieve(1))

    def test_each_takes_tensors_from_either_side(self):
        for side in SIDES:
            for predictor in self.predictors(side):
                for x in (on(each, self.x) for each in SIDES):
                    self.assert_holds(predictor.run([x])[0], self.want, side)
                    self.assert_holds(x, self.x)
                    [name], [output] = predictor.get_input_names(), predictor.get_output_names()
                    predictor.get_input_handle(name).share_external_data(x)
                    x.scale_(2)
                    predictor.run()
                    result = predictor.get_output_handle(output).copy_to_cpu()
                    self.assert_holds(paddle.to_tensor(result), 2 * self.want)

    def test_a_loaded_layer_runs_whichever_device_is_current(self):
        for home in SIDES:
            paddle.set_device(home)
            layer = paddle.jit.load(self.path)
            for current in SIDES:
                paddle.set_device(current)
                for side in SIDES:
                    self.assert_holds(layer(on(side, self.x)), self.want, current)
