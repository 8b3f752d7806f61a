"""Where a loader's graph and attributes come from, and how they become torch's tensors."""

import os
import weakref
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.utils.dlpack import from_dlpack

from hopd import _arguments, _frameworks
from hopd._arrays import Array
from hopd._batches import Batch
from hopd._errors import ArgumentError
from hopd._frameworks import Values
from hopd._graph import Graph
from hopd._options import check_names
from hopd._private import connect_or_start

# Loaders of equal content share one temporary graph under it.
_NAME = "loader"


@dataclass
class Tensors:
    node: Tensor
    edge_index: Tensor
    edge: Tensor
    node_attrs: dict[str, Any]
    edge_attrs: dict[str, Any]
    batch: Tensor | None
    edge_axes: dict[str, int]

    def keep_edges(self, places: Tensor) -> None:
        """But for `edge_index`."""
        self.edge = self.edge[places]
        self.edge_attrs = {
            name: _rows_of(Values(rows, self.edge_axes.get(name, 0)), places)
            for name, rows in self.edge_attrs.items()
        }


def _edits(tensor: Tensor) -> int:
    return 0 if tensor.is_inference() else int(tensor._version)


class _Loaded:
    """Tells whether the daemon's copy of a tensor is still what the script has."""

    def __init__(self, tensor: Tensor) -> None:
        self._tensor = weakref.ref(tensor)
        self._state = _edits(tensor), tensor.data_ptr()

    def is_still(self, value: Any) -> bool:
        if not isinstance(value, Tensor) or self._tensor() is not value or value.requires_grad:
            return False
        return self._state == (_edits(value), value.data_ptr())


def _rows_of(values: Values, ids: Tensor) -> Any:
    value, axis = values
    if isinstance(value, Tensor):
        return value.index_select(axis, ids.to(value.device))
    if isinstance(value, np.ndarray):
        rows = value.take(ids.cpu().numpy(), axis)
        return torch.from_numpy(rows) if rows.dtype.kind in "biufc" else rows
    if isinstance(value, list | tuple):
        return [value[each] for each in ids.tolist()]
    return value[ids.cpu()]


def _torch_device(device: Any) -> torch.device:
    try:
        chosen = torch.device(device)
    except (RuntimeError, TypeError) as error:
        raise ArgumentError(f"device is {device!r}, which torch does not take: {error}") from None
    return (
        torch.device("cuda", _arguments.gpu_number(chosen) or 0)
        if chosen.type == "cuda"
        else chosen
    )


def _likely_gpu() -> int:
    """For a trainer that has not said. torchrun's scripts take that of their local rank."""
    local_rank = os.environ.get("LOCAL_RANK", "")
    if local_rank.isdecimal() and int(local_rank) < torch.cuda.device_count():
        return _arguments.current_gpu() or int(local_rank)
    return _arguments.current_gpu()


