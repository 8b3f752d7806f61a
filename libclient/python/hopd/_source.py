"""Where a loader's graph and attributes come from, and how they become torch's tensors."""

import os
import weakref
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.utils.dlpack import from_dlpack

from hopd import _arguments, _core, _frameworks
from hopd._arrays import Array
from hopd._batches import Batch
from hopd._errors import ArgumentError
from hopd._frameworks import Attributes, Values
from hopd._graph import Graph
from hopd._options import check_names
from hopd._private import connect_or_start
from hopd._schema import Schema

# Loaders of equal content share one temporary graph under it.
_NAME = "loader"

_MOST_GATHERED = 255


@dataclass
class NodeTensors:
    ids: Tensor
    attrs: dict[str, Any]
    batch: Tensor | None


@dataclass
class EdgeTensors:
    ids: Tensor | None
    attrs: dict[str, Any]
    edge_index: Tensor
    axes: dict[str, int]  # Of the attributes' rows, where that is not the first.

    def keep(self, places: Tensor) -> None:
        """But for `edge_index`."""
        self.ids = None if self.ids is None else self.ids[places]
        self.attrs = {
            name: _rows_of(Values(rows, self.axes.get(name, 0)), places)
            for name, rows in self.attrs.items()
        }


@dataclass
class Tensors:
    nodes: dict[str, NodeTensors]
    edges: dict[str, EdgeTensors]


def schema_of(origin: Any) -> Schema:
    return origin._schema if isinstance(origin, Graph) else _frameworks.schema_of(origin)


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


def _flat(held: Iterable[Attributes]) -> Iterator[tuple[int, str, str, Values]]:
    """The kind is 0 for nodes, and 1 for edges."""
    for kind, owners in enumerate(held):
        for owner, attrs in owners.items():
            for name, values in attrs.items():
                yield kind, owner, name, values


