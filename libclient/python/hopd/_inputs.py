"""From whatever `Client.load` is given to its nodes and edges."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from hopd import _arguments, _core, _frames, _frameworks
from hopd._errors import ArgumentError, WrongTypeError
from hopd._frames import Column, column_for, existing_path, is_path
from hopd._node_tables import log_note
from hopd._schema import parts_of, relation_name
from hopd._upload import Edges, Nodes, Upload, pack

_log = logging.getLogger("hopd")
_MOST_NODES = 2**32 - 1


@dataclass(frozen=True)
class Reading:
    client: _core.Client
    num_nodes: int | Mapping[str, int] | None
    src: Column
    dst: Column
    header: bool | None
    ids: str
    format: str
    encoding: str | None
    weight: Column
    time: Column
    undirected: bool

    def _columns(self) -> list[Column]:
        return [self.src, self.dst, self.weight, self.time]

    def relations_named(self) -> set[str]:
        """Those that have columns of their own."""
        dicts = (each for each in self._columns() if isinstance(each, Mapping))
        return {relation_name(name) for each in dicts for name in each}

    def counts(self, typed: bool) -> dict[str, int]:
        if self.num_nodes is None:
            return {}
        if typed != isinstance(self.num_nodes, Mapping):
            raise WrongTypeError(
                "num_nodes is a dict by type for a dict of relations, and else a number. Give that."
            )
        given = self.num_nodes if isinstance(self.num_nodes, Mapping) else {"": self.num_nodes}
        return {
            _arguments.text(name, "a node type"): _arguments.whole_number(
                count, "num_nodes", most=_MOST_NODES
            )
            for name, count in given.items()
        }

    def options(self, typed: bool = False) -> _core.ReadOptions:
        if (self.src is None) != (self.dst is None):
            raise ArgumentError("only one of src and dst is given. Give both, or neither.")
        options = _core.ReadOptions()
        options.ids = _arguments.choice(_core.IdPolicy, self.ids, "ids")
        if (count := self.counts(typed).get("")) is not None:
            options.num_nodes = count
        options.source_column, options.target_column = _for_all(self.src), _for_all(self.dst)
        return options

    def text_options(self, options: _core.ReadOptions | None = None) -> _core.ReadOptions:
        options = options or _core.ReadOptions()
        options.encoding = _arguments.text(self.encoding or "", "encoding")
        return options

    def file_options(self, typed: bool) -> _core.ReadOptions:
        options = self.text_options(self.options(typed))
        options.keep_to_limits_of(self.client)
        options.format = _arguments.choice(_core.Format, self.format, "format")
        options.weight_column, options.time_column = _for_all(self.weight), _for_all(self.time)
        for relation in self.relations_named():
            columns = (
                column_for(relation, each) if isinstance(each, Mapping) else None
                for each in self._columns()
            )
            options.name_columns_of(relation, [_for_all(each) for each in columns])
        options.undirected = self.undirected
        if self.header is not None:
            options.header = bool(self.header)
        return options


def _for_all(column: Column) -> str:
    is_one = column is not None and not isinstance(column, Mapping)
    return _arguments.text(str(column), "a column's name") if is_one else ""


def read(data: Any, reading: Reading) -> Upload:
    typed = isinstance(data, Mapping)
    given = {relation_name(name): each for name, each in data.items()} if typed else {"": data}
    kinds = {_kind_of(each) for each in given.values()}
    if len(kinds) != 1 or len(given) < (len(data) if typed else 1):
        raise ArgumentError(
            "data must name each relation once, and give all as files, as frames or as arrays."
        )
    for name in sorted(reading.relations_named() - (set() if kinds == {"array"} else set(given))):
        raise ArgumentError(
            f"columns are named for {name!r}, which has no file or frame in data. Leave them out."
        )
    if kinds == {"file"}:
        paths = [(name, existing_path(each)) for name, each in given.items()]
        options = reading.file_options(typed)
        return _from_file(
            _core.read_relations(paths, options, reading.counts(True))
            if typed
            else _core.read_graph(paths[0][1], options),
            reading,
        )
    if reading.header is not None:
        raise ArgumentError("header is for text files. Leave it out.")
    if kinds == {"frame"}:
        return _from_frames({name: _frames.Frame(each) for name, each in given.items()}, reading)
    if reading.options(typed).source_column:
        raise ArgumentError("src and dst name columns of a file or a data frame. Leave them out.")
    if _frameworks.is_pyg(data) or _frameworks.is_dgl(data):
        return _from_graph_object(data, reading)
    return _from_arrays(given, reading)


def _kind_of(data: Any) -> str:
    if is_path(data):
        return "frame" if _frames.is_parquet(existing_path(data)) else "file"
    return "frame" if _frames.is_frame(data) else "array"


def _from_file(file: _core.GraphFile, reading: Reading) -> Upload:
    types = {each[0].type: Nodes(*each) for each in file.take_types()}
    for note in file.notes:
        if "ids mapped" in note and reading.ids == "auto":
            _log.warning(
                "hopd: %s. graph.to_index() gives their node numbers.", note.split(" (")[0]
            )
        log_note(note)
    return Upload(types, {name: Edges(*rest) for name, *rest in file.take_relations()}, file)  # type: ignore[arg-type]


def _joined(tables: dict[str, _core.GraphFile], reading: Reading) -> Upload:
    if "" in tables:
        return _from_file(tables[""], reading)
    return _from_file(
        _core.join_tables(list(tables.items()), reading.options(True), reading.counts(True)),
        reading,
    )


def _table_options(relation: str, reading: Reading) -> _core.ReadOptions:
    options = reading.options(bool(relation))
    if relation:
        options.leave_ids_undecided()
    return options


def _from_frames(frames: dict[str, _frames.Frame], reading: Reading) -> Upload:
    tables = {
        name: frame.edges(
            column_for(name, reading.src),
            column_for(name, reading.dst),
            _table_options(name, reading),
            name,
        )
        for name, frame in frames.items()
    }
    upload = _joined(tables, reading)
    for name, frame in frames.items():
        upload.relations[name].frame = frame
    return upload


def _edges_between(sources: Any, targets: Any) -> Edges:
    return Edges(
        _arguments.integers(_arguments.host_array(sources, "sources"), "sources"),
        _arguments.integers(_arguments.host_array(targets, "targets"), "targets"),
    )


def _edges_in(data: Any, reading: Reading) -> Edges:
    if hasattr(data, "tocoo"):
        entries = data.tocoo()
        edges = _edges_between(entries.row, entries.col)
        if isinstance(reading.weight, str):
            edges.attrs[reading.weight] = pack(entries.data, reading.weight)
        return edges
    if isinstance(data, tuple) and len(data) == 2:
        return _edges_between(*data)
    array = _arguments.host_array(data, "data")
    if array.ndim != 2 or 2 not in array.shape:
        found = f"an array of the shape {list(array.shape)}" if array.ndim else type(data).__name__
        raise WrongTypeError(
            f"data is {found}. Give a path, a [2, E] or [E, 2] array, a sparse matrix, a data "
            "frame, a dict of those by relation, or a PyG or DGL graph."
        )
    return _edges_between(*(array if len(array) == 2 else array.T))


def _check_own_counts(counts: Mapping[str, int], reading: Reading) -> None:
    given = reading.counts("" not in counts)
    for name, count in counts.items():
        if reading.ids == "map" or given.get(name, count) != count:
            raise ArgumentError(
                f"the graph numbers its own {count} nodes. Leave out num_nodes and ids."
            )


def _matrix_counts(given: dict[str, Any]) -> dict[str, int]:
    counts: dict[str, int] = {}
    for name, data in given.items():
        if not hasattr(data, "tocoo"):
            continue
        for node_type, count in zip(parts_of(name)[::2], (*data.shape, -1), strict=False):
            if len(data.shape) != 2 or counts.setdefault(node_type, count) != count:
                raise ArgumentError(
                    f"the matrix's shape is {data.shape}. Give a square adjacency matrix; or "
                    "between two node types, a dict such as {'user:buys:item': matrix}."
                )
    return counts


def _from_arrays(given: dict[str, Any], reading: Reading) -> Upload:
    own = _matrix_counts(given)
    if own:
        _check_own_counts(own, reading)
    relations = {name: _edges_in(data, reading) for name, data in given.items()}
    if reading.ids == "map" and all(
        each.sources.size == each.targets.size for each in relations.values()
    ):
        return _joined(
            {
                name: _core.collect_numbers(
                    each.sources, each.targets, _table_options(name, reading)
                )
                for name, each in relations.items()
            },
            reading,
        )
    counts = own | reading.counts("" not in given)
    stated = set(counts)
    for name, edges in relations.items():
        for node_type, ends in zip(
            parts_of(name)[::2], (edges.sources, edges.targets), strict=True
        ):
            if node_type not in stated:
                counts[node_type] = max(
                    counts.get(node_type, 0),
                    min(int(ends.max()) + 1, _MOST_NODES) if ends.size else 0,
                )
    return Upload(
        {name: Nodes(_core.NodeFile(name, count)) for name, count in counts.items()}, relations
    )


def _from_graph_object(data: Any, reading: Reading) -> Upload:
    counts, ends = _frameworks.structure_of(data)
    _check_own_counts({key or "": count for key, count in counts.items()}, reading)
    types = {key: Nodes(_core.NodeFile(key or "", count)) for key, count in counts.items()}
    relations = {key: _edges_between(*each) for key, each in ends.items()}
    of_nodes, of_edges = _frameworks.attributes_of(data)
    for key, store in _frameworks.edge_stores(data).items() if _frameworks.is_pyg(data) else ():
        if "adj_t" in store and (values := _frameworks.values_of(store.adj_t)) is not None:
            name = "edge_weight" if values.dim() == 1 else "edge_attr"
            of_edges[key].setdefault(name, _frameworks.Values(values, 0))
    held = [(types[key].attrs, each) for key, each in of_nodes.items()]
    held += [(relations[key].attrs, each) for key, each in of_edges.items()]
    for packed, attrs in held:
        for name, each in attrs.items():
            if each.can_be_stored():
                packed[name] = pack(each.value, name)
            else:
                _log.warning("hopd: %r is left out: it is no dense array of rows of numbers", name)
    return Upload(
        {key or "": each for key, each in types.items()},
        {relation_name(key) if key else "": each for key, each in relations.items()},
    )
