"""A batch of blocks, as views of one piece of memory."""

from collections import defaultdict
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.utils._pytree import tree_map_only

from hopd._batches import Batch
from hopd._frameworks import NodeKey
from hopd._graph import Graph
from hopd._schema import parts_of
from hopd.torch._blocks import Aggregation, Block, Transposed

# Each block's count of edges, by relation and layer.
EdgeCounts = dict[tuple[str, int], int]


class Roles(NamedTuple):
    """Which attributes are the features and the labels, and how the loader asked for them."""

    features: str | None = None
    labels: str | None = None
    seed_type: str | None = None  # None for links.
    aggregate: str | None = None
    is_padded: bool = False


class Layout(NamedTuple):
    """Where a batch's arrays lie in its memory. Batches of equal shapes have equal layouts."""

    roles: Roles
    arrays: tuple[tuple[Any, ...], ...]
    sources: tuple[tuple[str, int, int], ...]  # Each block's relation, layer and source count.
    batch_size: int


class BlockBatch:
    """One batch of blocks. For a typed graph, `x`, `n_id`, `batch` and `attrs` are dicts by type,
    and `aggregated` and each of `blocks` are dicts by (source type, relation, target type).

    Attributes:
        blocks: One for each layer, in the order that the model runs them: the seeds' block is last.
        x: The features of `blocks[0]`'s sources. With `aggregate`, only of its targets.
        aggregated: With `aggregate`, the reduction of each first-layer target's sources' features.
        y, batch_size: The seeds' labels, and their count.
        n_id: The nodes of `x`'s rows. Padding repeats the first.
        batch: If the sample is disjoint, the position of the seed of each node in `n_id`.
        attrs: The other node attributes that were asked for, with the rows of `x`.
        input_id: The positions of the seeds, or links, among the loader's. It is on the CPU.
        edge_label_index, edge_label: Links' ends, as rows of the model's output, and their labels.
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
    input_id: Any
    edge_label_index: Any
    edge_label: Any

    def __init__(
        self, memory: Tensor, layout: Layout, edges: EdgeCounts, added: dict[str, Any]
    ) -> None:
        self._memory, self._layout, self._edges = memory, layout, edges
        self._made = _fields_in(memory, layout, edges)
        vars(self).update({name: _copy_of(each) for name, each in self._made.items()}, **added)

    @property
    def device(self) -> torch.device:
        return self._memory.device

    def to(self, device: Any, non_blocking: bool = False) -> "BlockBatch":
        """Returns the batch on `device`: this very batch, if it is there already."""
        memory = self._memory.to(torch.device(device), non_blocking=non_blocking)
        if memory is self._memory:
            return self
        added = self._added()
        moved = tree_map_only(Tensor, lambda each: each.to(memory.device), added)
        kept = {name: added[name] for name in added.keys() & {"input_id"}}
        return _rebuilt(memory, self._layout, self._edges, moved | kept, self._is_x_edited())

    def cpu(self) -> "BlockBatch":
        return self.to("cpu")

    def cuda(self, device: Any = None) -> "BlockBatch":
        return self.to("cuda" if device is None else device)

    def _added(self) -> dict[str, Any]:
        """Returns the fields that are not views of `_memory`, which the loader or a script set."""
        return {
            name: each
            for name, each in vars(self).items()
            if not name.startswith("_")
            and not (name in self._made and _is_same(each, self._made[name]))
        }

    def _is_x_edited(self) -> bool:
        return any(
            not each.is_inference() and each._version > 0 for each in _tensors_in(self._made["x"])
        )

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(
            f"the batch has no {name!r}. In a graphed step it has only tensors on the GPU."
        )

    def __reduce__(self) -> Any:
        parts = self._memory, self._layout, self._edges, self._added(), self._is_x_edited()
        return _rebuilt, parts

    def __repr__(self) -> str:
        return f"BlockBatch(batch_size={self.batch_size}, blocks={self.blocks}, {self.device})"


def _tensors_in(x: Any) -> list[Tensor]:
    return list(x.values()) if isinstance(x, dict) else [x] * (x is not None)


def _rebuilt(
    memory: Tensor, layout: Layout, edges: EdgeCounts, added: dict[str, Any], is_x_edited: bool
) -> BlockBatch:
    batch = BlockBatch(memory, layout, edges, added)
    for each in _tensors_in(batch._made["x"]) if is_x_edited else ():
        torch.autograd.graph.increment_version(each)
    return batch


def _copy_of(value: Any) -> Any:
    """Copies the lists and dicts but not the tensors, so that a script's change to one shows."""
    if isinstance(value, dict):
        return {key: _copy_of(each) for key, each in value.items()}
    return [_copy_of(each) for each in value] if isinstance(value, list) else value


def _is_same(value: Any, made: Any) -> bool:
    if isinstance(made, dict) and isinstance(value, dict):
        return value.keys() == made.keys() and all(_is_same(value[key], made[key]) for key in made)
    if isinstance(made, list) and isinstance(value, list):
        return len(value) == len(made) and all(map(_is_same, value, made))
    return value is made


def layout_of(
    graph: Graph, sample: Batch, roles: Roles, batch_size: int
) -> tuple[Layout, EdgeCounts]:
    arrays, blocks = graph._graph.block_layout(sample._batch, sample._options)
    layout = Layout(roles, arrays, tuple(each[:3] for each in blocks), batch_size)
    return layout, {each[:2]: each[3] for each in blocks}


def _views_of(memory: Tensor, layout: Layout) -> dict[tuple[str, int], dict[str, Tensor]]:
    """Returns the arrays as views, keyed by (relation, layer) or by (node type, -1)."""
    typed: dict[tuple[str, bool], Tensor] = {}
    views: dict[tuple[str, int], dict[str, Tensor]] = defaultdict(dict)
    for owner, layer, name, dtype, shape, strides, first in layout.arrays:
        kind = dtype, name == "x"
        if kind not in typed:
            # `.data` has its own version counter, which tells an edit of `x` from any other.
            typed[kind] = memory.view(getattr(torch, dtype)).data
        views[owner, layer][name] = typed[kind].as_strided(shape, strides, first)
    return views


def _attrs_in(views: dict[str, Tensor]) -> dict[str, Tensor]:
    prefix = "attrs."
    return {
        name.removeprefix(prefix): each for name, each in views.items() if name.startswith(prefix)
    }


def _fields_in(memory: Tensor, layout: Layout, edges: EdgeCounts) -> dict[str, Any]:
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
        if "" in values:
            return values[""]
        return {key: each for key, each in values.items() if each is not None} or None

    labels = None if roles.seed_type is None else attrs[roles.seed_type].get(roles.labels or "")
    return {
        "blocks": [by_owner(each) for each in layers.values()],
        "x": by_owner(x),
        "aggregated": by_owner({key: each.aggregated for key, each in layers.get(0, {}).items()}),
        "y": None if labels is None else labels[: layout.batch_size],
        "n_id": by_owner({name: own["n_id"] for name, own in nodes.items()}),
        "batch_size": layout.batch_size,
        "batch": by_owner({name: own.get("batch") for name, own in nodes.items()}),
        "attrs": by_owner(attrs),
        "seed_type": roles.seed_type or None,
        "edge_label_index": None,
        "edge_label": None,
    }
