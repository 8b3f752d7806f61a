"""Batches in the shape that a training step wants, and layers for them. It needs only torch."""

from hopd.torch._aggregate import aggregate
from hopd.torch._batch import BlockBatch
from hopd.torch._blocks import Block
from hopd.torch._convs import GINConv, SAGEConv
from hopd.torch._graphed import graphed
from hopd.torch._graphsage import GraphSAGE
from hopd.torch._infer import infer
from hopd.torch._loaders import BlockLoader, LinkBlockLoader

__all__ = [
    "Block",
    "BlockBatch",
    "BlockLoader",
    "GINConv",
    "GraphSAGE",
    "LinkBlockLoader",
    "SAGEConv",
    "aggregate",
    "graphed",
    "infer",
]
