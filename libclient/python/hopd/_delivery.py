"""Brings one batch's tensors to where the script wants them.

Each crosses PCIe at most once. Transfers run on a stream of their own, so that they overlap the
training step before, and never wait for it.
"""

import copy
import functools
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.multiprocessing.reductions import StorageWeakRef
from torch.utils.dlpack import from_dlpack

from hopd import _arguments, _core
from hopd._arguments import is_instance
from hopd._batches import Batch
from hopd._errors import ArgumentError

CPU = torch.device("cpu")

# Rows for a GPU are sent in pieces of this size, each while the next is being gathered.
_PIECE_BYTES = 32 << 20

# Pinning costs more than it saves on less than the first. Torch never gives pinned memory back, so
# a script that keeps its batches gets ordinary memory beyond the second.
_LEAST_PINNED_BYTES = 1 << 20
_MOST_PINNED_BYTES = 2 << 30

_pinned: list[tuple[StorageWeakRef, int]] = []


def torch_device(device: Any) -> torch.device:
    try:
        chosen = torch.device(device)
    except (RuntimeError, TypeError) as error:
        raise ArgumentError(f"device is {device!r}, which torch does not take: {error}") from None
    if chosen.type == "cuda":
        return torch.device("cuda", _arguments.gpu_number(chosen) or 0)
    return CPU if chosen.type == "cpu" else chosen


@functools.cache
def _transfer_stream(device: torch.device) -> Any:
    return torch.cuda.Stream(device)  # type: ignore[no-untyped-call]


def _host_tensor(shape: tuple[int, ...], dtype: torch.dtype) -> Tensor:
    """Pinned if the script uses a GPU, since it will then send the batch there."""
    size = torch.Size(shape).numel() * dtype.itemsize
    if size < _LEAST_PINNED_BYTES or not torch.cuda.is_initialized():  # type: ignore[no-untyped-call]
        return torch.empty(shape, dtype=dtype, device=CPU)
    _pinned[:] = [each for each in _pinned if not each[0].expired()]  # type: ignore[no-untyped-call]
    pins = sum(held for _, held in _pinned) < _MOST_PINNED_BYTES
    tensor = torch.empty(shape, dtype=dtype, device=CPU, pin_memory=pins)
    if pins:
        _pinned.append((StorageWeakRef(tensor.untyped_storage()), size))  # type: ignore[no-untyped-call]
    return tensor


def _bytes_by_row(table: Tensor | NDArray[Any]) -> NDArray[np.uint8]:
    if isinstance(table, Tensor):
        return table.detach().view(-1).view(torch.uint8).numpy().reshape(len(table), -1)
    return table.reshape(-1).view(np.uint8).reshape(len(table), -1)


def _host_table_dtype(value: Any) -> torch.dtype | None:
    """None unless its rows are plain bytes in host memory, one after another."""
    if isinstance(value, np.ndarray):
        is_plain = value.dtype.kind in "biufc" and value.dtype.isnative and value.size > 0
        is_plain = is_plain and value.flags.c_contiguous
        return torch.from_numpy(np.empty(0, value.dtype)).dtype if is_plain else None
    if type(value) not in (Tensor, torch.nn.Parameter) or value.layout != torch.strided:
        return None
    is_tracked = value.requires_grad and torch.is_grad_enabled()
    is_special = value.is_conj() or value.is_neg() or value.is_quantized or value.numel() < 2
    is_plain = value.is_cpu and value.is_contiguous() and not is_special and not is_tracked
    return value.dtype if is_plain else None


