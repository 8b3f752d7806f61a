"""From a sample to DGL's blocks and pair graphs."""

from itertools import accumulate
from typing import Any, NamedTuple

import dgl
import torch
from torch import Tensor

from hopd._batches import Links

EdgeType = tuple[str, str, str]


class Rows(NamedTuple):
    """The attributes of one node type or relation. Run i is rows `ends[i]` to `ends[i + 1]`."""

    attrs: dict[str, Tensor]
    ends: list[int]

    @staticmethod
    def in_runs(attrs: dict[str, Tensor], counts: list[int] | None) -> "Rows":
        return Rows(attrs, [0, *accumulate(counts or ())])

    def view(self, first_run: int, end_run: int) -> dict[str, Tensor]:
        first, end = self.ends[first_run], self.ends[end_run]
        return {name: rows[first:end] for name, rows in self.attrs.items()}

    def copy(self, runs: int) -> dict[str, Tensor]:
        """Each of DGL's graphs has its own features, which a script may edit in place."""
        return {name: rows.clone() for name, rows in self.view(0, runs).items()}


def blocks_of(
    nodes: dict[str, Rows], edges: dict[EdgeType, Rows], ends: dict[EdgeType, Tensor], hops: int
) -> list[Any]:
    """Returns a block for each hop, with the seeds' block last."""
    blocks: list[Any] = []
    for hop in reversed(range(hops)):
        block = dgl.create_block(
            {
                name: tuple(ends[name][:, each.ends[hop] : each.ends[hop + 1]])
                for name, each in edges.items()
            },
            {name: each.ends[hop + 2] for name, each in nodes.items()},
            {name: each.ends[hop + 1] for name, each in nodes.items()},
            node_count_check=False,
        )
        for name, each in nodes.items():
            block.srcnodes[name].data.update(each.copy(hop + 2) if blocks else each.attrs)
            block.dstnodes[name].data.update(each.copy(hop + 1))
        for etype, each in edges.items():
            block.edges[etype].data.update(each.view(hop, hop + 1))
        blocks.append(block)
    return blocks


def pairs_in(links: Links) -> list[tuple[Tensor, Tensor]]:
    """The links' ends, then those of their negatives if there are any."""
    sources, targets = torch.from_numpy(links.sources), torch.from_numpy(links.targets)
    count = links.positives
    pairs = [(sources[:count], targets[:count])]
    if len(sources) > count:
        pairs.append((sources[count:], targets[count:]))
    elif len(targets) > count:  # DGL lists each source's negatives together.
        drawn = targets[count:].view(-1, count)
        pairs.append((sources.repeat_interleave(len(drawn)), drawn.T.flatten()))
    return pairs


def pair_graphs_of(
    nodes: dict[str, Rows],
    etypes: list[EdgeType],
    etype: EdgeType,
    pairs: list[tuple[Tensor, ...]],
    edge_ids: Tensor,
) -> list[Any]:
    """Makes a graph on the seeds for each of `pairs`. The first gets attributes and edge ids."""
    none = pairs[0][0].new_empty(0)
    graphs = [
        dgl.heterograph(
            {each: ends if each == etype else (none, none) for each in etypes},
            {name: each.ends[1] for name, each in nodes.items()},
        )
        for ends in pairs
    ]
    for name, each in nodes.items():
        graphs[0].nodes[name].data.update(each.copy(1))
        graphs[-1].nodes[name].data[dgl.NID] = graphs[0].nodes[name].data[dgl.NID]
    for relation in etypes:
        graphs[0].edges[relation].data[dgl.EID] = edge_ids if relation == etype else none
    return graphs
