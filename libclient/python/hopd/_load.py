"""Turns the arguments of `Client.load` into the library's steps, which hopctl takes too."""

import os
from collections.abc import Mapping, Set
from typing import Any

from hopd import _arguments, _core, _frames, _inputs, _remarks
from hopd._errors import ArgumentError, WrongTypeError, spell
from hopd._reading import column_names, is_node_table, named, narrow_types, read_options
from hopd._schema import Schema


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
        options, hot_rows = self._assemble(), str(self._given["hot_rows"] or 0)
        loaded = self._graph.send(
            self._client, name, options, method, owners, hot_rows, self._replicas()
        )
        _remarks.log(self._graph)
        return loaded

    def _read_options(self, data: Any) -> _core.ReadOptions:
        return read_options(self._client, data, self._given)

    def _assemble(self) -> _core.LoadOptions:
        given, graph = self._given, self._graph
        self._add_edge_attrs()
        attrs, splits = self._node_attrs(), self._by_type("splits")
        for place, nodes in enumerate(graph.types):
            self._add_nodes(place, nodes.type, attrs[nodes.type])
            for split, value in named(splits.get(nodes.type, {}), "splits").items():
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
            setattr(options, flag, bool(given.get(flag)))
        for attribute, dtype in narrow_types(given["store"]).items():
            options.store(attribute, dtype)
        _remarks.log(graph)
        return options

    def _replicas(self) -> int:
        return _arguments.whole_number(self._given["replicas"], "replicas", least=1, most=64)

    def _counts(self) -> dict[str, int]:
        given = self._given["num_nodes"]
        by_type = given if isinstance(given, Mapping) else {} if given is None else {"": given}
        return {
            _arguments.text(name, "a node type"): _arguments.whole_number(
                count, "num_nodes", most=_inputs.MOST_NODES
            )
            for name, count in by_type.items()
        }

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
            attrs[owner] = named(each, "node_attrs")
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
            if own is not None and is_meant and not any(map(is_node_table, candidates)):
                raise ArgumentError(
                    f"{key} names a column, but there is no table. Give a path or a frame as "
                    "features."
                )
            columns.append(column_names(own))
        values = [
            (name, self._source(value) if is_node_table(value) else self._pack(value, name))
            for name, value in (self._input.node_attrs.get(owner, {}) | attrs).items()
        ]
        time = self._given["time"] if isinstance(self._given["time"], str) else ""
        self._graph.add_nodes(place, values, columns, time, self._options)

    def _add_edge_attrs(self) -> None:
        given, attrs = self._given["edge_attrs"], self._input.edge_attrs
        if isinstance(given, Mapping):
            for owner, each in given.items() if self._schema.is_typed else [(None, given)]:
                own = attrs.setdefault(self._schema.relation(owner), {})
                own.update(named(each, "edge_attrs"))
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
        if is_node_table(value):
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
