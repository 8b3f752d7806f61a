"""PyTorch Geometric's loaders and sampler, served by the daemon."""

from hopd.pyg._links import LinkNeighborLoader
from hopd.pyg._nodes import NeighborLoader
from hopd.pyg._sampler import NeighborSampler
from hopd.pyg._stores import as_stores

__all__ = ["LinkNeighborLoader", "NeighborLoader", "NeighborSampler", "as_stores"]
