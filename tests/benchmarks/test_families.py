"""The other families at toy sizes, compiled and not."""

import paddle

from benchmarks import harness
from benchmarks.families import attending, convolving, mixing
from benchmarks.frameworks import Paddle
from benchmarks.training import Trainer
from tests.support.training import TrainingCase, compiled_kernels, members_named

TEXT = {"size": 2, "length": 9, "vocabulary": 40, "layers": 1, "width": 32, "head_width": 8}
ATTENDING = [
    attending.ViT(2, 32, 10, width=64, layers=1),
    attending.Swin(1, 56, 10, widths=(32, 64)),
    attending.PlainDecoder(**TEXT),
    attending.GroupedDecoder(**TEXT),
    attending.RelativeEncoder(**TEXT),
]
OTHERS = [
    mixing.Mixer(2, 32, 10, width=16, layers=1),
    mixing.Recommender(4, rows=50, fields=3, width=8),
    convolving.UNet(2, 8, widths=(32, 64)),
    convolving.Generator(1, 16, width=4),
    convolving.Yolo(4, 32, 10, widths=(8, 16)),
    convolving.ShuffleNet(2, 32, 10),
    convolving.Detector(1, 32, 4, width=8),
]


class TestFamilies(TrainingCase):
    def check(self, model):
        outputs = []
        with compiled_kernels() as kernels:
            for compiled in (True, False):
                trainer = Trainer(Paddle(), model, compiled)
                trainer.passes = 1
                paddle.seed(1)
                outputs.append(trainer.outputs(mixed_precision=False))
        for name, values in outputs[1].items():
            self.assertLess(harness.distance(outputs[0][name], values), 1e-3, name)
        self.assertEqual(bool(members_named(kernels, "attention_grad")), model in ATTENDING)

    def setUp(self):
        super().setUp()
        paddle.base.core.set_cudnn_switch(False)  # TF32
        self.addCleanup(paddle.base.core.set_cudnn_switch, True)


for each in ATTENDING + OTHERS:
    setattr(TestFamilies, f"test_{type(each).__name__}", lambda self, model=each: self.check(model))
