"""Turns the arguments of `Graph.update` into the library's steps, which hopctl takes too."""

from collections.abc import Callable, Mapping, Set
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from hopd import _arguments, _core, _frames, _remarks
from hopd._errors import ArgumentError, WrongTypeError
from hopd._reading import column_names, is_node_table, named, narrow_types, read_options

if TYPE_CHECKING:
    from hopd._graph import Graph

_OwnIds = NDArray[Any] | list[str]


def _own_ids(given: Any, what: str) -> _OwnIds:
    """Returns integers as an array, and any other ids as text."""
    if isinstance(given, str | bytes):
        raise WrongTypeError(f"{what} is {given!r}. Give a list of ids.")
    array = _arguments.host_array(sorted(given, key=str) if isinstance(given, Set) else given, what)
    if array.ndim != 1 or array.dtype.kind not in "OUT":
        return _arguments.integers(array, what)
    # NumPy would turn the None or the 1.5 among a list's strings into text too.
    values = given if isinstance(given, list | tuple) else array.tolist()
    for each in values:
        if not isinstance(each, str | int | np.integer):
            raise WrongTypeError(f"{what} holds {each!r}, which is no id. Give text or integers.")
    return [_arguments.text(str(each), "an id") for each in values]


def _ends_in(edges: Any, what: str) -> tuple[Any, Any]:
    if hasattr(edges, "tocoo"):
        entries = edges.tocoo()
        return entries.row, entries.col
    if isinstance(edges, tuple) and len(edges) == 2:
        return ([edges[0]], [edges[1]]) if _is_one_value(edges[0]) else edges
    is_list = isinstance(edges, list)
    if is_list and all(isinstance(each, tuple) and len(each) == 2 for each in edges):
        return [each[0] for each in edges], [each[1] for each in edges]
    array = np.array(edges, object) if is_list else _arguments.host_array(edges, what)
    if array.ndim != 2 or 2 not in array.shape:
        raise WrongTypeError(
            f"{what} has the shape {list(array.shape)}. Give a [2, E] or [E, 2] array, a list of "
            "(source, target) tuples, a sparse matrix, a data frame or a path."
        )
    sources, targets = array if len(array) == 2 else array.T
    return (sources.tolist(), targets.tolist()) if is_list else (sources, targets)


def _has_ids(value: Any) -> bool:
    return isinstance(value, tuple) and len(value) == 2 and not _is_one_value(value[0])


def _is_one_value(value: Any) -> bool:
    return isinstance(value, str) or not hasattr(value, "__len__")


def _is_column(value: Any) -> bool:
    return isinstance(value, str | int)


