"""A batch of blocks, as views of one piece of memory."""

from collections import defaultdict
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import torch
from torch import Tensor

from hopd._batches import Batch
from hopd._errors import ArgumentError
from hopd._frameworks import NodeKey
from hopd._graph import Graph
from hopd._schema import parts_of


class Transposed(NamedTuple):
    """A block's edges by source: their targets, and their places in `Block.sources`."""

    offsets: Tensor
    targets: Tensor
    edges: Tensor


class Aggregation(NamedTuple):
    """What the daemon's aggregate stands for, and what lies beside it."""

    reduce: str
    sources: Tensor | None  # The batch's `x`, of each end's type.
    targets: Tensor | None
    features: Tensor  # The targets' `x`, and each relation's aggregate, side by side.


# Not frozen, or torch.compile would compile again for each `num_edges`.
@dataclass(eq=False, repr=False)
class Block:
    """The edges that one layer reads, as int32 CSC. Its sources begin with its targets.

    Target t has `sources[offsets[t]:offsets[t + 1]]`. The two counts of nodes include any padding,
    and padded targets have no edges. `num_edges` leaves the padding out.

    With `aggregate`, the first block has `aggregated` in place of `sources`.
    """

    offsets: Tensor
    sources: Tensor | None
    num_sources: int
    num_targets: int
    num_edges: int | None  # None in a CUDA graph, which must serve other batches too.
    is_padded: bool = False
    transposed: Transposed | None = None
    aggregated: Tensor | None = None
    e_id: Tensor | None = None
    attrs: dict[str, Tensor] = field(default_factory=dict)  # A row for each of `sources`.
    _aggregation: Aggregation | None = None

    def edge_index(self) -> Tensor:
        """As PyG's bipartite layers take it: `conv((h, h[:block.num_targets]), edge_index)`."""
        if self.sources is None:
            raise ArgumentError(
                "the daemon has aggregated this block, and kept its edges. Leave out the loader's "
                "aggregate, or use block.aggregated."
            )
        if self.num_edges is None:
            raise ArgumentError(
                "edge_index() has another length in each batch, so a CUDA graph cannot replay it. "
                "Leave out graphed, or use hopd.torch.aggregate."
            )
        return torch.stack(
            [self.sources[: self.num_edges].long(), targets_of(self.offsets, self.num_edges)]
        )

    def __repr__(self) -> str:
        nodes = f"{self.num_sources} sources, {self.num_targets} targets"
        return f"Block({nodes}, {self.num_edges} edges)"


def targets_of(offsets: Tensor, edges: int) -> Tensor:
    """A padded edge gets the count of targets."""
    places = torch.arange(edges, dtype=offsets.dtype, device=offsets.device)
    return torch.searchsorted(offsets[1:], places, right=True)


class Roles(NamedTuple):
    """What a loader has made of the arrays that it asks for."""

    features: str | None = None
    labels: str | None = None
    seed_type: str | None = None  # None for links.
    aggregate: str | None = None
    is_padded: bool = False


class Layout(NamedTuple):
    """Where a batch's arrays lie in its memory. Batches of equal shapes have equal layouts."""

    roles: Roles
    arrays: tuple[tuple[Any, ...], ...]
    sources: tuple[tuple[str, int, int], ...]  # Each block's relation, layer and count of them.
    batch_size: int


@dataclass(frozen=True, eq=False, repr=False)
class BlockBatch:
    """Of a typed graph, `x`, `n_id`, `batch` and `attrs` are dicts by type, and `aggregated` and
    each of `blocks` by (source type, relation, target type).

    Attributes:
        blocks: One a layer, in the order that the model runs them: the seeds' is last.
        x: The features of `blocks[0]`'s sources. With `aggregate`, only of its targets.
        aggregated: With `aggregate`: for each of those, the reduction of its sources' features.
        y, batch_size: The seeds' labels, and their count.
        n_id: The nodes of `x`'s rows. Padding repeats the first.
        batch: If the sample is disjoint: for each of those, its seed's position.
        attrs: The other node attributes that were asked for, with the rows of `x`.
        input_id: The positions of the seeds, or links, among the loader's. It is on the CPU.
        edge_label_index, edge_label: Of links: their ends among the model's rows, and their labels.
    """

    blocks: list[Any]
    x: Any
    aggregated: Any
    y: Any
    n_id: Any
    batch_size: int
    batch: Any
    attrs: Any
    seed_type: NodeKey
    _memory: Tensor
    _layout: Layout
    input_id: Any = None
    edge_label_index: Any = None
    edge_label: Any = None

    @property
    def device(self) -> torch.device:
        return self._memory.device

    def to(self, device: Any, non_blocking: bool = False) -> "BlockBatch":
        """On that device. It is this batch, if that is there already."""
        device = torch.device(device)
        memory = self._memory.to(device, non_blocking=non_blocking)
        if memory is self._memory:
            return self
        blocks = (
            each.items() if isinstance(each, dict) else [(None, each)] for each in self.blocks
        )
        edges = {
            (":".join(key or ()), layer): block.num_edges
            for layer, own in enumerate(blocks)
            for key, block in own
        }
        links = {name: each.to(device) for name, each in links_of(self).items()}
        return replace(batch_in(memory, self._layout, edges), input_id=self.input_id, **links)

    def __repr__(self) -> str:
        return f"BlockBatch(batch_size={self.batch_size}, blocks={self.blocks}, {self.device})"


