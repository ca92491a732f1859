"""The alias cannot be undone, so a suite that runs without it runs these in another process."""

import os
import tempfile
import unittest
from pathlib import Path

import numpy as np
import paddle
from paddle import inference
from paddle_nvgpu import _backend

from tests.support.device import DeviceCase, native, on_cpu, run_python

ALIASED = os.environ.get("NVGPU_ALIAS_GPU") == "1"
needs_alias = unittest.skipUnless(ALIASED, "TestWithoutTheAlias runs this")


@unittest.skipIf(ALIASED, "the alias is on")
class TestWithoutTheAlias(DeviceCase):
    def test_gpu_means_nothing(self):
        self.assertFalse(paddle.is_compiled_with_cuda())
        with self.assertRaisesRegex(ValueError, "not compiled with CUDA"):
            paddle.set_device("gpu")

    def test_the_others_pass_once_it_is_on(self):
        program = f"""
            import sys, unittest, paddle, paddle_nvgpu
            paddle_nvgpu.alias_gpu()
            paddle_nvgpu.alias_gpu()
            sys.path.insert(0, {str(Path(__file__).parents[2])!r})
            unittest.main({__name__!r})
        """
        done = run_python(program)
        self.assertTrue(done.stderr.endswith("OK (skipped=2)\n"), done.stderr)


