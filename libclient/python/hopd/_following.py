"""A handle that always reads a graph's newest version."""

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from hopd import _core
from hopd._errors import ArgumentError
from hopd._graph import Graph

if TYPE_CHECKING:
    from hopd._client import Client


def _on_newest(method: Callable[..., Any]) -> Any:
    @functools.wraps(method)
    def call(self: "FollowingGraph", *args: Any, **options: Any) -> Any:
        return method(self.newest(), *args, **options)

    return call


def _in_one_request(method: Callable[..., Any]) -> Any:
    """Saves a round trip, unless the arguments need more than was last known of the graph."""

    @functools.wraps(method)
    def call(self: "FollowingGraph", *args: Any, **options: Any) -> Any:
        try:
            return method(self._seen, *args, **options)
        except ArgumentError:
            pass
        return method(self.newest(), *args, **options)

    return call


class FollowingGraph(Graph):
    """Each call, and each read of a count or a list of attributes, goes to the newest version."""

    follows = True

    def __init__(self, client: "Client", graph: _core.Graph) -> None:
        self.client, self.name = client, graph.info.name
        self._seen = Graph(client, graph.following())

    def newest(self) -> Graph:
        newest = self._seen.newest()
        if newest.version != self._seen.version:
            self._seen = Graph(self.client, newest._graph.following())
        return newest

    def __getattr__(self, name: str) -> Any:
        if name not in vars(self.__dict__.get("_seen", Graph)):
            raise AttributeError(f"a hopd.Graph has no attribute {name!r}")
        return getattr(self._seen if name.startswith("_") else self.newest(), name)

    def __reduce__(self) -> Any:
        return _follow, (self.client, self.name)

    def __repr__(self) -> str:
        return repr(self.newest()).removesuffix(")") + ", follow=True)"

    sample = _in_one_request(Graph.sample)
    to_index = _in_one_request(Graph.to_index)
    to_ids = _in_one_request(Graph.to_ids)
    info = _on_newest(Graph.info)
    stream = _on_newest(Graph.stream)
    sample_links = _on_newest(Graph.sample_links)
    stream_links = _on_newest(Graph.stream_links)
    walk = _on_newest(Graph.walk)
    subgraph = _on_newest(Graph.subgraph)
    csc = _on_newest(Graph.csc)
    node_attr = _on_newest(Graph.node_attr)
    edge_attr = _on_newest(Graph.edge_attr)
    split = _on_newest(Graph.split)
    nodes = _on_newest(Graph.nodes)
    owner = _on_newest(Graph.owner)
    nodes_on = _on_newest(Graph.nodes_on)

    @property
    def x(self) -> Any:
        return self.newest().x


def _follow(client: "Client", name: str) -> Graph:
    return client.graph(name, follow=True)
