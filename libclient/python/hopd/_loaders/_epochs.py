"""Which inputs each batch of each pass gets, and where a loader stands among them."""

import functools
import operator
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch.utils.data import BatchSampler, DistributedSampler

from hopd import _arguments, _core, _remarks
from hopd._arguments import whole_number
from hopd._errors import ArgumentError
from hopd._loaders import _samplers
from hopd._loaders._samplers import Batching, InOrder, Share, Shuffled
from hopd._loaders._seeding import Key, Seeding, TorchSeeding


def seeding_for(seed: int | None, generator: torch.Generator | None, world_size: int) -> Seeding:
    """Several ranks must shuffle alike, so they use a fixed seed and not their own generators."""
    if seed is not None:
        return Seeding(_arguments.random_seed(seed))
    if world_size > 1 and generator is not None:
        raise ArgumentError(
            "ranks whose generators differ would take overlapping shares. Leave out generator, and "
            "give every rank the same seed."
        )
    return Seeding(0) if world_size > 1 else TorchSeeding(generator)


@dataclass
class Place:
    epoch: int
    batch: int = 0  # The count of batches delivered.
    sampler_epoch: int = 0


@dataclass
class Epoch:
    place: Place
    batches: Callable[[], Iterator[NDArray[np.int64]]]  # Yields each batch's input positions.
    seeds: _core.Epoch  # Gives each batch its random seed.


