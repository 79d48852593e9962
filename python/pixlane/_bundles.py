"""Arrays that reach the compiled module together. Those of a list that are alike cost Python next to nothing each."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from . import _native
from ._errors import ImageError
from ._forms import CAMERA_MODELS, Form, form_of, name_of
from ._libraries import Array, Library, adopt


class Bundle(NamedTuple):
    """Arrays of one library, place and format, but of any sizes."""

    arrays: Sequence[Array]
    library: Library
    form: Form  # Of the first.
    views: _native.Images | None = None  # If they have been imported already.

    def images(self, writable: bool, may_pin: bool) -> _native.Images:
        # In a stream, a run on pinned memory could still be going on when the caller reads its result.
        library, array = self.library, self.arrays[0]
        wrap = library.output if writable else library.input
        return self.views or wrap(array, self.form, may_pin and library.is_pinned(array))


def _all_at_once(arrays: Sequence[Array], first: Bundle, writable: bool) -> Bundle | None:
    """None if any needs a closer look."""
    form, library = first.form, first.library
    if len(arrays) < 2 or arrays[0] is not first.arrays[0] or len(set(map(type, arrays))) > 1:
        return None
    if form.converted or "n" in form.axes or form.spec.color in CAMERA_MODELS or library.is_pinned(arrays[0]):
        return None
    try:
        return Bundle(
            arrays, library, form, _native.Images(library.dlpacks(arrays), form.axes, form.spec, writable, False)
        )
    except (ImageError, BufferError, RuntimeError):
        return None


def input_bundles(
    arrays: Sequence[Array], axes: str | None, color: str | None, graph: _native.Pipeline, name: str = "input"
) -> list[Bundle]:
    def alone(index: int) -> Bundle:
        try:
            array, library = adopt(arrays[index], color, graph, name)
            return Bundle((array,), library, form_of(array.shape, array.dtype, axes, color))
        except ImageError as error:
            if len(arrays) == 1:
                raise
            raise ImageError(f"image {index}: {error}") from None

    if len(arrays) < 2:
        return [alone(0)] if arrays else []
    together = _all_at_once(arrays, alone(0), False)
    return [together] if together else [alone(index) for index in range(len(arrays))]


def output_bundle(given: Array, form: Form, exact: bool) -> Bundle:
    """Unless `form` is `exact`, the library checks the size."""
    array, library = adopt(given)
    shape = tuple(array.shape)
    fits = shape == form.shape
    if not fits and not exact and len(shape) == len(form.shape):
        fits = all(own == wanted for own, wanted, axis in zip(shape, form.shape, form.axes, strict=True) if axis == "c")
    if not fits or name_of(array.dtype) != form.dtype:
        wanted = (
            form.shape if exact else f"({', '.join(str(form.length(c)) if c == 'c' else c.upper() for c in form.axes)})"
        )
        raise ImageError(f"out is {shape} of {name_of(array.dtype)}, and the result is {wanted} of {form.dtype}")
    return Bundle((array,), library, form)


def output_bundles(arrays: Sequence[Array], form: Form, first: int) -> list[Bundle]:
    """For the results of one bundle of inputs, which starts at the `first` of a list."""

    def alone(index: int) -> Bundle:
        try:
            return output_bundle(arrays[index], form, False)
        except ImageError as error:
            raise ImageError(f"image {first + index}: {error}") from None

    together = _all_at_once(arrays, alone(0), True)
    return [together] if together else [alone(index) for index in range(len(arrays))]


def gpu_of(arrays: Iterable[tuple[Array, Library]]) -> tuple[int, int | None] | None:
    """The GPU that holds any of them, and the caller's current stream there."""
    found = None
    for array, library in arrays:
        gpu = library.gpu(array)
        if gpu is not None and found not in (None, (gpu, library)):
            raise ImageError("the arrays of one call that are on a GPU must be on the same one, and of one library")
        found = found if gpu is None else (gpu, library)
    return None if found is None else (found[0], found[1].stream(found[0]))
