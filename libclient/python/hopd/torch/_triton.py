"""`reduce_segments` on a GPU. Triton comes with torch's builds for CUDA."""

import torch
import triton
import triton.language as tl
from torch import Tensor

# A Triton program computes _TILE elements of the result, at most _TILE_COLUMNS from each row.
_TILE = 1024
_TILE_COLUMNS = 256

# From this mean degree on, a program takes one row of the result, and this many edges at a time.
_TILE_EDGES = 16


@triton.jit(do_not_specialize=["count", "addend_rows"])  # type: ignore[untyped-decorator]
def _reduce(
    table: tl.tensor,
    offsets: tl.tensor,
    index: tl.tensor,
    weight: tl.tensor,
    shared_by: tl.tensor,
    addend: tl.tensor,
    gate: tl.tensor,
    out: tl.tensor,
    count: tl.tensor,
    addend_rows: tl.tensor,
    table_stride: tl.constexpr,
    addend_stride: tl.constexpr,
    width: tl.constexpr,
    reduce: tl.constexpr,
    relu: tl.constexpr,
    joins: tl.constexpr,
    sum_type: tl.constexpr,
    tile_rows: tl.constexpr,
    tile_edges: tl.constexpr,
    tile_columns: tl.constexpr,
) -> None:
    # The lanes are either rows, or the edges of one row.
    lanes = tl.arange(0, tile_rows * tile_edges)
    rows = tl.program_id(0).to(tl.int64) * tile_rows + lanes // tile_edges
    columns = tl.program_id(1) * tile_columns + tl.arange(0, tile_columns)[None, :]
    inside = (rows < count)[:, None] & (columns < width)
    first = tl.load(offsets + rows, rows < count, 0)
    degree = tl.load(offsets + rows + 1, rows < count, 0) - first
    total = tl.zeros((tile_rows * tile_edges, tile_columns), sum_type)
    for step in range(0, tl.max(degree), tile_edges):
        k = step + lanes % tile_edges
        source = tl.load(index + first + k, k < degree, 0).to(tl.int64)
        has_edge = (k < degree)[:, None] & inside
        value = tl.load(table + source[:, None] * table_stride + columns, has_edge, 0).to(sum_type)
        if relu:
            value = tl.where(value < 0, 0, value)
        if weight is not None:
            value *= tl.load(weight + first + k, k < degree, 0).to(sum_type)[:, None]
        if shared_by is not None:
            end = tl.load(shared_by + source + 1, k < degree, 1)
            value *= (1 / (end - tl.load(shared_by + source, k < degree, 0)).to(sum_type))[:, None]
        if reduce == "max":
            total = tl.where(
                has_edge & ((step == 0) | (value > total) | (value != value)), value, total
            )
        else:
            total += value
    if tile_edges > 1:
        # Every lane then has the sum, and the first writes it.
        total = tl.broadcast_to(tl.sum(total, 0)[None, :], (tile_edges, tile_columns))
        inside &= (lanes == 0)[:, None]
    if reduce == "mean":
        total /= tl.maximum(degree, 1).to(sum_type)[:, None]
    if addend is not None:
        is_added = inside & (rows < addend_rows)[:, None]
        total += tl.load(addend + rows[:, None] * addend_stride + columns, is_added, 0).to(sum_type)
    if gate is not None:
        total = tl.where(tl.load(gate + rows[:, None] * width + columns, inside, 0) <= 0, 0, total)
    if joins:
        own = tl.load(table + rows[:, None] * table_stride + columns, inside, 0)
        if relu:
            own = tl.where(own < 0, 0, own)
        tl.store(out + rows[:, None] * 2 * width + columns, own, inside)
        tl.store(out + rows[:, None] * 2 * width + width + columns, total, inside)
    else:
        tl.store(out + rows[:, None] * width + columns, total, inside)


def _with_dense_rows(table: Tensor) -> Tensor:
    return table if table.stride(1) == 1 else table.contiguous()


def reduce_segments(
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
    count, width = offsets.size(0) - 1, table.size(1)
    out = table.new_empty(count, 2 * width if joins else width)
    if out.numel() == 0:
        return out
    table, addend = _with_dense_rows(table), None if addend is None else _with_dense_rows(addend)
    columns = min(1 << (width - 1).bit_length(), _TILE_COLUMNS)
    edges = _TILE_EDGES if reduce != "max" and index.size(0) >= _TILE_EDGES * count else 1
    rows = 1 if edges > 1 else min(_TILE // columns, 64)
    with torch.cuda.device(table.get_device()):
        _reduce[-(-count // rows), -(-width // columns)](
            table,
            offsets.contiguous(),
            index.contiguous(),
            None if weight is None else weight.contiguous(),
            shared_by,
            addend,
            None if gate is None else gate.contiguous(),
            out,
            count,
            0 if addend is None else addend.size(0),
            table.stride(0),
            0 if addend is None else addend.stride(0),
            width,
            reduce,
            relu,
            joins,
            tl.float64 if table.dtype == torch.float64 else tl.float32,
            rows,
            edges,
            columns,
        )
    return out
