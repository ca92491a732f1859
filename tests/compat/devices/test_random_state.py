import pickle

import paddle
from paddle.base import core

from tests.support.device import DeviceCase, on_cpu


def draw():
    return paddle.rand([4]).tolist()


class TestRandomState(DeviceCase):
    def test_the_generator_from_seed_replays_the_device_and_the_cpu(self):
        def both():
            return draw(), paddle.empty([2]).cpu().uniform_().tolist()

        generator = paddle.seed(5)
        self.assertIsInstance(generator, core.Generator)
        self.assertEqual(generator.initial_seed(), 5)
        start, first = generator.get_state(), both()
        middle, second = generator.get_state(), both()
        for state, numbers in [(middle, second), (start, first)]:
            generator.set_state(state)
            self.assertEqual(both(), numbers)
        generator.set_state(pickle.loads(pickle.dumps(middle)))
        self.assertEqual(draw(), second[0])
        generator.manual_seed(5)
        self.assertEqual(both(), first)

    def test_seeding_on_the_cpu_seeds_the_device_too(self):
        paddle.seed(6)
        first = draw()
        with on_cpu():
            self.assertIs(paddle.seed(6), core.default_cpu_generator())
        self.assertEqual(draw(), first)

    def test_seeding_in_static_mode(self):
        paddle.seed(7)
        first = draw()
        paddle.enable_static()
        paddle.seed(7)
        paddle.disable_static()
        self.assertEqual(draw(), first)

    def test_each_state_of_the_cpu_has_a_sequence_of_its_own(self):
        with on_cpu():
            paddle.seed(2**63 + 1)
            states = [(paddle.get_rng_state()[0], draw())[0] for _ in range(3)]
        generator, draws = paddle.Generator("nvgpu"), []
        for state in states * 2:
            generator.set_state(state)
            resumed = generator.get_state()
            draws.append(tuple(draw()))
            generator.set_state(resumed)
            self.assertEqual(tuple(draw()), draws[-1])
        self.assertEqual((len(set(draws)), draws[:3]), (3, draws[3:]))

    def test_a_stored_state_gives_the_numbers_that_it_always_gave(self):
        paddle.seed(5)
        third = [draw() for _ in range(3)][2]
        for device in (0, -1):
            state = core.GeneratorState.__new__(core.GeneratorState)
            state.__setstate__((device, 5, 2))
            paddle.Generator("nvgpu").set_state(state)
            self.assertEqual(draw(), third)
