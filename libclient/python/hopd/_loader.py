"""What the PyG and DGL loaders share: epochs, shares of the seeds, and resuming."""

import contextlib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass, field
from typing import Any, Generic, TypeVar

import numpy as np
import torch
from numpy.typing import NDArray

from hopd import _arguments
from hopd._arguments import whole_number
from hopd._batches import Batch, Stream
from hopd._errors import ArgumentError, GraphNotFoundError, UnsupportedError, WrongTypeError
from hopd._graph import Graph
from hopd._source import Source, Tensors

Item = TypeVar("Item")

# A trainer on the daemon's GPU loses a turn to each burst, so batches with features come in large
# groups. The daemon gives less where memory is short.
_GPU_READ_AHEAD_BYTES = 2 << 30

# torch's DataLoader arguments that concern its worker processes, and change no batch.
_FOR_WORKERS = {
    "in_order",
    "multiprocessing_context",
    "num_workers",
    "persistent_workers",
    "pin_memory",
    "pin_memory_device",
    "prefetch_factor",
    "timeout",
    "worker_init_fn",
}


def refuse(loader: str, **given: Any) -> None:
    """Raises for the first argument that is not None or False."""
    for name, value in given.items():
        if value is not None and value is not False:
            shown = f"{name}={value!r}" if isinstance(value, str | bool) else name
            raise UnsupportedError(
                f"hopd's {loader} does not support {shown}. Leave it out, or use your library's "
                "own for this job."
            )


def check_torch_arguments(loader: str, given: dict[str, Any]) -> None:
    refuse(loader, **{name: given.get(name) for name in ("batch_sampler", "collate_fn")})
    for name in sorted(given.keys() - _FOR_WORKERS - {"batch_sampler", "collate_fn"}):
        raise WrongTypeError(f"hopd's {loader} has no argument {name!r}. Check its spelling.")


def default_seed(world_size: int, generator: torch.Generator | None) -> int:
    """Ranks must shuffle alike, and their own generators may differ."""
    if world_size > 1 and generator is not None:
        raise ArgumentError(
            "ranks whose generators differ would take overlapping shares. Leave out generator, and "
            "give every rank the same seed."
        )
    if world_size > 1:
        return 0
    where = "cpu" if generator is None else generator.device
    return int(torch.empty((), dtype=torch.int64, device=where).random_(generator=generator))


@dataclass(frozen=True)
class Draws:
    fanouts: list[int] | dict[str, list[int]]
    strategy: str
    replace: bool
    frontier: str
    disjoint: bool = False

    def __post_init__(self) -> None:
        if self.replace and self.strategy not in ("uniform", "weighted"):
            raise ArgumentError(
                f"replace cannot be combined with the strategy {self.strategy!r}. Leave it out."
            )


@dataclass
class Inputs:
    """Seeds by type, counted through; or under their relation, the sources of links."""

    nodes: dict[str, NDArray[Any]]
    times: NDArray[Any] | None = None
    targets: NDArray[Any] | None = None
    link_options: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        # Copies: the script may change its own.
        self.nodes = {name: each.astype(np.int64) for name, each in self.nodes.items()}
        self.targets = None if self.targets is None else self.targets.astype(np.int64)

    def __len__(self) -> int:
        return sum(map(len, self.nodes.values()))

    def at(self, positions: NDArray[np.int64]) -> "Inputs":
        """Needs them to be of one type."""
        times, targets = (
            None if each is None else each[positions] for each in (self.times, self.targets)
        )
        return Inputs(
            {name: each[positions] for name, each in self.nodes.items()},
            times,
            targets,
            self.link_options,
        )

    def stream(self, graph: Graph, **options: Any) -> Stream:
        if self.targets is None:
            return graph.stream(self.nodes, seed_times=self.times, **options)
        [(relation, sources)] = self.nodes.items()
        return graph.stream_links(
            sources,
            self.targets,
            relation=relation,
            seed_times=self.times,
            **self.link_options,
            **options,
        )


