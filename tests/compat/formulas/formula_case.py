"""Checks a formula and its gradient, in eager mode and in a static graph."""

import numpy as np
import paddle

from tests.support.device import DeviceCase, to_device
from tests.support.graphs import as_graph


def slopes(function, x, step=1e-6):
    """Of the real number `function(x)`, by central differences."""
    result = np.zeros_like(x)
    for at in np.ndindex(x.shape):
        for unit in (1, 1j)[: 1 + np.iscomplexobj(x)]:
            move = np.zeros_like(x)
            move[at] = step * unit
            result[at] += unit * (function(x + move) - function(x - move)) / (2 * step)
    return result


class FormulaCase(DeviceCase):
    def check(self, function, inputs, want, gradients=(), dtype="float32", graph=True, **how):
        """`gradients` are those of the real part's sum, for each input or None."""
        how = {"scale": 0, "slack": 4} | how
        wanted = dict(enumerate(gradients))
        ways = [("eager", function, {}), ("recorded", function, wanted)][: 1 + bool(wanted)]
        for way, run, expected in ways + [("graph", as_graph(function), wanted)] * graph:
            with self.subTest(way=way, dtype=dtype):
                tensors = [
                    x if paddle.is_tensor(x) else to_device(x, dtype, expected.get(i) is not None)
                    for i, x in enumerate(inputs)
                ]
                result = run(*tensors)
                self.assert_close(result, want, **how)
                if expected:
                    (paddle.real(result) if result.is_complex() else result).sum().backward()
                for i, gradient in expected.items():
                    if gradient is not None:
                        self.assert_close(tensors[i].grad, gradient, **how)
