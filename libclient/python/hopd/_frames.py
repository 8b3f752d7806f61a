"""Tables of pandas, Polars and Arrow, and Parquet files."""

import copy
from collections.abc import Mapping
from decimal import Decimal
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hopd import _arguments, _core
from hopd._arguments import is_instance
from hopd._errors import ArgumentError, NodeError, WrongTypeError
from hopd._paths import parquet_files
from hopd._schema import relation_name

# A name, or a number from 1. For a typed graph, also a dict of those by relation.
Column = str | int | Mapping[Any, str | int] | None


def column_for(relation: str, given: Column) -> str | int | None:
    if not isinstance(given, Mapping):
        return given
    return {relation_name(name): each for name, each in given.items()}.get(relation)


def is_frame(value: object) -> bool:
    kinds = ("pandas", "DataFrame"), ("polars", "DataFrame"), ("pyarrow", "Table")
    is_named_series = is_instance(value, "pandas", "Series") and _index_names(value)
    return bool(is_named_series) or any(is_instance(value, *kind) for kind in kinds)


def _index_names(table: Any) -> list[Any]:
    return [name for name in table.index.names if name is not None]


def _with_index(table: Any) -> tuple[Any, list[str]]:
    """After `set_index`, pandas keeps columns apart, in Parquet too. They become the last ones."""
    if is_instance(table, "pandas", "Series"):
        table = table.to_frame("value" if table.name in (None, *table.index.names) else table.name)
    if is_instance(table, "pandas", "DataFrame"):
        names = [name for name in _index_names(table) if name not in table.columns]
        table = table.copy(deep=False) if names else table
        for name in names:
            table[name] = table.index.get_level_values(name)
        return table, [str(name) for name in names]
    if not is_instance(table, "pyarrow", "Table"):
        return table, []
    names = []
    for index in (table.schema.pandas_metadata or {}).get("index_columns", []):
        if isinstance(index, str):
            names += [index] if index in table.column_names and not index.startswith("__") else []
        elif index.get("name") and index["name"] not in table.column_names:
            numbers = np.arange(index["start"], index["stop"], index["step"])
            if len(numbers) == len(table):
                table = table.append_column(index["name"], [numbers])
                names.append(index["name"])
    return table, names


def _read_parquet(paths: list[str]) -> Any:
    try:
        import pyarrow.parquet
    except ImportError:
        raise ArgumentError(f"{paths[0]!r} is Parquet. Run: pip install pyarrow") from None
    try:
        return pyarrow.parquet.read_table(paths if len(paths) > 1 else paths[0])
    except pyarrow.ArrowException as error:
        raise ArgumentError(f"{paths[0]!r} is damaged Parquet: {error}. Save it again.") from None


def texts_of(ids: NDArray[Any]) -> list[str]:
    return [_arguments.text(str(each), "an id") for each in ids.tolist()]


def plain_ids(ids: NDArray[Any], what: str) -> NDArray[Any]:
    """Integers or strings. Floats pass only if they are surely whole numbers."""
    if ids.dtype.kind == "f":
        exact = 2 ** (np.finfo(ids.dtype).nmant + 1)
        odd = np.flatnonzero(~((np.abs(ids) < exact) & (ids == np.floor(ids))))
        if odd.size == 0:
            return ids.astype(np.int64)
    elif ids.dtype.kind == "O":
        odd = np.flatnonzero([type(each) not in (str, int) or each == "" for each in ids])
    else:
        odd = np.arange(0 if ids.dtype.kind in "iuUT" else min(ids.size, 1))
    if odd.size > 0:
        raise WrongTypeError(
            f"{what} holds {ids[odd[:1]].tolist()[0]!r} in row {odd[0]}, which is no id. Give "
            "integers or strings, and drop the rows that lack one."
        )
    return ids


def nodes_by_id(nodes: _core.NodeFile, ids: NDArray[Any], what: str) -> NDArray[Any]:
    ids = plain_ids(ids, what)
    found = ids if ids.dtype.kind in "iu" and not nodes.mapped else nodes.find(texts_of(ids))
    unknown = np.flatnonzero((found < 0) | (found >= nodes.num_nodes))
    if unknown.size > 0:
        raise NodeError(
            f"{what} names node {ids[unknown[:1]].tolist()[0]!r}, which the graph lacks. Give the "
            "ids of its edges or its node tables."
        )
    return found.astype(np.int64)


