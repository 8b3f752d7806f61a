"""`reduce_segments` on a GPU. Triton comes with torch's builds for CUDA."""

import torch
import triton
import triton.language as tl
from torch import Tensor

# A program takes so many elements of the result, in rows of at most the second.
_TILE = 1024
_TILE_COLUMNS = 256


@triton.jit(do_not_specialize=["count", "addend_rows"])  # type: ignore[untyped-decorator]
def _reduce(
    table: tl.tensor,
    offsets: tl.tensor,
    index: tl.tensor,
    weight: tl.tensor,
    addend: tl.tensor,
    gate: tl.tensor,
    out: tl.tensor,
    count: tl.tensor,
    addend_rows: tl.tensor,
    addend_stride: tl.tensor,
    width: tl.constexpr,
    reduce: tl.constexpr,
    relu: tl.constexpr,
    joins: tl.constexpr,
    sum_type: tl.constexpr,
    tile_rows: tl.constexpr,
    tile_columns: tl.constexpr,
) -> None:
    rows = tl.program_id(0).to(tl.int64) * tile_rows + tl.arange(0, tile_rows)
    columns = tl.program_id(1) * tile_columns + tl.arange(0, tile_columns)[None, :]
    inside = (rows < count)[:, None] & (columns < width)
    first = tl.load(offsets + rows, rows < count, 0)
    degree = tl.load(offsets + rows + 1, rows < count, 0) - first
    total = tl.zeros((tile_rows, tile_columns), sum_type)
    for k in range(tl.max(degree)):
        source = tl.load(index + first + k, k < degree, 0).to(tl.int64)
        has_edge = (k < degree)[:, None] & inside
        value = tl.load(table + source[:, None] * width + columns, has_edge, 0).to(sum_type)
        if relu:
            value = tl.where(value < 0, 0, value)
        if weight is not None:
            value *= tl.load(weight + first + k, k < degree, 0).to(sum_type)[:, None]
        if reduce == "max":
            total = tl.where(
                has_edge & ((k == 0) | (value > total) | (value != value)), value, total
            )
        else:
            total += value
    if reduce == "mean":
        total /= tl.maximum(degree, 1).to(sum_type)[:, None]
    if addend is not None:
        is_added = inside & (rows < addend_rows)[:, None]
        total += tl.load(addend + rows[:, None] * addend_stride + columns, is_added, 0).to(sum_type)
    if gate is not None:
        total = tl.where(tl.load(gate + rows[:, None] * width + columns, inside, 0) <= 0, 0, total)
    if joins:
        own = tl.load(table + rows[:, None] * width + columns, inside, 0)
        if relu:
            own = tl.where(own < 0, 0, own)
        tl.store(out + rows[:, None] * 2 * width + columns, own, inside)
        tl.store(out + rows[:, None] * 2 * width + width + columns, total, inside)
    else:
        tl.store(out + rows[:, None] * width + columns, total, inside)


def reduce_segments(
    table: Tensor,
    offsets: Tensor,
    index: Tensor,
    weight: Tensor | None,
    reduce: str,
    relu: bool,
    joins: bool,
    addend: Tensor | None,
    gate: Tensor | None,
) -> Tensor:
    count, width = len(offsets) - 1, table.size(1)
    out = table.new_empty(count, 2 * width if joins else width)
    if out.numel() == 0:
        return out
    if addend is not None and addend.stride(1) != 1:
        addend = addend.contiguous()
    columns = min(triton.next_power_of_2(width), _TILE_COLUMNS)
    rows = min(_TILE // columns, 64)
    dense = [
        each if each is None else each.contiguous()
        for each in (table, offsets, index, weight, gate)
    ]
    with torch.cuda.device(table.get_device()):
        _reduce[triton.cdiv(count, rows), triton.cdiv(width, columns)](
            *dense[:4],
            addend,
            dense[4],
            out,
            count,
            0 if addend is None else len(addend),
            0 if addend is None else addend.stride(0),
            width,
            reduce,
            relu,
            joins,
            tl.float64 if table.dtype == torch.float64 else tl.float32,
            rows,
            columns,
        )
    return out
