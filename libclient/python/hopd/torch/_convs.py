"""PyG's SAGEConv and GINConv, on blocks."""

import contextlib
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from hopd._errors import ArgumentError
from hopd.torch._aggregate import aggregate, reduce_block, reduce_named
from hopd.torch._blocks import Block
from hopd.torch._linear import linear

# A layer's input: the sources' rows, which begin with the targets', or a (sources, targets) pair.
Rows = Tensor | tuple[Tensor, Tensor | None]

_ALIGNMENT = 8  # Of the columns that the daemon puts side by side.


def in_precision_of(h: Tensor) -> contextlib.AbstractContextManager[Any]:
    """Runs 16-bit features under autocast, so that the weights can stay float32."""
    if h.dtype not in (torch.bfloat16, torch.float16) or torch.is_autocast_enabled(h.device.type):
        return contextlib.nullcontext()
    return torch.autocast(h.device.type, h.dtype, cache_enabled=False)


def _mixes_rows(module: nn.Module) -> bool:
    if isinstance(module, nn.modules.batchnorm._NormBase):
        return module.training or module.running_mean is None
    is_pygs = type(module).__module__.startswith("torch_geometric.nn.norm")
    return is_pygs and not hasattr(module, "module") and getattr(module, "mode", "") != "node"


def check_row_by_row(module: Any, why: str = "would count the padding. Leave out pad") -> None:
    for each in module.modules() if isinstance(module, nn.Module) else ():
        if _mixes_rows(each):
            raise ArgumentError(
                f"{type(each).__name__} takes statistics over the rows, which {why}, or use "
                "torch.nn.LayerNorm."
            )


def _ends(x: Rows, block: Block) -> tuple[Tensor, Tensor | None]:
    if not isinstance(block, Block):
        raise ArgumentError(
            f"the layer takes one of batch.blocks, and got a {type(block).__name__}. For an "
            "edge_index, use PyG's layer."
        )
    sources, targets = (x, x) if isinstance(x, Tensor) else x
    _check_features(sources)
    return sources, targets


def _check_features(x: Tensor) -> None:
    if x.dim() != 2 or not x.is_floating_point():
        raise ArgumentError(
            f"the layer takes a matrix of floats, and got {x.dtype} {list(x.shape)}. Give the "
            "loader dtype=torch.float32."
        )


def has_hooks(module: nn.Module) -> bool:
    """A module with hooks must be called, and cannot be fused with its neighbours."""
    return bool(module._forward_pre_hooks or module._forward_hooks or module._backward_hooks)


def _linear_layer(in_channels: int, out_channels: int, bias: bool) -> nn.Linear:
    if in_channels < 0:
        return nn.LazyLinear(out_channels, bias)
    return nn.Linear(in_channels, out_channels, bias)


def _weight_for(layer: nn.Linear, rows: Tensor) -> Tensor:
    if rows.size(1) != layer.weight.size(1):
        raise ArgumentError(
            f"the layer takes {layer.weight.size(1)} channels, and got {rows.size(1)}. Check "
            "in_channels."
        )
    return layer.weight


class SAGEConv(nn.Module):
    """Has the arguments and the `state_dict` of PyG's SAGEConv. Call it as `conv(h, block)`."""

    def __init__(
        self,
        in_channels: int | tuple[int, int],
        out_channels: int,
        aggr: str = "mean",
        normalize: bool = False,
        root_weight: bool = True,
        project: bool = False,
        bias: bool = True,
    ) -> None:
        super().__init__()
        self.in_channels, self.out_channels = in_channels, out_channels
        self.aggr, self.normalize = reduce_named(aggr, "aggr"), normalize
        self.root_weight, self.project = root_weight, project
        of_sources, of_targets = (in_channels,) * 2 if isinstance(in_channels, int) else in_channels
        if project and of_sources < 0:
            raise ArgumentError("project needs the sources' in_channels. Give their number.")
        if project:
            self.lin = nn.Linear(of_sources, of_sources)
        self.lin_l = _linear_layer(of_sources, out_channels, bias)
        if root_weight:
            self.lin_r = _linear_layer(of_targets, out_channels, False)

    def reset_parameters(self) -> None:
        for each in self.children():
            each.reset_parameters()  # type: ignore[operator]

    @property
    def _can_join_weights(self) -> bool:
        """False if a script has wrapped, pruned or normed a layer, or a lazy one has not run."""
        layers = [self.lin_l, self.lin_r] if self.root_weight else [self.lin_l]
        return all(type(each) is nn.Linear and not has_hooks(each) for each in layers)

    @property
    def _takes_one_pass(self) -> bool:
        return (
            self.root_weight and not self.project and self.aggr != "max" and self._can_join_weights
        )

    def _aggregate(self, sources: Tensor, block: Block) -> Tensor:
        return aggregate(block, self.lin(sources).relu() if self.project else sources, self.aggr)

    def forward(self, x: Rows, block: Block, *, _relu: bool = False) -> Tensor:
        """`_relu` applies a ReLU to `x` first. It is only for a layer with `_takes_one_pass`."""
        sources, targets = _ends(x, block)
        with in_precision_of(sources):
            if self._takes_one_pass and sources is targets and block.aggregated is None:
                joined = reduce_block(block, sources, self.aggr, relu=_relu, joins=True)
                weights = [_weight_for(each, sources) for each in (self.lin_r, self.lin_l)]
                out = linear(joined, torch.cat(weights, 1), self.lin_l.bias)
            elif self._can_join_weights:
                out = _in_one_product([(self, sources, block)], targets)
            else:
                out = self.lin_l(self._aggregate(sources, block))
                if self.root_weight and targets is not None:
                    out = out + self.lin_r(targets[: block.num_targets])
            return functional.normalize(out, dim=-1) if self.normalize else out


