"""A graph on its way to the daemon."""

import os
from collections.abc import Iterable, Mapping, Set
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hopd import _arguments, _core, _frames, _node_frames, _remarks
from hopd._errors import ArgumentError, WrongTypeError
from hopd._node_tables import Columns, FromFile, NodeTables, is_table
from hopd._paths import is_path, parquet_files
from hopd._schema import Schema, parts_of

# Its type's name, its shape, and its bytes.
Packed = tuple[str, list[int], NDArray[np.uint8]]


def pack(value: Any, name: str) -> Packed:
    what = f"attribute {name!r}"
    dtype = None
    if _arguments.is_instance(value, "torch", "Tensor") and str(value.dtype) == "torch.bfloat16":
        import torch

        dtype, value = "bfloat16", value.detach().view(torch.int16)
    array = _arguments.dates_as_numbers(_arguments.host_array(value, what), what)
    dtype = dtype or array.dtype.name
    if dtype != "bfloat16" and (array.dtype.kind not in "biuf" or array.dtype.itemsize > 8):
        raise WrongTypeError(
            f"{what} holds {array.dtype}. Give truth values, or real numbers of up to 64 bits."
        )
    flat = np.ascontiguousarray(array, array.dtype.newbyteorder("=")).reshape(-1)
    return dtype, list(array.shape), flat.view(np.uint8)


@dataclass
class Nodes:
    file: _core.NodeFile  # Their type, their count, their holes, and any id map.
    attrs: dict[str, Packed] = field(default_factory=dict)
    splits: dict[str, NDArray[Any]] = field(default_factory=dict)

    def add_splits(
        self, given: Mapping[str, Any], options: _core.ReadOptions, remarks: _core.Remarks
    ) -> None:
        for name, packed in self.attrs.items():
            self.splits |= self.file.splits_in_mask(name, *packed)
        for name, value in given.items():
            what = f"split {name!r}"
            if is_path(value) and not parquet_files(value):
                self.splits[name] = self.file.read_nodes(os.fsencode(value), options, remarks)
            elif is_table(value):
                self.splits[name] = _node_frames.members(value, self.file, what)
            else:
                listed = sorted(value, key=str) if isinstance(value, Set) else value
                self.splits |= self._splits_in(_arguments.host_array(listed, what), name, what)

    def _splits_in(self, array: NDArray[Any], name: str, what: str) -> dict[str, NDArray[Any]]:
        if self.file.mapped and array.ndim == 1:
            return {name: _frames.nodes_by_id(self.file, array, what)}
        if self.file.mapped:
            raise WrongTypeError(f"{what} has the shape {list(array.shape)}. Give a list of ids.")
        several = array.ndim == 2 and self.file.splits_in_mask(f"{name}_mask", *pack(array, name))
        return several or {name: _arguments.nodes(array, what, self.file.num_nodes)}


@dataclass
class Edges:
    sources: NDArray[Any]
    targets: NDArray[Any]
    attrs: dict[str, Packed] = field(default_factory=dict)
    frame: _frames.Frame | None = None  # The one that they came from.
    date_format: str = ""  # Of its times.


