"""How a loader without a `seed` follows its library's random generator.

Drawing a seed for each pass would make the passes after a checkpoint depend on the generator's
state, which few checkpoints hold. So a loader draws one seed and counts epochs from it, and takes
a new one only when the script has seeded the generator again.
"""

from typing import NamedTuple

import torch


class Key(NamedTuple):
    """Decides a pass's order and its draws."""

    seed: int
    epoch: int  # Counted from when the seed was taken.


def draw_seed(generator: torch.Generator | None = None) -> int:
    where = "cpu" if generator is None else generator.device
    return int(torch.empty((), dtype=torch.int64, device=where).random_(generator=generator))


class Seeding:
    """Of a loader that keeps its seed."""

    def __init__(self, seed: int) -> None:
        self.first_seed = seed

    def key_for_pass(self, due: Key) -> Key:
        return due


class TorchSeeding(Seeding):
    def __init__(self, generator: torch.Generator | None) -> None:
        super().__init__(draw_seed(generator))
        self._generator = generator
        self._initial_seed = (generator or torch.default_generator).initial_seed()
        # A generator that comes back to a state gives the pass that it gave then.
        self._keys = {self.first_seed: Key(self.first_seed, 0)}

    def key_for_pass(self, due: Key) -> Key:
        generator = self._generator or torch.default_generator
        drawn, initial = draw_seed(generator), generator.initial_seed()
        is_first_draw = drawn == draw_seed(torch.Generator(generator.device).manual_seed(initial))
        was_seeded = is_first_draw or initial != self._initial_seed
        self._initial_seed = initial
        return self._keys.setdefault(drawn, Key(drawn, 0) if was_seeded else due)
