"""A memory-mapped array as something that Dask reads piece by piece. It would copy and hash a NumPy array whole."""

import mmap
from typing import Any

import numpy as np

from ._job import Block, Index

MemoryMap = np.memmap[Any, Any]


def map_under(array: object) -> MemoryMap | None:
    """The map of a file that the array is, or is a view of."""
    while isinstance(array, np.ndarray):
        if isinstance(array, np.memmap) and isinstance(array.base, mmap.mmap):
            return array
        array = array.base
    return None


class Mapped:
    """It pickles as the file's name, unless the file does not hold the samples."""

    def __init__(self, array: Block) -> None:
        self.array = array
        self.shape, self.dtype, self.ndim = array.shape, array.dtype, array.ndim

    def __getitem__(self, index: Index) -> Block:
        return np.asarray(self.array[index])

    def __reduce__(self) -> tuple[Any, ...]:
        whole = map_under(self.array)
        if whole is None or whole.filename is None or whole.mode == "c":
            return Mapped, (np.asarray(self.array),)
        start = self.array.ctypes.data - whole.ctypes.data
        return _reopen, (whole.filename, whole.offset, whole.nbytes, self.shape, self.dtype, start, self.array.strides)


def _reopen(
    path: str,
    offset: int,
    size: int,
    shape: tuple[int, ...],
    dtype: np.dtype[Any],
    start: int,
    strides: tuple[int, ...],
) -> Mapped:
    return Mapped(np.ndarray(shape, dtype, np.memmap(path, np.uint8, "r", offset, size), start, strides))
