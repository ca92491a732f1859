"""A program never reads what an earlier program has freed."""

from tests.support.device import DeviceCase, run_python


class TestFreedPrograms(DeviceCase):
    def run_with_poisoned_memory(self, program):
        """Memory that is freed is overwritten at once, so a read of it crashes."""
        done = run_python(
            program, MALLOC_PERTURB_="165", GLIBC_TUNABLES="glibc.malloc.tcache_count=0"
        )
        self.assertEqual(done.returncode, 0, done.stderr)

    def test_traces_after_one_that_failed(self):
        self.run_with_poisoned_memory("""
            import contextlib, gc, paddle
            from paddle.jit.dy2static.parameter_recorder import _global_parameter_recorder as table

            for _ in range(5):
                layer = paddle.jit.to_static(paddle.nn.Linear(3, 3), full_graph=True)
                with contextlib.suppress(ValueError):
                    layer(paddle.ones([1, 2]))
                gc.collect()
                layer = paddle.jit.to_static(paddle.nn.Linear(2, 1), full_graph=True)
                layer(paddle.ones([3, 2])).sum().backward()
                assert layer.bias.grad.item() == 3
            assert len(table.params_dict) <= 1  # Paddle keeps its latest error
        """)

    def test_many_functions_between_two_collections(self):
        self.run_with_poisoned_memory("""
            import gc, paddle

            gc.disable()
            for count in range(1, 25):
                @paddle.jit.not_to_static
                def function(tensors):
                    return paddle.concat([each * each for each in tensors])

                tensors = [paddle.ones([2]).requires_grad_(True) for _ in range(1 + count % 4)]
                paddle.jit.to_static(function, full_graph=True)(tensors).sum().backward()
                assert tensors[-1].grad.tolist() == [2, 2]
        """)

    def test_many_gradients_of_loops(self):
        self.run_with_poisoned_memory("""
            import gc, numpy as np, paddle
            from paddle import static

            paddle.enable_static()
            gc.disable()
            for count in range(1, 200):
                with static.program_guard(program := static.Program()):
                    terms = [static.data(f"x{index}", [2]) for index in range(1 + count % 4)]
                    for term in terms:
                        term.stop_gradient = False
                    _, *results = static.nn.while_loop(
                        lambda step, *_: step < 3,
                        lambda step, *rest: [step + 1, *(2 * each for each in rest)],
                        [paddle.zeros([1], "int64"), *terms],
                    )
                    gradients = static.gradients(paddle.concat(results).sum(), terms)
            feed = {term.name: np.ones(2, "float32") for term in terms}
            got = static.Executor().run(program, feed, gradients)
            np.testing.assert_array_equal(got, np.full([len(terms), 2], 8))
        """)
