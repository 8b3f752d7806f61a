"""The connection to a daemon."""

import json
import os
import weakref
from collections.abc import Iterable, Mapping
from typing import Any, Literal

from hopd import _arguments, _core, _load, _load_together
from hopd._errors import ArgumentError
from hopd._following import FollowingGraph
from hopd._graph import Graph
from hopd._reading import Column

_Format = Literal["auto", "edges", "metis", "adjacency", "triples"]
_Names = list[str]  # In the class below, `list` is a method.


class Client:
    """A connection to this machine's daemon, from `connect` or `start`.

    Any thread may use it. A forked child, or a process that unpickles it, connects afresh.
    """

    def __init__(
        self,
        runtime_dir: str | os.PathLike[str] | None,
        reconnect_wait: float | None,
        silence_limit: float,
    ) -> None:
        self._waits = reconnect_wait, silence_limit
        self._client = _core.Client.connect(
            os.fsencode(runtime_dir or ""),
            None if reconnect_wait is None else _milliseconds(reconnect_wait, "reconnect_wait"),
            _milliseconds(silence_limit, "silence_limit"),
        )
        self.runtime_dir: str = os.fsdecode(self._client.runtime_dir)

    @property
    def rank(self) -> int:
        """The daemon's rank in its cluster."""
        return self._client.rank

    @property
    def num_ranks(self) -> int:
        """The number of daemons in the cluster: 1 for a daemon on its own."""
        return self._client.num_ranks

    def graph(self, name: str, *, follow: bool = False) -> Graph:
        """Opens a graph that has already been loaded.

        The handle keeps the version that it opened. With `follow` it holds none, and each of its
        requests, streams and loaders' passes reads the newest.
        """
        newest = self._client.graph(_arguments.text(name, "name"), None)
        return (FollowingGraph if follow else Graph)(self, newest)

    def load(
        self,
        name: str,
        data: Any,
        *,
        undirected: bool = False,
        coalesce: bool = False,
        reverse: bool = False,
        num_nodes: int | Mapping[str, int] | None = None,
        src: Column = None,
        dst: Column = None,
        header: bool | None = None,
        ids: Literal["auto", "keep", "map"] = "auto",
        format: _Format | Mapping[Any, _Format] = "auto",
        date_format: str | Mapping[Any, str] | None = None,
        encoding: str | None = None,
        weight: Column = None,
        time: Column = None,
        features: Any = None,
        labels: Any = None,
        node_id: Any = None,
        feature_columns: Any = None,
        label: Any = None,
        node_attrs: Mapping[str, Any] | None = None,
        edge_attrs: Mapping[Any, Any] | Iterable[str] | None = None,
        splits: Mapping[str, Any] | None = None,
        store: Mapping[str, Any] | None = None,
        partition: Any = None,
        hot_rows: int | str | None = None,
        replicas: int = 1,
        overwrite: bool = False,
        temporary: bool = False,
    ) -> Graph:
        """Stores a graph and serves it. Reloading the same content under a name builds nothing.

        For a typed graph, each argument about nodes or edges is a dict by type or by relation.

        Args:
            data: A path to whatever hopctl loads, or to Parquet, or a list of part files; a [2, E]
                or [E, 2] array, or a pair of sources and targets; a SciPy sparse matrix, whose rows
                are sources; a data frame or any Arrow table; a dict of those by relation; or a PyG,
                DGL or NetworkX graph, with its attributes.
            undirected: Adds each edge's reverse, under the same id; between two types, as rev_REL.
            coalesce: Keeps only the first of repeated edges, counting any added reverses.
            reverse: Turns every edge round.
            num_nodes: For a graph whose last nodes have no edges.
            src, dst: A file's or a frame's columns, by name or by number from 1. Like `weight` and
                `time`, each is for all relations, or a dict by relation.
            header: Whether a text file has a header line. By default it is guessed.
            ids: A file's or a frame's ids are kept if they are dense integers, and else mapped to
                node numbers. "keep" or "map" decides instead.
            format: What a line or a row holds. "adjacency" is a source and its targets, and
                "triples" a head, a relation and a tail.
            date_format: A strptime format, for dates whose format cannot be guessed.
            encoding: For text that is not UTF-8, and has no byte order mark.
            weight, time: The column or the attribute that holds the edges' weights, or their times.
                Times may be the nodes'. A matrix's values become the attribute that `weight` names.
            features, labels: The node attributes "x" and "y".
            node_attrs: More node attributes. Each is an array with a row for each node, or a path
                or a frame that has the nodes' ids. A table adds the nodes that have no edges.
            node_id, feature_columns, label: The node tables' columns, by name or by number from 1.
                Without `labels`, `label` is a column of `features`. It is never a feature too.
            edge_attrs: Arrays with a row for each edge as given; or names of a frame's columns.
            splits: Lists, masks or tables of nodes, by name. A node attribute `NAME_mask` also
                gives the split NAME, or if it has several columns NAME_0, NAME_1 and so on.
            store: Attributes of floats to keep narrower, such as {"x": "int8"}; or "bfloat16" or
                "float16". Batches still have the type that was given.
            partition: In a cluster: "range", "hash", "metis", "hotness", or each node's rank as an
                array or a file. Hotness is measured from the split "train", or else all nodes.
            hot_rows: With a partitioner: how much of the hottest nodes' edges every rank gets a
                copy of, such as "2GiB" or "10%".
            replicas: How many ranks hold each part. With 2, sampling outlives a lost machine.
            overwrite: Replaces other content of this name.
            temporary: Keeps the graph only until its last handle closes. It is not stored or
                listed, and leaves the name free.
        """
        return Graph(self, _load.load(self._client, name, data, dict(locals())))

    def load_together(
        self,
        name: str,
        data: Any,
        *,
        undirected: bool = False,
        reverse: bool = False,
        num_nodes: int | Mapping[str, int] | None = None,
        src: Column = None,
        dst: Column = None,
        date_format: str | Mapping[Any, str] | None = None,
        weight: Column = None,
        time: Column = None,
        features: Any = None,
        labels: Any = None,
        node_attrs: Mapping[str, Any] | None = None,
        edge_attrs: Mapping[Any, Any] | Iterable[str] | None = None,
        splits: Mapping[str, Any] | None = None,
        store: Mapping[str, Any] | None = None,
        partition: Any = None,
        replicas: int = 1,
        overwrite: bool = False,
        group: Any = None,
        timeout: float = 60,
    ) -> Graph:
        """Loads a graph from the shares of a torch.distributed job. Every trainer must call it.

        The graph is that of one `load` of the shares, joined in rank order, but no process holds
        it whole. Ids are node numbers in the whole graph. The other arguments are as for `load`.

        Args:
            data: This trainer's edges. If all name the same Parquet files, they divide the rows.
            features, labels, node_attrs: Each is a pair (nodes, rows), or else rows that follow
                those of the trainer before. Each node gets its row from one trainer.
            splits: This trainer's members of each, as lists of nodes.
            partition: "hash", which is the default, "range", or each node's rank as an array. As
                with `replicas` and `overwrite`, the first trainer's counts.
            group: The trainers' process group. By default, all of them.
            timeout: The seconds to wait for a trainer that gives no sign of life.
        """
        return Graph(self, _load_together.load_together(self._client, name, data, dict(locals())))

    def drop(self, name: str) -> None:
        """Deletes a graph. Handles that are open keep it until they close."""
        self._client.drop(_arguments.text(name, "name"))

    def list(self) -> _Names:
        """The names of the stored graphs."""
        return self._client.names()

    def status(self) -> dict[str, Any]:
        """What `hopctl status --json` prints."""
        return dict(json.loads(self._client.status_json()))

    def serves(self, device: Any) -> bool:
        """Whether the daemon can write batches to `device`."""
        gpu = _arguments.gpu_number(device)
        return gpu is None or self._client.serves(gpu)

    def __reduce__(self) -> Any:
        return shared_client, (self.runtime_dir, *self._waits)

    def __repr__(self) -> str:
        return f"hopd.{type(self).__name__}({self.runtime_dir!r})"


