"""A linear layer for very many rows."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

# With fewer rows, torch's own backward pass is as quick.
_LEAST_ROWS = 8192


class _TallLinear(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        ctx.save_for_backward(x, weight)
        return functional.linear(x, weight, bias)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, Tensor, Tensor]:
        x, weight = ctx.saved_tensors
        # Tensor cores sum the columns several times as fast as `sum` does, and need 8 rows.
        of_bias = (grad.new_ones(8, grad.size(0)) @ grad)[0]
        return grad @ weight if ctx.needs_input_grad[0] else None, grad.T @ x, of_bias


def linear(x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    kind = x.device.type
    is_narrow = torch.is_autocast_enabled(kind) and x.dtype == torch.get_autocast_dtype(kind)
    if bias is None or not is_narrow or x.size(0) < _LEAST_ROWS:
        return functional.linear(x, weight, bias)
    out: Tensor = _TallLinear.apply(x, weight.to(x.dtype), bias.to(x.dtype))  # type: ignore[no-untyped-call]
    return out
