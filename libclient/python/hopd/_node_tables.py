"""One node type's attributes, from files and frames that have the nodes' ids."""

import logging
import os
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hopd import _arguments, _core, _frames
from hopd._errors import ArgumentError, NodeError, WrongTypeError
from hopd._frames import existing_path, is_path

_log = logging.getLogger("hopd")
_Kind = _core.AttributeKind


def log_note(note: str) -> None:
    """One of those that hopctl prints. No one must miss that data were left out."""
    is_loss = "left out" in note or "taken for a title" in note
    _log.log(logging.WARNING if is_loss else logging.INFO, "hopd: %s", note)


def _is_table(value: Any) -> bool:
    return is_path(value) or _frames.is_frame(value)


class Columns(NamedTuple):
    node_id: Any
    feature_columns: Any
    label: Any

    def check_used(self, attrs: dict[str, Any]) -> None:
        tables = attrs.values(), [attrs.get("x")], [attrs.get("y", attrs.get("x"))]
        for what, column, candidates in zip(self._fields, self, tables, strict=True):
            if column is not None and not any(map(_is_table, candidates)):
                raise ArgumentError(
                    f"{what} names a column, but there is no table. Give a path or a frame as "
                    "features."
                )


@dataclass
class FromFile:
    packed: tuple[str, list[int], NDArray[np.uint8]]


class NodeTables:
    def __init__(
        self,
        nodes: _core.NodeFile,
        given: dict[str, Any],
        columns: Columns,
        options: _core.ReadOptions,
    ) -> None:
        self._nodes, self._given, self._options = nodes, given, options
        ids = _column_names(columns.node_id)
        if len(ids) > 1:
            raise ArgumentError("node_id names several columns. Name one.")
        self._other = _core.ColumnChoice("".join(ids), [])
        self._choices = {
            "x": _core.ColumnChoice("".join(ids), _column_names(columns.feature_columns)),
            "y": _core.ColumnChoice("".join(ids), _column_names(columns.label)),
        }

    def read(self, name: str) -> Any:
        """Its rows, by node."""
        value = self._given[name]
        if not _is_table(value):
            if self._nodes.mapped:
                raise ArgumentError(
                    f"attribute {name!r} gives rows by position, but the graph's ids were mapped. "
                    "Give a frame with the ids in its first column, or load with ids='keep'."
                )
            return value
        kind = {"x": _Kind.features, "y": _Kind.labels}.get(name, _Kind.other)
        choice = self._choices.get(name, self._other)
        rows: Any
        if is_path(value) and not _frames.is_parquet(path := existing_path(value)):
            packed, note, columns = self._nodes.read_attribute(path, kind, choice, self._options)
            log_note(f"for {name!r}, {note.partition(' from ')[2]}")
            rows = FromFile(packed)
        else:
            rows, columns = self._join(_frames.Frame(_with_index(value)), name, kind, choice)
        if name == "y":
            self._choices["x"].keep_from_features(columns, _is_same(value, self._given.get("x")))
        return rows

    def _join(
        self, frame: _frames.Frame, name: str, kind: _core.AttributeKind, choice: _core.ColumnChoice
    ) -> tuple[NDArray[Any], list[str]]:
        """One column stays flat, except as the features."""
        what = f"the table for {name!r}"
        chosen = _core.choose_columns(frame.names, kind, choice)
        for rival in chosen.rivals:
            if self._holds_each_node(frame.values(rival)):
                raise ArgumentError(
                    f"{what} could have its ids in {frame.names[chosen.id]!r} or in "
                    f"{frame.names[rival]!r}. Name their column with node_id=."
                )
        remedy = f"If the ids are not in {frame.names[chosen.id]!r}, name theirs with node_id=."
        try:
            found = _frames.nodes_by_id(self._nodes, frame.values(chosen.id), what)
        except (NodeError, WrongTypeError) as error:
            error.args = (f"{error} {remedy}",)
            raise
        counts = np.bincount(found, minlength=self._nodes.num_nodes)
        if (counts != 1).any():
            raise ArgumentError(
                f"{what} lacks {(counts == 0).sum()} node(s), and repeats {(counts > 1).sum()}. "
                f"Give one row for each. {remedy}"
            )
        if left_out := [frame.names[each] for each in chosen.left_out]:
            log_note(f"for {name!r}, left out, as no features: {left_out}")
        is_flat = len(chosen.values) == 1 and name != "x"
        columns = [_with_nan(frame.values(each)) for each in chosen.values]
        if is_flat and name == "y" and columns[0].dtype.kind in "OUT":
            columns[0] = _classes(columns[0])
        for column, values in zip(chosen.values, columns, strict=True):
            if values.dtype.kind not in ("biufM" if is_flat else "biuf"):
                raise WrongTypeError(
                    f"{what} has the column {frame.names[column]!r}, which is not numbers. Encode "
                    f"or drop it{', or name the others with feature_columns=' * (name == 'x')}."
                )
        rows = (columns[0] if is_flat else np.column_stack(columns))[np.argsort(found)]
        return (
            rows.astype(np.float32, copy=False) if name == "x" else rows,
            [frame.names[each] for each in chosen.values],
        )

    def _holds_each_node(self, ids: NDArray[Any]) -> bool:
        try:
            return ids.ndim == 1 and len(
                np.unique(_frames.nodes_by_id(self._nodes, ids, ""))
            ) == len(ids)
        except (NodeError, WrongTypeError):
            return False


def _column_names(given: Any) -> list[str]:
    if given is None:
        return []
    several = [given] if isinstance(given, str | int | np.integer) else given
    names = [_arguments.text(str(each), "a column's name") for each in several]
    if not names:
        raise ArgumentError("a list of columns is empty. Name some, or leave it out.")
    return names


def _is_same(table: Any, other: Any) -> bool:
    if is_path(table) and is_path(other):
        return os.path.samefile(table, existing_path(other))  # noqa: PTH121
    return table is other


def _with_index(table: Any) -> Any:
    """After `set_index`, pandas keeps the ids outside the columns."""
    if not _arguments.is_instance(table, "pandas", "DataFrame") or table.index.name is None:
        return table
    return table if table.index.name in table.columns else table.reset_index()


def _is_missing(value: Any) -> bool:
    is_nan = isinstance(value, float) and np.isnan(value)
    return value is None or is_nan or type(value).__name__ == "NAType"


def _with_nan(values: NDArray[Any]) -> NDArray[Any]:
    """Truth values become objects when one is missing."""
    if values.dtype.kind != "O" or values.ndim != 1:
        return values
    filled = [np.nan if _is_missing(each) else each for each in values]
    return np.array(filled) if all(isinstance(each, int | float) for each in filled) else values


def _classes(words: NDArray[Any]) -> NDArray[np.int64]:
    """Numbered in sorted order, as in a file."""
    known = np.array([not _is_missing(each) for each in words], bool)
    classes = np.full(len(words), -1)
    classes[known] = np.unique(words[known].astype(str), return_inverse=True)[1]
    return classes
