import gc
import multiprocessing
import weakref

import numpy as np
import paddle
from paddle.io import DataLoader, Dataset

from tests.support.device import DeviceCase


class Rows(Dataset):
    def __len__(self):
        return 64

    def __getitem__(self, index):
        return np.full(1024, index, "float32")


class TestAbandonedLoaders(DeviceCase):
    def test_the_thread_and_the_batches_go_with_the_iterator(self):
        loader, before = DataLoader(Rows(), batch_size=2), paddle.device.memory_allocated()
        iterator = iter(loader)
        self.assert_close(next(iterator)[:, 0], [0, 1])
        thread, remains = iterator._thread, weakref.ref(iterator)
        del iterator
        self.assertIsNone(remains())
        thread.join(60)
        self.assertFalse(thread.is_alive())
        gc.collect()
        self.assertLessEqual(paddle.device.memory_allocated(), before)
        self.assertEqual([int(batch[1, 0]) for batch in loader], list(range(1, 64, 2)))

    def test_workers_end_too_and_leave_another_loader_alone(self):
        loader = DataLoader(Rows(), batch_size=16, num_workers=1)
        kept = iter(loader)
        others = set(multiprocessing.active_children())
        iterator = iter(loader)
        next(iterator)
        (worker,) = set(multiprocessing.active_children()) - others
        del iterator
        worker.join(60)
        self.assertFalse(worker.is_alive())
        self.assertEqual([int(batch[0, 0]) for batch in kept], [0, 16, 32, 48])
