"""Between a sample and PyG's SamplerOutput, which a script's own code may see and change."""

import warnings
from collections.abc import Iterable
from typing import Any, TypeAlias, TypeVar

import torch
from torch import Tensor
from torch_geometric.sampler import HeteroSamplerOutput, SamplerOutput

from hopd._frameworks import EdgeKey
from hopd._loaders._delivery import Delivery
from hopd._loaders._sample import Edges, Nodes, Sample

Output: TypeAlias = SamplerOutput | HeteroSamplerOutput
Part = TypeVar("Part", Nodes, Edges)


def output_of(sample: Sample, delivery: Delivery, device: torch.device) -> Output:
    """Builds an output with no borrowed tensors. Gathered attributes go along, for `sample_in`."""

    def field(parts: dict[Any, Part], name: str) -> dict[Any, Any] | None:
        values = {key: delivery.move(getattr(each, name), device) for key, each in parts.items()}
        is_absent = name != "ids" and any(each is None for each in values.values())
        return None if is_absent else values

    ends = field(sample.edges, "edge_index") or {}
    fields = {
        "node": field(sample.nodes, "ids"),
        "row": {key: each[0] for key, each in ends.items()},
        "col": {key: each[1] for key, each in ends.items()},
        "edge": field(sample.edges, "ids"),
        "batch": field(sample.nodes, "trees"),
        "num_sampled_nodes": field(sample.nodes, "counts"),
        "num_sampled_edges": field(sample.edges, "counts"),
    }
    metadata = tuple(delivery.move(each, device) for each in sample.metadata)
    if None in sample.nodes:
        plain = {name: each and each[None] for name, each in fields.items()}
        out = SamplerOutput(**plain, metadata=metadata)
    else:
        out = HeteroSamplerOutput(**fields, metadata=metadata)
    parts: list[tuple[Any, Nodes | Edges]] = [*sample.nodes.items(), *sample.edges.items()]
    out._gathered = {
        (type(each), key): (
            each.ids.to(device, copy=True),
            {name: delivery.move(rows, device) for name, rows in each.attrs.items()},
        )
        for key, each in parts
        if each.attrs and each.ids is not None
    }
    return out


def sample_in(out: Output) -> Sample:
    def field(name: str, key: Any) -> Any:
        value = getattr(out, name)
        return value if isinstance(out, SamplerOutput) else (value or {}).get(key)

    def with_rows(key: Any, part: Part) -> Part:
        """Restores the gathered attributes, unless the script has changed the ids."""
        ids, attrs = getattr(out, "_gathered", {}).get((type(part), key), (None, None))
        if ids is not None and part.ids is not None and torch.equal(ids, part.ids.to(ids)):
            part.attrs = attrs
        return part

    is_plain = isinstance(out, SamplerOutput)
    nodes = {
        key: Nodes(field("node", key), field("batch", key), field("num_sampled_nodes", key))
        for key in ([None] if is_plain else out.node)
    }
    edges = {
        key: Edges(
            torch.stack([field("row", key), field("col", key)]),
            field("edge", key),
            field("num_sampled_edges", key),
            original=None
            if out.orig_row is None
            else torch.stack([field("orig_row", key), field("orig_col", key)]),
        )
        for key in ([None] if is_plain else out.row)
    }
    return Sample(
        {key: with_rows(key, each) for key, each in nodes.items()},
        {key: with_rows(key, each) for key, each in edges.items()},
        tuple(out.metadata),
    )


def reverse_of(relation: EdgeKey, relations: Iterable[EdgeKey]) -> EdgeKey:
    """Returns the rev_ counterpart, else itself within a type, else the only opposite relation."""
    assert relation is not None
    source, middle, target = relation
    opposite = [each for each in relations if each and each[::2] == (target, source)]
    names = f"rev_{middle}", middle.removeprefix("rev_")
    twins = [each for each in opposite if each[1] in names and each != relation]
    if twins or source == target:
        return twins[0] if twins else relation
    return opposite[0] if len(opposite) == 1 else None


def _merged(own: Tensor, reverses: Tensor, num_sources: int) -> tuple[Tensor, Tensor]:
    """Returns the distinct edges, by target and then source, and their positions in the input.

    Among repeats, an edge of `own` is kept. PyG's function keeps any, so devices would differ.
    """
    both = torch.cat([own, reverses.flip(0)], 1)
    keys, order = (both[1].long() * num_sources + both[0]).sort(stable=True)
    is_first = torch.ones_like(keys, dtype=torch.bool)
    is_first[1:] = keys[1:] != keys[:-1]
    return both[:, order[is_first]], order[is_first]


def add_reverses(sample: Sample) -> None:
    for nodes in sample.nodes.values():
        nodes.counts = None
    sampled = {key: each.edge_index for key, each in sample.edges.items()}
    for key, edges in sample.edges.items():
        edges.counts = None
        reverse = key and reverse_of(key, sampled)
        if key and key[1].startswith("rev_") and (key[2], key[1][4:], key[0]) not in sampled:
            continue  # PyG handles rev_REL only together with REL.
        if key is not None and reverse is None:
            warnings.warn(f"{key} has no reverse relation, so it stays directional", stacklevel=2)
            continue
        num_sources = len(sample.nodes[key and key[0]].ids)
        edges.edge_index, places = _merged(sampled[key], sampled[reverse], num_sources)
        if key is not None or edges.ids is None:
            # As in PyG: another relation's edge has no id or attributes in this one.
            edges.ids, edges.attrs = None, {}
            continue
        places %= max(len(edges.ids), 1)
        edges.ids = edges.ids[places]
        edges.attrs = {name: rows[places] for name, rows in (edges.attrs or {}).items()}
