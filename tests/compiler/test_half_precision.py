"""Predictors in half precision, and models that are saved so."""

import numpy as np
import paddle
import paddle.nn.functional as F
from paddle import inference
from paddle.inference import PlaceType, PrecisionType

from tests.support.exported import PRECISIONS, ExportedCase, Model, environment, predict, weight

TOLERANCES = {"float16": 4e-3, "bfloat16": 3e-2}


class HalfCase(ExportedCase):
    def model(self, **how):
        def network(x):
            x = F.relu(F.conv2d(x, weight(self.normal(8, 3, 3, 3) / 5), weight(self.normal(8))))
            x = paddle.concat([F.max_pool2d(x, 2), F.avg_pool2d(x, 2)], 1)
            x = F.relu(F.conv2d(x, weight(self.normal(16, 1, 3, 3) / 3), groups=16))
            return x.mean([2, 3]) @ weight(self.normal(16, 64) / 4) + weight(self.normal(64))

        self.x = self.normal(2, 3, 12, 14)
        model = self.export(network, [None, 3, None, None], **how)
        self.want = predict(model.on_cpu(), self.x)
        return model

    def assert_rounded(self, got, dtype):
        self.assert_near(got, self.want, TOLERANCES[dtype])
        self.assertGreater(np.abs(got - self.want).max(), TOLERANCES[dtype] / 100)


class TestPredictors(HalfCase):
    def test_both_precisions_and_both_formats(self):
        for old_format in (False, True):
            model = self.model(old_format=old_format)
            for dtype in TOLERANCES:
                got = predict(model.compiled(dtype).clone(), self.x)
                self.assertEqual(got.dtype, np.float32)
                self.assert_rounded(got, dtype)

    def test_excluded_ops_keep_float32(self):
        config = self.model().config("float16")
        config.exp_disable_mixed_precision_ops({"conv2d", "matmul_v2"})
        self.assert_near(predict(inference.create_predictor(config), self.x), self.want, 1e-5)

    def test_half_inputs_and_outputs(self):
        config = self.model().config("float16")
        config.enable_low_precision_io(True)
        got = predict(inference.create_predictor(config), self.x.astype(np.float16))
        self.assertEqual(got.dtype, np.float16)
        self.assert_rounded(got, "float16")

    def test_weights_and_sums_beyond_float16(self):
        model = self.export(
            lambda x: [x @ weight([[1e6], [1]]), x @ weight([[6e4], [6e4]])], [1, 2]
        )
        self.assert_near(
            predict(model.compiled("float16"), np.float32([[2, 2]])), [[[2000002]], [[24e4]]]
        )

    def test_without_the_compiler_it_says_that_it_stays_in_float32(self):
        config = self.model().config("float16")
        with (
            environment(NVGPU_OPTIMIZE="0"),
            self.assertWarnsRegex(UserWarning, "stays in float32"),
        ):
            predictor = inference.create_predictor(config)
        self.assert_near(predict(predictor, self.x), self.want, 1e-5)


class TestConversion(HalfCase):
    def converted(self, model, dtype, **options):
        half = Model(self.folder / "new" / f"{self.new_prefix()[-1]}{model.program.suffix}")
        files = map(str, (model.program, model.parameters, half.program, half.parameters))
        precision = getattr(PrecisionType, PRECISIONS[dtype])
        inference.convert_to_mixed_precision(*files, precision, PlaceType.GPU, **options)
        return half

    def test_both_precisions_and_both_formats(self):
        for old_format in (False, True):
            model = self.model(old_format=old_format)
            for dtype in TOLERANCES:
                with self.subTest(dtype, old_format=old_format):
                    half = self.converted(model, dtype)
                    self.assertLess(
                        half.parameters.stat().st_size, 0.6 * model.parameters.stat().st_size
                    )
                    self.assertNotIn(b"nvgpu.fused", half.program.read_bytes())
                    self.assert_rounded(predict(half.compiled(), self.x), dtype)
                    self.assert_rounded(predict(half.uncompiled(), self.x), dtype)

    def test_half_inputs_and_outputs(self):
        for old_format in (False, True):
            half = self.converted(self.model(old_format=old_format), "float16", keep_io_types=False)
            got = predict(half.compiled(), self.x.astype(np.float16))
            self.assertEqual(got.dtype, np.float16)
            self.assert_rounded(got, "float16")

    def test_a_black_list(self):
        for old_format in (False, True):
            names = {"conv2d", "depthwise_conv2d", "matmul_v2"}
            same = self.converted(self.model(old_format=old_format), "float16", black_list=names)
            self.assert_near(predict(same.compiled(), self.x), self.want, 1e-5)

    def test_mistakes(self):
        self.assertRaisesRegex(
            ValueError, "Half or Bfloat16", self.converted, self.model(), "float32"
        )
        self.assertRaisesRegex(
            FileNotFoundError, "none.json", self.converted, Model("none.json"), "float16"
        )
