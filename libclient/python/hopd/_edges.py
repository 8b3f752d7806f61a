"""A graph on its way to the daemon."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hopd import _arguments, _core, _frames
from hopd._errors import ArgumentError, MissingFileError, WrongTypeError

# Its type's name, its shape, and its bytes.
Packed = tuple[str, list[int], NDArray[np.uint8]]


def is_path(value: object) -> bool:
    return isinstance(value, str | bytes | os.PathLike)


def existing_path(value: Any) -> bytes:
    path = os.fsencode(value)
    if not os.path.exists(path):  # noqa: PTH110
        raise MissingFileError(f"there is no file {os.fsdecode(path)!r}. Check the path.")
    return path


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
class Edges:
    sources: NDArray[Any]
    targets: NDArray[Any]
    nodes: _core.EdgeFile  # Their count, and their ids if those are mapped.
    frame: _frames.Frame | None = None  # The one that the edges came from.
    read_from_text: tuple[
        str | int | None, ...
    ] = ()  # The weights' and times' columns, in `nodes`.
    node_attrs: dict[str, Packed] = field(default_factory=dict)
    edge_attrs: dict[str, Packed] = field(default_factory=dict)
    splits: dict[str, NDArray[Any]] = field(default_factory=dict)
    _dates: set[str] = field(default_factory=set)  # The attributes that were.

    def add_node_attrs(self, features: Any, labels: Any, more: Mapping[str, Any]) -> None:
        given = dict(more)
        for name, value in ("x", features), ("y", labels):
            if value is not None and given.setdefault(name, value) is not value:
                raise ArgumentError(f"attribute {name!r} is given twice. Leave one out.")
        for name, value in given.items():
            _arguments.text(name, "a name in node_attrs")
            self.node_attrs[name] = self._node_rows(value, name)

    def add_edge_attrs(self, given: Mapping[str, Any] | Iterable[str]) -> None:
        if not isinstance(given, Mapping):
            if self.frame is None:
                raise WrongTypeError(
                    "edge_attrs names columns, but the edges are no data frame or Parquet file. "
                    "Give a dict of arrays."
                )
            names = _arguments.names(given, "a name in edge_attrs")
            given = {name: self.frame.values(self.frame.find(name)) for name in names}
        for name, value in given.items():
            self.edge_attrs[_arguments.text(name, "a name in edge_attrs")] = self._pack(value, name)

    def time_attribute(self, given: str | int | None) -> str:
        name = self.attribute_for(given)
        self.nodes.times_are_dates |= name in self._dates
        return name

    def attribute_for(self, given: str | int | None) -> str:
        """The name of the one that holds the weights or the times. A frame's column becomes one."""
        if given is None or given in self.read_from_text:
            return ""
        if self.frame is None or given in self.edge_attrs or given in self.node_attrs:
            return _arguments.text(given, "weight or time")
        column = self.frame.find(given)
        name = self.frame.names[column]
        self.edge_attrs[name] = self._pack(self.frame.values(column), name)
        return name

    def add_splits(self, given: Mapping[str, Any]) -> None:
        for name, (dtype, shape, raw) in self.node_attrs.items():
            if dtype == "bool" and shape == [self.nodes.num_nodes] and name[1:].endswith("_mask"):
                self.splits[name.removesuffix("_mask")] = np.flatnonzero(raw)
        for name, value in given.items():
            what = f"split {_arguments.text(name, 'a name in splits')!r}"
            if self.nodes.mapped:
                ids = _arguments.host_array(value, what)
                self.splits[name] = _frames.nodes_by_id(self.nodes, ids, what)
            else:
                self.splits[name] = _arguments.nodes(value, what, self.nodes.num_nodes)

    def _node_rows(self, value: Any, name: str) -> Packed:
        if is_path(value) and not _frames.is_parquet(existing_path(value)):
            return self.nodes.read_attribute(existing_path(value), name == "y")
        if is_path(value) or _frames.is_frame(value):
            return pack(_frames.Frame(value).rows_by_node(self.nodes, name), name)
        if self.nodes.mapped:
            raise ArgumentError(
                f"attribute {name!r} gives rows by position, but the graph's ids were mapped. Give "
                "a frame with the ids in its first column, or load with ids='keep'."
            )
        return self._pack(value, name)

    def _pack(self, value: Any, name: str) -> Packed:
        if getattr(getattr(value, "dtype", None), "kind", None) == "M":
            self._dates.add(name)
        return pack(value, name)
