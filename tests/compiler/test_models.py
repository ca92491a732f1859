"""Exported models of the kinds that users deploy agree with the CPU."""

import paddle
import paddle.nn.functional as F
from paddle import nn
from paddle.vision import ops

from tests.support.device import counting_calls, on_cpu
from tests.support.exported import RECORDED_RUN, ExportedCase, predict


def block(inputs, outputs, taps=3, stride=1, **options):
    convolution = nn.Conv2D(inputs, outputs, taps, stride, taps // 2, bias_attr=False, **options)
    return nn.Sequential(convolution, nn.BatchNorm2D(outputs), nn.Silu())


class Detector(nn.Layer):
    """Two scales, boxes from anchors, and non-maximum suppression."""

    def __init__(self):
        super().__init__()
        self.fine, self.coarse = block(3, 8, stride=2), block(8, 16, stride=2)
        self.merge, self.head = block(24, 8, 1), nn.Conv2D(8, 2 * 7, 1)

    def forward(self, image, size):
        fine = self.fine(image)
        both = paddle.concat([fine, F.interpolate(self.coarse(fine), scale_factor=2)], 1)
        boxes, scores = ops.yolo_box(self.head(self.merge(both)), size, [3, 4, 6, 5], 2, 0.01, 2)
        return boxes, scores, ops.matrix_nms(boxes, scores.transpose([0, 2, 1]), 0.1, 0.1, 20, 5)[0]


class Segmenter(nn.Layer):
    def __init__(self):
        super().__init__()
        self.down = nn.Sequential(block(3, 8), nn.MaxPool2D(2), block(8, 8, groups=8))
        self.gate = nn.Sequential(nn.AdaptiveAvgPool2D(1), nn.Conv2D(8, 8, 1), nn.Hardsigmoid())
        self.up = nn.Sequential(nn.Conv2DTranspose(8, 4, 2, 2), nn.GroupNorm(2, 4), nn.PReLU(4))
        self.head = nn.Conv2DTranspose(4, 3, 3, 2, 1)

    def forward(self, image):
        features = self.down(image)
        scores = self.head(self.up(features * self.gate(features)))
        return F.softmax(F.interpolate(scores, paddle.shape(image)[2:], mode="bilinear"), 1)


class Translator(nn.Layer):
    def __init__(self):
        super().__init__()
        self.words, self.core = (
            nn.Embedding(20, 16),
            nn.Transformer(16, 2, 1, 1, 24, normalize_before=True),
        )

    def forward(self, source, target):
        length = paddle.shape(target)[1]
        hidden = paddle.triu(paddle.full([length, length], float("-inf")), 1)
        state = self.core(self.words(source), self.words(target), tgt_mask=hidden)
        return paddle.matmul(state, self.words.weight, transpose_y=True)


class Reader(nn.Layer):
    """A fused recurrent op, and a loop over a cell."""

    def __init__(self):
        super().__init__()
        self.features, self.lstm = block(3, 8), nn.LSTM(8, 6, direction="bidirect")
        self.loop, self.head = nn.RNN(nn.GRUCell(12, 8)), nn.Linear(8, 5)

    def forward(self, image):
        columns = self.features(image).mean(2).transpose([0, 2, 1])
        return F.softmax(self.head(self.loop(self.lstm(columns)[0])[0]))


IMAGES = [None, 3, None, None]


class TestModels(ExportedCase):
    def check(self, network, shapes, sample):
        with on_cpu():
            paddle.seed(0)
            model = self.export_layer(network(), *shapes)
        compiled, reference = model.compiled(), model.on_cpu()
        loaded = paddle.jit.load(model.prefix)
        with counting_calls() as calls:
            for size in [12] + [8] * (RECORDED_RUN + 1):
                inputs = sample(size)
                want = predict(reference, *inputs)
                self.assert_near(predict(compiled, *inputs), want, 2e-5)
                got = loaded(*inputs)
                self.assert_near(
                    [each.numpy() for each in got] if isinstance(got, list) else got.numpy(),
                    want,
                    2e-5,
                )
        self.assertEqual((calls["conv2d"], calls["batch_norm"]), (0, 0))

    def test_detection(self):
        def sample(size):
            return self.normal(1, 3, size, size), self.rng.integers(50, 60, (1, 2), "int32")

        self.check(Detector, [IMAGES, ([None, 2], "int32")], sample)

    def test_segmentation(self):
        self.check(Segmenter, [IMAGES], lambda size: [self.normal(2, 3, size, size + 2)])

    def test_a_transformer(self):
        tokens = [None, None], "int64"
        self.check(
            Translator,
            [tokens, tokens],
            lambda size: [self.rng.integers(20, size=(2, size - n)) for n in (0, 3)],
        )

    def test_recurrent_layers(self):
        self.check(Reader, [IMAGES], lambda size: [self.normal(2, 3, 4, size)])
