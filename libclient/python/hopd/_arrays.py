"""A batch's arrays, and the way from them to torch and NumPy."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from hopd import _core
from hopd._errors import WrongTypeError

_DLPACK_CPU, _DLPACK_CUDA = 1, 2


def typed(raw: NDArray[np.uint8], dtype: str, shape: Sequence[int]) -> NDArray[Any]:
    """Views bytes as an array. NumPy has no bfloat16, so that type comes as its bits, in uint16."""
    return raw.view("uint16" if dtype == "bfloat16" else dtype).reshape(shape)


class Array:
    """An array in host or GPU memory, which the caller may read and write.

    `torch.from_dlpack` views it without a copy; so does `numpy.asarray`, on the CPU. The values
    stay valid while any such view lives, even if the daemon has gone.
    """

    __slots__ = ("_tensor",)

    def __init__(self, tensor: _core.Tensor) -> None:
        self._tensor = tensor

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self._tensor.shape)

    @property
    def dtype(self) -> str:
        """NumPy's name for the element type, or "bfloat16"."""
        return self._tensor.dtype

    @property
    def device(self) -> str:
        """Either "cpu" or "cuda:N"."""
        return "cpu" if self._tensor.gpu is None else f"cuda:{self._tensor.gpu}"

    def numpy(self) -> NDArray[Any]:
        """A view of an array in host memory, or a copy of one on a GPU."""
        if self.dtype == "bfloat16":
            raise WrongTypeError("NumPy has no bfloat16. Take the array with torch.from_dlpack.")
        return typed(self._tensor.host_bytes(), self.dtype, self.shape)

    def tolist(self) -> Any:
        """The values, as nested lists."""
        return self.numpy().tolist()

    def record_stream(self, stream: Any) -> None:
        """Declares that a CUDA stream reads the array. After `from_dlpack` this is not needed."""
        self._tensor.allow_any_stream()

    def __dlpack_device__(self) -> tuple[int, int]:
        gpu = self._tensor.gpu
        return (_DLPACK_CPU, 0) if gpu is None else (_DLPACK_CUDA, gpu)

    def __dlpack__(
        self,
        *,
        stream: Any = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        if copy or dl_device not in (None, self.__dlpack_device__()):
            if copy is False or (dl_device or self.__dlpack_device__())[0] != _DLPACK_CPU:
                raise BufferError("hopd copies only to the CPU. Take the array, then copy it.")
            copied: Any = np.array(self)
            return copied.__dlpack__(**({"max_version": max_version} if max_version else {}))
        # Torch does not say which other streams go on to read it, and CuPy destroys its streams.
        self._tensor.allow_any_stream()
        return self._tensor.to_dlpack(max_version is not None and max_version[0] >= 1)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False and self._tensor.gpu is not None:
            raise ValueError("the array is in GPU memory, so NumPy needs a copy. Allow one.")
        return np.array(self.numpy(), dtype) if copy else np.asarray(self.numpy(), dtype)

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, index: Any) -> Any:
        return self.numpy()[index]

    def __iter__(self) -> Iterator[Any]:
        return iter(self.numpy())

    def __eq__(self, other: object) -> Any:
        return self.numpy() == other

    def __ne__(self, other: object) -> Any:
        return self.numpy() != other

    def __reduce__(self) -> Any:
        return np.array, (self.numpy(),)

    def __repr__(self) -> str:
        return f"hopd.Array({self.dtype}{list(self.shape)}, {self.device})"