@dataclass
class Upload:
    """The methods take a plain graph's arguments; or a typed one's, by type or by relation."""

    types: dict[str, Nodes]
    relations: dict[str, Edges]
    file: _core.GraphFile | None = None  # It has given up its arrays.
    dates: set[str] = field(default_factory=set)  # The attributes that were.
    remarks: _core.Remarks = field(default_factory=_core.Remarks)

    def add_node_attrs(
        self,
        features: Any,
        labels: Any,
        more: Any,
        columns: Columns,
        time: Any,
        options: _core.ReadOptions,
    ) -> None:
        """Also adds the nodes that only a table has, and gives all their final numbers."""
        given = {
            owner: dict(_named(attrs, "node_attrs"))
            for owner, attrs in self._by_type(more, "node_attrs")
        }
        for name, what, values in ("x", "features", features), ("y", "labels", labels):
            for owner, value in self._by_type(values, what):
                if given.setdefault(owner, {}).setdefault(name, value) is not value:
                    raise ArgumentError(f"attribute {name!r} is given twice. Leave one out.")
        for what, each in columns._asdict().items():
            for owner, _ in self._by_type(each, what) if isinstance(each, Mapping) else ():
                given.setdefault(owner, {})
        if not given:
            columns.check_used({})
        for owner, attrs in given.items():
            own = (
                dict(self._by_type(each, "")).get(owner) if isinstance(each, Mapping) else each
                for each in columns
            )
            self._add_tables(owner, attrs, Columns(*own), time, options)
        for owner in self.types:
            if owner not in given:
                self._add_tables(owner, {}, Columns(None, None, None), time, options)

    def _add_tables(
        self,
        owner: str,
        attrs: dict[str, Any],
        columns: Columns,
        time: Any,
        options: _core.ReadOptions,
    ) -> None:
        columns.check_used(attrs)
        if columns.label is not None:
            attrs.setdefault("y", attrs.get("x"))
        nodes = self.types[owner]
        tables = NodeTables(
            nodes.file, attrs, columns, time if isinstance(time, str) else "", options
        )
        self._renumber(owner, tables.number_nodes(self.remarks))
        for name in attrs:
            value = tables.by_node(name, self.remarks)
            if isinstance(value, FromFile):
                nodes.attrs[name] = value.packed
                self.dates |= {name} if value.has_dates else set()
            else:
                nodes.attrs[name] = self._pack(value, name, name == time, options.date_format)

    def _renumber(self, owner: str, numbers: NDArray[np.uint32]) -> None:
        for name, edges in self.relations.items() if numbers.size else ():
            source_type, _, target_type = parts_of(name)
            edges.sources = numbers[edges.sources] if source_type == owner else edges.sources
            edges.targets = numbers[edges.targets] if target_type == owner else edges.targets

    def add_edge_attrs(self, given: Mapping[Any, Any] | Iterable[str] | None, time: Any) -> None:
        if given is None:
            return
        if not isinstance(given, Mapping):
            for name in _arguments.names(given, "a name in edge_attrs"):
                self._add_column(name, "time" if name == time else "")
            return
        schema = self._schema()
        for owner, attrs in given.items() if schema.is_typed else [(None, given)]:
            edges = self.relations[schema.relation(owner)]
            edges.attrs |= {
                name: self._pack(value, name, name == time, edges.date_format)
                for name, value in _named(attrs, "edge_attrs")
            }

    def add_splits(self, given: Any, options: _core.ReadOptions) -> None:
        by_type = dict(self._by_type(given, "splits"))
        for owner, nodes in self.types.items():
            nodes.add_splits(dict(_named(by_type.get(owner, {}), "splits")), options, self.remarks)

    def log_remarks(self) -> None:
        if self.file is not None:
            _remarks.log(self.file.remarks)
        _remarks.log(self.remarks)
        unused = {
            tuple(each.frame.unused_names()) for each in self.relations.values() if each.frame
        }
        for names in sorted(filter(None, unused)):
            _remarks.warn(
                f"left out: column {', '.join(map(repr, names))}. Keep any with edge_attrs=, "
                "weight= or time="
            )

    def turn_round(self) -> None:
        self.relations = {
            ":".join(parts_of(name)[::-1]) if name else "": Edges(
                each.targets, each.sources, each.attrs, each.frame
            )
            for name, each in self.relations.items()
        }

    def roles(self, weight: _frames.Column, time: _frames.Column) -> tuple[str, str, bool]:
        """The attributes that hold the weights and the times, and whether those are dates."""
        file = self.file
        weights = self._attribute_for("weight", weight, file.weight_attr if file else "")
        times = self._attribute_for("time", time, file.time_attr if file else "")
        return (
            weights,
            times,
            times in self.dates or bool(file and file.times_are_dates and times == file.time_attr),
        )

    def _attribute_for(self, role: str, given: _frames.Column, read_from_file: str) -> str:
        parts: list[Nodes | Edges] = [*self.types.values(), *self.relations.values()]
        if isinstance(given, str) and any(given in each.attrs for each in parts):
            return given
        if given is None or read_from_file:
            return read_from_file
        if isinstance(given, Mapping):
            for name, edges in self.relations.items():
                if edges.frame and (column := _frames.column_for(name, given)) is not None:
                    values = edges.frame.edge_values(column)
                    edges.attrs[role] = self._pack(values, role, role == "time", edges.date_format)
            return role if given else ""
        if any(each.frame for each in self.relations.values()):
            return self._add_column(given, role)
        return _arguments.text(given, "weight or time")

    def _add_column(self, column: str | int, role: str) -> str:
        """From each frame that has it."""
        framed = [(each, each.frame) for each in self.relations.values() if each.frame]
        if not framed:
            raise WrongTypeError(
                "edge_attrs names columns, but the edges are no data frame or Parquet file. "
                "Give a dict of arrays."
            )
        having = [pair for pair in framed if pair[1].has(column)] or framed
        name = having[0][1].names[having[0][1].find(column)]
        for edges, frame in having:
            values = frame.edge_values(column) if role else frame.values(frame.find(column))
            edges.attrs[name] = self._pack(values, name, role == "time", edges.date_format)
        return name

    def _schema(self) -> Schema:
        return Schema(
            {name: each.file.num_nodes for name, each in self.types.items()}, list(self.relations)
        )

    def _by_type(self, given: Any, what: str) -> list[tuple[str, Any]]:
        schema = self._schema()
        if given is None or not schema.is_typed:
            return [] if given is None else [("", given)]
        if not isinstance(given, Mapping):
            raise WrongTypeError(f"the graph is typed. Give {what} as a dict by node type.")
        return [(schema.node_type(name), value) for name, value in given.items()]

    def _pack(self, value: Any, name: str, is_time: bool, date_format: str = "") -> Packed:
        if is_time and not _arguments.is_instance(value, "torch", "Tensor"):
            what = f"attribute {name!r}"
            value = _arguments.read_times(_arguments.host_array(value, what), what, date_format)
        if getattr(getattr(value, "dtype", None), "kind", None) == "M":
            self.dates.add(name)
        return pack(value, name)


def _named(given: Any, what: str) -> list[tuple[str, Any]]:
    if not isinstance(given, Mapping):
        raise WrongTypeError(
            f"{what} holds a {type(given).__name__}. Give a dict by name; "
            "for a typed graph, one for each type or relation."
        )
    return [(_arguments.text(name, f"a name in {what}"), value) for name, value in given.items()]
