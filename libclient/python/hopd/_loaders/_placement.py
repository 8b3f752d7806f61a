"""What a loader's `device`, `attrs` and `copy` ask for."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor
from torch.utils.data import get_worker_info

from hopd import _arguments, _frameworks, _remarks
from hopd._frameworks import EdgeKey, NodeKey
from hopd._graph import Graph
from hopd._loaders._delivery import CPU, Delivery, torch_device
from hopd._loaders._source import Source
from hopd._options import check_names

# The daemons and GPUs that a warning has been given for.
_explained: set[tuple[str, torch.device]] = set()


class Placement:
    def __init__(self, origin: Any, device: Any, attrs: Iterable[str] | None, copy: bool) -> None:
        self._device = None if device is None else torch_device(device)
        self.attrs = None if attrs is None else _arguments.names(attrs, "a name in attrs")
        self.copies = bool(copy)
        if self.attrs is not None:
            check_names(self.attrs, _attribute_names(origin))

    @property
    def gpu(self) -> int | None:
        """The GPU that the script has named, if any."""
        return self._device.index if self._device and self._device.type == "cuda" else None

    def wants(self, name: str) -> bool:
        return self.attrs is None or name in self.attrs

    def device_for(self, origin: Any) -> torch.device | None:
        """None leaves each of a graph object's tensors where its library would."""
        if self._device is not None or not isinstance(origin, Graph):
            return self._device
        is_served = get_worker_info() is None and origin.client.serves("cuda")
        return torch_device("cuda") if is_served and torch.cuda.is_available() else CPU

    def gathered(self, origin: Any) -> list[str]:
        """The attributes for the daemon to gather. A graph object's are cut in this process."""
        names = _attribute_names(origin) if isinstance(origin, Graph) else []
        return [name for name in names if self.wants(name)]

    def stored_node_rows(
        self, source: Source, key: NodeKey, ids: Tensor, delivery: Delivery
    ) -> dict[str, Tensor]:
        """Fetches the attributes of nodes that came without them. The tensors are borrowed."""
        graph, owner = source.graph(), source.types[key]
        names = [name for name in graph._types[owner].attrs if self.wants(name)]
        if not names:
            return {}
        device = result_device(graph, self.device_for(graph))
        batch = graph.sample({owner: ids}, [], attrs=names, device=device)
        arrays = batch._nodes[owner].attrs
        return {name: delivery.borrow(batch, each) for name, each in arrays.items()}

    def stored_edge_rows(
        self, source: Source, key: EdgeKey, ids: Tensor, delivery: Delivery
    ) -> dict[str, Tensor]:
        graph = source.graph()
        device = self.device_for(graph)
        return {
            # NumPy has bfloat16 only as bits.
            name: delivery.cut(source.edge_table(key, name), 0, ids, device).view(
                getattr(torch, kind.dtype)
            )
            for name, kind in graph._relations[source.relations[key]].attrs.items()
            if self.wants(name)
        }


def result_device(graph: Graph, needed_on: torch.device | None) -> str:
    """Returns `needed_on` if it is a GPU that the daemon can write to, and else "cpu"."""
    if needed_on is None or needed_on.type != "cuda":
        return "cpu"
    if graph.client.serves(needed_on):
        return str(needed_on)
    if (graph.client.runtime_dir, needed_on) not in _explained:
        _explained.add((graph.client.runtime_dir, needed_on))
        status = graph.client.status()
        why = status["why_no_gpu"] or f"its `device` setting gives it {status['device']}"
        _remarks.warn(
            f"batches reach {needed_on} through host memory, which is slower, because the daemon "
            f"does not use that GPU: {why}. `hopctl doctor` says more."
        )
    return "cpu"


def _attribute_names(origin: Any) -> list[str]:
    if isinstance(origin, Graph):
        return [name for each in origin._attribute_names for name in each]
    if isinstance(origin, tuple | list):
        return [each.attr_name for each in origin[0].get_all_tensor_attrs()]
    owners = (each for kind in _frameworks.attributes_of(origin) for each in kind.values())
    return list({name: None for attrs in owners for name in attrs})