def _first_names(held: Iterable[Attributes]) -> set[str]:
    """As many as a sample can gather, counted once for each type or relation that has them."""
    counts = Counter(name for _, _, name, _ in _flat(held))
    totals = accumulate(counts.values())
    return {name for name, total in zip(counts, totals, strict=True) if total <= _MOST_GATHERED}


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
        links_relation: str | None = None,
    ) -> None:
        self._roles = {"weight": weight_attr, "time": time_attr}
        self.origin = origin
        # One that the object lacks is loaded without edges, and stays out of batches.
        self._unseen = []
        if links_relation and links_relation not in schema_of(origin).relations:
            self._unseen = [links_relation]
        self._wanted = None if attrs is None else set(_arguments.names(attrs, "a name in attrs"))
        self._copy = copy
        self._graph = origin if isinstance(origin, Graph) else None
        self._loaded: dict[tuple[int, str, str], _Loaded] = {}  # By kind, owner and name.
        self._keeps_places = device is None and self._graph is None

        if self._graph is not None:
            known = [name for each in self._graph._attribute_names for name in each]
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
            held = [(kind, name) for kind, _, name, _ in _flat(_frameworks.attributes_of(origin))]
            known = list({name: None for _, name in held})
            if (0, time_attr) in held and (1, time_attr) in held:
                raise ArgumentError(
                    f"both nodes and edges have {time_attr!r}, and only one kind's times can limit "
                    "a sample. Rename the other's."
                )
            if device is None:
                device = _frameworks.device_of(origin)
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
            return [name for each in graph._attribute_names for name in each if self.wants(name)]
        return [
            name
            for kind, owner, name, values in _flat(self._held())
            if self._is_still(kind, owner, name, values)
        ]

    def wants(self, name: str) -> bool:
        return self._wanted is None or name in self._wanted

    def tensors(self, batch: Batch) -> Tensors:
        of_nodes, of_edges = (None, None) if self._graph is self.origin else self._held()
        tensors = Tensors({}, {})
        for name, nodes in batch._nodes.items():
            ids = self._take(nodes.node, self.device)
            trees = self._take(nodes.batch, self.device) if batch._options.disjoint else None
            tensors.nodes[name] = NodeTensors(
                ids, self._attributes(0, name, of_nodes, nodes.attrs, ids), trees
            )
        for name, edges in batch._edges.items():
            if name in self._unseen:
                continue
            ids = self._take(edges.edge, self.device)
            tensors.edges[name] = EdgeTensors(
                ids,
                self._attributes(1, name, of_edges, edges.attrs, ids),
                self._take(edges.edge_index, self.device),
                {key: each.axis for key, each in (of_edges or {}).get(name, {}).items()},
            )
        return tensors

    def edge_rows(self, relation: str, ids: Tensor) -> dict[str, Any]:
        """The attributes of edges that no sample drew. `ids` is on the CPU."""
        if not isinstance(self.origin, Graph):
            return {
                name: _rows_of(each, ids).to(self.device)
                for name, each in self._held()[1][relation].items()
            }
        return {
            name: torch.from_numpy(self.origin.edge_attr(name, relation)[ids.numpy()])
            .view(getattr(torch, kind.dtype))
            .to(self.device)
            for name, kind in self.origin._relations[relation].attrs.items()
            if self.wants(name)
        }

    def node_times(self, node_type: str, nodes: Any) -> Any:
        graph = self.graph()
        name = graph.time_attr
        if name is None or name not in graph._types[node_type].attrs:
            raise ArgumentError("the seeds have no times of their own. Give input_time.")
        batches = graph.stream({node_type: nodes}, [], batch_size=1 << 20, attrs=[name])
        times = [
            np.array(Array(batch._nodes[node_type].attrs[name])).reshape(-1) for batch in batches
        ]
        return np.concatenate(times) if times else np.empty(0, np.int64)

    def __getstate__(self) -> dict[str, Any]:
        if isinstance(self.origin, Graph):
            return self.__dict__
        return self.__dict__ | {"_graph": None, "_loaded": {}}

    def _held(self) -> list[Attributes]:
        return [
            {
                owner: {name: values for name, values in attrs.items() if self.wants(name)}
                for owner, attrs in owners.items()
            }
            for owners in _frameworks.attributes_of(self.origin)
        ]

    def _is_still(self, kind: int, owner: str, name: str, values: Values) -> bool:
        loaded = self._loaded.get((kind, owner, name))
        return loaded is not None and loaded.is_still(values.value)

    def _gpus(self) -> list[int]:
        """Those on which some of a batch will be."""
        places: list[Any] = [self.device]
        if self._keeps_places:
            places += [getattr(values.value, "device", None) for *_, values in _flat(self._held())]
        return [each.index for each in places if getattr(each, "type", None) == "cuda"]

    def _load(self) -> Graph:
        schema = _frameworks.schema_of(self.origin)
        sent: tuple[dict[str, dict[str, Any]], ...] = {}, {}
        self._loaded = {}
        gathered = _first_names(self._held())
        for kind, owner, name, values in _flat(_frameworks.attributes_of(self.origin)):
            value = values.value
            is_fixed = isinstance(value, Tensor) and not value.requires_grad
            is_gathered = name in gathered and is_fixed and values.can_be_stored()
            if is_gathered or name in self._roles.values():
                sent[kind].setdefault(owner, {})[name] = value
            if is_gathered:
                self._loaded[kind, owner, name] = _Loaded(value)

        def unless_plain(by_owner: dict[str, Any]) -> Any:
            return by_owner if schema.is_typed else by_owner.get("")

        client = connect_or_start(next(iter(self._gpus()), _likely_gpu()))
        return client.load(
            _NAME,
            unless_plain(
                {name: _frameworks.ends_of(self.origin, name) for name in schema.relations}
                | {name: np.empty((2, 0), np.int64) for name in self._unseen}
            ),
            num_nodes=unless_plain(schema.counts),
            node_attrs=unless_plain(sent[0]),
            edge_attrs=unless_plain(sent[1]),
            weight=self._roles["weight"],
            time=self._roles["time"],
            temporary=True,
        )

    def _take(self, tensor: _core.Tensor, device: torch.device) -> Tensor:
        return from_dlpack(Array(tensor)).to(device, copy=self._copy)

    def _attributes(
        self,
        kind: int,
        owner: str,
        held: Attributes | None,
        gathered: dict[str, _core.Tensor],
        ids: Tensor,
    ) -> dict[str, Any]:
        if held is None:
            return {name: self._take(each, self.device) for name, each in gathered.items()}
        taken = {}
        for name, values in held.get(owner, {}).items():
            if name in gathered and self._is_still(kind, owner, name, values):
                place = values.value.device if self._keeps_places else self.device
                taken[name] = self._take(gathered[name], place)
            else:
                cut = _rows_of(values, ids)
                moves = isinstance(cut, Tensor) and not self._keeps_places
                taken[name] = cut.to(self.device) if moves else cut
        return taken
