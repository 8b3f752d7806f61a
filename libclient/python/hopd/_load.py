"""Turns the arguments of `Client.load` into the library's steps, which hopctl takes too."""

import os
from collections.abc import Mapping, Set
from typing import Any

import numpy as np

from hopd import _arguments, _core, _frames, _inputs, _remarks
from hopd._errors import ArgumentError, WrongTypeError, spell
from hopd._schema import Schema, relation_name

# A name, or a number from 1. For a typed graph, also a dict of those by relation.
Column = str | int | Mapping[Any, str | int] | None


class Load:
    """One call of `Client.load`, whose arguments are in `given`."""

    def __init__(self, client: _core.Client, data: Any, given: dict[str, Any]) -> None:
        self._client, self._given = client, given
        self._sources: dict[int, _core.Source] = {}  # So that a table given twice is read once.
        self._options = self._read_options(data)
        self._input = _inputs.read(data, self._counts(), self._options, given["weight"])
        self._graph = self._input.graph
        self._schema = Schema({each.type: 0 for each in self._graph.types}, self._graph.relations)

    def send(self, name: str, method: bytes, owners: Any) -> _core.Graph:
        given, graph = self._given, self._graph
        self._add_edge_attrs()
        attrs, splits = self._node_attrs(), self._by_type("splits")
        for place, nodes in enumerate(graph.types):
            self._add_nodes(place, nodes.type, attrs[nodes.type])
            for split, value in _named(splits.get(nodes.type, {}), "splits").items():
                self._add_split(place, split, value)
            if nodes.mapped and given["ids"] != "map":
                whose = f"{nodes.type}: " if nodes.type else ""
                why = spell(nodes.why_mapped)
                _remarks.warn(
                    f"{whose}ids mapped {why}. graph.to_index() gives their node numbers."
                )
        self._name_roles()
        if given["reverse"]:
            graph.reverse_edges()
        options = _core.LoadOptions()
        for flag in ("undirected", "coalesce", "overwrite", "temporary"):
            setattr(options, flag, bool(given[flag]))
        _remarks.log(graph)
        hot_rows = str(given["hot_rows"] or 0)
        loaded = graph.send(self._client, name, options, method, owners, hot_rows)
        _remarks.log(graph)
        return loaded

    def _counts(self) -> dict[str, int]:
        given = self._given["num_nodes"]
        by_type = given if isinstance(given, Mapping) else {} if given is None else {"": given}
        return {
            _arguments.text(name, "a node type"): _arguments.whole_number(
                count, "num_nodes", most=_inputs.MOST_NODES
            )
            for name, count in by_type.items()
        }

    def _read_options(self, data: Any) -> _core.ReadOptions:
        given, options = self._given, _core.ReadOptions()
        if (given["src"] is None) != (given["dst"] is None):
            raise ArgumentError("only one of src and dst is given. Give both, or neither.")
        options.ids = _arguments.choice(_core.IdPolicy, given["ids"], "ids")
        options.encoding = _arguments.text(given["encoding"] or "", "encoding")
        options.undirected = bool(given["undirected"])
        options.has_node_tables = any(
            _has_table(given[each]) for each in ("features", "labels", "node_attrs")
        )
        if given["header"] is not None:
            options.header = bool(given["header"])
        if not isinstance(given["edge_attrs"], Mapping | None):
            options.edge_columns = _arguments.names(given["edge_attrs"], "a name in edge_attrs")
        if options.has_node_tables or _has_table(data):
            options.keep_to_limits_of(self._client)

        # Weights or times that name an attribute of the caller's are no column of the edges.
        attrs = _names_in(given["node_attrs"]) | _names_in(given["edge_attrs"])
        by_relation: dict[str, dict[str, Any]] = {"": {}}
        for key in ("src", "dst", "weight", "time", "date_format", "format"):
            value = given[key]
            if isinstance(value, Mapping):
                for relation, own in value.items():
                    by_relation.setdefault(relation_name(relation), {})[key] = own
            elif key not in ("weight", "time") or (_text(value) not in attrs and _has_table(data)):
                by_relation[""][key] = value
        for relation, own in by_relation.items():
            texts = [_text(own.get(key)) for key in ("src", "dst", "weight", "time", "date_format")]
            kind = _arguments.choice(_core.Format, own.get("format") or "auto", "format")
            options.name_columns(relation, texts, kind)
        return options

    def _by_type(self, key: str) -> dict[str, Any]:
        given = self._given[key]
        if given is None or not self._schema.is_typed:
            return {} if given is None else {"": given}
        if not isinstance(given, Mapping):
            raise WrongTypeError(f"the graph is typed. Give {key} as a dict by node type.")
        return {self._schema.node_type(name): value for name, value in given.items()}

    def _node_attrs(self) -> dict[str, dict[str, Any]]:
        attrs: dict[str, dict[str, Any]] = {name: {} for name in self._schema.counts}
        for owner, each in self._by_type("node_attrs").items():
            attrs[owner] = _named(each, "node_attrs")
        for name, key in ("x", "features"), ("y", "labels"):
            for owner, value in self._by_type(key).items():
                if attrs[owner].setdefault(name, value) is not value:
                    raise ArgumentError(f"attribute {name!r} is given twice. Leave one out.")
        return attrs

    def _add_nodes(self, place: int, owner: str, attrs: dict[str, Any]) -> None:
        columns = []
        tables = {
            "node_id": attrs.values(),
            "feature_columns": [attrs.get("x")],
            "label": [attrs.get("y", attrs.get("x"))],
        }
        for key, candidates in tables.items():
            given = self._given[key]
            is_by_type = isinstance(given, Mapping)
            own = self._by_type(key).get(owner) if is_by_type else given
            is_meant = attrs or is_by_type or not self._options.has_node_tables
            if own is not None and is_meant and not any(map(_is_node_table, candidates)):
                raise ArgumentError(
                    f"{key} names a column, but there is no table. Give a path or a frame as "
                    "features."
                )
            columns.append(_column_names(own))
        values = [
            (name, self._source(value) if _is_node_table(value) else self._pack(value, name))
            for name, value in (self._input.node_attrs.get(owner, {}) | attrs).items()
        ]
        time = self._given["time"] if isinstance(self._given["time"], str) else ""
        self._graph.add_nodes(place, values, columns, time, self._options)

    def _add_edge_attrs(self) -> None:
        given, attrs = self._given["edge_attrs"], self._input.edge_attrs
        if isinstance(given, Mapping):
            for owner, each in given.items() if self._schema.is_typed else [(None, given)]:
                own = attrs.setdefault(self._schema.relation(owner), {})
                own.update(_named(each, "edge_attrs"))
        for owner, each in attrs.items():
            for name, value in each.items():
                place = self._schema.relations.index(owner)
                self._graph.add_edge_attr(place, name, self._pack(value, name))
        for name in self._options.edge_columns:
            if self._graph.holds_dates(name) is None:
                raise WrongTypeError(
                    f"edge_attrs names the column {name!r}, but the edges are no data frame or "
                    "Parquet file that has it. Give a dict of arrays."
                )

    def _add_split(self, place: int, name: str, value: Any) -> None:
        if _is_node_table(value):
            self._graph.read_split(place, name, self._source(value), self._options)
            return
        graph, what = self._graph, f"split {name!r}"
        nodes = graph.types[place]
        listed = sorted(value, key=str) if isinstance(value, Set) else value
        array = _arguments.host_array(listed, what)
        if nodes.mapped and array.ndim != 1:
            raise WrongTypeError(f"{what} has the shape {list(array.shape)}. Give a list of ids.")
        if nodes.mapped:
            graph.read_split(place, name, _frames.source_of_arrays(id=array), self._options)
        elif array.ndim != 2 or not graph.add_masks(place, name, _arguments.pack(array, name)):
            graph.add_split(place, name, _arguments.nodes(array, what, nodes.num_nodes))

    def _name_roles(self) -> None:
        """Sets the weight and time attributes, unless a file reader has set them from a column."""
        graph = self._graph
        for role in ("weight", "time"):
            given = self._given[role]
            is_attribute = isinstance(given, str) and graph.holds_dates(given) is not None
            if is_attribute or (given not in (None, {}) and not getattr(graph, f"{role}_attr")):
                setattr(graph, f"{role}_attr", _arguments.text(given, role))
        graph.times_are_dates = graph.times_are_dates or bool(graph.holds_dates(graph.time_attr))

    def _source(self, table: Any) -> _core.Source:
        if id(table) not in self._sources:
            self._sources[id(table)] = _frames.source_of(table)
        return self._sources[id(table)]

    def _pack(self, value: Any, name: str) -> _arguments.Packed:
        if name == self._given["time"] and not _arguments.is_instance(value, "torch", "Tensor"):
            what, date_format = f"attribute {name!r}", self._given["date_format"]
            date_format = date_format if isinstance(date_format, str) else ""
            value = _arguments.read_times(_arguments.host_array(value, what), what, date_format)
        self._input.borrowed.append(packed := _arguments.pack(value, name))
        return packed


