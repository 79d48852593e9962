"""What differs between the libraries of arrays. PyTorch and CuPy are used only if the caller has imported them."""

import math
import sys
from collections.abc import Sequence

import numpy as np

from . import _native
from ._dlpack import Array as Array
from ._dlpack import GpuArray, seen_through_dlpack
from ._errors import ImageError, StridesError, give_notices
from ._forms import CONVERTED, Form, name_of
from ._pillow import by_its_mode, is_pillow


def _empty_on_host(form: Form) -> Array:
    size = math.prod(form.shape)
    if size < 1 << 20:
        return np.empty(form.shape, form.dtype)
    # The CPU backend writes a large result past the cache, if it starts on a cache line.
    line = 64
    size *= np.dtype(form.dtype).itemsize
    block = np.empty(size + line, np.uint8)
    start = -block.ctypes.data % line
    return block[start : start + size].view(form.dtype).reshape(form.shape)


class Library:
    """NumPy, and the base of the others."""

    def gpu(self, array: Array) -> int | None:
        """The GPU that holds the array; None for host memory."""
        return None

    def stream(self, gpu: int) -> int | None:
        """The caller's current stream there."""
        return None

    def is_pinned(self, array: Array) -> bool:
        return False

    def empty(self, form: Form, like: Array) -> Array:
        return _empty_on_host(form)

    def dlpack(self, array: Array) -> object:
        """What the compiled module imports. Making it waits for nothing."""
        return array

    def dlpacks(self, arrays: Sequence[Array]) -> list[object]:
        """The same for many, in less time."""
        return list(arrays)

    def contiguous(self, array: Array) -> Array:
        return np.array(array, array.dtype.newbyteorder("="), order="C")

    def to_host(self, array: Array) -> Array:
        return array

    def cast(self, array: Array, dtype: str) -> Array:
        with np.errstate(over="ignore"):
            return array.astype(dtype)

    def converted(self, array: Array) -> Array:
        """Booleans as black and white, float64 as float32, and wide integers as int32 if they fit."""
        name = name_of(array.dtype)
        if CONVERTED[name] == "int32" and 0 not in array.shape:
            wide = array if name == "int64" else self.cast(array, "int64")  # PyTorch finds no extremes of uint32.
            least, greatest = int(wide.min()), int(wide.max())
            if least < -(2**31) or greatest >= 2**31:
                raise ImageError(
                    f"an array of {name} is taken as int32, which does not hold its samples from {least} to "
                    f"{greatest}; convert it to float32, or number its labels afresh"
                )
        if name == "float64":
            give_notices(["an array's float64 samples are rounded to float32"])
        result = self.cast(array, CONVERTED[name])
        if name == "bool":
            result *= 255
        return result

    def input(self, array: Array, form: Form, pinned: bool = False) -> _native.Images:
        if form.converted:
            array, pinned = self.converted(array), False
        try:
            return _native.Images([self.dlpack(array)], form.axes, form.spec, False, pinned)
        except StridesError:
            return _native.Images([self.dlpack(self.contiguous(array))], form.axes, form.spec, False, False)

    def output(self, array: Array, form: Form, pinned: bool = False) -> _native.Images:
        return _native.Images([self.dlpack(array)], form.axes, form.spec, True, pinned)


class _Torch(Library):
    def __init__(self) -> None:
        self.torch = sys.modules["torch"]

    def gpu(self, array: Array) -> int | None:
        if array.is_cpu:
            return None
        if not array.is_cuda:
            raise ImageError(f"a tensor on {array.device} is neither in host memory nor on a CUDA GPU")
        return int(array.get_device())

    def stream(self, gpu: int) -> int:
        return int(self.torch.cuda.current_stream(gpu).cuda_stream)

    def is_pinned(self, array: Array) -> bool:
        return bool(array.is_cpu and self.torch.cuda.is_initialized() and array.is_pinned())

    def empty(self, form: Form, like: Array) -> Array:
        dtype = getattr(self.torch, form.dtype)
        return self.torch.empty(form.shape, dtype=dtype, device=like.device, pin_memory=self.is_pinned(like))

    def dlpack(self, array: Array) -> object:
        return self.torch.utils.dlpack.to_dlpack(array.detach().resolve_neg())

    def dlpacks(self, arrays: Sequence[Array]) -> list[object]:
        export = self.torch.utils.dlpack.to_dlpack
        return [self.dlpack(each) if each.requires_grad or each.is_neg() else export(each) for each in arrays]

    def contiguous(self, array: Array) -> Array:
        return array.detach().clone(memory_format=self.torch.contiguous_format)

    def to_host(self, array: Array) -> Array:
        return array.detach().cpu()

    def cast(self, array: Array, dtype: str) -> Array:
        return array.detach().to(getattr(self.torch, dtype))