def connect(
    runtime_dir: str | os.PathLike[str] | None = None,
    *,
    reconnect_wait: float | None = None,
    silence_limit: float = 30,
) -> Client:
    """Connects to this machine's daemon, or fails at once if none runs.

    Args:
        runtime_dir: By default HOPD_RUNTIME_DIR, else that of the user's own daemon, else the
            system's.
        reconnect_wait: The seconds that a call waits for a lost daemon to come back, and that a
            stream waits for a lost peer. By default HOPD_RECONNECT_WAIT, or else 30.
        silence_limit: The seconds that a call waits for a connected daemon that answers no ping.
    """
    return Client(runtime_dir, reconnect_wait, silence_limit)


_shared: "weakref.WeakValueDictionary[tuple[Any, ...], Client]" = weakref.WeakValueDictionary()


def shared_client(
    runtime_dir: str | None = None, reconnect_wait: float | None = None, silence_limit: float = 30
) -> Client:
    """Like `connect`, but all callers get one client: a daemon admits only so many."""
    # Only connecting shows which daemon runs now, if any does.
    client = Client(runtime_dir, reconnect_wait, silence_limit)
    waits = reconnect_wait, silence_limit, os.environ.get("HOPD_RECONNECT_WAIT")
    return _shared.setdefault((client.runtime_dir, *waits), client)


def _milliseconds(seconds: float, what: str) -> int:
    if not isinstance(seconds, int | float) or not 0 <= seconds <= 1e9:
        raise ArgumentError(f"{what} is {seconds!r}. Give seconds, from 0 to a billion.")
    return round(seconds * 1000)
