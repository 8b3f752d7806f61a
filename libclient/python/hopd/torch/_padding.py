"""The sizes that a loader pads its blocks to.

They come from a few trial batches, and so from the loader's arguments alone. Sizes that grew with
the batches seen would depend on read-ahead, and with them a matrix product's rounding.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from hopd._loaders._jobs import Blocks, Job, Seeds
from hopd._loaders._pass import Positions

_TRIALS = 12
_DEVIATIONS = 4
_MULTIPLE = 64


def _ample(counts: list[list[int]]) -> list[int]:
    """Returns sizes that few batches will exceed, for the running totals after each hop."""
    sums = np.cumsum(counts, 1)
    most = np.maximum(sums.max(0), sums.mean(0) + _DEVIATIONS * sums.std(0, ddof=1))
    return [int(each) for each in np.ceil(most / _MULTIPLE) * _MULTIPLE]


def padded(
    blocks: Blocks,
    job: Job,
    seeds_at: Callable[[Positions], Seeds],
    count: int,
    batch_size: int,
    is_shuffled: bool,
) -> Blocks:
    size, random = min(batch_size, count), np.random.default_rng(0)
    bare = replace(job, options=job.options | {"attrs": [], "edge_ids": False})
    nodes: dict[str, list[list[int]]] = {name: [] for name in job.graph._types}
    edges: dict[str, list[list[int]]] = {name: [] for name in job.graph._relations}
    for trial, first in enumerate(np.linspace(0, count - size, _TRIALS, dtype=np.int64)):
        positions = random.choice(count, size, False) if is_shuffled else first + np.arange(size)
        sample = bare.sample(seeds_at(positions), trial)
        for name, of_type in sample._nodes.items():
            nodes[name].append(of_type.counts)
        for name, of_relation in sample._edges.items():
            edges[name].append(of_relation.counts)
    padded_nodes = {name: _ample(each) for name, each in nodes.items()}
    for sizes in () if job.links else padded_nodes.values():
        sizes[0] = -1  # Only links' seeds vary in number.
    padded_edges = {name: _ample(each) for name, each in edges.items()}
    return replace(blocks, padded_nodes=padded_nodes, padded_edges=padded_edges)