class _Update:
    """One call of `Graph.update`, whose arguments are in `given`."""

    def __init__(self, graph: "Graph", given: dict[str, Any]) -> None:
        self._graph, self._given, self._schema = graph, given, graph._schema
        self._builder = _core.UpdateBuilder(graph._graph)
        self._borrowed: list[Any] = []
        self._sources: dict[int, _core.Source] = {}  # So that a table given twice is read once.
        self._added = self._by_relation("add_edges")
        self._counts: dict[str, int] = {}  # Of the edges that arrays add, by relation.
        self._options: _core.ReadOptions | None = None

    def send(self) -> _core.Graph:
        for relation, edges in self._by_relation("remove_edges").items():
            self._change_edges(relation, edges, "remove_edges")
        for relation, edges in self._added.items():
            self._change_edges(relation, edges, "add_edges")
        self._change_nodes()
        self._set_edge_attrs()
        self._set_node_attrs()
        for attribute, dtype in narrow_types(self._given["store"]).items():
            self._builder.store(attribute, dtype)
        _remarks.log(self._builder)
        return self._builder.send()

    def _by_owner(self, key: str, resolve: Callable[[Any], str], nested: bool) -> dict[str, Any]:
        """`nested` if the argument is a dict by name even for a plain graph."""
        given = self._given[key]
        if given is None:
            return {}
        if not isinstance(given, Mapping) or (nested and not self._schema.is_typed):
            return {resolve(None): given}
        by_name = {resolve(name): value for name, value in given.items()}
        if len(by_name) < len(given):
            raise ArgumentError(f"{key} names a node type or a relation twice. Name each once.")
        return by_name

    def _by_relation(self, key: str, nested: bool = False) -> dict[str, Any]:
        def resolve(name: Any) -> str:
            is_plainly_meant = name is None and key in ("weight", "time") and len(self._added) == 1
            return next(iter(self._added)) if is_plainly_meant else self._schema.relation(name)

        return self._by_owner(key, resolve, nested)

    def _by_type(self, key: str, nested: bool = False) -> dict[str, Any]:
        return self._by_owner(key, self._schema.node_type, nested)

    def _read_options(self) -> _core.ReadOptions:
        if self._options is None:
            given = self._given | {"node_attrs": None}
            for key in "weight", "time":
                if isinstance(value := given[key], Mapping):
                    given[key] = {name: each for name, each in value.items() if _is_column(each)}
                elif not _is_column(value):
                    given[key] = None
            for key in "src", "dst", "weight", "time", "date_format", "format":
                if isinstance(value := given[key], Mapping):
                    given[key] = {self._schema.relation(name): each for name, each in value.items()}
            self._options = read_options(self._graph.client._client, self._added, given)
        return self._options

    def _source(self, table: Any) -> _core.Source:
        if id(table) not in self._sources:
            self._sources[id(table)] = _frames.source_of(table)
        return self._sources[id(table)]

    def _keep(self, value: Any) -> Any:
        self._borrowed.append(value)
        return value

    def _change_edges(self, relation: str, edges: Any, what: str) -> None:
        removes, reverse = what == "remove_edges", bool(self._given["reverse"])
        if _frames.is_table(edges):
            source = self._source(edges)
            self._builder.read_edges(removes, relation, source, self._read_options(), reverse)
            return
        ends = [self._keep(_own_ids(each, what)) for each in _ends_in(edges, what)]
        self._builder.change_edges(removes, relation, *(ends[::-1] if reverse else ends))
        if not removes:
            self._counts[relation] = len(ends[0])

    def _nodes(self, given: Any, what: str, owner: str) -> _OwnIds:
        if is_node_table(given):
            return self._builder.read_ids(owner, self._source(given), self._read_options())
        if not isinstance(given, Set) and _arguments.host_array(given, what).dtype == np.bool_:
            given = self._graph.to_ids(self._schema.nodes(given, what, owner), owner)
        ids: _OwnIds = self._keep(_own_ids(given, what))
        return ids

    def _change_nodes(self) -> None:
        for owner, given in self._by_type("erase_nodes").items():
            self._builder.erase_nodes(owner, self._nodes(given, "erase_nodes", owner))
        for owner, given in self._by_type("add_nodes").items():
            if isinstance(given, int | float | np.number):
                self._builder.add_count(owner, _arguments.whole_number(given, "add_nodes"))
            else:
                self._builder.add_nodes(owner, self._nodes(given, "add_nodes", owner))

    def _rows(self, name: str, value: Any, held: Any) -> tuple[_arguments.Packed, bool]:
        """Returns the rows, and whether they are Python's own numbers, which have no set type."""
        is_list = isinstance(value, list | tuple)
        what, date_format = f"attribute {name!r}", self._given["date_format"]
        if name == self._graph.time_attr and not _arguments.is_instance(value, "torch", "Tensor"):
            date_format = date_format if isinstance(date_format, str) else ""
            value = _arguments.read_times(_arguments.host_array(value, what), what, date_format)
        elif is_list and held is not None and held.dtype == "float32":
            array = _arguments.host_array(value, what)
            is_finite = array.dtype.kind in "if" and np.all(np.abs(array) < np.finfo("f").max)
            value = array.astype(np.float32) if is_finite else array
        return self._keep(_arguments.pack(value, name)), is_list

    def _edge_attrs(self) -> dict[str, dict[str, Any]]:
        attrs: dict[str, dict[str, Any]] = {}
        if isinstance(self._given["edge_attrs"], Mapping):
            for relation, each in self._by_relation("edge_attrs", nested=True).items():
                attrs[relation] = named(each, "edge_attrs")
        for role in "weight", "time":
            has_tables = len(self._counts) < len(self._added)
            if has_tables and _is_column(self._given[role]):
                continue
            for relation, value in self._by_relation(role).items():
                if relation in self._added and relation not in self._counts and _is_column(value):
                    continue
                name = self._attribute_of(role, relation)
                if _is_one_value(value) and relation in self._counts:
                    value = [value] * self._counts[relation]
                if attrs.setdefault(relation, {}).setdefault(name, value) is not value:
                    raise ArgumentError(f"attribute {name!r} is given twice. Leave one out.")
        return attrs

    def _attribute_of(self, role: str, relation: str) -> str:
        graph = self._graph
        name: str | None = getattr(graph, f"{role}_attr")
        if name is None:
            raise ArgumentError(
                f"graph {graph.name!r} has no {role}s, and an update cannot give it any. Load it "
                f"again with {role}=."
            )
        if name not in graph._relations[relation].attrs:
            raise ArgumentError(
                f"those edges of graph {graph.name!r} have no {role}s of their own. Leave out "
                f"{role}; the nodes' times are the node attribute {graph.time_attr!r}."
            )
        return name

    def _set_edge_attrs(self) -> None:
        for relation, attrs in self._edge_attrs().items():
            for name, value in attrs.items():
                if value is None:
                    self._builder.drop_edge_attr(relation, name)
                    continue
                ids, values = value if _has_ids(value) else (None, value)
                ids = ids if ids is None else self._keep(_arguments.integers(ids, "edge ids"))
                held = self._graph._relations[relation].attrs.get(name)
                rows, converts = self._rows(name, values, held)
                self._builder.set_edge_rows(relation, name, rows, ids, converts)

    def _node_attrs(self) -> dict[str, dict[str, Any]]:
        by_type = self._by_type("node_attrs", nested=True)
        attrs = {owner: named(each, "node_attrs") for owner, each in by_type.items()}
        for name, key in ("x", "features"), ("y", "labels"):
            for owner, value in self._by_type(key).items():
                if attrs.setdefault(owner, {}).setdefault(name, value) is not value:
                    raise ArgumentError(f"attribute {name!r} is given twice. Leave one out.")
        return attrs

    def _read_node_tables(self, owner: str, tables: dict[str, Any]) -> None:
        columns = []
        for key in "node_id", "feature_columns", "label":
            given = self._given[key]
            own = self._by_type(key).get(owner) if isinstance(given, Mapping) else given
            columns.append(column_names(own))
        sources = [(name, self._source(table)) for name, table in tables.items()]
        self._builder.read_node_tables(owner, sources, columns, self._read_options())

    def _set_node_attrs(self) -> None:
        for owner, attrs in self._node_attrs().items():
            if tables := {name: each for name, each in attrs.items() if is_node_table(each)}:
                self._read_node_tables(owner, tables)
            for name, value in attrs.items():
                if value is None:
                    self._builder.drop_node_attr(owner, name)
                elif name not in tables:
                    ids, values = value if _has_ids(value) else (None, value)
                    ids = ids if ids is None else self._nodes(ids, f"the ids of {name!r}", owner)
                    held = self._graph._types[owner].attrs.get(name)
                    rows, converts = self._rows(name, values, held)
                    self._builder.set_node_rows(owner, name, rows, ids, converts)
        for owner, splits in self._by_type("splits", nested=True).items():
            for name, given in named(splits, "splits").items():
                if given is None:
                    self._builder.drop_split(owner, name)
                else:
                    self._builder.set_split(owner, name, self._nodes(given, repr(name), owner))


def update(newest: "Graph", given: dict[str, Any]) -> _core.Graph:
    return _Update(newest, given).send()
