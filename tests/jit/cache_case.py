import os
import tempfile
from pathlib import Path
from unittest import mock

from tests.support.device import DeviceCase


class CacheCase(DeviceCase):
    """Each test has an empty cache of its own."""

    def setUp(self):
        super().setUp()
        temporary = tempfile.TemporaryDirectory()
        self.addCleanup(temporary.cleanup)
        self.root = Path(temporary.name)
        self.folder = self.root / "kernels"
        self.set(NVGPU_CACHE_DIR=temporary.name, NVGPU_CACHE_MIB="", NVGPU_COMPILE="")

    def set(self, **variables):
        self.enter_context(mock.patch.dict(os.environ, variables))
