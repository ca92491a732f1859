"""PaddleOCR, unmodified. It is an optional extra: docs/from-paddlepaddle-gpu.md sets this up."""

import importlib.util
import json
import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from unittest import mock

from benchmarks.ocr import PLAIN_CPU
from benchmarks.ocr_pages import draw_page
from tests.support import ocr_models
from tests.support.device import native

INSTALLED = all(map(importlib.util.find_spec, ("paddleocr", "rapidocr_paddle")))
SWITCHES = [
    {"use_tensorrt": True},
    {"use_tensorrt": True, "precision": "fp16"},
    {"enable_cinn": True},
    {"engine": "paddle_static", "engine_config": {"run_mode": "paddle_fp16"}},
]
READER = """
import json, pathlib, sys
from benchmarks.ocr import reader
device, models, options, *pages = sys.argv[1:]
read = reader(device, pathlib.Path(models), **json.loads(options))
print(json.dumps([read(page) for page in pages]))
"""


def read(device, pages, models, **options):
    """In a new process, under `paddle-nvgpu run` if the device is "gpu"."""
    command = [sys.executable, "-c", READER, device, models, json.dumps(options), *pages]
    launcher = [sys.executable, "-m", "paddle_nvgpu", "run"] if device == "gpu" else []
    output = subprocess.check_output([*launcher, *command], cwd=Path(__file__).parents[2])
    return json.loads(output.splitlines()[-1])


@unittest.skipUnless(INSTALLED, "needs paddleocr and rapidocr-paddle")
class TestPaddleOcr(unittest.TestCase):
    @mock.patch.dict(os.environ, PADDLE_PDX_DISABLE_MODEL_SOURCE_CHECK="True")
    def test_pages_of_two_sizes_get_the_cpus_text_with_no_op_on_the_cpu(self):
        os.environ.pop("NVIDIA_TF32_OVERRIDE", None)  # which users do not set
        sizes = [(320, 130), (352, 160)] if native.emulated else [(800, 600), (640, 900)]
        with tempfile.TemporaryDirectory() as folder:
            ocr_models.write(folder)
            pages = [Path(folder, f"{number}.png") for number in range(2)]
            images, printed = zip(*map(draw_page, range(2), sizes), strict=True)
            for image, page in zip(images, pages, strict=True):
                image.save(page)
            gpu = read("gpu", pages, Path(folder))
            for options in SWITCHES:
                self.assertEqual(read("gpu", pages[:1], Path(folder), **options), gpu[:1], options)
            cpu = read("cpu", pages, Path(folder), **PLAIN_CPU)
        self.assertEqual(gpu, cpu)
        for lines, found in zip(printed, gpu, strict=True):
            self.assertIn(lines[0].split()[0], "".join(found))