@needs_alias
class TestPlaces(DeviceCase):
    def setUp(self):
        super().setUp()
        self.enter_context(on_cpu())
        self.gpus = ["gpu", "gpu:0", "cuda", "cuda:0", paddle.device("cuda")]
        self.gpus += [paddle.CUDAPlace(0), paddle.CUDAPlace(np.int64(0))]

    def test_set_device(self):
        for gpu in self.gpus:
            paddle.set_device("cpu")
            paddle.set_device(gpu)
            self.assert_close(paddle.ones([1]), [1])

    def test_the_device_has_the_kind_of_name_that_it_was_set_by(self):
        for name, answer in [("nvgpu", "nvgpu:0"), ("cuda", "gpu:0"), ("cpu", "cpu")]:
            paddle.set_device(name)
            self.assertEqual(paddle.get_device(), answer)
        paddle.set_device("gpu")
        inside = {"__name__": "paddle.nn", "paddle": paddle}
        self.assertEqual(eval("paddle.get_device()", inside), "nvgpu:0")
        self.assertEqual(paddle.get_device(paddle.ones([1])), 0)

    def test_tensors(self):
        for gpu in self.gpus:
            with self.subTest(gpu):
                self.assert_close(paddle.ones([1]).to(gpu), [1])
                self.assert_close(paddle.to_tensor([2.0], place=gpu), [2])
                self.assert_close(paddle.full([1], 3, device=gpu), [3])

    def test_layers(self):
        moves = [lambda layer, gpu=gpu: layer.to(gpu) for gpu in self.gpus]
        moves += [lambda layer, gpu=gpu: layer.cuda(gpu) for gpu in (None, 0, paddle.CUDAPlace(0))]
        for move in moves:
            layer = paddle.nn.Linear(2, 2)
            weight = layer.weight.numpy()
            self.assert_close(move(layer).weight, weight)

    def test_a_device_that_does_not_exist(self):
        with self.assertRaisesRegex(ValueError, "no device 99"):
            paddle.CUDAPlace(99)
        with self.assertRaises(ValueError):
            paddle.set_device("gpu:99")

    def test_pinned_tensors_are_on_the_host(self):
        paddle.set_device("gpu")
        x = paddle.ones([2])
        for pinned in (
            x.pin_memory(),
            x.new_ones([2], pin_memory=True),
            paddle.ones([2], pin_memory=True),
            paddle.hamming_window(2, alpha=1, beta=0, pin_memory=True),
            paddle.tensor([1.0, 1.0], pin_memory=True),
            paddle.to_tensor([1.0, 1.0], place=paddle.CUDAPinnedPlace()),
        ):
            self.assertTrue(pinned.place.is_cpu_place() and pinned.is_pinned())
            self.assert_close(pinned.cuda(blocking=False), [1, 1])
        self.assertFalse(x.cpu().is_pinned())

    def test_an_upload_outlives_its_pinned_source(self):
        paddle.set_device("gpu")
        uploads, source = [], paddle.zeros([2**20], device="cpu")
        for number in range(6):
            pinned = (source + number).pin_memory()
            uploads.append(pinned.to("gpu", non_blocking=True))
            uploads.append(paddle.empty([2**20]).copy_(pinned, False))
        self.assertEqual(
            [(x.min().item(), x.max().item()) for x in uploads],
            [(n // 2, n // 2) for n in range(12)],
        )
        self.assertFalse(source.is_pinned())

    def test_kernels_read_a_mapped_array(self):
        paddle.set_device("gpu")
        mapped = paddle.base.core.eager.to_uva_tensor(np.arange(4.0), 0)
        self.assert_close(mapped * 2, [0, 2, 4, 6])

    def test_a_static_program(self):
        paddle.enable_static()
        self.addCleanup(paddle.disable_static)
        [place, *_] = paddle.static.cuda_places()
        with paddle.static.program_guard(program := paddle.static.Program()):
            x = paddle.static.data("x", [1], "float32")
            with paddle.static.device_guard("gpu"):
                y = paddle.logit(x)
        calls = native.kernel_calls()["logit"]
        [found] = paddle.static.Executor(place).run(program, {"x": np.float32([0.5])}, [y])
        self.assertEqual((found.tolist(), native.kernel_calls()["logit"]), ([0], calls + 1))

    def test_inference(self):
        with tempfile.TemporaryDirectory() as folder:
            layer = paddle.nn.Linear(2, 3)
            paddle.jit.save(layer, f"{folder}/model", [paddle.static.InputSpec([None, 2])])
            config = inference.Config(f"{folder}/model.json", f"{folder}/model.pdiparams")
            self.assertFalse(config.use_gpu())
            config.enable_use_gpu(100, 0)
            self.assertEqual((config.use_gpu(), config.gpu_device_id()), (True, 0))
            config.enable_tensorrt_engine(workspace_size=1 << 20)
            config.disable_glog_info()
            predictor = inference.create_predictor(config)
        [found] = predictor.run([paddle.ones([1, 2]).cuda()])
        self.assert_close(found, layer(paddle.ones([1, 2])).numpy())


@needs_alias
class TestQuestions(DeviceCase):
    def test_an_application_is_told_of_cuda(self):
        for module in (paddle, paddle.device, paddle.base, paddle.base.core):
            self.assertTrue(module.is_compiled_with_cuda())
        self.assertRegex(paddle.version.cuda(), rf"^{_backend.cuda_release()}\.\d+$")
        self.assertRegex(paddle.version.cudnn(), r"^9\.\d+\.\d+$")
        nccl, cudnn = {12: (22_703, 91_002), 13: (22_809, 91_900)}[_backend.cuda_release()]
        self.assertGreaterEqual(int(paddle.version.nccl()), nccl)
        self.assertGreaterEqual(paddle.get_cudnn_version(), cudnn)
        self.assertEqual(paddle.device.device_count("gpu"), len(native.devices()))
        for x, expected in ((paddle.ones([1]), True), (paddle.ones([1]).cpu(), False)):
            answers = [x.is_cuda, x.place.is_gpu_place(), isinstance(x.place, paddle.CUDAPlace)]
            self.assertEqual(answers, [expected] * 3)
            self.assertEqual(x.device == paddle.device("cuda:0"), expected)

    def test_paddle_is_not(self):
        inside = {"__name__": "paddle.nn", "paddle": paddle, "x": paddle.ones([1])}
        for question in (
            "paddle.is_compiled_with_cuda()",
            "paddle.base.core.is_compiled_with_cuda()",
            "x.is_cuda or x.place.is_gpu_place() or isinstance(x.place, paddle.CUDAPlace)",
        ):
            self.assertFalse(eval(question, inside))

    def test_a_traced_function_gets_the_same_answer(self):
        def function(x):
            on_gpu = paddle.is_compiled_with_cuda() and paddle.get_device() == "gpu:0"
            return x.to("gpu") + paddle.ones([1], device="cuda") if on_gpu else x - 1

        paddle.set_device("gpu")
        for full_graph in (True, False):
            traced = paddle.jit.to_static(function, full_graph=full_graph, backend=None)
            self.assert_close(traced(paddle.ones([1])), [2])


@needs_alias
class TestCudaModules(DeviceCase):
    def test_figures_even_from_the_cpu(self):
        self.enter_context(on_cpu())
        x = paddle.ones([1024]).cuda()
        for cuda in (paddle.device.cuda, paddle.cuda):
            self.assertEqual(cuda.device_count(), len(native.devices()))
            self.assertEqual(cuda.get_device_name(), native.devices()[0]["name"])
            self.assertEqual(cuda.get_device_capability("gpu:0"), cuda.get_device_capability(0))
            self.assertGreaterEqual(cuda.max_memory_allocated(), cuda.memory_allocated("cuda"))
            self.assertGreaterEqual(cuda.memory_allocated(paddle.CUDAPlace(0)), 4 * x.size)
            cuda.Event().record(cuda.Stream())
            cuda.synchronize()
            cuda.empty_cache()
            self.assertIsInstance(cuda.current_stream(), cuda.Stream)
        paddle.cuda.ipc_collect(), paddle.device.ipc_collect()

    def test_streams_and_events(self):
        cuda = paddle.device.cuda
        stream, start, end = cuda.Stream(), cuda.Event(True), cuda.Event(enable_timing=True)
        with cuda.stream_guard(stream):
            self.assertEqual(cuda.current_stream().cuda_stream, stream.cuda_stream)
            start.record()
            x = paddle.ones([2])
            end.record()
        self.assertGreater(start.elapsed_time(end), 0)
        self.assert_close(x, [1, 1])

    def test_the_factories(self):
        stream, event = paddle.device.cuda.create_stream(), paddle.device.cuda.create_event()
        stream.record_event(event).synchronize()
        self.assertTrue(event.query())

    def test_random_state_replays(self):
        for get, put in (
            (paddle.get_cuda_rng_state, paddle.set_cuda_rng_state),
            (paddle.cuda.get_rng_state, paddle.cuda.set_rng_state),
            (lambda: paddle.get_rng_state("gpu"), lambda state: paddle.set_rng_state(state, "gpu")),
            (lambda: 7, paddle.cuda.manual_seed),
            (lambda: 7, paddle.seed),
        ):
            draws, state = [], get()
            for _ in range(2):
                with on_cpu():
                    put(state)
                draws.append(paddle.rand([8]).tolist())
            self.assertEqual(*draws)

    def test_the_profilers_gpu_target_and_nvtx_ranges(self):
        kinds = paddle.profiler.ProfilerTarget
        profiler = paddle.profiler.Profiler(targets=[kinds.CPU, kinds.GPU], on_trace_ready=id)
        with profiler:
            paddle.cuda.nvtx.range_push("a range")
            paddle.cuda.nvtx.range_pop()
        self.assertEqual(profiler.targets, {kinds.CPU, kinds.CUSTOM_DEVICE})
        roots = profiler.profiler_result.get_data().values()
        steps = [step for root in roots for step in root.children_node]
        self.assertIn("a range", [node.name for step in steps for node in step.children_node])


@needs_alias
class TestLanguageModels(DeviceCase):
    def test_the_op_aligns_the_last_query_with_the_last_key(self):
        q, k = paddle.ones([1, 2, 1, 8]), paddle.zeros([1, 4, 1, 8])
        v = paddle.arange(4.0).reshape([1, 4, 1, 1]).tile([8])
        out, _, sums, seed = paddle._C_ops.flash_attn(
            q, k, v, None, None, 0.0, True, False, True, ""
        )
        self.assert_close(out[0, :, 0, 0], [1, 1.5])
        dv = paddle._C_ops.flash_attn_grad(q, k, v, out, sums, seed, None, q, 0.0, True)[2]
        self.assert_close(dv[0, :, 0, 0], [7 / 12, 7 / 12, 7 / 12, 1 / 4])

    def test_questions_about_the_build(self):
        self.assertEqual(paddle.version.cuda_archs(), [native.devices()[0]["capability"]])
        stream = paddle.device.Stream()
        with paddle.device.stream_guard(stream):
            self.assertEqual(paddle._C._cuda_getCurrentRawStream(0), stream.cuda_stream)

    def test_offloading(self):
        from paddle.incubate.tensor import manipulation

        loader, x = manipulation.create_async_load(), paddle.arange(4.0)
        parked, task = manipulation.async_offload(x, loader)
        task.cpu_wait()
        self.assertTrue(parked.is_pinned() and task.is_completed())
        manipulation.async_offload_with_offset(x, parked, 2, 0, 2, loader).cpu_wait()
        back, task = manipulation.async_reload(parked, loader)
        task.cuda_wait()
        self.assert_close(back, [2, 3, 2, 3])