class Epochs:
    """Plans a loader's passes, each of which is a new epoch, and saves and restores their state."""

    def __init__(
        self,
        count: int,
        batching: Batching,
        seeding: Seeding,
        sampler: Iterable[int] | None = None,
        batch_sampler: Iterable[Any] | None = None,
        *,
        ddp_seed: int | None = None,
    ) -> None:
        """With `ddp_seed`, each rank's share is contiguous, as in DGL, and shuffled by it."""
        if sampler is not None and batching.shuffle:
            raise ArgumentError("sampler and shuffle both order the seeds. Leave one out.")
        self._count, self._batching, self._seeding = count, batching, seeding
        self._seed, self._first_epoch = seeding.given_seed, 0
        self._has_seed = self._is_promised = False
        self._next = Place(0)
        self._is_chosen = False  # Whether the script chose the next pass.
        self._latest: Place | None = None  # The place in the pass that is under way.
        is_shared = isinstance(getattr(batch_sampler, "sampler", sampler), DistributedSampler)
        shares = batching.world_size > 1 and not is_shared
        if shares and batch_sampler is not None:
            raise ArgumentError(
                "rank and world_size cannot share out a batch_sampler's batches. Leave them out, "
                "and build it on a DistributedSampler."
            )
        self._orders_itself = shares or (sampler is None and batch_sampler is None)
        self._ddp_seed = ddp_seed
        self.sampler: Any = sampler
        if shares:
            seed = self._seed if ddp_seed is None else ddp_seed
            self.sampler = Share(count, sampler, batching, seed, contiguous=ddp_seed is not None)
        elif self._orders_itself:
            self.sampler = (Shuffled if batching.shuffle and count else InOrder)(range(count))
        self.batch_sampler: Any = batch_sampler
        if batch_sampler is None:
            self.batch_sampler = BatchSampler(self.sampler, batching.batch_size, batching.drop_last)

    def __len__(self) -> int:
        return len(self.batch_sampler)

    def set_epoch(self, epoch: int) -> None:
        if whole_number(epoch, "epoch") != self._next.epoch or self._next.batch == 0:
            self._next = Place(int(epoch))
            if self._orders_itself:
                self.sampler.epoch = int(epoch)
        self._latest, self._is_chosen = None, True
        self._fix_seed()
        self._seeding.disregard_past_seeding()

    def state(self) -> dict[str, int]:
        self._fix_seed()
        place = self._latest or self._next
        if place.batch == 0:
            place = Place(place.epoch, 0, self._sampler_epoch() or 0)
        seeding = {"seed": self._seed, "first_epoch": self._first_epoch}
        return seeding | asdict(place) | self._layout()

    def load_state(self, state: Mapping[str, int]) -> None:
        state = {"first_epoch": 0, "sampler_epoch": 0, **state}
        if missing := sorted({"seed", *asdict(self._next), *self._layout()} - state.keys()):
            raise ArgumentError(f"the state lacks {missing}. Give what state_dict() returned.")
        place = Place(*(whole_number(state[name], name) for name in asdict(self._next)))
        changes = [
            f"{name} from {state[name]} to {value}"
            for name, value in self._layout().items()
            if state[name] != value
        ]
        if changes and place.batch > 0:
            listed = ", ".join(changes)
            _remarks.warn(f"the loader has changed {listed}, so epoch {place.epoch} starts again")
            place.batch = 0
        self._seed, self._first_epoch = _arguments.random_seed(state["seed"]), state["first_epoch"]
        self._next, self._latest, self._is_chosen = place, None, True
        self._has_seed = self._is_promised = True
        self._seeding.disregard_past_seeding()
        if isinstance(self.sampler, Share) and self._ddp_seed is None:
            self.sampler.seed = self._seed
        if self._orders_itself:
            self.sampler.epoch = place.sampler_epoch

    def leave_pass(self) -> None:
        self._latest = None

    def begin(self) -> Epoch:
        place, heard = self._next, self._sampler_epoch() or 0
        if place.batch > 0 and heard != place.sampler_epoch:
            # The script has gone on to the epoch after the one that it saved, as Lightning does.
            place = Place(place.epoch + 1)
        if not self._is_chosen:
            # From a checkpoint between epochs, Lightning restores only the sampler's epoch.
            place.epoch = max(place.epoch, heard)
        place.sampler_epoch = heard
        key = Key(self._seed, (place.epoch - self._first_epoch) % 2**64)
        following = self._seeding.key_for_pass(key, self._is_promised)
        if following != key and place.batch == 0:
            key = following
            self._seed, self._first_epoch = key.seed, place.epoch - key.epoch
        self._has_seed = True
        self._next, self._latest, self._is_chosen = Place(place.epoch + 1), place, False

        options = _core.StreamOptions()
        sampler = getattr(self.batch_sampler, "sampler", None)
        # The rank enters the random seeds, or every rank would draw the same negatives.
        options.rank = sampler.rank if isinstance(sampler, DistributedSampler) else 0
        options.world_size, options.epoch = options.rank + 1, key.epoch
        batches = functools.partial(self._batches, key, place.epoch)
        return Epoch(place, batches, _core.Epoch(0, key.seed, options))

    def end(self, place: Place) -> None:
        if self._latest is place:
            self._latest = None

    def count_batch(self, place: Place) -> None:
        place.batch += 1
        # Lightning stops at the last batch, and on resuming can tell only some samplers the epoch.
        if self._sampler_epoch() is None and place.batch == operator.length_hint(self, -1):
            self.end(place)

    def _fix_seed(self) -> None:
        if not self._has_seed:
            self._seed = self._seeding.first_seed()
            self._seeding.disregard_past_seeding()
        self._has_seed = self._is_promised = True

    def _batches(self, key: Key, epoch: int) -> Iterator[NDArray[np.int64]]:
        if not self._orders_itself:
            return (_samplers.positions_in(each, self._count) for each in self.batch_sampler)
        if isinstance(self.sampler, Share):
            order = self.sampler.positions(epoch)
        elif self._batching.shuffle:
            order = _samplers.permutation(self._count, *key)
        else:
            order = np.arange(self._count)
        size = self.batch_sampler.batch_size
        end = len(order) - len(order) % size if self.batch_sampler.drop_last else len(order)
        return (order[first : first + size].copy() for first in range(0, end, size))

    def _sampler_epoch(self) -> int | None:
        for each in getattr(self.batch_sampler, "sampler", None), self.batch_sampler:
            if isinstance(epoch := getattr(each, "epoch", None), int):
                return epoch
        return None

    def _layout(self) -> dict[str, int]:
        """The settings that must not change if a saved count of batches is to stay valid."""
        plan = asdict(self._batching)
        del plan["rank"]
        plan["batch_size"] = getattr(self.batch_sampler, "batch_size", None) or 0
        sampler = getattr(self.batch_sampler, "sampler", None)
        if isinstance(sampler, DistributedSampler):
            plan["world_size"] = sampler.num_replicas
        return {"num_seeds": self._count, **{name: int(value) for name, value in plan.items()}}


class Resumable:
    """The methods with which every loader chooses an epoch, and saves and resumes its state."""

    _epochs: Epochs

    def set_epoch(self, epoch: int) -> None:
        """Sets the next pass's epoch. One that `load_state_dict` left unfinished still resumes."""
        self._epochs.set_epoch(epoch)

    def state_dict(self) -> dict[str, int]:
        """Returns the loader's seed, its epoch, and the count of batches that it has delivered."""
        return self._epochs.state()

    def load_state_dict(self, state: Mapping[str, int]) -> None:
        """Makes the next pass resume from a `state_dict`. Any rank's state serves every rank.

        If the count of seeds or their batching has changed, that epoch starts again.
        """
        self._epochs.load_state(state)
