"""A node attribute, from the columns of a data frame. It follows the rules for files."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hopd import _arguments, _core, _remarks
from hopd._errors import ArgumentError, NodeError, WrongTypeError
from hopd._frames import Frame, nodes_by_id, plain_ids, texts_of

_Kind = _core.AttributeKind


@dataclass
class FrameRows:
    """In the frame's order: the nodes have no numbers yet."""

    what: str
    kind: _core.AttributeKind
    keys: NDArray[np.uint32]
    values: NDArray[Any]
    columns: list[str]

    def by_node(self, numbering: _core.NodeNumbering, num_nodes: int) -> NDArray[Any]:
        """A hole's row is zeros, and a missing label is -1 or NaN."""
        shape, dtype = (num_nodes, *self.values.shape[1:]), self.values.dtype
        if self.kind != _Kind.labels or len(self.keys) == num_nodes or dtype.kind == "M":
            numbering.check_complete(self.keys, self.what)
            rows = np.zeros(shape, dtype)
        elif dtype.kind == "f":
            rows = np.full(shape, np.nan, dtype)
        else:
            rows = np.full(shape, -1, dtype if dtype.kind == "i" else np.int64)
        rows[numbering.numbers_of(self.keys)] = self.values
        return rows


def read(
    table: Any,
    name: str,
    kind: _core.AttributeKind,
    choice: _core.ColumnChoice,
    numbering: _core.NodeNumbering,
    options: _core.ReadOptions,
) -> FrameRows:
    """One column stays flat, except as the features."""
    frame, what = Frame(table, index_first=True), f"the table for {name!r}"
    chosen = _core.choose_columns(frame.names, kind, choice, what)
    _check_rivals(frame, chosen, numbering, what)
    keys = _keys(frame, chosen.id, numbering, what)
    columns = {each: _with_nan(frame.values(each)) for each in chosen.values}
    left_out = [] if choice.shares_table else chosen.left_out
    if kind == _Kind.features and not choice.values:
        left_out += [each for each, values in columns.items() if _has_no_number(values)]
        columns = {each: values for each, values in columns.items() if each not in left_out}
    if not columns:
        raise WrongTypeError(f"in {what}, no column but the ids holds a number. Encode some.")
    if left_out:
        _remarks.warn(f"for {name!r}, left out: column {_listed(frame, sorted(left_out))}")
    is_flat = len(columns) == 1 and kind != _Kind.features
    for each, values in columns.items():
        if is_flat and kind == _Kind.labels:
            columns[each] = _labels(frame, each, what)
        elif kind == _Kind.times:
            columns[each] = _arguments.read_times(values, what, options.date_format)
        elif values.dtype.kind not in ("biufM" if is_flat else "biuf"):
            raise WrongTypeError(
                f"{what} has the column {frame.names[each]!r}, which is not numbers. Encode or "
                f"drop it{', or name the others with feature_columns=' * (name == 'x')}."
            )
    arrays = list(columns.values())
    rows = arrays[0] if is_flat else np.hstack([each.reshape(len(keys), -1) for each in arrays])
    rows = rows.astype(np.float32, copy=False) if kind == _Kind.features else rows
    return FrameRows(what, kind, keys, rows, [frame.names[each] for each in columns])


def members(table: Any, nodes: _core.NodeFile, what: str) -> NDArray[Any]:
    """Of a split: its ids, or all ids with a truth value for each."""
    frame = Frame(table, index_first=True)
    if len(frame.names) == 2 and (mask := frame.values(1)).dtype == np.bool_:
        return nodes_by_id(nodes, frame.values(0)[mask], what)
    chosen = _core.choose_columns(frame.names, _Kind.members, _core.ColumnChoice("", []), what)
    return nodes_by_id(nodes, frame.values(chosen.id), what)


def _listed(frame: Frame, columns: list[int]) -> str:
    return ", ".join(repr(frame.names[each]) for each in columns)


def _keys(
    frame: Frame, column: int, numbering: _core.NodeNumbering, what: str
) -> NDArray[np.uint32]:
    name = frame.names[column]
    try:
        ids = frame.ids(column)
    except (NodeError, WrongTypeError) as error:
        error.args = (f"{error} If the ids are not in {name!r}, name theirs with node_id=.",)
        raise
    if np.can_cast(ids.dtype, np.int64):
        return numbering.keys_of_numbers(_arguments.integers(ids, what), name, what)
    return numbering.keys_of_texts(texts_of(ids), name, what)


def _check_rivals(
    frame: Frame, chosen: _core.NodeColumns, numbering: _core.NodeNumbering, what: str
) -> None:
    def known_nodes(column: int) -> int:
        """0 unless the column could hold the ids."""
        try:
            ids = plain_ids(frame.values(column), what)
        except WrongTypeError:
            return 0
        is_distinct = ids.ndim == 1 and len(set(ids.tolist())) == len(ids)
        return numbering.count_known(texts_of(ids)) if is_distinct else 0

    for rival in chosen.rivals:
        if (count := known_nodes(rival)) and chosen.yields_to(count, known_nodes(chosen.id)):
            raise ArgumentError(
                f"{what} could have its ids in {frame.names[chosen.id]!r} or in "
                f"{frame.names[rival]!r}. Name their column with node_id=."
            )


def _is_missing(value: Any) -> bool:
    is_nan = isinstance(value, float) and np.isnan(value)
    return value is None or is_nan or type(value).__name__ == "NAType"


def _with_nan(values: NDArray[Any]) -> NDArray[Any]:
    """Truth values become objects when one is missing."""
    if values.dtype.kind != "O" or values.ndim != 1:
        return values
    filled = [np.nan if _is_missing(each) else each for each in values]
    return np.array(filled) if all(isinstance(each, int | float) for each in filled) else values


def _is_number(value: Any) -> bool:
    try:
        float(value)
    except (TypeError, ValueError):
        return isinstance(value, list | np.ndarray)
    return not _is_missing(value)


def _has_no_number(values: NDArray[Any]) -> bool:
    if values.dtype.kind in "OUT":
        return not any(map(_is_number, values.tolist()))
    return values.dtype.kind == "M" or (values.dtype.kind == "f" and bool(np.isnan(values).all()))


def _labels(frame: Frame, column: int, what: str) -> NDArray[Any]:
    """Text is read as in a file, and a missing integer is -1."""
    values = frame.values(column)
    if values.ndim == 1 and values.dtype.kind in "OUT":
        cells = texts_of(np.array(["" if _is_missing(each) else each for each in values], object))
        dtype, _, raw = _core.labels_in(cells, frame.names[column], what)
        return raw.view(dtype)
    is_widened = values.dtype.kind == "f" and frame.has_integers(column)
    return np.nan_to_num(values, nan=-1).astype(np.int64) if is_widened else values
