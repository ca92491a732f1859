"""Predictors of `set_model_buffer`, which is how encrypted models are deployed."""

import paddle
from paddle import inference, nn
from paddle_nvgpu.compiler.settings import runners

from tests.support.exported import RECORDED_RUN, ExportedCase, predict, replay_figures


class TestModelsInMemory(ExportedCase):
    def model(self, old_format=True):
        self.weights = self.normal(6, 4)

        def network(x):
            values = nn.initializer.Assign(self.weights)
            weight = paddle.static.create_parameter([6, 4], "float32", default_initializer=values)
            return nn.functional.relu(nn.functional.linear(x, weight))

        return self.export(network, [None, 6], old_format=old_format)

    def check(self, predictor):
        for _ in range(RECORDED_RUN + 1):
            x = self.normal(3, 6)
            self.assert_near(predict(predictor, x), (x.astype("float64") @ self.weights).clip(0))

    def test_it_is_compiled_and_replayed(self):
        for asks_for_new_ir in (False, True):
            config = self.model().config_in_memory()
            if asks_for_new_ir:
                config.enable_new_ir(True)
                config.enable_new_executor(True)
            first = inference.create_predictor(config)
            for predictor in (first, first.clone()):
                self.check(predictor)
                self.assertEqual(replay_figures(predictor)[0], 1)

    def test_it_may_stay_on_the_old_executor(self):
        config = self.model().config_in_memory()
        config.enable_new_ir(False)
        self.check(predictor := inference.create_predictor(config))
        self.assertNotIn(predictor, runners)

    def test_a_program_that_paddle_cannot_read(self):
        for config in (
            self.model(False).config_in_memory(),
            self.model().config_in_memory(size=40),
        ):
            with self.assertRaisesRegex(ValueError, "not a whole .pdmodel"):
                inference.create_predictor(config)