class _CuPy(Library):
    def __init__(self) -> None:
        self.cupy = sys.modules["cupy"]

    def gpu(self, array: Array) -> int | None:
        return int(array.device.id)

    def stream(self, gpu: int) -> int:
        return int(self.cupy.cuda.get_current_stream(gpu).ptr)

    def empty(self, form: Form, like: Array) -> Array:
        with like.device:
            return self.cupy.empty(form.shape, form.dtype)

    def dlpack(self, array: Array) -> object:
        with array.device:
            return array.__dlpack__(stream=-1)

    def dlpacks(self, arrays: Sequence[Array]) -> list[object]:
        with arrays[0].device:
            return [each.__dlpack__(stream=-1) for each in arrays]

    def contiguous(self, array: Array) -> Array:
        with array.device:
            return array.copy(order="C")

    def to_host(self, array: Array) -> Array:
        return array.get()

    def converted(self, array: Array) -> Array:
        with array.device:
            return super().converted(array)


class _OtherOnGpu(Library):
    """DLPack names no current stream. A producer makes the default one wait, and the run ends before it returns."""

    def gpu(self, array: Array) -> int | None:
        return int(array.gpu)

    def empty(self, form: Form, like: Array) -> Array:
        return GpuArray(_native.empty_on_gpu(form.shape, form.spec, like.gpu), like.gpu, like.namespace)

    def to_host(self, array: Array) -> Array:
        own = array.producer
        return np.asarray(own) if hasattr(own, "__array__") else np.from_dlpack(own, device="cpu")

    def contiguous(self, array: Array) -> Array:
        return NUMPY.contiguous(self.to_host(array))

    def input(self, array: Array, form: Form, pinned: bool = False) -> _native.Images:
        return NUMPY.input(self.to_host(array), form) if form.converted else super().input(array, form)

    def output(self, array: Array, form: Form, pinned: bool = False) -> _native.Images:
        # Its DLPack does not say so.
        if isinstance(array.producer, getattr(sys.modules.get("jax"), "Array", ())):
            raise ImageError("the output is read-only, as all of JAX's arrays are")
        return super().output(array, form)


NUMPY = Library()
_OTHER_ON_GPU = _OtherOnGpu()
_of_type: dict[type, Library] = {np.ndarray: NUMPY}
_OTHERS = (("torch", "Tensor", _Torch), ("cupy", "ndarray", _CuPy))


def adopt(
    array: object, color: str | None = None, graph: _native.Pipeline | None = None, name: str = "input"
) -> tuple[Array, Library]:
    """The array and its library. What is of none of them becomes a NumPy array, or on a GPU a `GpuArray`.

    For a Pillow image it matters what `color` says, and what `graph` does with the input of that `name`.
    """
    if library := _of_type.get(type(array)):
        return array, library
    if is_pillow(array):
        array = by_its_mode(array, color, graph is not None and graph.converts_colors_of(name.lower()))
    for module, its_class, make in _OTHERS:
        base = getattr(sys.modules.get(module), its_class, None)
        if base is not None and isinstance(array, base):
            library = _of_type[type(array)] = _of_type.setdefault(base, make())
            return array, library
    if (shared := seen_through_dlpack(array)) is not None:
        return shared, _OTHER_ON_GPU if isinstance(shared, GpuArray) else NUMPY
    if hasattr(array, "__array__") or hasattr(array, "__array_interface__") or isinstance(array, memoryview):
        return np.asarray(array), NUMPY
    hint = "; pixlane.read reads a file" if isinstance(array, str) or hasattr(array, "__fspath__") else ""
    raise TypeError(
        f"an image is a NumPy, PyTorch or CuPy array, or any other with DLPack, not {type(array).__name__}{hint}"
    )
