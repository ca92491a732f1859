"""`to_static` never reads what an earlier program has freed."""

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
            # A crash needs an address to come again, so this looks for what would cause it too.
            cells = [each for each in gc.get_objects() if type(each).__name__ == "cell"]
            lists = [each for each in gc.get_referents(*cells) if type(each) is list and each]
            assert not any(type(each[0]) is paddle.pir.Value for each in lists)
        """)