class Source:
    """A hopd.Graph, or a PyG or DGL graph that is loaded into the daemon.

    A script may go on changing such an object, as it may under its own library's loader. What the
    daemon does not have, or no longer has as it is, is cut from the object in this process.
    """

    def __init__(
        self,
        origin: Any,
        attrs: Iterable[str] | None,
        device: Any,
        copy: bool,
        weight_attr: str | None = None,
        time_attr: str | None = None,
    ) -> None:
        self._roles = {"weight": weight_attr, "time": time_attr}
        self.origin = origin
        self._wanted = None if attrs is None else set(_arguments.names(attrs, "a name in attrs"))
        self._copy = copy
        self._graph = origin if isinstance(origin, Graph) else None
        self._loaded: tuple[dict[str, _Loaded], ...] = ()
        self._keeps_places = device is None and self._graph is None

        if self._graph is not None:
            known = [*origin.node_attrs, *origin.edge_attrs]
            for role, name in self._roles.items():
                if name not in (None, getattr(origin, f"{role}_attr")):
                    raise ArgumentError(
                        f"graph {origin.name!r} does not take its {role}s from {name!r}. "
                        f"Load it with {role}={name!r}."
                    )
            if device is None:
                served = origin.client.serves("cuda") and torch.cuda.is_available()
                device = "cuda" if served else "cpu"
        else:
            known = [name for each in _frameworks.attributes_of(origin) for name in each]
            if device is None:
                device = (origin if _frameworks.is_dgl(origin) else origin.edge_index).device
        check_names([*(self._wanted or ()), *filter(None, self._roles.values())], known)
        self.device = _torch_device(device)

    def graph(self) -> Graph:
        if self._graph is None:
            self._graph = self._load()
        return self._graph

    def forget_graph(self) -> bool:
        """After a restart has lost it. False unless it can be loaded again."""
        if not isinstance(self.origin, Graph):
            self._graph = None
        return self._graph is None

    def sampling_device(self) -> str:
        """The CPU where the daemon cannot write to the GPU that needs the batch."""
        client = self.graph().client
        return next((f"cuda:{gpu}" for gpu in self._gpus() if client.serves(gpu)), "cpu")

    def gathered_names(self) -> list[str]:
        graph = self.graph()
        if graph is self.origin:
            return [name for name in [*graph.node_attrs, *graph.edge_attrs] if self.wants(name)]
        return [
            name
            for held, loaded in zip(self._held(), self._loaded, strict=True)
            for name, values in held.items()
            if name in loaded and loaded[name].is_still(values.value)
        ]

    def wants(self, name: str) -> bool:
        return self._wanted is None or name in self._wanted

    def tensors(self, batch: Batch) -> Tensors:
        assert batch.edge is not None
        node = self._take(batch.node, self.device)
        edge = self._take(batch.edge, self.device)
        return Tensors(
            node,
            self._take(batch.edge_index, self.device),
            edge,
            *self._attributes([batch.node_attrs, batch.edge_attrs], [node, edge]),
            None if batch.batch is None else self._take(batch.batch, self.device),
            {}
            if self._graph is self.origin
            else {name: each.axis for name, each in self._held()[1].items()},
        )

    def edge_rows(self, ids: Tensor) -> dict[str, Any]:
        """The attributes of edges that no sample drew. `ids` is on the CPU."""
        if not isinstance(self.origin, Graph):
            return {
                name: _rows_of(each, ids).to(self.device) for name, each in self._held()[1].items()
            }
        return {
            name: torch.from_numpy(self.origin.edge_attr(name)[ids.numpy()])
            .view(getattr(torch, kind.dtype))
            .to(self.device)
            for name, kind in self.origin.edge_attrs.items()
            if self.wants(name)
        }

    def node_times(self, nodes: Any) -> Any:
        graph = self.graph()
        name = graph.time_attr
        if name is None or name in graph.edge_attrs:
            raise ArgumentError(
                "the times are the edges', so the seeds have none. Give input_time."
            )
        batches = graph.stream(nodes, [], batch_size=1 << 20, attrs=[name])
        times = [np.array(batch.node_attrs[name]).reshape(-1) for batch in batches]
        return np.concatenate(times) if times else np.empty(0, np.int64)

    def __getstate__(self) -> dict[str, Any]:
        if isinstance(self.origin, Graph):
            return self.__dict__
        return self.__dict__ | {"_graph": None, "_loaded": ()}

    def _held(self) -> list[dict[str, Values]]:
        return [
            {name: values for name, values in each.items() if self.wants(name)}
            for each in _frameworks.attributes_of(self.origin)
        ]

    def _gpus(self) -> list[int]:
        """Those on which some of a batch will be."""
        places: list[Any] = [self.device]
        if self._keeps_places:
            for held in self._held():
                places += [getattr(each.value, "device", None) for each in held.values()]
        return [each.index for each in places if getattr(each, "type", None) == "cuda"]

    def _load(self) -> Graph:
        sources, targets, num_nodes = _frameworks.ends_of(self.origin)
        of_nodes, of_edges = (
            {
                name: values.value
                for name, values in each.items()
                if name in self._roles.values()
                or (
                    self.wants(name)
                    and isinstance(values.value, Tensor)
                    and not values.value.requires_grad
                    and values.can_be_stored()
                )
            }
            for each in _frameworks.attributes_of(self.origin)
        )
        self._loaded = tuple(
            {name: _Loaded(value) for name, value in each.items() if isinstance(value, Tensor)}
            for each in (of_nodes, of_edges)
        )
        client = connect_or_start(next(iter(self._gpus()), _likely_gpu()))
        return client.load(
            _NAME,
            (sources, targets),
            num_nodes=num_nodes,
            node_attrs=of_nodes,
            edge_attrs=of_edges,
            weight=self._roles["weight"],
            time=self._roles["time"],
            temporary=True,
        )

    def _take(self, array: Array, device: torch.device) -> Tensor:
        return from_dlpack(array).to(device, copy=self._copy)

    def _attributes(
        self, gathered: list[dict[str, Array]], ids: list[Tensor]
    ) -> tuple[dict[str, Any], dict[str, Any]]:
        taken: tuple[dict[str, Any], dict[str, Any]] = {}, {}
        if isinstance(self.origin, Graph):
            for arrays, rows in zip(gathered, taken, strict=True):
                rows.update({name: self._take(each, self.device) for name, each in arrays.items()})
            return taken
        for kind, held in enumerate(self._held()):
            for name, values in held.items():
                loaded = self._loaded[kind].get(name)
                if name in gathered[kind] and loaded and loaded.is_still(values.value):
                    place = values.value.device if self._keeps_places else self.device
                    taken[kind][name] = self._take(gathered[kind][name], place)
                else:
                    cut = _rows_of(values, ids[kind])
                    moves = isinstance(cut, Tensor) and not self._keeps_places
                    taken[kind][name] = cut.to(self.device) if moves else cut
        return taken
