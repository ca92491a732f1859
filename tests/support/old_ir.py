"""Running an op that has no Python function, as a `.pdmodel` would name it."""

import numpy as np
import paddle


def run_op(kind, inputs, outputs, attributes):
    """Each input is an array or a list of them. Returns an array for each name in `outputs`."""
    with paddle.pir_utils.OldIrGuard():
        program, feed = paddle.static.Program(), {}
        block = program.global_block()

        def fed(array):
            name = f"input_{len(feed)}"
            feed[name] = np.ascontiguousarray(array)
            return block.create_var(name=name, shape=array.shape, dtype=array.dtype)

        slots = {
            slot: list(map(fed, given if isinstance(given, list) else [given]))
            for slot, given in inputs.items()
        }
        results = {slot: block.create_var(name=f"output_{slot}") for slot in outputs}
        block.append_op(type=kind, inputs=slots, outputs=results, attrs=attributes)
        executor = paddle.static.Executor(paddle.CustomPlace("nvgpu", 0))
        return executor.run(program, feed, [each.name for each in results.values()])
