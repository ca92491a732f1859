"""Large copies between the host and the device, which pass through a pool of pinned memory."""

import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import paddle

from tests.support.device import native, run_python
from tests.support.exported import ExportedCase, environment, feed, predict

MIB = 2**20


class TestTransfers(ExportedCase):
    def predictor(self):
        return self.export(lambda x: x.abs() + 1, [None]).compiled()

    def test_round_trips_around_the_sizes_of_slabs(self):
        def round_trip(size):
            values = np.random.default_rng(size).integers(0, 256, size, np.uint8)
            source = values.copy()
            tensor = paddle.to_tensor(source)
            source[:] = 0
            np.testing.assert_array_equal(tensor.numpy(), values)

        with ThreadPoolExecutor(3) as threads:
            list(
                threads.map(
                    round_trip, [MIB - 1, MIB, MIB + 1, 5 * MIB + 3, 16 * MIB, 33 * MIB + 1]
                )
            )

    def test_outputs_are_ordinary_arrays_that_later_runs_leave_alone(self):
        predictor = self.predictor()
        outputs = [predict(predictor, np.full(MIB // 4, run, "float32")) for run in range(6)]
        self.assertGreaterEqual(native.pinned_bytes(), 6 * MIB)
        self.assertEqual(
            [set(np.unique(each)) for each in outputs], [{run + 1} for run in range(6)]
        )
        last = outputs.pop()
        last.resize(MIB, refcheck=False)
        self.assertEqual((last.flags.owndata, last.sum()), (True, 6 * MIB // 4))

    def test_an_output_may_change_as_soon_as_it_has_been_fed(self):
        predictor = self.predictor()
        output = predict(predictor, np.zeros(4 * MIB, "float32"))
        feed(predictor, output)
        output[::-1] = 9
        predictor.run()
        result = predictor.get_output_handle(predictor.get_output_names()[0]).copy_to_cpu()
        self.assertEqual((result.min(), result.max()), (2, 2))

    def test_a_forked_child_reads_an_output_and_the_parent_goes_on(self):
        predictor = self.predictor()
        output = predict(predictor, np.ones(MIB, "float32"))
        if (child := os.fork()) == 0:
            os._exit(int(output[::1024].sum() != 2 * 1024))
        output[:] = 5
        self.assertEqual(predict(predictor, output).min(), 6)
        self.assertEqual(os.waitpid(child, 0)[1], 0)

    def test_without_a_pool(self):
        with environment(NVGPU_PINNED_MIB="0"):
            self.assertEqual(predict(self.predictor(), np.ones(MIB, "float32")).min(), 2)

    def test_the_pool_is_bounded(self):
        model = self.export(lambda x: x.abs() + 1, [None])
        program = f"""
            import numpy as np
            from tests.support.exported import Model, native, predict
            predictor = Model("{model.program}").compiled()
            outputs = [predict(predictor, np.full(2**18 + n, n, "float32")) for n in range(12)]
            are_right = all((x == n + 1).all() for n, x in enumerate(outputs))
            print(are_right, 4 <= native.pinned_bytes() / 2**20 <= 8)
        """
        done = run_python(program, NVGPU_PINNED_MIB="8")
        self.assertEqual(done.stdout, "True True\n", done.stderr)
