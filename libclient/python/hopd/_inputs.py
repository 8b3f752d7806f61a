"""From whatever `Client.load` is given to its edges."""

import logging
from dataclasses import dataclass
from typing import Any

from hopd import _arguments, _core, _frames, _frameworks
from hopd._edges import Edges, existing_path, is_path, pack
from hopd._errors import ArgumentError, WrongTypeError

_log = logging.getLogger("hopd")
_MOST_NODES = 2**32 - 1


@dataclass(frozen=True)
class Reading:
    num_nodes: int | None
    src: str | int | None
    dst: str | int | None
    header: bool | None
    ids: str
    weight: str | int | None
    time: str | int | None

    def options(self) -> _core.ReadOptions:
        if (self.src is None) != (self.dst is None):
            raise ArgumentError("only one of src and dst is given. Give both, or neither.")
        options = _core.ReadOptions()
        options.ids = _arguments.choice(_core.IdPolicy, self.ids, "ids")
        if self.num_nodes is not None:
            options.num_nodes = _arguments.whole_number(
                self.num_nodes, "num_nodes", most=_MOST_NODES
            )
        if self.header is not None:
            options.header = bool(self.header)
        if self.src is not None:
            options.source_column = _arguments.text(str(self.src), "src")
            options.target_column = _arguments.text(str(self.dst), "dst")
        return options


def read(data: Any, reading: Reading) -> Edges:
    options = reading.options()
    if is_path(data) and not _frames.is_parquet(existing_path(data)):
        options.weight_column = "" if reading.weight is None else str(reading.weight)
        options.time_column = "" if reading.time is None else str(reading.time)
        edges = _from_file(_core.read_edge_file(existing_path(data), options), reading)
        edges.read_from_text = reading.weight, reading.time
        return edges
    if reading.header is not None:
        raise ArgumentError("header is for text files. Leave it out.")
    if is_path(data) or _frames.is_frame(data):
        frame = _frames.Frame(data)
        return _from_file(frame.edges(reading.src, reading.dst, options), reading, frame)
    if reading.src is not None:
        raise ArgumentError("src and dst name columns of a file or a data frame. Leave them out.")

    if _frameworks.is_pyg(data) or _frameworks.is_dgl(data):
        return _from_graph_object(data, reading)
    if hasattr(data, "tocoo"):
        if len(data.shape) != 2 or data.shape[0] != data.shape[1]:
            raise ArgumentError(
                f"the matrix's shape is {data.shape}. Give a square adjacency matrix."
            )
        entries = data.tocoo()
        edges = _from_ends(entries.row, entries.col, data.shape[0], reading)
        if isinstance(reading.weight, str):
            edges.edge_attrs[reading.weight] = pack(entries.data, reading.weight)
        return edges
    if isinstance(data, tuple) and len(data) == 2:
        return _from_ends(data[0], data[1], None, reading)
    array = _arguments.host_array(data, "data")
    if array.ndim != 2 or 2 not in array.shape:
        found = f"an array of the shape {list(array.shape)}" if array.ndim else type(data).__name__
        raise WrongTypeError(
            f"data is {found}. Give a path, a [2, E] or [E, 2] array, a sparse matrix, a data "
            "frame, or a PyG or DGL graph."
        )
    sources, targets = array if len(array) == 2 else array.T
    return _from_ends(sources, targets, None, reading)


def _from_file(file: _core.EdgeFile, reading: Reading, frame: _frames.Frame | None = None) -> Edges:
    for note in file.notes:
        _log.info("%s", note)
    if file.mapped and reading.ids == "auto":
        _log.warning(
            "hopd: %s. graph.to_index() gives their node numbers.", file.notes[-1].split(" (")[0]
        )
    return Edges(file.sources, file.targets, file, frame)


def _from_ends(sources: Any, targets: Any, own_count: int | None, reading: Reading) -> Edges:
    sources = _arguments.integers(_arguments.host_array(sources, "sources"), "sources")
    targets = _arguments.integers(_arguments.host_array(targets, "targets"), "targets")
    options = reading.options()
    if own_count is not None and (
        reading.ids == "map" or options.num_nodes not in (None, own_count)
    ):
        raise ArgumentError(
            f"the graph numbers its own {own_count} nodes. Leave out num_nodes and ids."
        )
    if reading.ids == "map" and sources.size == targets.size:
        return _from_file(_core.collect_numbers(sources, targets, options), reading)
    count = options.num_nodes if own_count is None else own_count
    edges = Edges(sources, targets, _core.EdgeFile())
    if count is None:
        count = max((int(ends.max()) + 1 for ends in (sources, targets) if ends.size), default=0)
    edges.nodes.num_nodes = min(max(count, 0), _MOST_NODES)
    return edges


def _from_graph_object(data: Any, reading: Reading) -> Edges:
    edges = _from_ends(*_frameworks.ends_of(data), reading)
    of_nodes, of_edges = _frameworks.attributes_of(data)
    for given, packed in (of_nodes, edges.node_attrs), (of_edges, edges.edge_attrs):
        for name, values in given.items():
            if values.can_be_stored():
                packed[name] = pack(values.value, name)
            else:
                _log.warning("hopd: %r is left out: it is no dense array of rows of numbers", name)
    return edges
