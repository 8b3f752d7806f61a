"""PyG's GraphSAGE, on blocks."""

import copy
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from torch import Tensor, nn

from hopd._errors import ArgumentError, refuse
from hopd._frameworks import NodeKey
from hopd.torch._batch import BlockBatch
from hopd.torch._blocks import Block
from hopd.torch._convs import (
    SAGEConv,
    check_row_by_row,
    has_hooks,
    in_precision_of,
    sum_over_relations,
)

Relation = tuple[str, str, str]
ByType = dict[NodeKey, Tensor]


def keyed(value: Any) -> Any:
    """Wraps a plain graph's value in a dict, so that it looks like a typed graph's."""
    return value if isinstance(value, dict) else {None: value}


def _activation(act: Any, arguments: dict[str, Any]) -> Any:
    if not isinstance(act, str):
        return act
    known = {name.lower(): getattr(nn, name) for name in nn.modules.activation.__all__}
    known["swish"] = nn.SiLU
    if (name := act.lower().replace("_", "")) not in known:
        raise ArgumentError(f"act is {act!r}. Give the name of one of torch.nn's, or a function.")
    return known[name](**arguments)


def _normalization(norm: Any, channels: int, arguments: dict[str, Any]) -> Any:
    if not isinstance(norm, str):
        return norm or nn.Identity()
    # The names stand for PyG's own layers, which is also what its state_dict has.
    from torch_geometric.nn.resolver import normalization_resolver

    return normalization_resolver(norm, channels, **arguments)


def _module_names(relations: Sequence[Relation]) -> dict[Any, str]:
    """Names each relation's module as PyG's `to_hetero` does."""
    names = {tuple(each): re.sub("[ :.-]", "_", "__".join(each)) for each in relations}
    if len(set(names.values())) < len(names):
        raise ArgumentError(
            "two relations differ only in punctuation, and so would share their weights. Rename "
            "one."
        )
    return names


