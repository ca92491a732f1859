"""PaddleOCR, unmodified. It is an optional extra: docs/from-paddlepaddle-gpu.md sets this up."""

import importlib.util
import os
import tempfile
import unittest
from pathlib import Path
from unittest import mock

from benchmarks.ocr import PLAIN_CPU, read
from benchmarks.ocr_pages import draw_page
from tests.support import ocr_models
from tests.support.device import native

INSTALLED = all(map(importlib.util.find_spec, ("paddleocr", "rapidocr_paddle")))


@unittest.skipUnless(INSTALLED, "needs paddleocr and rapidocr-paddle")
class TestPaddleOcr(unittest.TestCase):
    @mock.patch.dict(os.environ, PADDLE_PDX_DISABLE_MODEL_SOURCE_CHECK="True")
    def test_pages_of_two_sizes_get_the_cpus_text_with_no_op_on_the_cpu(self):
        os.environ.pop("NVIDIA_TF32_OVERRIDE", None)  # which users do not set
        sizes = [(320, 130), (352, 160)] if native.emulated else [(800, 600), (640, 900)]
        with tempfile.TemporaryDirectory() as folder:
            ocr_models.write(folder)
            pages = [Path(folder, f"{number}.png") for number in range(2)]
            printed = [draw_page(page, seed, sizes[seed]) for seed, page in enumerate(pages)]
            gpu = read("gpu", pages, Path(folder))
            cpu = read("cpu", pages, Path(folder), **PLAIN_CPU)
        self.assertEqual(gpu.texts, cpu.texts)
        for lines, found in zip(printed, gpu.texts, strict=True):
            self.assertIn(lines[0].split()[0], "".join(found))
