"""PyTorch Geometric's loaders and sampler, served by the daemon."""

from hopd._pyg_links import LinkNeighborLoader
from hopd._pyg_nodes import NeighborLoader
from hopd._pyg_sampler import NeighborSampler
from hopd._pyg_stores import as_stores

__all__ = ["LinkNeighborLoader", "NeighborLoader", "NeighborSampler", "as_stores"]
