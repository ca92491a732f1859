import tempfile

import numpy as np
import paddle
from paddle import inference

from tests.support.channels import channels_last
from tests.support.device import DeviceCase
from tests.support.dtypes import rounded


class TestDenseInputs(DeviceCase):
    def setUp(self):
        super().setUp()
        self.values = rounded(self.rng.normal(size=(4, 8, 3, 5)), "float32")
        self.images = channels_last(self.values, "float32")

    def loaded(self, batch_size):
        loader = paddle.io.DataLoader(paddle.io.TensorDataset([self.images]), batch_size=batch_size)
        return paddle.stack([batch[0] for batch in loader]).reshape(self.values.shape)

    def test_a_loader_of_transposed_images(self):
        for batch_size in (2, None):
            self.assert_close(self.loaded(batch_size), self.values, slack=0)

    def test_memory_shared_with_a_predictor(self):
        with tempfile.TemporaryDirectory() as folder:
            spec = [paddle.static.InputSpec(self.values.shape)]
            paddle.jit.save(paddle.nn.ReLU(), f"{folder}/model", spec)
            config = inference.Config(f"{folder}/model.json", "")
            config.disable_glog_info()
            config.enable_custom_device("nvgpu")
            predictor = inference.create_predictor(config)
        predictor.get_input_handle(predictor.get_input_names()[0]).share_external_data(self.images)
        self.images.scale_(-1.0)
        predictor.run()
        result = predictor.get_output_handle(predictor.get_output_names()[0]).copy_to_cpu()
        np.testing.assert_array_equal(result, np.maximum(-self.values, 0))