class Frame:
    def __init__(self, table: Any, index_first: bool = False) -> None:
        self._table, index = _with_index(
            table if is_frame(table) else _read_parquet(parquet_files(table))
        )
        is_arrow = is_instance(self._table, "pyarrow", "Table")
        names = [str(n) for n in (self._table.column_names if is_arrow else self._table.columns)]
        self._places = sorted(
            range(len(names)), key=lambda n: index_first and names[n] not in index
        )
        self.names = [names[place] for place in self._places]
        self._rows: NDArray[Any] | None = None
        self._used: set[int] = set()
        self._ends: tuple[int, ...] = ()

    def only_rows(self, rows: NDArray[Any]) -> "Frame":
        part = copy.copy(self)
        part._rows = rows
        return part

    def unused_names(self) -> list[str]:
        """Of the columns whose values no one has asked for."""
        return [name for column, name in enumerate(self.names) if column not in self._used]

    def has(self, column: str | int) -> bool:
        return column in self.names or column in range(1, len(self.names) + 1)

    def find(self, column: str | int) -> int:
        if isinstance(column, str) and self.names.count(column) == 1:
            return self.names.index(column)
        if type(column) is int and 1 <= column <= len(self.names):
            return column - 1
        raise ArgumentError(
            f"the table has no single column {column!r}. Give one of {self.names}, or a number "
            "from 1."
        )

    def values(self, column: int) -> NDArray[Any]:
        """A column of equal lists or arrays gains their dimensions."""
        self._used.add(column)
        series = self._series(column)
        if getattr(getattr(series, "dtype", None), "tz", None):
            series = series.dt.tz_convert(None)
        elif is_instance(getattr(series, "type", None), "pyarrow", "DictionaryType"):
            series = series.cast(series.type.value_type)  # Else a null becomes a value.
        array: NDArray[Any] = series.to_numpy()
        array = array if self._rows is None else array[self._rows]
        if array.dtype.kind != "O" or array.size == 0:
            return array
        if isinstance(array[0], list | tuple | np.ndarray) or is_instance(
            array[0], "torch", "Tensor"
        ):
            rows = [each if isinstance(each, list | tuple) else np.asarray(each) for each in array]
            return _arguments.host_array(rows, f"column {self.names[column]!r}")
        is_decimal = isinstance(next((each for each in array if each is not None), None), Decimal)
        return array.astype(np.float64) if is_decimal else array

    def edge_values(self, column: str | int) -> NDArray[Any]:
        """Weights or times."""
        if (place := self.find(column)) in self._ends:
            raise ArgumentError(
                f"column {self.names[place]!r} would hold both nodes and weights or times. Name "
                "another; numbers count from 1."
            )
        return self.values(place)

    def has_integers(self, column: int) -> bool:
        """With a missing one among them, `values` are floats."""
        series = self._series(column)
        return (
            str(series.dtype if hasattr(series, "dtype") else series.type)
            .lower()
            .startswith(("int", "uint"))
        )

    def _series(self, column: int) -> Any:
        place = self._places[column]
        if is_instance(self._table, "pandas", "DataFrame"):
            return self._table.iloc[:, place]
        if is_instance(self._table, "polars", "DataFrame"):
            return self._table.to_series(place)
        return self._table.column(place)

    def ends(self, src: str | int | None, dst: str | int | None, relation: str) -> tuple[int, int]:
        if (src is None) != (dst is None):
            raise ArgumentError("only one of src and dst is given. Give both, or neither.")
        if src is not None and dst is not None:
            columns = self.find(src), self.find(dst)
        elif named := _core.columns_named_like_ends(self.names, relation):
            columns = named
        elif len(self.names) == 2:
            columns = 0, 1
        else:
            raise ArgumentError(
                f"the table's columns are {self.names}. Name an edge's ends with src= and dst=."
                + " For heads, relations and tails, pass format='triples'." * (len(self.names) == 3)
            )
        if columns[0] == columns[1]:
            raise ArgumentError("src and dst are one column. Give two.")
        return columns

    def triple_columns(self, src: str | int | None, dst: str | int | None) -> tuple[int, int, int]:
        """Of the heads, the relations and the tails."""
        named = [n for n, name in enumerate(self.names) if _core.is_relation_column(name)]
        is_plain = src is None and dst is None and len(self.names) == 3
        if is_plain and not _core.columns_named_like_ends(self.names, ""):
            middle = named[0] if len(named) == 1 else 1
            head, tail = (each for each in range(3) if each != middle)
            return head, middle, tail
        head, tail = self.ends(src, dst, "")
        rest = [each for each in range(len(self.names)) if each not in (head, tail)]
        rest = [each for each in rest if len(rest) == 1 or each in named]
        if len(rest) != 1:
            raise ArgumentError("no one column holds the relations. Call it 'relation'.")
        return head, rest[0], tail

    def edges(self, ends: tuple[int, int], options: _core.ReadOptions) -> _core.GraphFile:
        self._ends = ends
        sources, targets = (self.ids(column) for column in ends)
        if all(np.can_cast(ids.dtype, np.int64) for ids in (sources, targets)):
            return _core.collect_numbers(
                _arguments.integers(sources, "src"), _arguments.integers(targets, "dst"), options
            )
        return _core.collect_texts(texts_of(sources), texts_of(targets), options)

    def ids(self, column: int) -> NDArray[Any]:
        what = f"column {self.names[column]!r}"
        ids = self.values(column)
        if ids.ndim != 1:
            raise WrongTypeError(f"{what} holds lists. Give one id a row.")
        return plain_ids(ids, what)
