"""Where each pass gets its random seed."""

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
    """The seeding of a loader that was given its seed."""

    def __init__(self, seed: int) -> None:
        self.given_seed = seed

    def first_seed(self) -> int:
        return self.given_seed

    def key_for_pass(self, due: Key, seed_is_fixed: bool) -> Key:
        """`due` is the next key in sequence. `seed_is_fixed` once an epoch was set or saved."""
        return due

    def disregard_past_seeding(self) -> None:
        pass


class TorchSeeding(Seeding):
    """Each pass draws from a torch generator, as in PyG.

    The passes after a saved state must not depend on the generator's state, which few checkpoints
    hold. So once an epoch is set or saved, they change only if the script reseeds the generator.
    """

    def __init__(self, generator: torch.Generator | None) -> None:
        super().__init__(0)
        self._given = generator
        self._initial_seed: int | None = None
        self._known_state: torch.Tensor | None = None
        self._keys: dict[int, Key] = {}  # A generator that returns to a state gives the same pass.

    @property
    def _generator(self) -> torch.Generator:
        return self._given or torch.default_generator

    def first_seed(self) -> int:
        return draw_seed(self._generator)

    def key_for_pass(self, due: Key, seed_is_fixed: bool) -> Key:
        generator, known = self._generator, self._known_state
        is_untouched = known is not None and torch.equal(known, generator.get_state())
        drawn, initial = draw_seed(generator), generator.initial_seed()
        is_first_draw = drawn == draw_seed(torch.Generator(generator.device).manual_seed(initial))
        was_seeded = is_first_draw or initial != self._initial_seed
        self._initial_seed, self._known_state = initial, None
        if is_untouched:
            return due
        key = due if seed_is_fixed and not was_seeded else Key(drawn, 0)
        return self._keys.setdefault(drawn, key)

    def disregard_past_seeding(self) -> None:
        self._initial_seed = self._generator.initial_seed()
        self._known_state = self._generator.get_state()
        self._keys.clear()
