"""One pass over a loader.

All of a script's code runs when its batch is due, as under the library's own loader. Read-ahead is
only a forecast of what that code will ask for: a sample that was drawn early is used if its job and
its seeds turn out to be those that are asked for, and else it is drawn again.
"""

import contextlib
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from inspect import signature
from itertools import islice
from typing import Generic, TypeVar

import numpy as np
import torch
from numpy.typing import NDArray
from torch.utils.data import DataLoader

from hopd._batches import Batch
from hopd._errors import Error, WrongTypeError
from hopd._graph import Graph
from hopd._loaders._epochs import Epoch, Epochs
from hopd._loaders._jobs import Job, Queue, Seeds
from hopd._loaders._samplers import may_be_read_ahead
from hopd._loaders._source import Source

Item = TypeVar("Item")
Positions = NDArray[np.int64]
Draw = Callable[[Job, Seeds], Batch]

# After these the batch is still due. Any other error is the script's, and skips it, as in PyG.
_PASSING_FAULTS = Error, MemoryError, torch.cuda.OutOfMemoryError


def check_torch_arguments(loader: str, given: Iterable[str], *others: str) -> None:
    for name in sorted({*given} - {*signature(DataLoader.__init__).parameters, *others}):
        raise WrongTypeError(f"hopd's {loader} has no argument {name!r}. Check its spelling.")


class Pass(Generic[Item]):
    """An iterator over one epoch. It is not a generator, which an error or Ctrl-C would end."""

    def __init__(
        self,
        epochs: Epochs,
        deliver: Callable[[Positions, Draw], Item],
        forecast: Callable[[Positions], Seeds],
        has_workers: bool = False,
        source: Source | None = None,
    ) -> None:
        epochs.leave_pass()
        self._epochs, self._deliver, self._forecast = epochs, deliver, forecast
        # Begun at the first batch: Lightning names the epoch only after it has called `iter`.
        self._epoch: Epoch | None = None
        # With workers, torch too takes from a sampler early.
        self._reads_ahead = has_workers or may_be_read_ahead(epochs.batch_sampler)
        self._batches: Iterator[Positions] | None = None
        self._upcoming: deque[Positions] = deque()
        self._samplers_error: Exception | None = None  # Raised after the earlier batches.
        self._queue: Queue | None = None
        self._queued: deque[Seeds] = deque()
        self._first_queued = 0  # The batch number of `_queued[0]`.
        self._source = source
        self._version: Graph | None = None  # What this pass reads, if the graph follows.

    def __iter__(self) -> "Pass[Item]":
        return self

    def __len__(self) -> int:
        return len(self._epochs)

    def __next__(self) -> Item:
        if self._epoch is None:
            self._epoch = self._epochs.begin()
        if not self._look_ahead(1):
            self._queue = self._version = None
            if self._samplers_error is not None:
                raise self._samplers_error
            self._epochs.end(self._epoch.place)
            raise StopIteration
        try:
            with self._reading():
                item = self._deliver(self._upcoming[0].copy(), self._draw)
        except _PASSING_FAULTS:
            raise
        except Exception:
            self._count_batch()
            raise
        self._count_batch()
        return item

    def _reading(self) -> contextlib.AbstractContextManager[None]:
        stored = None if self._source is None else self._source.stored
        if self._source is None or stored is None or not stored.follows:
            return contextlib.nullcontext()
        self._version = self._version or stored.newest()
        return self._source.reading(self._version)

    def _count_batch(self) -> None:
        assert self._epoch is not None
        self._upcoming.popleft()
        self._epochs.count_batch(self._epoch.place)

    def _look_ahead(self, count: int) -> bool:
        """Whether `count` batches are left. It takes no more, since a sampler may be endless."""
        assert self._epoch is not None
        if len(self._upcoming) >= count:
            return True
        # Ctrl-C ends a generator, so `_batches` is cleared while in use, to be rebuilt if need be.
        batches, self._batches = self._batches, None
        try:
            taken = self._epoch.place.batch + len(self._upcoming)
            batches = batches or islice(self._epoch.batches(), taken, None)
            self._upcoming.extend(islice(batches, count - len(self._upcoming)))
        except Exception as error:
            batches, self._samplers_error = iter(()), error
        self._batches = batches
        return len(self._upcoming) >= count

    def _draw(self, job: Job, seeds: Seeds) -> Batch:
        assert self._epoch is not None
        number = self._epoch.place.batch
        if self._version is not None and job.graph is not self._version:
            job = replace(job, graph=self._version)
        # `_queue` is cleared while in use, so that an error or Ctrl-C cannot leave it out of step.
        queue, self._queue = self._queue, None
        is_forecast = self._queued and (self._first_queued, self._queued[0]) == (number, seeds)
        if queue is None or not is_forecast or queue.job != job:
            queue = Queue(job)
            queue.push(seeds, self._epoch.seeds.seed_of(number))
            self._queued = deque([seeds])
        batch = queue.pop()
        self._queued.popleft()
        # These go to the daemon only at the next `pop`, so a wrong forecast costs it nothing.
        while self._reads_ahead and queue.room > 0:
            ahead = len(self._queued) + 1
            if not self._look_ahead(ahead + 1):
                break
            try:
                coming = self._forecast(self._upcoming[ahead])
                queue.push(coming, self._epoch.seeds.seed_of(number + ahead))
            except Exception:
                break  # It fails again when it is due.
            self._queued.append(coming)
        self._queue, self._first_queued = queue, number + 1
        return batch
