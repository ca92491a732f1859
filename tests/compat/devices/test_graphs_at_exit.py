import unittest

from tests.support.device import run_python

PROGRAM = """
    import paddle
    from paddle.device.cuda.graphs import CUDAGraph

    x = paddle.ones([2])
    graph = CUDAGraph()
    graph.capture_begin()
    y = x + x
    graph.capture_end()
    graph.replay()
    print(y.tolist(), flush=True)
"""
UNFINISHED = """
    second = CUDAGraph()
    second.capture_begin()
    z = y + y
    raise SystemExit(3)
"""


class TestGraphsAtExit(unittest.TestCase):
    def test_a_global_graph_and_an_unfinished_one(self):
        done = run_python(PROGRAM + UNFINISHED)
        self.assertEqual((done.returncode, done.stdout), (3, "[2.0, 2.0]\n"), done.stderr)
