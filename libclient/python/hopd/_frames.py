"""Wraps files and tables as `_core.Source` objects.

Polars, DuckDB, pyarrow and Parquet come as Arrow streams. pandas can make such a stream only with
pyarrow installed, so its columns are passed as NumPy arrays instead.
"""

import datetime
import os
from decimal import Decimal
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hopd import _arguments, _core
from hopd._arguments import Packed, is_instance, pack
from hopd._errors import ArgumentError, MissingFileError

# A column's numbers or its texts, a mask of its missing cells, and any fault in it.
_Column = tuple[Packed | None, list[str] | None, NDArray[np.uint8], str]
_NONE_MISSING = np.empty(0, np.uint8)


def is_path(value: object) -> bool:
    return isinstance(value, str | bytes | os.PathLike)


def is_table(value: object) -> bool:
    """Whether `value` is a path, a list of a table's part files, or a frame."""
    if isinstance(value, list):
        return bool(value) and all(map(is_path, value))
    if is_instance(value, "pandas", "Series"):
        return bool(_index_names(value))
    if is_instance(value, "polars", "Series") or is_instance(value, "pyarrow", "ChunkedArray"):
        return False
    is_frame = any(is_instance(value, module, "DataFrame") for module in ("pandas", "polars"))
    return is_path(value) or is_frame or hasattr(type(value), "__arrow_c_stream__")


def source_of(table: Any) -> _core.Source:
    if is_path(table) or isinstance(table, list):
        paths = [os.fsencode(each) for each in ([table] if is_path(table) else table)]
        for path in paths:
            if not os.path.exists(path) and not _core.matches_a_file(path):  # noqa: PTH110
                raise MissingFileError(f"there is no file {os.fsdecode(path)!r}. Check the path.")
        return _core.Source.of_files(paths)
    table, index = _with_index(table)
    if is_instance(table, "pandas", "DataFrame"):
        names = [_arguments.text(str(each), "a column's name") for each in table.columns]
        return _core.Source.of_columns(names, lambda at: _series(table.iloc[:, at]), index)
    # Polars offers the stream from 1.3 on.
    table = table if hasattr(table, "__arrow_c_stream__") else table.to_arrow()
    return _core.Source.of_stream(table.__arrow_c_stream__(), index)


def source_of_arrays(**arrays: NDArray[Any]) -> _core.Source:
    columns = list(arrays.values())
    return _core.Source.of_columns(list(arrays), lambda at: _array(columns[at]), [])


def open_parquet(files: list[bytes]) -> tuple[object, list[str]]:
    """Called from C++. Returns an Arrow stream, and the names of the index's columns."""
    paths = [os.fsdecode(each) for each in files]
    try:
        import pyarrow.parquet
    except ImportError:
        raise ArgumentError(f"{paths[0]!r} is Parquet. Run: pip install pyarrow") from None
    try:
        table, index = _with_index(pyarrow.parquet.read_table(paths if paths[1:] else paths[0]))
    except (pyarrow.ArrowException, OSError) as error:
        raise ArgumentError(f"{paths[0]!r} is damaged Parquet: {error}. Save it again.") from None
    return table.__arrow_c_stream__(), index


def _index_names(table: Any) -> list[Any]:
    return [name for name in table.index.names if name is not None]


def _with_index(table: Any) -> tuple[Any, list[str]]:
    """Appends a pandas index, which Parquet keeps too, as columns. Also returns their names."""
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


def _series(series: Any) -> _Column:
    if getattr(series.dtype, "tz", None):
        series = series.dt.tz_convert(None)
    missing = series.isna().to_numpy()
    # Integers and truth values that may be missing would otherwise become floats or objects.
    own = getattr(series.dtype, "numpy_dtype", None)
    if own is not None and own.kind in "biu":
        return _array(series.to_numpy(own, na_value=own.type(0)), missing)
    return _array(series.to_numpy(), missing)


def _array(values: NDArray[Any], missing: NDArray[np.bool_] | None = None) -> _Column:
    if missing is None:
        missing = np.zeros(len(values), np.bool_)
    if values.dtype.kind in "OUST" and values.ndim == 1:
        return _objects(values.tolist(), missing)
    if values.dtype.kind == "M":
        values = np.where(missing, np.zeros(1, values.dtype), values)
    flags = missing.view(np.uint8) if missing.any() and values.dtype.kind != "f" else _NONE_MISSING
    try:
        return pack(values, "it"), None, flags, ""
    except ArgumentError:
        fault = (
            "a date that is finer than microseconds" if values.dtype.kind == "M" else values.dtype
        )
        return pack(np.zeros(len(values)), ""), None, _NONE_MISSING, f"holds {fault}"


def _objects(cells: list[Any], missing: NDArray[np.bool_]) -> _Column:
    present = [each for each, lacks in zip(cells, missing, strict=True) if not lacks]
    kinds = set(map(type, present))

    def are_all(*wanted: type) -> bool:
        return all(issubclass(each, wanted) for each in kinds)

    def filled(blank: Any) -> list[Any]:
        return [blank if lacks else each for each, lacks in zip(cells, missing, strict=True)]

    if present and (isinstance(present[0], list | tuple) or np.ndim(present[0]) > 0):
        rows = [each if isinstance(each, list | tuple) else np.asarray(each) for each in cells]
        return _array(_arguments.host_array(rows, "a column of lists"))
    if present and are_all(datetime.date):
        dates = np.array(filled(present[0]), object)
        return _array(_arguments.read_times(dates, "a column of dates"), missing)
    if are_all(bool, np.bool_) and present:
        return _array(np.array(filled(False)), missing)
    if are_all(int, np.integer) and present:
        if min(present) >= -(2**63) and max(present) < 2**63:
            return _array(np.array(filled(0), np.int64), missing)
    elif are_all(int, float, Decimal, np.number):
        return _array(np.array(filled(np.nan), np.float64))
    odd = [each for each in present if not isinstance(each, str) and type(each) is not int]
    texts = [_arguments.text(str(each), "a cell") for each in filled("")]
    return None, texts, _NONE_MISSING, f"holds {odd[0]!r}" if odd else ""
