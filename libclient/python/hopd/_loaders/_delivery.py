"""Brings one batch's tensors to where the script wants them.

Each tensor crosses PCIe at most once. Transfers run on a stream of their own, so that they overlap
the previous training step, and never wait for it.
"""

import copy
import functools
import weakref
from collections import deque
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.utils.dlpack import from_dlpack

from hopd import _arguments, _core
from hopd._arguments import is_instance
from hopd._batches import Batch
from hopd._errors import ArgumentError

CPU = torch.device("cpu")

# Rows for a GPU are sent in pieces of this size, each while the next is being gathered.
_PIECE_BYTES = 128 << 20

# Torch copies a smaller tensor on one thread, with less overhead than `_core.copy`.
_LEAST_SHARED_BYTES = 128 << 10

# Pinning a small tensor costs more than it saves. Torch never frees pinned memory, so the total is
# capped, and a script that keeps its batches gets ordinary memory beyond the cap.
_LEAST_PINNED_BYTES = 1 << 20
_MOST_PINNED_BYTES = 2 << 30

# The pinned storages that the script still holds. CUDA shares pinned memory with a forked child,
# which would see the parent's later batches in it, so each storage is copied at a fork.
_pinned: "weakref.WeakKeyDictionary[torch.UntypedStorage, object]" = weakref.WeakKeyDictionary()
_gpus_in_use: set[int] = set()


def gpu_in_use() -> torch.device | None:
    """Returns the current GPU if the script has allocated on it. This never initialises CUDA."""
    if not torch.cuda.is_initialized():  # type: ignore[no-untyped-call]
        return None
    gpu = torch.cuda.current_device()
    if gpu not in _gpus_in_use and torch.cuda.memory_reserved(gpu) > 0:
        _gpus_in_use.add(gpu)
    return torch.device("cuda", gpu) if gpu in _gpus_in_use else None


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
    """Allocates pinned memory if the script uses a GPU, since it will send the batch there."""
    size = torch.Size(shape).numel() * dtype.itemsize
    if size < _LEAST_PINNED_BYTES or not torch.cuda.is_initialized():  # type: ignore[no-untyped-call]
        return torch.empty(shape, dtype=dtype, device=CPU)
    pins = sum(each.nbytes() for each in list(_pinned)) < _MOST_PINNED_BYTES
    tensor = torch.empty(shape, dtype=dtype, device=CPU, pin_memory=pins)
    if pins:
        _pinned[tensor.untyped_storage()] = _core.snapshot_at_forks(_bytes_by_row(tensor))
    return tensor


def pinned(tensor: Tensor) -> Tensor:
    """For `pin_memory=True`. A forked child cannot use its parent's CUDA, and so cannot pin."""
    if not tensor.is_cpu or torch.cuda._is_in_bad_fork():
        return tensor
    out = tensor.pin_memory()
    if out is not tensor and _is_plain(out):
        _pinned[out.untyped_storage()] = _core.snapshot_at_forks(_bytes_by_row(out))
    return out


def _bytes_by_row(table: Tensor | NDArray[Any]) -> NDArray[np.uint8]:
    rows = table.shape[0]
    if isinstance(table, Tensor):
        return table.detach().view(-1).view(torch.uint8).numpy().reshape(rows, -1)
    return table.reshape(-1).view(np.uint8).reshape(rows, -1)


def _is_plain(value: Any) -> bool:
    """Whether it is a tensor whose rows can be copied as bytes."""
    if type(value) not in (Tensor, torch.nn.Parameter) or value.layout != torch.strided:
        return False
    is_tracked = value.requires_grad and torch.is_grad_enabled()
    is_special = value.is_conj() or value.is_neg() or value.is_quantized or value.numel() < 2
    return bool(value.is_contiguous()) and not is_special and not is_tracked


def _host_table_dtype(value: Any) -> torch.dtype | None:
    """Returns the dtype if `value` is plain, contiguous rows in host memory, and else None."""
    if isinstance(value, np.ndarray):
        is_numeric = value.dtype.kind in "biufc" and value.dtype.isnative
        is_plain = is_numeric and value.size > 0 and value.flags.c_contiguous
        return torch.from_numpy(np.empty(0, value.dtype)).dtype if is_plain else None
    return value.dtype if _is_plain(value) and value.is_cpu else None


def _select(table: Tensor, axis: int, ids: Tensor) -> Tensor:
    """Does `index_select`, on a GPU with the daemon's kernel, which is over twice as fast."""
    if not table.is_cuda or not _is_plain(table) or axis % table.ndim != 0:
        return table.index_select(axis, ids)
    row_bytes, ids = table.nbytes // len(table), ids.contiguous()
    if table.data_ptr() % 16 == 0 and max(row_bytes, len(ids)) < 2**31:
        out = table.new_empty(len(ids), *table.shape[1:])
        gpu, stream = table.device.index, torch.cuda.current_stream(table.device).cuda_stream
        rows = table.data_ptr(), len(table), row_bytes
        with torch.cuda.device(gpu):
            if _core.gather_on_gpu(*rows, ids.data_ptr(), len(ids), out.data_ptr(), gpu, stream):
                return out
    return table.index_select(axis, ids)


def _upload(tensor: Tensor, device: torch.device) -> Tensor:
    # From ordinary memory the copy would wait for all the trainer's queued work.
    staged = tensor.pin_memory()
    if tensor.nbytes < _LEAST_PINNED_BYTES or tensor.requires_grad:
        return staged.to(device, non_blocking=True)
    stream, current = _transfer_stream(device), torch.cuda.current_stream(device)
    with torch.cuda.stream(stream):
        out = staged.to(device, non_blocking=True)
    out.record_stream(current)
    current.wait_stream(stream)
    return out


