"""Aggregation over a block, and its gradient."""

from typing import Any

import torch
from torch import Tensor

from hopd._errors import ArgumentError
from hopd.torch._blocks import Aggregation, Block, Transposed, targets_of
from hopd.torch._segments import degrees, reduce_segments


def reduce_named(name: Any, what: str) -> str:
    if name not in ("mean", "sum", "add", "max"):
        raise ArgumentError(f"{what} is {name!r}. Give 'mean', 'sum' or 'max'.")
    return "sum" if name == "add" else str(name)


def _by_edge(rows: Tensor, targets: Tensor) -> Tensor:
    """Returns each edge's target's row, or zeros for a padded edge."""
    return torch.nn.functional.pad(rows, (0, 0, 0, 1))[targets]


class _Aggregate(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any,
        h: Tensor,
        weight: Tensor | None,
        reduce: str,
        relu: bool,
        joins: bool,
        offsets: Tensor,
        sources: Tensor,
        by_source: Tensor,
        targets: Tensor,
        edges: Tensor,
    ) -> Tensor:
        out: Tensor = reduce_segments(h, offsets, sources, weight, reduce, relu=relu, joins=joins)
        ctx.reduce, ctx.relu, ctx.joins = reduce, relu, joins
        needs_h = relu or reduce == "max" or (weight is not None and weight.requires_grad)
        ctx.save_for_backward(
            h if needs_h else None,
            out if reduce == "max" else None,
            weight,
            offsets,
            sources,
            by_source,
            targets,
            edges,
        )
        return out

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        h, out, weight, offsets, sources, *rest = ctx.saved_tensors
        by_source = Transposed(*rest)
        own, grad = grad.tensor_split(2, 1) if ctx.joins else (None, grad)
        rows, index = grad, by_source.targets
        shared_by = offsets if ctx.reduce == "mean" else None
        of_weight = None
        if ctx.reduce == "max" or ctx.needs_input_grad[1]:
            targets = targets_of(offsets, len(sources))
            is_edge = targets < len(grad)
            read = _by_edge(h, torch.where(is_edge, sources, len(h)))
            if ctx.reduce == "max":
                # As in torch, the sources that tie share the gradient evenly.
                sent = read if weight is None else read * weight.unsqueeze(1)
                is_most = (is_edge.unsqueeze(1) & (sent == _by_edge(out, targets))).to(grad.dtype)
                each_edge = torch.arange(len(sources), device=grad.device)
                ties = reduce_segments(is_most, offsets, each_edge, None, "sum")
                rows = is_most * _by_edge(grad / ties.clamp(min=1), targets)
            else:
                rows = _by_edge(grad if shared_by is None else grad / degrees(offsets), targets)
            index, shared_by = by_source.edges, None
            of_weight = (rows * read).sum(1) if ctx.needs_input_grad[1] else None
        scale = None if weight is None else weight[by_source.edges]
        of_h = reduce_segments(
            rows,
            by_source.offsets,
            index,
            scale,
            "sum",
            shared_by=shared_by,
            addend=own,
            gate=h if ctx.relu else None,
        )
        return of_h, of_weight, None, None, None, None, None, None, None, None


def _check_aggregation(made: Aggregation, h: Tensor, reduce: str, weight: Tensor | None) -> None:
    if reduce != made.reduce:
        raise ArgumentError(
            f"the layer takes the {reduce} of its sources, but the daemon has taken their "
            f"{made.reduce}. Give the loader aggregate={reduce!r}, or leave that out."
        )
    is_edited = not torch.compiler.is_compiling() and not h.is_inference() and h._version > 0
    if h is not made.sources or is_edited or h.requires_grad or weight is not None:
        raise ArgumentError(
            "the daemon has aggregated the stored features, so the first layer takes batch.x as "
            "it is: without weights, changes or a gradient. Leave out the loader's aggregate."
        )


def reduce_block(
    block: Block,
    h: Tensor,
    reduce: str,
    weight: Tensor | None = None,
    *,
    relu: bool = False,
    joins: bool = False,
) -> Tensor:
    """`relu` and `joins` are as in `reduce_segments`, for a sum or a mean without weights."""
    if h.size(0) != block.num_sources:
        raise ArgumentError(
            f"h has {h.size(0)} rows, and the block has {block.num_sources} sources. Give a row "
            "for each."
        )
    if block.sources is None:
        raise ArgumentError(
            "the block's sources have no features, so it has no aggregate. Load some."
        )
    if block.transposed is None:
        out: Tensor = reduce_segments(
            h, block.offsets, block.sources, weight, reduce, relu=relu, joins=joins
        )
    else:
        out = _Aggregate.apply(
            h, weight, reduce, relu, joins, block.offsets, block.sources, *block.transposed
        )  # type: ignore[no-untyped-call]
    return out


def aggregate(
    block: Block, h: Tensor, reduce: str = "mean", weight: Tensor | None = None
) -> Tensor:
    """For each target, the "mean", "sum" or "max" of its sources' rows of `h`, or zeros.

    It has gradients for `h` and `weight`, and gives the same bits each time.

    Args:
        weight: A number for each edge, by which its source's row is first multiplied. A mean still
            divides by the count of edges.
    """
    reduce = reduce_named(reduce, "reduce")
    if block._aggregation is not None and block.aggregated is not None:
        _check_aggregation(block._aggregation, h, reduce, weight)
        return block.aggregated
    if not h.is_floating_point() or h.device != block.offsets.device:
        raise ArgumentError(
            f"h is {h.dtype} on {h.device}. Give floats on {block.offsets.device}, where the "
            "block is."
        )
    if weight is not None and block.sources is not None:
        room = block.sources.size(0)
        if weight.dim() != 1 or weight.size(0) not in (room, block.num_edges):
            raise ArgumentError(
                f"weight has the shape {list(weight.shape)}, and the block has {room} edges. Give "
                "a number for each."
            )
        weight = torch.nn.functional.pad(weight.to(h.dtype), (0, room - weight.size(0)))
    rows = h.unsqueeze(1) if h.dim() == 1 else h.flatten(1)
    return reduce_block(block, rows, reduce, weight).view(block.num_targets, *h.shape[1:])
