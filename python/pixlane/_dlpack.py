"""Arrays of which pixlane knows only that they export DLPack, such as JAX's."""

from types import ModuleType
from typing import Any, TypeAlias

import numpy as np

from . import _native

Array: TypeAlias = Any

_ON_HOST = (1, 3)  # DLPack's numbers for pageable and pinned memory.
_ON_GPU = (2, 13)  # For device and managed memory.


class GpuArray:
    """Another library's array on a GPU, or a result for that library."""

    def __init__(self, producer: Array, gpu: int, namespace: ModuleType | None) -> None:
        self.producer, self.gpu = producer, gpu
        self.namespace = namespace  # The library's functions, as the array API standard has them; else None.
        self.shape, self.dtype = _native.shape_and_type(producer)

    def __dlpack__(self, **options: object) -> object:
        return self.producer.__dlpack__(**options)

    def __dlpack_device__(self) -> tuple[int, int]:
        return _ON_GPU[0], self.gpu


def seen_through_dlpack(array: Array) -> Array:
    """A NumPy array or a `GpuArray` that shares the array's memory. None if DLPack cannot give one."""
    if isinstance(array, GpuArray):
        return array
    if isinstance(array, np.ndarray) or not hasattr(array, "__dlpack__") or not hasattr(array, "__dlpack_device__"):
        return None
    try:
        kind, device = array.__dlpack_device__()
        if kind in _ON_GPU:
            return GpuArray(array, device, getattr(array, "__array_namespace__", lambda: None)())
        return np.from_dlpack(array) if kind in _ON_HOST else None
    except (BufferError, RuntimeError):
        # As for an array that is spread over several devices, which NumPy may still be able to copy.
        if hasattr(array, "__array__"):
            return None
        raise


def handed_back(result: Array) -> Array:
    """A result, or a list of them, as arrays of the input's library where that has `from_dlpack`."""
    if isinstance(result, list):
        return [handed_back(each) for each in result]
    if isinstance(result, GpuArray) and result.namespace is not None:
        return result.namespace.from_dlpack(result.producer)
    return result
