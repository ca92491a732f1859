import gc

import paddle
from paddle.jit.dy2static.parameter_recorder import _global_inplace_map

from tests.support.device import DeviceCase, to_device
from tests.support.graphs import as_graph


def magnitude(x):
    if x.sum() < 0:
        x = -x
    return x


class TestFreedPrograms(DeviceCase):
    def test_a_freed_program_leaves_no_values_behind(self):
        with paddle.pir_utils.IrGuard():
            program = paddle.static.Program()
            with paddle.static.program_guard(program):
                paddle.static.setitem(paddle.zeros([3]), 0, 1.0)
        key = id(program)
        self.assertIn(key, _global_inplace_map.params_dict)
        del program
        gc.collect()
        self.assertNotIn(key, _global_inplace_map.params_dict)
        self.assert_close(as_graph(magnitude)(to_device([-2.0])), [2])
