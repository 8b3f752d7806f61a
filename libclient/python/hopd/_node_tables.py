"""One node type's attributes, from files and frames that have the nodes' ids."""

import os
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hopd import _arguments, _core, _frames, _node_frames
from hopd._errors import ArgumentError
from hopd._node_frames import FrameRows
from hopd._paths import existing_paths, is_path, parquet_files

_Kind = _core.AttributeKind


def is_table(value: Any) -> bool:
    return is_path(value) or _frames.is_frame(value)


class Columns(NamedTuple):
    node_id: Any
    feature_columns: Any
    label: Any

    def check_used(self, attrs: dict[str, Any]) -> None:
        tables = attrs.values(), [attrs.get("x")], [attrs.get("y", attrs.get("x"))]
        for what, column, candidates in zip(self._fields, self, tables, strict=True):
            if column is not None and not any(map(is_table, candidates)):
                raise ArgumentError(
                    f"{what} names a column, but there is no table. Give a path or a frame as "
                    "features."
                )


class FromFile(NamedTuple):
    packed: tuple[str, list[int], NDArray[np.uint8]]
    has_dates: bool


class NodeTables:
    """Reads all of them, since each may add nodes. `time` names the one that holds times."""

    def __init__(
        self,
        nodes: _core.NodeFile,
        given: dict[str, Any],
        columns: Columns,
        time: str,
        options: _core.ReadOptions,
    ) -> None:
        self._nodes, self._given, self._time, self._options = nodes, given, time, options
        ids = _column_names(columns.node_id)
        if len(ids) > 1:
            raise ArgumentError("node_id names several columns. Name one.")
        named = {"x": columns.feature_columns, "y": columns.label}
        self._choices = {
            name: _core.ColumnChoice("".join(ids), _column_names(named.get(name)))
            for name in [*named, *given]
        }
        self._numbering = _core.NodeNumbering(nodes, options)
        # The features are read last, to be what the labels have left.
        self._tables = {name: self._read(name) for name in sorted(given, key="x".__eq__)}

    def number_nodes(self, remarks: _core.Remarks) -> NDArray[np.uint32]:
        """Returns the new number of each of the edges' nodes, or nothing if all stay."""
        for name in sorted(self._tables, key=lambda name: (name != "x", name != "y")):
            if (table := self._tables[name]) is not None:
                self._numbering.order_by(table.keys)
        return self._numbering.finish(remarks)

    def by_node(self, name: str, remarks: _core.Remarks) -> Any:
        """Once, after `number_nodes`."""
        table = self._tables.pop(name)
        if isinstance(table, FrameRows):
            return table.by_node(self._numbering, self._nodes.num_nodes)
        if table is not None:
            return FromFile(*self._numbering.by_node(table, name, remarks))
        if self._nodes.mapped:
            raise ArgumentError(
                f"attribute {name!r} gives rows by position, but the graph's ids were mapped. "
                "Give a frame with the ids in its first column, or load with ids='keep'."
            )
        return self._given[name]

    def _read(self, name: str) -> _core.AttributeTable | FrameRows | None:
        """None for an array."""
        value, choice = self._given[name], self._choices[name]
        if not is_table(value):
            self._numbering.expect_array()
            return None
        kind = {self._time: _Kind.times, "x": _Kind.features, "y": _Kind.labels}.get(
            name, _Kind.other
        )
        choice.shares_table = name == "y" and _is_same(value, self._given.get("x"))
        table: _core.AttributeTable | FrameRows
        if is_path(value) and not parquet_files(value):
            table = self._numbering.read_file(os.fsencode(value), kind, choice, self._options)
        else:
            table = _node_frames.read(value, name, kind, choice, self._numbering, self._options)
        if name == "y":
            self._choices["x"].keep_from_features(table.columns, choice.shares_table)
        return table


def _column_names(given: Any) -> list[str]:
    if given is None:
        return []
    several = [given] if isinstance(given, str | int | np.integer) else given
    names = [_arguments.text(str(each), "a column's name") for each in several]
    if not names:
        raise ArgumentError("a list of columns is empty. Name some, or leave it out.")
    return names


def _is_same(table: Any, other: Any) -> bool:
    if not is_path(table) or not is_path(other):
        return table is other
    one, two = (_core.part_files(existing_paths(each))[0] for each in (table, other))
    return os.path.samefile(one, two)  # noqa: PTH121
