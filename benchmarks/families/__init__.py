"""Training steps of other families of models, written in plain ops as their users write them."""

from __future__ import annotations

from benchmarks import training
from benchmarks.families.attending import GroupedDecoder, PlainDecoder, RelativeEncoder, Swin, ViT
from benchmarks.families.convolving import Detector, Generator, ShuffleNet, UNet, Yolo
from benchmarks.families.mixing import Mixer, Recommender
from benchmarks.harness import Program
from benchmarks.models import Model
from benchmarks.results import COMPILE, PYTORCH, TO_STATIC

MODELS: dict[str, Model] = {
    "vision transformer, batch 128": ViT(128),
    "Swin, batch 64": Swin(64),
    "decoder with an added mask, 8 x 1024": PlainDecoder(8, 1024, 8192, layers=4),
    "decoder with grouped keys, 16 x 512": GroupedDecoder(16, 512, 16000, layers=4),
    "encoder with a learnt bias, 16 x 512": RelativeEncoder(16, 512, 8192, layers=4, width=512),
    "MLP-Mixer, batch 128": Mixer(128),
    "recommender, batch 16384": Recommender(16384),
    "U-Net, 32 x 64 x 64": UNet(32, 64),
    "YOLO backbone, 32 x 640 x 640": Yolo(32, 640),
    "detector with frozen norms, 8 x 640 x 640": Detector(8, 640),
    "ShuffleNet, batch 256": ShuffleNet(256),
    "image generator, 8 x 256 x 256": Generator(8, 256),
}
GIB = 5


def programs() -> list[Program]:
    names = [TO_STATIC, PYTORCH, COMPILE]
    return [training.program("families", row, model, GIB, names) for row, model in MODELS.items()]
