import threading

import numpy as np
import paddle

from tests.support.device import DeviceCase


class WhoAsks(paddle.io.Dataset):
    def __len__(self):
        return 1

    def __getitem__(self, i):
        return np.array(threading.current_thread() is threading.main_thread())


class TestLoaderThread(DeviceCase):
    """tests/runtime/test_mistakes.py checks who gets the error."""

    def test_paddle_still_fetches_batches_in_a_thread(self):
        ((in_main_thread,),) = paddle.io.DataLoader(WhoAsks())
        self.assertFalse(in_main_thread.item())