class Delivery:
    """A context, after which none of the tensors that it has borrowed may be used."""

    def __init__(self, *, copies: bool = True, workers: int = 0) -> None:
        self._copies = copies
        # torchrun leaves torch one thread. A script's workers show how many cores it can spare.
        self._threads = max(torch.get_num_threads(), workers)
        self._batches: dict[int, Batch] = {}
        self._borrowed: dict[int, tuple[Tensor, _core.Tensor]] = {}
        self._moved: dict[tuple[int, torch.device], tuple[Tensor, Tensor]] = {}

    def __enter__(self) -> "Delivery":
        return self

    def __exit__(self, *exception: object) -> None:
        for batch in self._batches.values():
            # The default stream is covered when the batch is dropped.
            if batch.device != "cpu" and (stream := torch.cuda.current_stream(batch.device)):
                if stream.cuda_stream != 0:
                    batch._batch.fence(stream.cuda_stream)
        self._batches, self._borrowed, self._moved = {}, {}, {}

    def borrow(self, batch: Batch, array: _core.Tensor) -> Tensor:
        """A view of the daemon's memory. What the script gets must go through `move`."""
        tensor = from_dlpack(array.to_dlpack(False))
        self._batches[id(batch)], self._borrowed[id(tensor)] = batch, (tensor, array)
        return tensor

    def move(self, value: Any, device: torch.device) -> Any:
        """What is no tensor stays as it is."""
        if not isinstance(value, Tensor):
            return value
        if (id(value), device) not in self._moved:
            self._moved[id(value), device] = value, self._transfer(value, device)
        return self._moved[id(value), device][1]

    def cut(self, value: Any, axis: int, ids: Tensor, device: torch.device | None) -> Any:
        """An attribute's rows at `ids`: on `device`, or else where the attribute is."""
        dtype = _host_table_dtype(value)
        if dtype is not None and axis % value.ndim == 0 and len(ids) > 0:
            return self._cut_on_host(value, dtype, self._index(ids, CPU), device or CPU)
        if isinstance(value, Tensor):
            rows = value.index_select(axis, self._index(ids, value.device))
            return rows if device is None else self._transfer(rows, device)
        if isinstance(value, np.ndarray):
            taken = value.take(self._index(ids, CPU).numpy(), axis)
            is_numeric = taken.dtype.kind in "biufc"
            return self._transfer(torch.from_numpy(taken), device or CPU) if is_numeric else taken
        if isinstance(value, list | tuple):
            return [value[each] for each in self._index(ids, CPU).tolist()]
        return self._cut_frame(value, ids, device)

    def _cut_frame(self, value: Any, ids: Tensor, device: torch.device | None) -> Any:
        """A TensorFrame, or one of its parts."""
        if isinstance(value, dict):
            return {name: self.cut(each, 0, ids, device) for name, each in value.items()}
        if is_instance(value, "torch_frame", "TensorFrame"):
            frame = copy.copy(value)
            frame.feat_dict = self._cut_frame(value.feat_dict, ids, device)
            frame.y = None if value.y is None else self.cut(value.y, 0, ids, device)
            frame._num_rows = None if value._num_rows is None else len(ids)
            return frame
        if is_instance(value, "torch_frame.data", "MultiEmbeddingTensor"):
            rows = self.cut(value.values, 0, ids, device)
            return type(value)(len(ids), value.num_cols, rows, self.move(value.offset, rows.device))
        rows = value[self._index(ids, value.device or CPU)]
        return rows if device is None else rows.to(device)

    def _index(self, ids: Tensor, device: torch.device) -> Tensor:
        return (ids if ids.device == device else self.move(ids, device)).long()  # type: ignore[no-any-return]

    def _cut_on_host(
        self, table: Any, dtype: torch.dtype, ids: Tensor, device: torch.device
    ) -> Tensor:
        rows, index = _bytes_by_row(table), ids.contiguous().numpy()
        shape = len(ids), *table.shape[1:]
        if device.type != "cuda":
            out = _host_tensor(shape, dtype)
            _core.gather(rows, index, _bytes_by_row(out), self._threads)
            return out.to(device)
        stream, step = _transfer_stream(device), max(_PIECE_BYTES // rows.shape[1], 1)
        with torch.cuda.stream(stream):
            out = torch.empty(shape, dtype=dtype, device=device)
            for first in range(0, len(ids), step):
                part = out[first : first + step]
                # Torch reuses it only once the copy has run.
                staged = torch.empty(part.shape, dtype=dtype, device=CPU, pin_memory=True)
                _core.gather(
                    rows, index[first : first + step], _bytes_by_row(staged), self._threads
                )
                part.copy_(staged, non_blocking=True)
        current = torch.cuda.current_stream(device)
        current.wait_stream(stream)
        out.record_stream(current)
        return out

    def _transfer(self, tensor: Tensor, device: torch.device) -> Tensor:
        if tensor.is_cpu and device.type == "cuda" and tensor.layout == torch.strided:
            # From ordinary memory the copy would wait for all the trainer's queued work.
            return tensor.pin_memory().to(device, non_blocking=True)
        if id(tensor) not in self._borrowed:
            return tensor.to(device)
        if tensor.device == device and not self._copies:
            self._borrowed[id(tensor)][1].allow_any_stream()
            return tensor
        if device != CPU:
            return tensor.to(device, copy=True)
        out = _host_tensor(tensor.shape, tensor.dtype)
        # A batch is complete when it arrives, so this need not wait for the trainer's stream.
        with torch.cuda.stream(_transfer_stream(tensor.device) if tensor.is_cuda else None):
            return out.copy_(tensor)