class Delivery:
    """A context that copies one batch's tensors. Borrowed tensors are invalid after it ends.

    What `move` and `cut` return has its values only after `finish`, or at the context's end.
    """

    def __init__(self, *, copies: bool = True, workers: int = 0) -> None:
        self._copies = copies
        # torchrun leaves torch one thread. A script's workers show how many cores it can spare.
        self._threads = max(torch.get_num_threads(), workers)
        self._batches: dict[int, Batch] = {}
        self._borrowed: dict[int, tuple[Tensor, _core.Tensor]] = {}
        self._moved: dict[tuple[int, torch.device], tuple[Tensor, Tensor]] = {}
        self._unfinished: deque[Callable[[], object]] = deque()

    def __enter__(self) -> "Delivery":
        return self

    def __exit__(self, error_type: type | None, *_: object) -> None:
        try:
            if error_type is None:
                self.finish()
        finally:
            for batch in self._batches.values():
                # The default stream is covered when the batch is dropped.
                if batch.device == "cpu":
                    continue
                if stream := torch.cuda.current_stream(batch.device).cuda_stream:
                    batch._batch.fence(stream)
            self._unfinished.clear()  # Destroying a Filling waits for its threads.
            self._batches, self._borrowed, self._moved = {}, {}, {}

    def finish(self) -> None:
        while self._unfinished:
            self._unfinished.popleft()()

    def borrow(self, batch: Batch, array: _core.Tensor) -> Tensor:
        """Returns a view of the daemon's memory. Pass it through `move` before a script gets it."""
        tensor = from_dlpack(array.to_dlpack(False))
        self._batches[id(batch)], self._borrowed[id(tensor)] = batch, (tensor, array)
        return tensor

    def move(self, value: Any, device: torch.device) -> Any:
        """Transfers a tensor to `device`, once. Any other value is returned unchanged."""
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
            rows = _select(value, axis, self._index(ids, value.device))
            return rows if device is None else self._transfer(rows, device)
        if isinstance(value, np.ndarray):
            taken = value.take(self._index(ids, CPU).numpy(), axis)
            is_numeric = taken.dtype.kind in "biufc"
            return self._transfer(torch.from_numpy(taken), device or CPU) if is_numeric else taken
        if isinstance(value, list | tuple):
            return [value[each] for each in self._index(ids, CPU).tolist()]
        return self._cut_frame(value, ids, device)

    def _cut_frame(self, value: Any, ids: Tensor, device: torch.device | None) -> Any:
        """Selects rows of a TensorFrame, or of one of its parts."""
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
        """Returns `ids` on `device`. Unlike the result of `move`, it can be read at once."""
        if ids.device == device:
            return ids.long()
        moved: Tensor = self.move(ids, device)
        if ids.is_cuda:
            _transfer_stream(ids.device).synchronize()
        return moved.long()

    def _cut_on_host(
        self, table: Any, dtype: torch.dtype, ids: Tensor, device: torch.device
    ) -> Tensor:
        rows, index = _bytes_by_row(table), ids.contiguous().numpy()
        shape = len(ids), *table.shape[1:]
        if device.type != "cuda":
            out = _host_tensor(shape, dtype)
            filling = _core.gather(rows, index, _bytes_by_row(out), self._threads)
            self._unfinished.append(filling.wait)
            if device != CPU:
                self.finish()
            return out.to(device)

        stream, current = _transfer_stream(device), torch.cuda.current_stream(device)
        with torch.cuda.stream(stream):
            out = torch.empty(shape, dtype=dtype, device=device)
        out.record_stream(current)

        def gather_piece(first: int) -> tuple[Tensor, _core.Filling]:
            own = index[first : first + step]
            # Torch reuses this pinned buffer only after its copy has run.
            staged = torch.empty(len(own), *shape[1:], dtype=dtype, device=CPU, pin_memory=True)
            return staged, _core.gather(rows, own, _bytes_by_row(staged), self._threads)

        def send_pieces(staged: Tensor, filling: _core.Filling) -> None:
            with torch.cuda.stream(stream):
                for first in range(0, len(ids), step):
                    filling.wait()
                    full = staged
                    if first + step < len(ids):
                        staged, filling = gather_piece(first + step)
                    out[first : first + step].copy_(full, non_blocking=True)
            current.wait_stream(stream)

        step = max(_PIECE_BYTES // rows.shape[1], 1)
        self._unfinished.append(functools.partial(send_pieces, *gather_piece(0)))
        return out

    def _transfer(self, tensor: Tensor, device: torch.device) -> Tensor:
        if tensor.is_cpu and device.type == "cuda" and tensor.layout == torch.strided:
            return _upload(tensor, device)
        if id(tensor) not in self._borrowed:
            return tensor.to(device)
        if tensor.device == device and not self._copies:
            self._borrowed[id(tensor)][1].allow_any_stream()
            return tensor
        if device != CPU or (tensor.is_cpu and tensor.nbytes < _LEAST_SHARED_BYTES):
            return tensor.to(device, copy=True)
        out = _host_tensor(tensor.shape, tensor.dtype)
        if tensor.is_cpu:
            # Torch's own threads would go on spinning, on the cores that gather the rows.
            filling = _core.copy(_bytes_by_row(tensor), _bytes_by_row(out), self._threads)
            self._unfinished.append(filling.wait)
            return out
        # A batch is complete when it arrives, so this need not wait for the trainer's stream.
        with torch.cuda.stream(stream := _transfer_stream(tensor.device)):
            out.copy_(tensor, non_blocking=True)
        self._unfinished.append(stream.synchronize)
        return out
