"""A sample as torch's tensors, under the library's own keys."""

from dataclasses import dataclass
from typing import Any

from torch import Tensor

from hopd._batches import Batch
from hopd._frameworks import EdgeKey, NodeKey
from hopd._loaders._delivery import Delivery
from hopd._loaders._source import Source


@dataclass
class Nodes:
    ids: Tensor
    trees: Tensor | None = None
    counts: list[int] | None = None
    attrs: dict[str, Tensor] | None = None  # A stored graph's attributes, if sampled too.


@dataclass
class Edges:
    edge_index: Tensor
    ids: Tensor | None
    counts: list[int] | None = None
    attrs: dict[str, Tensor] | None = None
    original: Tensor | None = None  # The edge_index before a script made it bidirectional.


@dataclass
class Sample:
    nodes: dict[NodeKey, Nodes]
    edges: dict[EdgeKey, Edges]
    metadata: tuple[Any, ...] = ()  # As in PyG's SamplerOutput.


def borrow_sample(source: Source, batch: Batch, delivery: Delivery) -> Sample:
    def borrow_all(arrays: dict[str, Any]) -> dict[str, Tensor]:
        return {name: delivery.borrow(batch, each) for name, each in arrays.items()}

    sample = Sample({}, {})
    for key, name in source.types.items():
        nodes = batch._nodes[name]
        sample.nodes[key] = Nodes(
            delivery.borrow(batch, nodes.node),
            delivery.borrow(batch, nodes.batch) if batch._options.disjoint else None,
            nodes.counts,
            borrow_all(nodes.attrs),
        )
    for relation, name in source.relations.items():
        edges = batch._edges[name]
        sample.edges[relation] = Edges(
            delivery.borrow(batch, edges.edge_index),
            delivery.borrow(batch, edges.edge),
            edges.counts,
            borrow_all(edges.attrs),
        )
    return sample
