"""The torch samplers that a loader makes for itself.

Lightning and scripts read what kind of order a loader has from their classes, and tell them the
epoch. The loader computes the order itself, from its seed.
"""

from collections.abc import Iterable, Iterator, Sized
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from torch.utils.data import DistributedSampler, RandomSampler, SequentialSampler

from hopd import _arguments, _core
from hopd._arguments import whole_number
from hopd._errors import ArgumentError

_LIBRARIES = (
    "hopd",
    "lightning",
    "lightning_fabric",
    "pytorch_lightning",
    "torch",
    "torch_geometric",
)


@dataclass
class Batching:
    """A loader's arguments about its batches. Without a rank, it takes all the inputs."""

    batch_size: int
    shuffle: bool
    drop_last: bool
    rank: Any
    world_size: Any
    even: bool

    def __post_init__(self) -> None:
        if (self.rank is None) != (self.world_size is None):
            raise ArgumentError("only one of rank and world_size is given. Give both, or neither.")
        world_size = 1 if self.world_size is None else self.world_size
        self.batch_size = whole_number(self.batch_size, "batch_size", least=1)
        self.world_size = whole_number(world_size, "world_size", least=1)
        self.rank = whole_number(self.rank or 0, "rank", most=self.world_size - 1)
        self.shuffle, self.drop_last = bool(self.shuffle), bool(self.drop_last)


def permutation(count: int, seed: int, epoch: int) -> NDArray[np.int64]:
    """Returns a shuffle that is the same on every machine and version of torch and NumPy."""
    options = _core.StreamOptions()
    options.shuffle, options.epoch = True, epoch
    return _core.Epoch(count, seed, options).order


def positions_in(given: Any, count: int) -> NDArray[np.int64]:
    """Checks the positions from a script's sampler. A negative one counts from the end."""
    chosen = _arguments.integers(given, "sampler")
    if chosen.size > 0 and not -count <= chosen.min() <= chosen.max() < count:
        raise ArgumentError(
            f"sampler gives {chosen.min()} to {chosen.max()}, but there are {count} inputs. "
            "Give positions among those."
        )
    return chosen.astype(np.int64) % max(count, 1)


def may_be_read_ahead(sampler: Any) -> bool:
    """False for a script's own sampler, which might choose a batch by how the last one went."""
    if isinstance(sampler, list | tuple | range | np.ndarray):
        return True
    module = getattr(getattr(type(sampler), "__iter__", None), "__module__", None) or ""
    inner = getattr(sampler, "sampler", ())
    return module.partition(".")[0] in _LIBRARIES and may_be_read_ahead(inner)


class _HasEpoch:
    epoch = 0

    def set_epoch(self, epoch: int) -> None:
        self.epoch = epoch


class InOrder(_HasEpoch, SequentialSampler):
    pass


class Shuffled(_HasEpoch, RandomSampler):
    pass


class Share(DistributedSampler[int]):
    """One rank's share of the inputs, or of what another sampler gives.

    A rank keeps its share, and shuffles that. So the shares never overlap, even if the ranks
    disagree about the epoch.
    """

    def __init__(
        self, count: int, sampler: Iterable[int] | None, plan: Batching, seed: int, contiguous: bool
    ) -> None:
        inputs: Any = range(count)
        super().__init__(inputs, plan.world_size, plan.rank, plan.shuffle, seed, plan.drop_last)
        self._count, self._sampler = count, sampler
        self._even, self._contiguous = plan.even, contiguous

    def set_epoch(self, epoch: int) -> None:
        self.epoch = epoch
        getattr(self._sampler, "set_epoch", lambda _: None)(epoch)

    def positions(self, epoch: int) -> NDArray[np.int64]:
        if self._sampler is not None:
            order = positions_in(list(self._sampler), self._count)
        elif self.shuffle and not self._contiguous:
            order = permutation(self._count, self.seed, 0)
        else:
            order = np.arange(self._count)
        length = self._length(len(order))
        # A shuffled share is evened out afterwards, so that no input is always the one left out.
        if self._even and (not self.shuffle or len(order) < self.num_replicas):
            order = np.resize(order, length * self.num_replicas)
        if self._contiguous:
            own = np.array_split(order, self.num_replicas)[self.rank]
        else:
            own = order[self.rank :: self.num_replicas]
        return (
            np.resize(own[permutation(len(own), self.seed, epoch)], length) if self.shuffle else own
        )

    def __iter__(self) -> Iterator[int]:
        return map(int, self.positions(self.epoch))

    def __len__(self) -> int:
        return self._length(len(self._sampler) if isinstance(self._sampler, Sized) else self._count)

    def _length(self, total: int) -> int:
        if not self._even:
            return len(range(self.rank, total, self.num_replicas))
        return total // self.num_replicas if self.drop_last else -(-total // self.num_replicas)
