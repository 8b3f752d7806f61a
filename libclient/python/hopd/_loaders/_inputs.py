"""From the many ways to name a loader's seeds or links, to the one that PyG's classes take."""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from hopd import _arguments, _frameworks, _options
from hopd._errors import ArgumentError
from hopd._frameworks import EdgeKey, NodeKey
from hopd._loaders._source import Source, stored_edges


def _tensor(array: NDArray[Any]) -> Tensor:
    """Shares the array's memory where it can, as PyG's loaders do."""
    array = array.astype(np.int64, copy=False) if array.dtype.kind in "iub" else array
    return torch.from_numpy(array if array.flags.writeable else array.copy())


def _flat(given: Any, what: str) -> NDArray[Any]:
    array = _arguments.host_array(given, what)
    return array[:, 0] if array.shape[1:] == (1,) else array


def seeds(source: Source, input_nodes: Any) -> tuple[NodeKey, Tensor, bool]:
    """Returns the seeds' type, their node numbers, and whether a mask or the like chose them."""
    named = None
    is_pair = isinstance(input_nodes, tuple | list) and len(input_nodes) == 2
    if source.is_typed and isinstance(input_nodes, str):
        named, input_nodes = input_nodes, None
    elif source.is_typed and is_pair and isinstance(input_nodes[0], str):
        named, input_nodes = input_nodes
    key = source.node_key(named)
    if isinstance(input_nodes, str) and source.stored is not None:
        input_nodes = source.stored.split(input_nodes, key)
    if input_nodes is None and source.stored is not None and source.stored.unused_ids:
        return key, _tensor(source.stored.nodes(key)), True
    if input_nodes is None:
        return key, torch.arange(source.count(key), device="cpu"), False
    given = _flat(input_nodes, "input_nodes")
    nodes = _arguments.nodes(given, "input_nodes", source.count(key))
    return key, _tensor(nodes), given.dtype == np.bool_


def links(source: Source, data: Any, given: Any) -> tuple[EdgeKey, Tensor]:
    """Returns the links' relation, and their ends as a [2, links] tensor."""
    named = None
    if source.is_typed and isinstance(given, str | tuple | list):
        is_name = isinstance(given, str) or all(isinstance(each, str) for each in given)
        named, given = (given, None) if is_name else tuple(given)
    named = tuple(named) if isinstance(named, list) else named
    if isinstance(named, tuple) and _frameworks.is_pyg(data):
        named = data._to_canonical(*named)
    may_be_new = given is not None and isinstance(named, tuple) and len(named) == 3
    key: Any = named if may_be_new else source.edge_key(named)
    relation = source.relation_for_links(key)
    if given is None and _frameworks.is_pyg(data):
        ends = _frameworks.ends_of(data, key)
        given = [_arguments.host_array(each, "edge_index") for each in ends]
    elif given is None:
        given = stored_edges(source.graph(), relation)[:2]
    array = _arguments.host_array(given, "edge_label_index")
    if array.ndim != 2 or len(array) != 2:
        raise ArgumentError(f"edge_label_index has the shape {list(array.shape)}. Give [2, links].")
    for row in array:
        _arguments.integers(row, "edge_label_index")
    return key, _tensor(array.astype(np.int64, copy=False))


def times(source: Source, given: Any, what: str) -> Tensor | None:
    if given is None:
        return None
    return torch.from_numpy(_options.seed_times(source.graph(), _flat(given, what), what))


def input_ids(given: Any, count: int) -> Tensor | None:
    if given is None:
        return None
    ids = _arguments.integers(given, "input_id")
    if len(ids) != count:
        raise ArgumentError(
            f"input_id has {len(ids)} entries for {count} inputs. Give one for each."
        )
    return _tensor(ids)


def labels(edge_label: Any, negatives: Any, count: int) -> Tensor | None:
    if edge_label is None:
        return None
    if negatives is not None and negatives.is_triplet():
        raise ArgumentError(
            "triplets tell positives from negatives by index. Leave out edge_label."
        )
    given = torch.as_tensor(edge_label)
    if len(given) != count:
        raise ArgumentError(
            f"edge_label has {len(given)} rows for {count} links. Give one for each."
        )
    return given if count > 0 else None


def check_seed_times(given: Any, is_temporal: bool) -> None:
    if given is not None and not is_temporal:
        raise ArgumentError(
            "input_time is compared with the graph's times. Name them with time_attr."
        )


def check_link_times(given: Any, is_temporal: bool) -> None:
    if (given is None) == is_temporal:
        missing = "edge_label_time" if given is None else "time_attr"
        raise ArgumentError(
            f"{missing!r} is not set, but links with times need edge_label_time and time_attr. "
            "Give both, or neither."
        )