def links_of(batch: BlockBatch) -> dict[str, Any]:
    """The tensors that a step may use, and that are not in the batch's memory."""
    names = "edge_label_index", "edge_label"
    return {name: getattr(batch, name) for name in names if getattr(batch, name) is not None}


def layout_of(
    graph: Graph, sample: Batch, roles: Roles, batch_size: int
) -> tuple[Layout, dict[tuple[str, int], int | None]]:
    """Also each block's count of edges, by relation and layer."""
    arrays, blocks = graph._graph.block_layout(sample._batch, sample._options)
    layout = Layout(roles, arrays, tuple(each[:3] for each in blocks), batch_size)
    return layout, {each[:2]: each[3] for each in blocks}


def _views_of(memory: Tensor, layout: Layout) -> dict[tuple[str, int], dict[str, Tensor]]:
    """By owner, and by layer or -1."""
    typed: dict[tuple[str, bool], Tensor] = {}
    views: dict[tuple[str, int], dict[str, Tensor]] = defaultdict(dict)
    for owner, layer, name, dtype, shape, strides, first in layout.arrays:
        kind = dtype, name == "x"
        if kind not in typed:
            # `data` counts its own edits, which tells an edit of `x` from one of any other array.
            typed[kind] = memory.view(getattr(torch, dtype)).data
        views[owner, layer][name] = typed[kind].as_strided(shape, strides, first)
    return views


def _attrs_in(views: dict[str, Tensor]) -> dict[str, Tensor]:
    prefix = "attrs."
    return {
        name.removeprefix(prefix): each for name, each in views.items() if name.startswith(prefix)
    }


def batch_in(
    memory: Tensor, layout: Layout, edges: dict[tuple[str, int], int | None], **others: Any
) -> BlockBatch:
    roles, views = layout.roles, _views_of(memory, layout)
    nodes = {owner: own for (owner, layer), own in views.items() if layer < 0}
    attrs = {name: _attrs_in(own) for name, own in nodes.items()}
    x = {name: own.get("x", attrs[name].get(roles.features or "")) for name, own in nodes.items()}
    layers: dict[int, dict[Any, Block]] = defaultdict(dict)
    for relation, layer, num_sources in layout.sources:
        own, (source, _, target) = views[relation, layer], parts_of(relation)
        transposed = [own.get(f"transposed_{name}") for name in Transposed._fields]
        layers[layer][parts_of(relation) if relation else ""] = Block(
            own["offsets"],
            own.get("sources"),
            num_sources,
            len(own["offsets"]) - 1,
            edges.get((relation, layer)),
            roles.is_padded,
            Transposed._make(transposed) if "transposed_offsets" in own else None,
            own.get("aggregated"),
            own.get("e_id"),
            _attrs_in(own),
            Aggregation(roles.aggregate or "", x[source], x[target], nodes[target]["features"])
            if "aggregated" in own
            else None,
        )

    def by_owner(values: dict[Any, Any]) -> Any:
        return (
            values[""]
            if "" in values
            else {key: each for key, each in values.items() if each is not None} or None
        )

    labels = None if roles.seed_type is None else attrs[roles.seed_type].get(roles.labels or "")
    return BlockBatch(
        [by_owner(each) for each in layers.values()],
        by_owner(x),
        by_owner({key: block.aggregated for key, block in layers.get(0, {}).items()}),
        None if labels is None else labels[: layout.batch_size],
        by_owner({name: own["n_id"] for name, own in nodes.items()}),
        layout.batch_size,
        by_owner({name: own.get("batch") for name, own in nodes.items()}),
        by_owner(attrs),
        roles.seed_type or None,
        memory,
        layout,
        **others,
    )
