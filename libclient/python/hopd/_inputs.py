"""From whatever `Client.load` is given to its nodes and edges."""

import os
import tempfile
from collections.abc import Mapping
from typing import Any

import numpy as np

from hopd import _arguments, _core, _frames, _frameworks, _networkx, _remarks
from hopd._errors import ArgumentError, WrongTypeError
from hopd._frames import column_for
from hopd._paths import existing_paths, is_paths, parquet_files
from hopd._reading import MOST_NODES, Reading
from hopd._schema import parts_of, relation_name
from hopd._upload import Edges, Nodes, Upload, pack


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
        paths = [(name, existing_paths(each)) for name, each in given.items()]
        options = reading.file_options(typed)
        return _from_file(
            _core.read_relations(paths, options, reading.counts(True))
            if typed
            else _core.read_graph(paths[0][1], options)
        )
    if reading.header is not None:
        raise ArgumentError("header is for text files. Leave it out.")
    formats = {reading.format_for(name).name for name in given}
    if kinds == {"frame"} and formats == {"triples"} and not typed:
        return _from_triples(_frames.Frame(data), reading)
    for name in sorted(formats - {"auto", "edges"}):
        raise ArgumentError(f"format={name!r} is for one file's text. Leave it out.")
    if kinds == {"frame"}:
        return _from_frames({name: _frames.Frame(each) for name, each in given.items()}, reading)
    if reading.options(typed).source_column:
        raise ArgumentError("src and dst name columns of a file or a data frame. Leave them out.")
    if _arguments.is_instance(data, "networkx", "Graph"):
        return _from_networkx(data, reading)
    if _frameworks.is_pyg(data) or _frameworks.is_dgl(data):
        return _from_graph_object(data, reading)
    return _from_arrays(given, reading)


def _kind_of(data: Any) -> str:
    if is_paths(data):
        return "frame" if parquet_files(data) else "file"
    return "frame" if _frames.is_frame(data) else "array"


def _from_file(file: _core.GraphFile) -> Upload:
    dates = set(file.dated_attributes())
    types = {each[0].type: Nodes(*each) for each in file.take_types()}
    relations = {name: Edges(*rest) for name, *rest in file.take_relations()}  # type: ignore[arg-type]
    return Upload(types, relations, file, dates)


def _from_networkx(graph: Any, reading: Reading) -> Upload:
    with tempfile.NamedTemporaryFile(prefix="hopd-") as archive:
        try:
            _networkx.write_archive(graph, archive)
        except ValueError as error:
            raise ArgumentError(f"the NetworkX graph: {error}.") from None
        archive.flush()
        return _from_file(_core.read_networkx_archive(os.fsencode(archive.name), reading.options()))


def _joined(tables: dict[str, _core.GraphFile], reading: Reading) -> Upload:
    if "" in tables:
        return _from_file(tables[""])
    return _from_file(
        _core.join_tables(list(tables.items()), reading.options(True), reading.counts(True))
    )


def _table_options(relation: str, reading: Reading) -> _core.ReadOptions:
    options = reading.options(bool(relation))
    if relation:
        options.leave_ids_undecided()
    return options


def _from_frames(frames: dict[str, _frames.Frame], reading: Reading) -> Upload:
    ends = {
        name: frame.ends(column_for(name, reading.src), column_for(name, reading.dst), name)
        for name, frame in frames.items()
    }
    upload = _joined(
        {
            name: each.edges(ends[name], _table_options(name, reading))
            for name, each in frames.items()
        },
        reading,
    )
    for name, frame in frames.items():
        upload.relations[name].frame = frame
        upload.relations[name].date_format = reading.date_format_for(name)
    if "" not in frames:
        return upload
    if (
        not (upload.relations[""].sources.size or reading.has_node_tables)
        and reading.num_nodes is None
    ):
        raise ArgumentError("the table has no rows. For a graph without edges, give num_nodes=.")
    names = [frames[""].names[each] for each in ends[""]]
    has_numbers = frames[""].values(ends[""][0]).dtype.kind in "iuf"
    if has_numbers and (warning := _core.warning_of_two_kinds(*names)):
        _remarks.warn(warning)
    return upload


def _from_triples(frame: _frames.Frame, reading: Reading) -> Upload:
    """Like those of a file, the relations are in order of first appearance."""
    head, middle, tail = frame.triple_columns(
        column_for("", reading.src), column_for("", reading.dst)
    )
    upload = _from_file(frame.edges((head, tail), reading.options()))
    rows: dict[str, list[int]] = {}
    for row, name in enumerate(_frames.texts_of(frame.ids(middle))):
        rows.setdefault(name, []).append(row)
    if not rows:
        raise ArgumentError("the table has no rows. Give a head, a relation and a tail in each.")
    nodes, edges = upload.types.pop(""), upload.relations.pop("")
    nodes.file.type = node_type = "entity"
    upload.types[node_type] = nodes
    for name, each in rows.items():
        upload.relations[f"{node_type}:{name}:{node_type}"] = Edges(
            edges.sources[each],
            edges.targets[each],
            frame=frame.only_rows(np.array(each)),
            date_format=reading.date_format_for(""),
        )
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
        remarks = _core.Remarks()
        remarks.warn_of_zeros(entries.data.size - int(np.count_nonzero(entries.data)))
        _remarks.log(remarks)
        if isinstance(reading.weight, str):
            edges.attrs[reading.weight] = pack(entries.data, reading.weight)
        return edges
    if isinstance(data, tuple) and len(data) == 2:
        return _edges_between(*data)
    array = _arguments.host_array(data, "data")
    if array.ndim == 2 and array.dtype.kind in "UT":
        raise WrongTypeError("data holds text, and an array's ids are numbers. Give a data frame.")
    if array.ndim != 2 or 2 not in array.shape:
        found = f"an array of the shape {list(array.shape)}" if array.ndim else type(data).__name__
        raise WrongTypeError(
            f"data is {found}. Give a path, a [2, E] or [E, 2] array, a sparse matrix, a data "
            "frame, a dict of those by relation, or a PyG, DGL or NetworkX graph."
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
                    min(int(ends.max()) + 1, MOST_NODES) if ends.size else 0,
                )
    types = {name: Nodes(_core.NodeFile(name, count)) for name, count in counts.items()}
    for name in counts.keys() - stated:
        types[name].file.allow_more()
    return Upload(types, relations)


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
                _remarks.warn(f"{name!r} is left out: it is no dense array of rows of numbers")
    return Upload(
        {key or "": each for key, each in types.items()},
        {relation_name(key) if key else "": each for key, each in relations.items()},
    )
