import gc
import os

import numpy as np
import paddle
from paddle import io

from tests.support.device import DeviceCase


class Tensors(io.Dataset):
    def __len__(self):
        return 200

    def __getitem__(self, i):
        return {"image": paddle.full([2], i, "bfloat16")}


class NotesItsEnd:
    def __init__(self, pipe):
        self.pipe, self.cycle = pipe, self

    def __del__(self):
        os.write(self.pipe, b"%d " % os.getpid())


class Collecting(Tensors):
    def __getitem__(self, i):
        return np.array(gc.collect())


class TestLoaderWorkers(DeviceCase):
    def test_many_quick_batches_of_tensors(self):
        batches = list(io.DataLoader(Tensors(), batch_size=2, num_workers=1, timeout=60))
        got = paddle.concat([batch["image"] for batch in batches])
        self.assertEqual(got.dtype, paddle.bfloat16)
        self.assert_close(got[:, 0], np.arange(200), slack=0)

    def test_only_the_parent_frees_its_garbage(self):
        reader, writer = os.pipe()
        self.addCleanup(os.close, reader)
        self.addCleanup(os.close, writer)
        gc.disable()
        self.addCleanup(gc.enable)
        NotesItsEnd(writer)
        list(io.DataLoader(io.Subset(Collecting(), [0]), num_workers=1, timeout=60))
        gc.collect()
        self.assertEqual(os.read(reader, 99), b"%d " % os.getpid())
