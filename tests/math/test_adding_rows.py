"""`add_n` of dense terms and selected rows, as the old IR sums a sparse embedding's gradients."""

import numpy as np
import paddle

from tests.support.device import DeviceCase


class TestAddingRows(DeviceCase):
    def test_rows_that_repeat_add_up(self):
        dense, values = self.rng.normal(size=(2, 3, 4)).astype("float32")
        place, scope, core = paddle.CustomPlace("nvgpu", 0), paddle.static.Scope(), paddle.base.core
        scope.var("dense").get_tensor().set(dense, place)
        sparse = scope.var("sparse").get_selected_rows()
        sparse.set_height(3)
        sparse.set_rows([2, 0, 2])
        sparse.get_tensor().set(values, place)
        total = scope.var("total").get_tensor()
        op = paddle.base.proto.framework_pb2.OpDesc(type="sum")
        op.inputs.add(parameter="X", arguments=["dense", "sparse"])
        op.outputs.add(parameter="Out", arguments=["total"])
        core.Operator.create(op.SerializeToString()).run(scope, place)
        np.add.at(dense, [2, 0, 2], values)
        np.testing.assert_allclose(np.array(total), dense, atol=1e-6)