def load(client: _core.Client, name: str, data: Any, given: dict[str, Any]) -> _core.Graph:
    partition, method, owners = given["partition"], b"", None
    if _frames.is_path(partition):
        _core.check_partitioner(method := os.fsencode(partition))
    elif partition is not None:
        owners = _arguments.integers(partition, "partition")
    if given["hot_rows"] and not method:
        raise ArgumentError("hot_rows needs a partitioner. Name one with partition=.")
    return Load(client, data, given).send(_arguments.text(name, "name"), method, owners)


def _is_node_table(value: Any) -> bool:
    """A list of strings is one of ids or dates here, and not of part files."""
    return _frames.is_table(value) and not isinstance(value, list)


def _text(column: Any) -> str:
    return "" if column is None else _arguments.text(str(column), "a column's name")


def _column_names(given: Any) -> list[str]:
    if given is None:
        return []
    names = list(map(_text, [given] if isinstance(given, str | int | np.integer) else given))
    if not names:
        raise ArgumentError("a list of columns is empty. Name some, or leave it out.")
    return names


def _named(given: Any, what: str) -> dict[str, Any]:
    if not isinstance(given, Mapping):
        raise WrongTypeError(
            f"{what} holds a {type(given).__name__}. Give a dict by name; "
            "for a typed graph, one for each type or relation."
        )
    return {_arguments.text(name, f"a name in {what}"): value for name, value in given.items()}


def _names_in(attrs: Any) -> set[Any]:
    """Returns the attributes' names, which for a typed graph lie one level down."""
    if not isinstance(attrs, Mapping):
        return set()
    return {
        name
        for key, value in attrs.items()
        for name in (value if isinstance(value, Mapping) else [key])
    }


def _has_table(given: Any) -> bool:
    if isinstance(given, Mapping):
        return any(map(_has_table, given.values()))
    return _frames.is_table(given)
