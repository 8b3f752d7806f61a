"""The edges that one layer reads."""

from dataclasses import dataclass, field
from typing import NamedTuple

import torch
from torch import Tensor

from hopd._errors import ArgumentError


class Transposed(NamedTuple):
    """A block's edges by source: their targets, and their places in `Block.sources`."""

    offsets: Tensor
    targets: Tensor
    edges: Tensor


class Aggregation(NamedTuple):
    """How the daemon aggregated a block, and the tensors that the aggregate is valid for."""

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
    """Returns each edge's target. A padded edge gets the count of targets."""
    places = torch.arange(edges, dtype=offsets.dtype, device=offsets.device)
    return torch.searchsorted(offsets[1:], places, right=True)
