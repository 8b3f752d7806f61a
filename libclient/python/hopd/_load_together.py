"""Turns the arguments of `Client.load_together` into one trainer's share of a load."""

import hashlib
import os
from collections.abc import Mapping, Set
from pathlib import Path
from typing import Any

from hopd import _arguments, _core, _frames
from hopd._errors import ArgumentError, WrongTypeError
from hopd._load import Load
from hopd._reading import is_node_table
from hopd._trainers import Trainers

# Ids are never mapped, since no trainer knows which ones the others have.
_AS_FOR_LOAD = {"ids": "keep", "format": "auto", "header": None, "encoding": None}


class _Share(Load):
    """Its node attributes have only some rows, and its splits only some nodes."""

    def __init__(self, client: _core.Client, data: Any, given: dict[str, Any]) -> None:
        super().__init__(client, data, _AS_FOR_LOAD | given)
        self._row_nodes: list[tuple[str, str, Any]] = []
        partition = given["partition"]
        if _frames.is_path(partition) and partition not in ("hash", "range"):
            raise ArgumentError(
                f"partition is {partition!r}, but no trainer has the whole graph to partition. "
                "Give 'hash', 'range', or each node's rank as an array."
            )
        self._by_range = isinstance(partition, str) and partition == "range"
        is_table = partition is not None and not isinstance(partition, str)
        self._owners = _arguments.integers(partition, "partition") if is_table else None
        self._sending = self._assemble(), self._replicas()

    def send_with(self, trainers: Trainers, name: str) -> _core.Graph:
        def all_gather(own: bytes) -> list[bytes]:
            return list(map(bytes.fromhex, trainers.each_does(own.hex)))

        options, replicas = self._sending
        layout = self._by_range, self._owners, replicas
        return self._graph.send_share(
            self._client, name, options, *layout, self._row_nodes, trainers.rank, all_gather
        )

    def _read_options(self, data: Any) -> _core.ReadOptions:
        options = super()._read_options(data)
        options.has_node_tables = True  # Other shares add nodes, so this one may have no edges.
        return options

    def _add_nodes(self, place: int, owner: str, attrs: dict[str, Any]) -> None:
        for name, value in (self._input.node_attrs.get(owner, {}) | attrs).items():
            has_nodes = isinstance(value, tuple) and len(value) == 2
            rows = value[1] if has_nodes else value
            if is_node_table(rows) or name.endswith("_mask"):
                raise WrongTypeError(
                    f"attribute {name!r} is a table or a mask. In a share, give (nodes, rows) as "
                    "arrays, and each split as a list of nodes."
                )
            self._graph.add_node_attr(place, name, self._pack(rows, name))
            if has_nodes:
                nodes = _arguments.integers(value[0], f"the nodes of attribute {name!r}")
                self._row_nodes.append((owner, name, nodes))

    def _add_split(self, place: int, name: str, value: Any) -> None:
        nodes = sorted(value) if isinstance(value, Set) else value
        self._graph.add_split(place, name, _arguments.integers(nodes, f"split {name!r}"))


def _identity(path: Path) -> tuple[str, str]:
    """Hosts may each have a file of their own at one path. Its size and its two ends tell."""
    if not path.is_file():
        return str(path.absolute()), ""
    size, end = path.stat().st_size, 1 << 16
    with path.open("rb") as file:
        digest = hashlib.sha256(file.read(end))
        file.seek(max(size - end, 0))
        digest.update(file.read(end))
    return str(path.absolute()), f"{size} {digest.hexdigest()}"


def _files_of(data: Any) -> list[tuple[str, str]] | None:
    """The files that `data` names. None if it is no path."""
    paths = [data] if _frames.is_path(data) else data
    if not isinstance(paths, list) or not _frames.is_table(paths):
        return None
    _frames.source_of(paths)  # It names a file that is missing.
    files = map(os.fsdecode, _core.part_files([os.fsencode(each) for each in paths]))
    return [_identity(Path(each)) for each in files]


def _own_rows(files: list[str], rank: int, count: int) -> Any:
    """An equal run of the files' rows. Only its own row groups are read."""
    try:
        import pyarrow.parquet
    except ImportError:
        raise ArgumentError("the trainers share Parquet files. Run: pip install pyarrow") from None
    try:
        groups = [
            (path, group, metadata.row_group(group).num_rows)
            for path, metadata in zip(files, map(pyarrow.parquet.read_metadata, files), strict=True)
            for group in range(metadata.num_row_groups)
        ]
        total = sum(rows for _, _, rows in groups)
        begin, end, first = total * rank // count, total * (rank + 1) // count, 0
        tables = [pyarrow.parquet.read_schema(files[0]).empty_table()]
        for path, group, rows in groups:
            if max(begin, first) < min(end, first + rows):
                table = pyarrow.parquet.ParquetFile(path).read_row_group(group)
                tables.append(table[max(begin - first, 0) : end - first])
            first += rows
        return pyarrow.concat_tables(tables)
    except (pyarrow.ArrowException, OSError) as error:
        raise ArgumentError(
            f"every trainer names {files[0]!r}, but only Parquet parts of one schema can be "
            f"divided among them: {error}. Or give each trainer files of its own."
        ) from None


def _own_share(data: Any, named: list[Any], rank: int) -> Any:
    """`named` has each trainer's files. They name either all the same ones, or none alike."""
    if named[0] and len(named) > 1 and all(each == named[0] for each in named):
        return _own_rows([path for path, _ in named[0]], rank, len(named))
    owners: dict[tuple[str, str], int] = {}
    for trainer, files in enumerate(named):
        for path, content in files or ():
            if (owner := owners.setdefault((path, content), trainer)) != trainer:
                raise ArgumentError(
                    f"trainers {owner} and {trainer} both name {path!r}, but not all name the "
                    "same files. Give all one folder, or each files of its own."
                )
    return data


def load_together(client: _core.Client, name: str, data: Any, given: dict[str, Any]) -> _core.Graph:
    trainers = Trainers(given["group"], given["timeout"], "load_together")
    by_relation = dict(data) if isinstance(data, Mapping) else {"": data}
    shares: list[_Share] = []

    def read(named: list[dict[str, Any]]) -> None:
        _arguments.text(name, "name")
        own = {
            key: _own_share(each, [files.get(str(key)) for files in named], trainers.rank)
            for key, each in by_relation.items()
        }
        shares.append(_Share(client, own if isinstance(data, Mapping) else own[""], given))

    named = trainers.each_does(lambda: {str(key): _files_of(v) for key, v in by_relation.items()})
    with trainers.showing_life():
        trainers.each_does(lambda: read(named))
        return shares[0].send_with(trainers, name)
