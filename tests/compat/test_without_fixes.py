"""What Paddle does with NVGPU_COMPAT=0. A failure here means that a fix can go.

These share one process. A fix whose original is still within reach has such a test of its own.
"""

import json
import unittest

from tests.support.device import run_python

# For each fix, calls and a part of the error that each raises without it.
FAULTS = {
    "device_names": {
        "x.device": "get_device_type",
        "x.cuda(0)": "incompatible constructor",
        "paddle.get_default_device()": "Unsupported device type",
    },
    "device_numbers": {
        "paddle.CustomPlace('nvgpu', 99)": "use wrong place",
    },
    "device_figures": {
        "paddle.device.get_device_name()": "not supported for this device",
        "paddle.cuda.mem_get_info()": "Expected a cuda device",
    },
    "exchange": {
        "x.__dlpack__()": "CustomPlace is not supported",
        "x.__dlpack_device__()": "Unsupported Paddle device",
        "x.__cuda_array_interface__": "non-CUDA tensor",
    },
    "streams": {
        "paddle.device.Event().elapsed_time(paddle.device.Event())": "no attribute 'elapsed_time'",
        "paddle.device.current_stream().cuda_stream": "no attribute 'cuda_stream'",
        "paddle.device.synchronize(0)": "device should be",
    },
    "mean_of_ranks": {
        "paddle.distributed.all_reduce(x, paddle.distributed.ReduceOp.AVG)": "nccl_version",
    },
    "sharding": {
        "paddle.distributed.fleet.utils.tensor_fusion_helper.alignment['nvgpu']": "KeyError",
    },
}
PROGRAM = """
    import json, os, paddle

    x, errors = paddle.ones([1]), {}
    for call in json.loads(os.environ["CALLS"]):
        try:
            eval(call)
        except Exception as error:
            errors[call] = repr(error)
    print(json.dumps(errors))
"""


class TestWithoutFixes(unittest.TestCase):
    def test_paddle_still_needs_each(self):
        calls = json.dumps([call for faults in FAULTS.values() for call in faults])
        done = run_python(PROGRAM, CALLS=calls, NVGPU_COMPAT="0", NVGPU_ALIAS_GPU=None)
        self.assertEqual(done.returncode, 0, done.stderr)
        errors = json.loads(done.stdout)
        for fix, faults in FAULTS.items():
            for call, error in faults.items():
                with self.subTest(fix, call=call):
                    self.assertIn(error, errors.get(call, "no error"))