def stored_edges(graph: Graph, relation: str) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]:
    """Sources, targets and ids, by id."""
    offsets, sources, ids, nodes, _ = graph.csc(relation)
    if nodes is not None:
        raise UnsupportedError(
            f"graph {graph.name!r} is partitioned, so no machine has all its edges. "
            "Give the links by their ends."
        )
    targets = np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))
    if ids is None:
        return sources, targets, np.arange(len(sources))
    order = np.argsort(ids, kind="stable")
    return sources[order], targets[order], ids[order]


@dataclass
class Batching:
    batch_size: int
    shuffle: bool
    drop_last: bool
    rank: int
    world_size: int
    even: bool

    def __post_init__(self) -> None:
        self.batch_size = whole_number(self.batch_size, "batch_size", least=1)
        self.world_size = whole_number(self.world_size, "world_size", least=1)
        self.rank = whole_number(self.rank, "rank", most=self.world_size - 1)
        self.shuffle, self.drop_last = bool(self.shuffle), bool(self.drop_last)


def share(rank: int | None, world_size: int | None) -> tuple[int, int]:
    if (rank is None) != (world_size is None):
        raise ArgumentError("only one of rank and world_size is given. Give both, or neither.")
    return rank or 0, 1 if world_size is None else world_size


@dataclass
class _Place:
    epoch: int
    batch: int


