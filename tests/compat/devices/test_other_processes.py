"""Device tensors that go to another process."""

import tempfile
import textwrap
from pathlib import Path

from tests.support.device import DeviceCase, needs_gpu, run_python

PROGRAM = """
import gc, time
import paddle
import paddle.incubate.multiprocessing as multiprocessing

def child(connection):
{child}

if __name__ == "__main__":
    context = multiprocessing.get_context("spawn")
    connection, other_end = context.Pipe()
    process = context.Process(target=child, args=[other_end], daemon=True)
    process.start()
{parent}
    connection.send(None)
    process.join()
"""


class TestOtherProcesses(DeviceCase):
    def printed(self, parent, child):
        parent, child = (textwrap.indent(textwrap.dedent(x), "    ") for x in (parent, child))
        with tempfile.TemporaryDirectory() as folder:
            (script := Path(folder, "main.py")).write_text(
                PROGRAM.format(parent=parent, child=child)
            )
            done = run_python(
                f"import runpy; runpy.run_path({str(script)!r}, run_name='__main__')",
                NVGPU_ALIAS_GPU="1",
                TMPDIR=folder,
            )
            self.assertEqual(list(Path(folder).glob("nvgpu-tensor-*")), [])
        self.assertEqual(done.returncode, 0, done.stderr)
        return done.stdout.splitlines()

    def test_values_outlast_the_senders_tensor_and_its_memory_is_then_freed(self):
        parent = """
            before = paddle.device.memory_allocated()
            view = paddle.arange(6.0).reshape([2, 3]).T[1:]
            connection.send([view, paddle.ones([0, 2], "int32")])
            del view
            others = [paddle.full([6], 9.0) for _ in range(4)]
            del others
            print(connection.recv())
            for _ in range(100):
                time.sleep(0.05 * (paddle.device.memory_allocated() > before))
            print(paddle.device.memory_allocated() - before)
        """
        child = """
            view, empty = connection.recv()
            connection.send((view.tolist(), view.place.is_custom_place(), list(empty.shape)))
            del view
            connection.recv()
        """
        self.assertEqual(
            self.printed(parent, child), ["([[1.0, 4.0], [2.0, 5.0]], True, [0, 2])", "0"]
        )

    def test_a_parameter_a_raw_handle_and_the_senders_own_process(self):
        parent = """
            weight, x = paddle.nn.Linear(1, 2).bias, paddle.arange(3)
            connection.send((weight, x.get_tensor()._share_cuda()))
            print(connection.recv())
            one, other = context.Pipe()
            one.send(x)
            other.recv().add_(x)
            print(x.tolist())
        """
        child = """
            weight, handle = connection.recv()
            x = paddle.Tensor(paddle.base.core.DenseTensor._new_shared_cuda(handle))
            connection.send((weight.tolist(), weight.trainable, x.tolist()))
            connection.recv()
        """
        self.assertEqual(
            self.printed(parent, child), ["([0.0, 0.0], True, [0, 1, 2])", "[0, 2, 4]"]
        )

    @needs_gpu
    def test_a_write_reaches_the_sender(self):
        parent = """
            connection.send(x := paddle.ones([2]))
            connection.recv()
            print(x.tolist())
        """
        child = """
            connection.recv().scale_(3)
            paddle.device.synchronize()
            connection.send(None)
            connection.recv()
        """
        self.assertEqual(self.printed(parent, child), ["[3.0, 3.0]"])
