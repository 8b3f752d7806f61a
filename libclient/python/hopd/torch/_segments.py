"""The one operator that aggregation needs, forwards and backwards. It never adds atomically."""

import functools
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import embedding_bag


def degrees(offsets: Tensor) -> Tensor:
    """Returns the degrees as a column vector to divide by, so each is at least 1."""
    return (offsets[1:] - offsets[:-1]).clamp(min=1).unsqueeze(1)


def _reduce_with_torch(
    table: Tensor, offsets: Tensor, index: Tensor, weight: Tensor | None, reduce: str
) -> Tensor:
    edges = int(offsets[-1])
    if edges == 0 or table.size(1) == 0:
        return table.new_zeros(len(offsets) - 1, table.size(1))
    index, offsets = index[:edges], offsets.to(index.dtype)
    weight = None if weight is None else weight[:edges].to(table.dtype)
    if reduce == "max" and weight is not None:
        table, weight = table[index] * weight.unsqueeze(1), None
        index = torch.arange(edges, dtype=index.dtype, device=index.device)
    bags = functools.partial(embedding_bag, index, offsets=offsets, include_last_offset=True)
    if reduce == "max":
        out, is_nan = bags(table, mode="max"), table.isnan()
        # Torch's maximum over a bag passes over NaN.
        if is_nan.any():
            out.masked_fill_(bags(is_nan.float(), mode="sum") > 0, torch.nan)
        return out
    # A sum can pass the largest float16 where its mean does not.
    wide = torch.float32 if table.dtype == torch.float16 else table.dtype
    out = bags(
        table.to(wide), mode="sum", per_sample_weights=None if weight is None else weight.to(wide)
    )
    return (out.div_(degrees(offsets)) if reduce == "mean" else out).to(table.dtype)


def _compute(
    table: Tensor,
    offsets: Tensor,
    index: Tensor,
    weight: Tensor | None,
    reduce: str,
    relu: bool,
    joins: bool,
    shared_by: Tensor | None,
    addend: Tensor | None,
    gate: Tensor | None,
) -> Tensor:
    if table.is_cuda:
        from hopd.torch import _triton

        return _triton.reduce_segments(
            table, offsets, index, weight, reduce, relu, joins, shared_by, addend, gate
        )
    table = table.relu() if relu else table.detach()
    table = table.contiguous() if shared_by is None else table / degrees(shared_by)
    out = _reduce_with_torch(table, offsets, index, weight, reduce)
    if addend is not None:
        out[: len(addend)] += addend
    if gate is not None:
        out = torch.ops.aten.threshold_backward(out, gate, 0)
    return torch.cat([table[: len(out)], out], 1) if joins else out


_operator = torch.library.custom_op("hopd::reduce_segments", _compute, mutates_args=())


@_operator.register_fake
def _(
    table: Tensor,
    offsets: Tensor,
    index: Tensor,
    weight: Any,
    reduce: str,
    relu: bool,
    joins: bool,
    *_: Any,
) -> Tensor:
    return table.new_empty(offsets.size(0) - 1, table.size(1) * (2 if joins else 1))


def reduce_segments(
    table: Tensor,
    offsets: Tensor,
    index: Tensor,
    weight: Tensor | None,
    reduce: str,
    *,
    relu: bool = False,
    joins: bool = False,
    shared_by: Tensor | None = None,
    addend: Tensor | None = None,
    gate: Tensor | None = None,
) -> Tensor:
    """Row i reduces weight[e] * table[index[e]], for e from offsets[i] up to offsets[i + 1].

    Each keyword argument fuses a step, and so spares a pass over memory.

    Args:
        relu: Reads the table through a ReLU.
        joins: Concatenates the table's own row i to the left of the result's row i.
        shared_by: Offsets, by whose degrees the table's rows are divided.
        addend: Is added to the first rows.
        gate: The result is 0 where this is not above 0.
    """
    # Torch's dispatcher takes longer than the launch. A compiler needs it, as does the error for a
    # gradient of a gradient.
    is_watched = torch.compiler.is_compiling() or (torch.is_grad_enabled() and table.requires_grad)
    run: Any = _operator if is_watched else _compute
    out: Tensor = run(table, offsets, index, weight, reduce, relu, joins, shared_by, addend, gate)
    return out