def narrowing_first(conv: SAGEConv, sources: Tensor) -> Callable[[Block, Tensor], Tensor] | None:
    """Returns the layer as a function that multiplies before aggregating, or None if not quicker.

    The function takes a block, which indexes `sources`, and its targets' rows.
    """
    is_usual = conv._takes_one_pass and not conv.normalize and not has_hooks(conv)
    if not is_usual or 2 * conv.out_channels > sources.size(1):
        return None
    # Aligned rows are read several columns at a time.
    weight = functional.pad(
        _weight_for(conv.lin_l, sources), (0, 0, 0, -conv.out_channels % _ALIGNMENT)
    )
    with in_precision_of(sources):
        narrow = functional.linear(sources, weight)

    def convolve(block: Block, targets: Tensor) -> Tensor:
        own = functional.linear(targets, _weight_for(conv.lin_r, targets), conv.lin_l.bias)
        return own + aggregate(block, narrow, conv.aggr)[:, : conv.out_channels]

    return convolve


def sum_over_relations(inputs: Sequence[tuple[SAGEConv, Tensor, Block]], targets: Tensor) -> Tensor:
    """Sums the outputs of layers whose relations all lead to one node type."""
    if any(
        conv.normalize or has_hooks(conv) or not conv._can_join_weights for conv, _, _ in inputs
    ):
        return _sum([conv((sources, targets), block) for conv, sources, block in inputs])
    return _in_one_product(inputs, targets)


def _in_one_product(
    inputs: Sequence[tuple[SAGEConv, Tensor, Block]], targets: Tensor | None
) -> Tensor:
    """The sum of the layers' outputs, before any normalizing."""
    first_conv, _, first_block = inputs[0]
    parts, weights = [], []
    if first_conv.root_weight and targets is not None:
        parts.append(targets[: first_block.num_targets])
        weights.append(_sum([_weight_for(conv.lin_r, targets) for conv, _, _ in inputs]))
    for conv, sources, block in inputs:
        _check_features(sources)
        parts.append(conv._aggregate(sources, block))
        weights.append(_weight_for(conv.lin_l, parts[-1]))
    bias = (
        None if first_conv.lin_l.bias is None else _sum([conv.lin_l.bias for conv, _, _ in inputs])
    )

    made = first_block._aggregation
    spare = [-each.size(1) % _ALIGNMENT for each in parts]
    width = sum(each.size(1) for each in parts) + sum(spare)
    if made is not None and targets is made.targets and width == made.features.size(1):
        # The daemon has put all the parts side by side already.
        weights = [
            functional.pad(each, (0, zeros)) for each, zeros in zip(weights, spare, strict=True)
        ]
        return linear(made.features, torch.cat(weights, 1), bias)
    return linear(torch.cat(parts, 1), torch.cat(weights, 1), bias)


def _sum(values: list[Tensor]) -> Tensor:
    return sum(values[1:], values[0])


class GINConv(nn.Module):
    """Has the arguments and the `state_dict` of PyG's GINConv. Call it as `conv(h, block)`."""

    eps: Tensor

    def __init__(
        self,
        nn: Callable[[Tensor], Tensor],
        eps: float = 0.0,
        train_eps: bool = False,
        aggr: str = "sum",
    ) -> None:
        super().__init__()
        self.nn, self.initial_eps, self.aggr = nn, eps, reduce_named(aggr, "aggr")
        if train_eps:
            self.eps = torch.nn.Parameter(torch.full([1], float(eps)))
        else:
            self.register_buffer("eps", torch.full([1], float(eps)))

    def reset_parameters(self) -> None:
        for each in self.nn.modules() if isinstance(self.nn, torch.nn.Module) else ():
            getattr(each, "reset_parameters", lambda: None)()
        self.eps.data.fill_(self.initial_eps)

    def forward(self, x: Rows, block: Block) -> Tensor:
        sources, targets = _ends(x, block)
        if block.is_padded:
            check_row_by_row(self.nn)
        with in_precision_of(sources):
            out = aggregate(block, sources, self.aggr)
            if targets is not None:
                out = out + (1 + self.eps) * targets[: block.num_targets]
            return self.nn(out)
