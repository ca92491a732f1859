"""A static graph runs an op on the CPU, with no word, if the device has no kernel for its dtype."""

import numpy as np
import paddle
import paddle_nvgpu
from paddle import _C_ops
from paddle_nvgpu import _ops, _registry
from paddle_nvgpu._backend import DEVICE

from tests.places.test_programs import static_mode
from tests.runtime.test_cpu_route import fallback_allowed, to_static
from tests.support.device import DeviceCase, counting_calls, to_device, uncompiled
from tests.support.dtypes import ALL_TYPES

# These compute nothing on tensors, so there is nothing to move to the device.
BELONG_ON_THE_HOST = """
    array_length assert check_memory_continue check_model_nan_inf data fetch fetch_array
    fetch_barrier full_int_array onednn_to_paddle_layout seed shadow_output shape_broadcast
    load load_combine load_combine_extended load_combine_vocab load_sr read_file save
    save_combine_tensor save_combine_vocab save_sr
    faster_tokenizer strings_copy strings_empty strings_empty_like strings_lower strings_upper
    share_data_sr
"""
# A graph with one of these is refused, as tests/distributed shows.
COLLECTIVES = """
    all_reduce broadcast c_concat c_scatter c_split distributed_fused_lamb_init p_recv p_recv_array
    p_send p_send_array partial_allgather partial_recv partial_send reduce_scatter
"""


class TestStaticPlacement(DeviceCase):
    maxDiff = None

    def test_every_dtype_of_every_cpu_kernel_is_native_built_in_or_routed(self):
        def dtypes(name, backend):
            return set(_registry.dense_signatures(name, backend))

        left = {
            name
            for name in _ops.all_kernels()
            if dtypes(name, "CPU") - dtypes(name, DEVICE) - dtypes(name, _registry.BUILT_IN)
        }
        self.assertEqual(left, set((BELONG_ON_THE_HOST + COLLECTIVES).split()))

    @uncompiled
    def test_moving_data_stays_on_the_device_in_every_dtype(self):
        def regroup(x):
            flat = x.flatten(1).unsqueeze(0).reshape([1, 6, 2]).transpose([0, 2, 1]).squeeze(0)
            return flat.flip(0).flatten()

        values = np.arange(12).reshape(2, 3, 2) % 5
        want = values.reshape(6, 2).T[::-1].ravel()
        for dtype in ALL_TYPES:
            with self.subTest(dtype), counting_calls() as calls:
                graph = to_static(regroup)
                self.assert_close(
                    graph(to_device(values, dtype)), want.astype(bool) if dtype == "bool" else want
                )
            self.assertEqual((calls["flatten"], calls["flip"]), (2, 1), dtype)

    @uncompiled
    def test_the_gradient_of_flatten(self):
        x, weights = to_device(np.ones((2, 3)), "bfloat16", grad=True), np.arange(6.0)

        @to_static
        def graph(x, weights):
            return x.flatten() * weights

        with counting_calls() as calls:
            graph(x, to_device(weights, "bfloat16")).backward()
        self.assert_close(x.grad, weights.reshape(2, 3))
        self.assertEqual(calls["flatten_grad"], 1)

    def test_flatten_in_a_program_from_before_paddle_3(self):
        x = to_device([[1, 2], [3, 4]], "bfloat16")
        with counting_calls() as calls:
            flat, _ = paddle._legacy_C_ops.flatten_contiguous_range(
                x, "start_axis", 0, "stop_axis", 1
            )
        self.assert_close(flat, [1, 2, 3, 4])
        self.assertEqual(calls["flatten_with_xshape"], 1)

    def test_ops_that_only_order_others(self):
        x = to_device([1, 2], "float32")

        @to_static
        def graph(x):
            return _C_ops.nop_(_C_ops.depend(x * 2, [x + 1])).cumsum(0)

        with counting_calls() as calls:
            self.assert_close(graph(x), [2, 6])
        self.assertEqual((calls["depend"], calls["nop"], calls["cumsum"]), (1, 1, 1))

    def test_an_op_on_an_array_of_tensors_is_counted_or_refused(self):
        def run():
            with paddle.static.program_guard(paddle.static.Program()):
                x = paddle.static.data("x", [2])
                array = paddle.tensor.create_array("float32", [x, x * 2, x * 3])
                picked = array[0:3:2]
                out = paddle.tensor.array_read(picked, paddle.full([1], 1, "int64")).cumsum(0)
                return paddle.static.Executor().run(
                    feed={"x": np.ones(2, "float32")}, fetch_list=[out]
                )

        with static_mode(), paddle.pir_utils.OldIrGuard():
            with self.assertRaisesRegex(NotImplementedError, "strided_slice_array.*forbids"):
                run()
            with fallback_allowed(), paddle_nvgpu.fallbacks() as counts, counting_calls() as calls:
                np.testing.assert_array_equal(run(), [[3, 6]])
        self.assertEqual((dict(counts), calls["cumsum"]), ({"strided_slice_array": 1}, 1))
