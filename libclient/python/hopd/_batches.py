"""One sample, and an epoch of them."""

import threading
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hopd import _core
from hopd._arrays import Array
from hopd._errors import WrongTypeError


class Links(NamedTuple):
    """Positions in `Batch.node`. The links that were given come first, then their negatives.

    Negative i belongs to link `i % positives`. Triplets' negatives have no sources of their own.
    """

    sources: NDArray[np.int64]
    targets: NDArray[np.int64]
    positives: int


class Batch:
    """A sample. Its arrays are int64 but for the attributes, and share one piece of memory."""

    __slots__ = ("_batch", "_options")

    def __init__(self, batch: _core.Batch, options: _core.SampleOptions) -> None:
        self._batch = batch
        self._options = options

    @property
    def node(self) -> Array:
        """The seeds as given, then new nodes by first occurrence."""
        return Array(self._batch.node)

    @property
    def row(self) -> Array:
        """For each edge, its source's position in `node`."""
        return Array(self._batch.row)

    @property
    def col(self) -> Array:
        """For each edge, its target's position in `node`."""
        return Array(self._batch.col)

    @property
    def edge_index(self) -> Array:
        """`row` and `col` as one [2, E] array, without a copy."""
        return Array(self._batch.edge_index)

    @property
    def edge(self) -> Array | None:
        """Each edge's id, if `edge_ids` was asked for."""
        return Array(self._batch.edge) if self._options.edge_ids else None

    @property
    def batch(self) -> Array | None:
        """If the sample is disjoint: for each node, its seed's position."""
        return Array(self._batch.batch) if self._options.disjoint else None

    @property
    def links(self) -> Links | None:
        """If the sample is of links, and there were any."""
        links = Links(*self._batch.links())
        return links if links.positives else None

    @property
    def num_sampled_nodes(self) -> list[int]:
        """The count of seeds, then of each hop's new nodes."""
        return self._batch.num_sampled_nodes

    @property
    def num_sampled_edges(self) -> list[int]:
        """A count for each hop."""
        return self._batch.num_sampled_edges

    @property
    def seed(self) -> int:
        """The random seed with which `Graph.sample` draws this batch again."""
        return self._batch.seed

    @property
    def node_attrs(self) -> dict[str, Array]:
        """Those that were asked for, with a row for each of `node`."""
        return {name: Array(each) for name, each in self._batch.node_attrs.items()}

    @property
    def edge_attrs(self) -> dict[str, Array]:
        """Those that were asked for, with a row for each edge."""
        return {name: Array(each) for name, each in self._batch.edge_attrs.items()}

    def __reduce__(self) -> Any:
        raise WrongTypeError(
            "a batch is this process's memory. Pickle its arrays, which are copied."
        )

    def __repr__(self) -> str:
        return (
            f"hopd.Batch(num_sampled_nodes={self.num_sampled_nodes}, "
            f"num_sampled_edges={self.num_sampled_edges}, {self.node.device})"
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
        """The seed that it was given, or chose."""
        return self._stream.seed

    @property
    def position(self) -> int:
        """The number of the next batch."""
        return self._stream.position

    @property
    def order(self) -> NDArray[np.int64]:
        """For each seed of this rank's epoch, in order, its place among those that were given."""
        return self._stream.order

    def __len__(self) -> int:
        """The batches in the whole epoch."""
        return self._stream.size

    def __iter__(self) -> "Stream":
        return self

    def __next__(self) -> Batch:
        with self._turn:
            batch = self._stream.next()
        if batch is None:
            raise StopIteration
        return Batch(batch, self._options)
