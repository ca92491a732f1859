from tests.support.device import DeviceCase, run_python

PROGRAM = """
    import tempfile, numpy as np, paddle
    from paddle import inference, nn

    folder = tempfile.TemporaryDirectory()
    path, layer = f"{folder.name}/model", nn.RNN(nn.GRUCell(4, 3), is_reverse=True)
    paddle.jit.save(layer, path, [paddle.static.InputSpec([None, None, 4])])

    def config(device):
        config = inference.Config(f"{path}.json", f"{path}.pdiparams")
        config.disable_glog_info()
        if device:
            config.enable_custom_device(device, 0)
        return config

    pool = inference.PredictorPool(config("nvgpu"), 1)
    predictors = [inference.create_predictor(config(device)) for device in (None, "nvgpu")]
    for predictor in (*predictors, pool.retrieve(0)):
        for length in (5, 2):
            x = paddle.randn([2, length, 4])
            for got, want in zip(predictor.run([x]), layer(x), strict=True):
                np.testing.assert_allclose(got.numpy(), want.numpy(), atol=1e-5)
"""


class TestChangingConstants(DeviceCase):
    def test_a_predictor_runs_a_recurrent_layer_of_any_length(self):
        """In a process of its own, since the fault is a hang."""
        done = run_python(PROGRAM)
        self.assertEqual(done.returncode, 0, done.stderr[-3000:])
