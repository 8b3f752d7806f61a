"""One sample, and an epoch of them."""

import threading
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from hopd import _core
from hopd._arrays import Array
from hopd._errors import WrongTypeError

Part = TypeVar("Part")


class Links(NamedTuple):
    """The ends of links, as positions in `Batch.node`: the given links, then their negatives.

    Negative i belongs to link `i % positives`. Triplets' negatives have no sources of their own.
    """

    sources: NDArray[np.int64]
    targets: NDArray[np.int64]
    positives: int


class Walks(Array):
    """A row for each walk: its start, and a node for each step. `seed` reproduces the walks."""

    __slots__ = ("seed",)

    def __init__(self, tensor: _core.Tensor, seed: int) -> None:
        super().__init__(tensor)
        self.seed = seed


def _field(parts: dict[str, Part], of: Callable[[Part], Any]) -> Any:
    return of(parts[""]) if "" in parts else {name: of(each) for name, each in parts.items()}


def _attributes(part: _core.SampledNodes | _core.SampledEdges) -> dict[str, Array]:
    return {name: Array(each) for name, each in part.attrs.items()}


class Batch:
    """A sample. Its arrays are int64 but for the attributes, and share one piece of memory.

    For a typed graph each field is a dict, with every node type or every "SRC:REL:DST" as a key.
    """

    __slots__ = ("_batch", "_edges", "_nodes", "_options")

    def __init__(self, batch: _core.Batch, options: _core.SampleOptions) -> None:
        self._batch = batch
        self._nodes, self._edges = batch.nodes(), batch.edges()
        self._options = options

    @property
    def node(self) -> Any:
        """The seeds as given, then new nodes by first occurrence."""
        return _field(self._nodes, lambda each: Array(each.node))

    @property
    def row(self) -> Any:
        """For each edge, its source's position in `node`."""
        return _field(self._edges, lambda each: Array(each.row))

    @property
    def col(self) -> Any:
        """For each edge, its target's position in `node`."""
        return _field(self._edges, lambda each: Array(each.col))

    @property
    def edge_index(self) -> Any:
        """`row` and `col` as one [2, E] array, without a copy."""
        return _field(self._edges, lambda each: Array(each.edge_index))

    @property
    def edge(self) -> Any:
        """Each edge's id, if `edge_ids` was asked for. Else None."""
        return (
            _field(self._edges, lambda each: Array(each.edge)) if self._options.edge_ids else None
        )

    @property
    def batch(self) -> Any:
        """If the sample is disjoint: for each node, its seed's position. Else None."""
        return (
            _field(self._nodes, lambda each: Array(each.batch)) if self._options.disjoint else None
        )

    @property
    def links(self) -> Links | None:
        """The links and their negatives, or None if the batch has no links."""
        links = Links(*self._batch.links())
        return links if links.positives else None

    @property
    def num_sampled_nodes(self) -> Any:
        """The count of seeds, then of each hop's new nodes."""
        return _field(self._nodes, lambda each: each.counts)

    @property
    def num_sampled_edges(self) -> Any:
        """The count of edges that each hop drew."""
        return _field(self._edges, lambda each: each.counts)

    @property
    def seed(self) -> int:
        """The random seed with which `Graph.sample` draws this batch again."""
        return self._batch.seed

    @property
    def version(self) -> int:
        """The `Graph.version` that it was drawn from."""
        return self._batch.version

    @property
    def node_attrs(self) -> Any:
        """The node attributes that were asked for, with a row for each entry of `node`."""
        return _field(self._nodes, _attributes)

    @property
    def edge_attrs(self) -> Any:
        """The edge attributes that were asked for, with a row for each edge."""
        return _field(self._edges, _attributes)

    @property
    def device(self) -> str:
        """Either "cpu" or "cuda:N"."""
        return Array(next(iter(self._nodes.values())).node).device

    def __reduce__(self) -> Any:
        raise WrongTypeError(
            "a batch is this process's memory. Pickle its arrays, which are copied."
        )

    def __repr__(self) -> str:
        return (
            f"hopd.Batch(num_sampled_nodes={self.num_sampled_nodes}, "
            f"num_sampled_edges={self.num_sampled_edges}, {self.device})"
        )


class Stream:
    """One epoch of batches, fetched ahead of the caller.

    After an error or Ctrl-C, `next` asks for the same batch again.
    """

    def __init__(self, stream: _core.Stream, options: _core.SampleOptions) -> None:
        self._stream = stream
        self._options = options
        self._turn = threading.Lock()

    @property
    def seed(self) -> int:
        """The random seed that the stream was given, or chose."""
        return self._stream.seed

    @property
    def position(self) -> int:
        """The number of the next batch."""
        return self._stream.position

    @property
    def order(self) -> NDArray[np.int64]:
        """This rank's seeds in epoch order, as positions in the list that was given."""
        return self._stream.order

    def __len__(self) -> int:
        """The number of batches in the whole epoch."""
        return self._stream.size

    def __iter__(self) -> "Stream":
        return self

    def __next__(self) -> Batch:
        with self._turn:
            batch = self._stream.next()
        if batch is None:
            raise StopIteration
        return Batch(batch, self._options)
