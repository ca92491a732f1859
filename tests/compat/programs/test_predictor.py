import unittest

from paddle import inference

from tests.support.device import native, run_python

PROGRAM = """
    import os, tempfile, paddle
    from paddle import inference

    layer, x = paddle.nn.Conv2D(256, 256, 1), paddle.randn([8, 256, 32, 32])
    exact = paddle.nn.functional.conv2d(*(t.astype("float64") for t in (x, *layer.parameters())))
    with tempfile.TemporaryDirectory() as folder:
        paddle.jit.save(layer, f"{folder}/model", [paddle.static.InputSpec(x.shape)])
        config = inference.Config(f"{folder}/model.json", f"{folder}/model.pdiparams")
        config.enable_custom_device("nvgpu", 0)
        predictor = inference.create_predictor(config)

    def rounds_to_tf32(found):
        return bool((found.astype("float64") - exact).abs().max() > 1e-4)

    print(rounds_to_tf32(predictor.run([x])[0]), rounds_to_tf32(layer(x)))
    paddle.set_flags({"FLAGS_cudnn_allow_tf32": True})
    print(rounds_to_tf32(predictor.run([x])[0]))
"""


class TestPredictor(unittest.TestCase):
    def test_paddle_still_has_no_such_setting(self):
        self.assertEqual([name for name in dir(inference.Config) if "tf32" in name.lower()], [])

    def test_a_run_that_fails_leaves_training_as_it_was(self):
        with self.assertRaises(TypeError):
            inference.Predictor.run("no predictor")
        self.assertFalse(native.set_in_predictor(False))

    @unittest.skipIf(native.emulated or native.devices()[0]["capability"] < 80, "needs TF32")
    def test_convolutions_use_tf32_only_when_asked(self):
        done = run_python(PROGRAM, NVIDIA_TF32_OVERRIDE=None, FLAGS_cudnn_allow_tf32=None)
        self.assertEqual(done.stdout, "False True\nTrue\n", done.stderr)
