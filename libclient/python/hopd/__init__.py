"""Samples graphs for training, from a daemon that holds one copy of each per machine.

`hopd.pyg` and `hopd.dgl` have the loaders. This module needs only NumPy.
"""

from hopd._arrays import Array
from hopd._batches import Batch, Links, Stream, Walks
from hopd._client import Client, connect
from hopd._cluster import start_cluster
from hopd._core import VERSION
from hopd._errors import (
    AccessError,
    ArgumentError,
    Error,
    GraphNotFoundError,
    OutOfMemoryError,
    UnavailableError,
)
from hopd._graph import Attribute, Csc, Graph, NodeType, Relation
from hopd._private import PrivateClient, start

__version__: str = VERSION
del VERSION

__all__ = [
    "AccessError",
    "ArgumentError",
    "Array",
    "Attribute",
    "Batch",
    "Client",
    "Csc",
    "Error",
    "Graph",
    "GraphNotFoundError",
    "Links",
    "NodeType",
    "OutOfMemoryError",
    "PrivateClient",
    "Relation",
    "Stream",
    "UnavailableError",
    "Walks",
    "connect",
    "start",
    "start_cluster",
]