class Loader(Generic[Item]):
    """Each pass is a new epoch."""

    _induces = False  # Whether a batch has every edge among the sample's nodes.
    _own_share: tuple[int, int] | None = (
        None  # Of inputs split beforehand: the rank, and their sum.
    )

    def __init__(
        self,
        source: Source,
        inputs: Inputs,
        draws: Draws,
        batching: Batching,
        seed: int,
        sampler: Iterable[int] | None = None,
    ) -> None:
        if sampler is not None and batching.shuffle:
            raise ArgumentError("sampler and shuffle both order the seeds. Leave one out.")
        self._source = source
        self._inputs = inputs
        self._draws = draws
        self._batching = batching
        self._seed = _arguments.random_seed(seed)
        self._next = _Place(0, 0)
        self._latest: _Place | None = None  # Of the last pass, until that has ended.
        self.sampler = sampler
        self.batch_size = batching.batch_size
        self.drop_last = batching.drop_last
        self.device = source.device
        # It checks the seeds, and asks for nothing.
        self._open(self._inputs, self._next, self._seed)

    def __len__(self) -> int:
        count = len(self._inputs) if self.sampler is None else len(self.sampler)  # type: ignore[arg-type]
        plan = self._batching
        rounds_up = not plan.drop_last if plan.even else plan.rank < count % plan.world_size
        own = -(-count // plan.world_size) if rounds_up else count // plan.world_size
        return own // plan.batch_size if plan.drop_last else -(-own // plan.batch_size)

    def __iter__(self) -> Iterator[Item]:
        return _Pass(self)

    def set_epoch(self, epoch: int) -> None:
        """Chooses the next pass. One that `load_state_dict` left unfinished still resumes."""
        if whole_number(epoch, "epoch") != self._next.epoch:
            self._next = _Place(int(epoch), 0)
        self._latest = None

    def state_dict(self) -> dict[str, int]:
        """Where the loader stands, counting the batches that it has delivered."""
        return {"seed": self._seed, **asdict(self._latest or self._next), **self._layout()}

    def load_state_dict(self, state: Mapping[str, int]) -> None:
        """Makes the next pass carry on from there. Any rank's state serves all of them."""
        if missing := sorted(self.state_dict().keys() - state.keys()):
            raise ArgumentError(f"the state lacks {missing}. Give what state_dict() returned.")
        for name, value in self._layout().items():
            if state[name] != value:
                raise ArgumentError(
                    f"the state was saved with {name}={state[name]}, and this loader has {value}. "
                    "Build it as before, or start an epoch afresh with set_epoch()."
                )
        place = _Place(whole_number(state["epoch"], "epoch"), whole_number(state["batch"], "batch"))
        self._seed, self._next, self._latest = _arguments.random_seed(state["seed"]), place, None

    def enable_cpu_affinity(self, *_: Any, **__: Any) -> contextlib.nullcontext[None]:
        """Does nothing: there are no workers."""
        return contextlib.nullcontext()

    def _assemble(self, tensors: Tensors, batch: Batch, positions: NDArray[np.int64]) -> Item:
        """`positions` are the seeds' among those that the loader was given."""
        raise NotImplementedError

    def _finish(self, item: Item) -> Item:
        """For the user's own code, whose errors must not bring the batch back."""
        return item

    def _tensors(self, batch: Batch) -> Tensors:
        if self._induces:
            batch = self._source.graph().subgraph(
                batch.node,
                edge_ids=True,
                attrs=self._source.gathered_names(),
                device=batch.device,
            )
        return self._source.tensors(batch)

    def _on_device(self, values: Any) -> torch.Tensor:
        """A blocking copy would wait for all the trainer's queued work."""
        return torch.as_tensor(values).to(self.device, non_blocking=self.device.type == "cuda")

    def _layout(self) -> dict[str, int]:
        plan = {
            name: int(value) for name, value in asdict(self._batching).items() if name != "rank"
        }
        return {"num_seeds": self._own_share[1] if self._own_share else len(self._inputs), **plan}

    def _open(self, inputs: Inputs, place: _Place, seed: int) -> Stream:
        device = self._source.sampling_device()
        if self._own_share:  # Else every rank would draw the same negatives.
            seed = (seed + self._own_share[0]) % 2**64
        return inputs.stream(
            self._source.graph(),
            **asdict(self._draws),
            **asdict(self._batching),
            epoch=place.epoch,
            first_batch=place.batch,
            read_ahead_bytes=None if device == "cpu" else _GPU_READ_AHEAD_BYTES,
            edge_ids=True,
            attrs=() if self._induces else self._source.gathered_names(),
            seed=seed,
            device=device,
        )


class _Pass(Generic[Item]):
    """Not a generator, which an error or Ctrl-C would end: `next` then asks for the same batch."""

    def __init__(self, loader: Loader[Item]) -> None:
        self._loader = loader
        self._seed = loader._seed
        self._inputs = loader._inputs
        self._chosen = None  # The positions that a sampler gives.
        if loader.sampler is not None:
            self._chosen = _positions(loader.sampler, len(loader._inputs))
            self._inputs = loader._inputs.at(self._chosen)
        self._place = loader._latest = loader._next
        loader._next = _Place(self._place.epoch + 1, 0)
        self._stream: Stream | None = None

    def __iter__(self) -> "_Pass[Item]":
        return self

    def __len__(self) -> int:
        return len(self._loader)

    def __next__(self) -> Item:
        loader = self._loader
        try:
            batch = self._next_batch()
        except GraphNotFoundError:
            if not loader._source.forget_graph():
                raise
            self._stream = None
            batch = self._next_batch()
        if batch is None:
            if loader._latest is self._place:
                loader._latest = None
            raise StopIteration
        first = self._place.batch * loader._batching.batch_size
        assert self._stream is not None
        positions = self._stream.order[first : first + loader._batching.batch_size].copy()
        if self._chosen is not None:
            positions = self._chosen[positions]
        item = loader._assemble(loader._tensors(batch), batch, positions)
        self._place.batch += 1
        return loader._finish(item)

    def _next_batch(self) -> Batch | None:
        stream = self._stream
        if stream is None or stream.position != min(self._place.batch, len(stream)):
            stream = self._stream = self._loader._open(self._inputs, self._place, self._seed)
        return next(stream, None)


def _positions(sampler: Iterable[int], count: int) -> NDArray[np.int64]:
    chosen = _arguments.integers(_arguments.host_array(list(sampler), "sampler"), "sampler")
    if chosen.size > 0 and not 0 <= chosen.min() <= chosen.max() < count:
        raise ArgumentError(
            f"sampler gives {chosen.min()} to {chosen.max()}, but there are {count} input nodes. "
            "Give positions among those."
        )
    return chosen.astype(np.int64)
