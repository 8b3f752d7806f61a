"""A model's output for every node, layer by layer."""

import contextlib
import warnings
from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import torch

from hopd._errors import WrongTypeError
from hopd._frameworks import NodeKey
from hopd._graph import Graph
from hopd._loaders._delivery import CPU, Delivery
from hopd._loaders._jobs import Blocks, Job, Queue, Seeds
from hopd._loaders._placement import result_device
from hopd.torch._batch import BlockBatch, Roles, layout_of
from hopd.torch._blocks import Block
from hopd.torch._convs import SAGEConv, check_row_by_row, in_precision_of, narrowing_first
from hopd.torch._graphsage import ByType, GraphSAGE, keyed
from hopd.torch._loaders import attribute_named, features_as

# A run of nodes has at most about _RUN_EDGES edges. Each node counts as _EDGES_A_NODE more.
_RUN_EDGES = 1 << 22
_EDGES_A_NODE = 16

# If its sources must be gathered, a run takes up to this many rows of floats for each edge.
_ROWS_AN_EDGE = 4
_HOST_RUN_BYTES = 4 << 30

# The host would otherwise run a whole layer ahead, and put all its edges on the GPU.
_MOST_QUEUED_RUNS = 2


class _Run(NamedTuple):
    """A layer's inputs for the nodes from `first` up to `end`."""

    first: int
    end: int
    sources: ByType
    targets: torch.Tensor
    blocks: dict[Any, Block]


