"""The parts of the training benchmark that need neither a GPU nor PyTorch."""

from xml.etree import ElementTree

from benchmarks.chart import bar_chart
from benchmarks.training_paddle import PaddleTrainer
from benchmarks.training_setup import SETUPS, TransformerSetup
from tests.support.device import DeviceCase


class TestTrainingBenchmark(DeviceCase):
    def test_the_transformers_learn(self):
        for setup in SETUPS:
            if isinstance(setup, TransformerSetup):
                trainer = PaddleTrainer(setup.tiny())
                losses = [float(trainer.step()) for _ in range(3)]
                self.assertLess(losses[-1], losses[0])

    def test_bars_are_to_scale_and_names_stay_text(self):
        chart = ElementTree.fromstring(bar_chart("a < b", {"<g>": {"x & y": 1.0, "z": 4.0}}))
        short, long = (float(bar.get("width")) for bar in chart.findall("{*}rect")[1:])
        self.assertAlmostEqual(long / short, 4, 2)
        words = [text.text for text in chart.findall("{*}text")]
        self.assertEqual(words, ["a < b", "<g>", "x & y", "1.0", "z", "4.0"])
