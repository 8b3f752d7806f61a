"""What a loader asks the daemon for."""

import copy
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hopd import _core, _options
from hopd._batches import Batch
from hopd._errors import ArgumentError
from hopd._graph import Graph

# Each burst interrupts a trainer that shares the daemon's GPU, so batches with features there are
# read ahead as far as the card allows. Other batches keep to this.
_READ_AHEAD_BYTES = 768 << 20


def _are_same(first: Any, second: Any) -> bool:
    if isinstance(first, Mapping) and isinstance(second, Mapping):
        return first.keys() == second.keys() and all(
            _are_same(each, second[name]) for name, each in first.items()
        )
    if isinstance(first, np.ndarray) or isinstance(second, np.ndarray):
        return np.array_equal(first, second)
    return bool(first == second)


@dataclass(eq=False)
class Seeds:
    """One batch's seeds by type. For links, `nodes` holds their sources, keyed by relation."""

    nodes: dict[str, NDArray[Any]]
    times: NDArray[Any] | None = None
    targets: NDArray[Any] | None = None
    excluded: dict[str, NDArray[Any]] = field(default_factory=dict)  # Edge ids, by relation.

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Seeds) and _are_same(vars(self), vars(other))


@dataclass(frozen=True)
class Blocks:
    """Mirrors BlockOptions in hopd/options.h."""

    features: str = ""
    dtype: str = "float32"
    aggregate: str | None = None
    transposed: bool = True
    padded_nodes: dict[str, list[int]] = field(default_factory=dict)
    padded_edges: dict[str, list[int]] = field(default_factory=dict)

    def options(self) -> _core.BlockOptions:
        options = _core.BlockOptions()
        options.use_features(self.features, self.dtype)
        if self.aggregate is not None:
            options.aggregate = _core.Reduce[self.aggregate]
        options.transposed = self.transposed
        options.padded_nodes, options.padded_edges = self.padded_nodes, self.padded_edges
        return options


def strategy_for(
    strategy: str | None, weight_attr: str | None, time_attr: str | None, temporal_strategy: str
) -> str:
    """Chooses the strategy from PyG's arguments and hopd's own `strategy`."""
    if temporal_strategy not in ("uniform", "last"):
        raise ArgumentError(
            f"temporal_strategy is {temporal_strategy!r}. Give 'uniform' or 'last'."
        )
    asked = set() if strategy is None else {strategy}
    if weight_attr is not None:
        asked.add("weighted")
    if time_attr is not None and temporal_strategy == "last":
        asked.add("latest")
    if len(asked) > 1:
        raise ArgumentError(
            "strategy, weight_attr and temporal_strategy='last' each choose the draws. Give one."
        )
    return next(iter(asked), "uniform")


@dataclass(eq=False)
class Job:
    """A sample's settings other than its seeds, named as in `Graph.sample` and `sample_links`."""

    graph: Graph
    fanouts: list[int] | dict[str, list[int]]
    options: dict[str, Any]
    links: dict[str, Any] = field(default_factory=dict)
    blocks: Blocks | None = None

    def __post_init__(self) -> None:
        strategy = self.options["strategy"]
        if self.options["replace"] and strategy not in _core.STRATEGIES_THAT_REPLACE:
            raise ArgumentError(
                f"replace cannot be combined with the strategy {strategy!r}. Leave it out."
            )

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Job) and _are_same(vars(self), vars(other))

    def check(self, seeds: Seeds) -> None:
        """Refuses bad inputs now, rather than an hour into an epoch. It asks for no sample."""
        options: Any = self.options | {"seed_times": seeds.times}
        if seeds.targets is None:
            self.graph.stream(seeds.nodes, self.fanouts, **options)
        else:
            [sources] = seeds.nodes.values()
            self.graph.stream_links(sources, seeds.targets, self.fanouts, **options, **self.links)

    def sample(self, seeds: Seeds, seed: int) -> Batch:
        queue = Queue(self)
        queue.push(seeds, seed)
        return queue.pop()


class Queue:
    """One job's batches, fetched ahead."""

    def __init__(self, job: Job) -> None:
        # The copy lets a pass notice that the script has changed its weights in place.
        self.job = replace(job, links=copy.deepcopy(job.links))
        is_large = job.options["device"] != "cpu" and (job.options["attrs"] or job.blocks)
        self._queue = job.graph._graph.queue(
            _options.for_links(job.graph, job.links) if job.links else _core.LinkOptions(),
            None if is_large else _READ_AHEAD_BYTES,
        )
        self._options = _core.SampleOptions()
        self._blocks = job.blocks and job.blocks.options()

    @property
    def room(self) -> int:
        return self._queue.room

    def push(self, seeds: Seeds, seed: int) -> None:
        job = self.job
        own = {"seed": seed, "seed_times": seeds.times, "exclude_edges": seeds.excluded}
        self._options = _options.for_sample(job.graph, job.fanouts, job.options | own)
        if self._blocks:
            self._options.blocks = self._blocks
        if seeds.targets is None:
            self._queue.push(list(seeds.nodes.items()), self._options)
        else:
            [sources] = seeds.nodes.values()
            self._queue.push_links(sources, seeds.targets, self._options)

    def pop(self) -> Batch:
        return Batch(self._queue.pop(), self._options)