def _runs_of(graph: Graph, node_type: str, most_edges: int) -> list[tuple[int, int]]:
    """Cuts a type's nodes into runs of like work. If partitioned, degrees are taken to be equal."""
    count = graph._types[node_type].num_nodes
    steps = np.linspace(0, count, min(count + 1, 1 << 16)).astype(np.int64)
    work = steps * float(_EDGES_A_NODE)
    for name, relation in graph._relations.items():
        if relation.target_type != node_type:
            continue
        csc, mean_degree = graph.csc(name or None), relation.num_edges / max(count, 1)
        work += csc.offsets[steps] if csc.nodes is None else steps * mean_degree
    starts = steps[np.diff(work // most_edges, prepend=-1) > 0]
    return list(pairwise(sorted({*starts.tolist(), count}))) or [(0, 0)]


class _Inference:
    def __init__(
        self,
        model: GraphSAGE,
        graph: Graph,
        features: str,
        dtype: torch.dtype | None,
        gpu_bytes: int | None,
    ) -> None:
        self._model, self._graph, self._dtype = model, graph, dtype or model._dtype
        self._features = attribute_named(graph, features, "")
        self._device = next(model.parameters()).device
        is_gpu = self._device.type == "cuda"
        if gpu_bytes is None:
            gpu_bytes = torch.cuda.mem_get_info(self._device)[0] // 2 if is_gpu else _HOST_RUN_BYTES
        inputs = [
            np.prod(each.attrs[features].shape[1:])
            for each in graph._types.values()
            if features in each.attrs
        ]
        row_bytes = 4 * int(max(model.hidden_channels, model.out_channels))
        layers_held = model.num_layers + 1 if model.jk_mode else 2
        room = gpu_bytes // 2 - layers_held * graph.num_nodes * row_bytes
        self._home = self._device if is_gpu and room >= 0 else CPU
        self._keeps_blocks = is_gpu and room >= 4 * (graph.num_edges + graph.num_nodes)
        self._kept: dict[tuple[NodeKey, int], dict[Any, Block]] = {}
        self._conv = next(each for each in model.modules() if isinstance(each, SAGEConv))
        is_partitioned = graph._graph.info.is_partitioned
        self._gathers = self._home != self._device or self._conv.project or is_partitioned
        rows = gpu_bytes // (_ROWS_AN_EDGE * max(row_bytes, 4 * int(max(inputs))))
        most_edges = max(min(_RUN_EDGES, rows if self._gathers else rows * _EDGES_A_NODE // 2), 1)
        self._runs = {name or None: _runs_of(graph, name, most_edges) for name in graph._types}

    def run(self) -> Any:
        model, outputs = self._model, list[ByType]()
        for layer in range(model.num_layers):
            h = self._layer(layer, outputs[-1] if outputs else None)
            outputs = [*outputs, h] if model.jk_mode else [h]
        if not model.jk_mode:
            return outputs[0].get(None, outputs[0])
        shape = self._graph.num_nodes, model.out_channels
        out = torch.empty(shape, dtype=model._dtype, device=self._home)
        for first, end in self._runs[None]:
            with in_precision_of(rows := outputs[0][None].new_empty(0, device=self._device)):
                out[first:end] = model._jump(
                    [each[None][first:end].to(rows.device) for each in outputs]
                )
        return out

    def _layer(self, layer: int, h: ByType | None) -> ByType:
        model, out = self._model, ByType()
        is_result = layer + 1 == model.num_layers and not model.jk_mode
        conv: Any = model.convs[layer]
        narrowed = narrowing_first(conv, h[None]) if h and None in h and not self._gathers else None
        reached = {key[2] for key in model._relations} if model._relations else {None}
        for key in filter(reached.__contains__, self._runs):
            runs = self._stored_runs(key, h) if h and not self._gathers else self._sampled(key, h)
            for first, end, sources, targets, blocks in runs:
                with in_precision_of(targets):
                    if narrowed:
                        rows = narrowed(blocks[None], targets)
                    else:
                        rows = model._convolve(layer, sources, {key: targets}, blocks)[key]
                    rows = model._activate(layer, rows)
                if key not in out:
                    shape = self._runs[key][-1][1], rows.size(1)
                    dtype = model._dtype if is_result else targets.dtype
                    out[key] = torch.empty(shape, dtype=dtype, device=self._home)
                out[key][first:end] = rows
        return out

    def _stored_runs(self, key: NodeKey, h: ByType) -> Iterator[_Run]:
        """A run's block is a slice of the graph's own CSC, and so indexes the whole of `h`."""
        columns = {}
        for relation in self._model._relations or [None]:
            if (relation and relation[2]) == key and (source := relation and relation[0]) in h:
                csc = self._graph.csc(relation)
                with warnings.catch_warnings():
                    warnings.filterwarnings("ignore", "The given NumPy array is not writable")
                    sources = torch.from_numpy(csc.sources.view(np.int32))
                columns[relation] = csc.offsets, sources, len(h[source])

        def blocks_of(first: int, end: int) -> dict[Any, Block]:
            blocks = {}
            with Delivery() as delivery:
                for relation, (offsets, sources, count) in columns.items():
                    own = (offsets[first : end + 1] - offsets[first]).astype(np.int32)
                    blocks[relation] = Block(
                        delivery.move(torch.from_numpy(own), self._device),
                        delivery.move(sources[offsets[first] : offsets[end]], self._device),
                        count,
                        end - first,
                        int(own[-1]),
                    )
            return blocks

        queued: deque[Any] = deque()
        for first, end in self._runs[key]:
            blocks = self._kept.get((key, first)) or blocks_of(first, end)
            if self._keeps_blocks:  # The edges then cross PCIe once, not for each layer.
                self._kept[key, first] = blocks
            yield _Run(first, end, h, h[key][first:end], blocks)
            if self._device.type == "cuda":
                queued.append(torch.cuda.current_stream(self._device).record_event())  # type: ignore[no-untyped-call]
            if len(queued) > _MOST_QUEUED_RUNS:
                queued.popleft().synchronize()

    def _sampled(self, key: NodeKey, h: ByType | None) -> Iterator[_Run]:
        """The daemon makes the blocks. Their sources are its features, or else rows of `h`."""
        graph, relations, blocks = self._graph, self._model._relations, Blocks()
        if h is None:
            aggregate = None if self._conv.project else self._conv.aggr
            blocks = features_as(graph, self._features, self._dtype, aggregate)
        device = result_device(graph, self._device)
        options = {"strategy": "first", "replace": False, "attrs": [], "device": device}
        fanouts: Any = {":".join(each): [-1] for each in relations} if relations else [-1]
        queue = Queue(Job(graph, fanouts, options, blocks=replace(blocks, transposed=False)))
        waiting, roles = deque(self._runs[key]), Roles(aggregate=blocks.aggregate)
        for first, end in self._runs[key]:
            while waiting and queue.room > 0:
                queue.push(Seeds({key or "": np.arange(*waiting.popleft())}), 0)
            sample = queue.pop()
            with Delivery() as delivery:
                memory = delivery.move(delivery.borrow(sample, sample._batch.memory), self._device)
            batch = BlockBatch(memory, *layout_of(graph, sample, roles, end - first), {})
            rows, ids = keyed(batch.x), keyed(batch.n_id)
            if h is not None:
                with Delivery() as delivery:
                    rows = {name: delivery.cut(h[name], 0, ids[name], self._device) for name in h}
            yield _Run(first, end, rows, rows[key], keyed(batch.blocks[0]))


@contextlib.contextmanager
def _evaluating(model: torch.nn.Module) -> Iterator[None]:
    modes = {each: each.training for each in model.modules()}
    model.eval()
    try:
        with torch.no_grad():
            yield
    finally:
        for each, mode in modes.items():
            each.training = mode


def infer(
    model: GraphSAGE,
    graph: Graph,
    *,
    features: str = "x",
    dtype: torch.dtype | None = None,
    gpu_bytes: int | None = None,
) -> Any:
    """Returns each node's output, from all its neighbours; for a typed graph, a dict by type.

    The model runs in eval mode, on its own device. The result is there too if the layers' outputs
    fit in `gpu_bytes`, and otherwise they stay in host memory.

    Args:
        dtype: The type to compute in, as with `BlockLoader`. By default the model's.
        gpu_bytes: Roughly the most GPU memory to use. By default half of what is free.
    """
    if not isinstance(model, GraphSAGE) or not isinstance(graph, Graph):
        raise WrongTypeError(
            "infer takes a hopd.torch.GraphSAGE and a hopd.Graph. That model loads the state_dict "
            "of PyG's."
        )
    if dtype is None and model._dtype == torch.float64:
        raise WrongTypeError("infer computes in float32 at most. Give it model.float().")
    with _evaluating(model):
        check_row_by_row(model.norms, "come in runs here. Take it out")
        graph = graph.newest() if graph.follows else graph
        return _Inference(model, graph, features, dtype, gpu_bytes).run()