class GraphSAGE(nn.Module):
    """Has the arguments and the `state_dict` of PyG's GraphSAGE. Call it on a `BlockBatch`.

    A batch in bfloat16 or float16 runs as under autocast, and the output is still float32.

    Args:
        in_channels: For a typed graph, also a dict by type.
        norm: A module; or with PyG installed, the name of one of PyG's normalization layers.
        metadata: For a typed graph: its node types and its relations, each as a tuple of three. The
            model is then PyG's `to_hetero(model, metadata)`.
        **kwargs: For each `SAGEConv`.
    """

    def __init__(
        self,
        in_channels: Any,
        hidden_channels: int,
        num_layers: int,
        out_channels: int | None = None,
        dropout: float = 0.0,
        act: str | Callable[[Tensor], Tensor] | None = "relu",
        act_first: bool = False,
        act_kwargs: dict[str, Any] | None = None,
        norm: str | nn.Module | None = None,
        norm_kwargs: dict[str, Any] | None = None,
        jk: str | None = None,
        *,
        metadata: tuple[Sequence[str], Sequence[Relation]] | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__()
        refuse("GraphSAGE", jk=jk not in (None, "last", "cat", "max") and jk)
        if metadata is not None:
            refuse("typed GraphSAGE", norm=norm, jk=jk)
        self.in_channels, self.hidden_channels = in_channels, hidden_channels
        self.num_layers, self.out_channels = num_layers, out_channels or hidden_channels
        self.dropout, self.act = nn.Dropout(dropout), _activation(act, act_kwargs or {})
        self.act_first, self.jk_mode = act_first, jk
        self._relations = None if metadata is None else _module_names(metadata[1])

        def convs_of(into: Any, out: int) -> nn.Module:
            if self._relations is None:
                return SAGEConv(into, out, **kwargs)
            convs = {}
            for key, name in self._relations.items():
                channels = (into[key[0]], into[key[2]]) if isinstance(into, Mapping) else into
                convs[name] = SAGEConv(channels, out, **kwargs)
            return nn.ModuleDict(convs)

        hidden = [hidden_channels] * (num_layers - 1)
        last = hidden_channels if jk else self.out_channels
        self.convs = nn.ModuleList(map(convs_of, [in_channels, *hidden], [*hidden, last]))
        first_norm = _normalization(norm, hidden_channels, norm_kwargs or {})
        self.norms = nn.ModuleList(
            copy.deepcopy(first_norm) for _ in range(num_layers if jk else num_layers - 1)
        )
        if jk:
            self.lin = nn.Linear(
                hidden_channels * (num_layers if jk == "cat" else 1), self.out_channels
            )

    def reset_parameters(self) -> None:
        for each in self.modules():
            if each is not self:
                getattr(each, "reset_parameters", lambda: None)()

    def forward(self, batch: BlockBatch, x: Any = None) -> Any:
        """A row for each seed; for the links of a typed graph, a dict by type.

        Args:
            x: In place of `batch.x`, such as embeddings of `batch.n_id`.
        """
        if not isinstance(batch, BlockBatch):
            raise ArgumentError(
                f"the model takes a BlockBatch, and got a {type(batch).__name__}. For an "
                "edge_index, load its state_dict into PyG's GraphSAGE."
            )
        if len(batch.blocks) != self.num_layers:
            raise ArgumentError(
                f"the model has {self.num_layers} layers, and the batch {len(batch.blocks)} hops. "
                "Give the loader a fanout for each layer."
            )
        if x is None and batch.x is None:
            raise ArgumentError("the batch has no features. Load the graph with some, or give x.")
        if batch._layout.roles.is_padded:
            check_row_by_row(self.norms)
        h, outputs, owes_relu = keyed(batch.x if x is None else x), [], False
        with in_precision_of(next(iter(h.values()))):
            for layer, blocks in enumerate(batch.blocks):
                h = self._convolve(layer, h, h, keyed(blocks), owes_relu)
                owes_relu = self._leaves_relu_to_next(layer)
                if not owes_relu:
                    h = {key: self._activate(layer, each) for key, each in h.items()}
                outputs.append(h)
            if self.jk_mode:
                h = {None: self._jump([each[None][: len(h[None])] for each in outputs])}
        h = {key: each.to(self._dtype) for key, each in h.items()}
        if batch.seed_type is not None and batch.seed_type not in h:
            raise ArgumentError(
                f"no relation leads to {batch.seed_type!r}, so the seeds have no output. Load the "
                "graph undirected."
            )
        return h.get(batch.seed_type, h)

    @property
    def _dtype(self) -> torch.dtype:
        return next(self.parameters()).dtype

    def _convolve(
        self,
        layer: int,
        sources: ByType,
        targets: ByType,
        blocks: dict[Any, Block],
        relu: bool = False,
    ) -> ByType:
        """Runs one layer, for each node type in `targets` that a relation leads to."""
        convs: Any = self.convs[layer]
        if (self._relations is None) != (None in blocks):
            raise ArgumentError(
                "only one of the model and the graph is typed. Give the model a typed graph's "
                "metadata, and no other."
            )
        if self._relations is None:
            return {None: convs((sources[None], targets[None]), blocks[None], _relu=relu)}
        for key in self._relations:
            if key[2] in targets and (key not in blocks or key[0] not in sources):
                raise ArgumentError(
                    f"layer {layer} has no input for {key}: the graph lacks it, or its sources "
                    "have no features. Leave it out of metadata."
                )
        inputs: dict[NodeKey, list[tuple[SAGEConv, Tensor, Block]]] = {}
        for key, block in blocks.items():
            if key in self._relations and key[2] in targets:
                inputs.setdefault(key[2], []).append(
                    (convs[self._relations[key]], sources[key[0]], block)
                )
        return {key: sum_over_relations(own, targets[key]) for key, own in inputs.items()}

    def _leaves_relu_to_next(self, layer: int) -> bool:
        """Whether the next layer can apply this ReLU as it reads, sparing two memory passes."""
        if self._relations is not None or self.jk_mode or layer + 1 == self.num_layers:
            return False
        drops = self.dropout.training and self.dropout.p > 0
        is_only_relu = type(self.act) is nn.ReLU and type(self.norms[layer]) is nn.Identity
        following: Any = self.convs[layer + 1]
        if drops or not is_only_relu or not getattr(following, "_takes_one_pass", False):
            return False
        return not any(has_hooks(each) for each in (self.act, self.dropout, following))

    def _activate(self, layer: int, h: Tensor) -> Tensor:
        if layer >= len(self.norms):
            return h
        act = self.act or (lambda rows: rows)
        norm = self.norms[layer]
        out: Tensor = self.dropout(norm(act(h)) if self.act_first else act(norm(h)))
        return out

    def _jump(self, outputs: list[Tensor]) -> Tensor:
        if self.jk_mode == "last":
            joined = outputs[-1]
        elif self.jk_mode == "cat":
            joined = torch.cat(outputs, 1)
        else:
            joined = torch.stack(outputs, -1).max(-1)[0]
        out: Tensor = self.lin(joined)
        return out
