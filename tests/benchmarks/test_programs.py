"""The benchmarks' models at toy sizes. With PyTorch installed, both frameworks must agree."""

import numpy as np
import paddle
import pytest

from benchmarks import counts, decoding, harness, inference
from benchmarks.frameworks import Paddle, PyTorch
from benchmarks.models import Bert, Llama, Poisson, Transformer
from benchmarks.results import MOST_DISTANCE, NVGPU, TO_STATIC
from benchmarks.training import Trainer
from tests.support.device import DeviceCase

SIZES = {"size": 2, "length": 8, "vocabulary": 40, "layers": 1, "width": 32, "head_width": 16}
BERT = Bert(**SIZES, dropout=0.0)
MODELS = [BERT, Transformer(**SIZES, causal=True), Llama(**SIZES, inner=48), Poisson(16, 2, 8)]


class TestPrograms(DeviceCase):
    def test_the_models_learn(self):
        for model in MODELS:
            with self.subTest(model=str(model)):
                trainer = Trainer(Paddle(), model)
                first = trainer.start()["loss"]
                self.assertLess(trainer.outputs(trainer.mixed_precision)["loss"], first)

    def test_losses_and_gradients_are_pytorchs(self):
        theirs = pytest.importorskip("torch") and PyTorch()
        theirs.device = "cpu"
        for model in MODELS:
            ours, expected = Trainer(Paddle(), model).start(), Trainer(theirs, model).reference()
            for name, values in expected.items():
                with self.subTest(model=str(model), output=name):
                    self.assertLess(harness.distance(ours[name], values), MOST_DISTANCE)

    def test_the_decoder_gives_the_same_logits_compiled(self):
        self.addCleanup(paddle.set_grad_enabled, True)
        sizes = decoding.Sizes(1, 32, 48, 2, 1, 16, 50)
        eager, compiled = (
            decoding.contender(name, sizes).start()["logits"] for name in (NVGPU, TO_STATIC)
        )
        self.assertLess(harness.distance(compiled, eager), MOST_DISTANCE)

    def test_the_predictor_runs_the_same_model(self):
        expected = BERT.build(Paddle())(paddle.to_tensor(BERT.batch()[0])).numpy()
        outputs = inference.model_contender(BERT, NVGPU).start()
        np.testing.assert_allclose(outputs["result"], expected.ravel(), atol=1e-5)


def test_an_example_is_the_prompted_lines_without_what_they_print():
    docstring = """
        >>> for x in (1, 2):
        ...     print(x)
        ...
        1
        ... and so on

        >>> y = 3
    """
    assert counts.example_in(docstring) == "for x in (1, 2):\n    print(x)\n\ny = 3"


def test_only_an_example_that_fails_by_itself_is_a_failure():
    examples = {"spoils": "paddle.ones = None", "spoilt": "paddle.ones([1])"}
    assert counts.failures({"wrong": "{}[7]", **examples}, "nvgpu") == {"wrong": "KeyError: 7"}
