"""Telling image files and their bytes from arrays, and from one another."""

import os
from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

from . import _native
from ._arguments import Path, file_name, pixel_limit, text
from ._bundles import Bundle
from ._errors import Error, give_notices
from ._forms import form_for
from ._libraries import NUMPY, Array

Encoded: TypeAlias = Path | os.PathLike[bytes] | bytes | bytearray | memoryview

_LONGEST_PATH = 4096


class Reading(NamedTuple):
    """How a call decodes files."""

    max_pixels: int | None = None
    type: str | None = None
    shrink_on_load: bool = False
    threads: int = 0

    def keeps_integers(self) -> bool:
        if self.type is not None and text("type", self.type).lower() != "i32":
            raise Error(f'type is {self.type!r}; only "i32" can be asked for, and convert makes any other')
        return self.type is not None


def is_encoded(given: object) -> bool:
    if isinstance(given, memoryview):
        return given.ndim == 1 and given.itemsize == 1
    return isinstance(given, bytes | str | bytearray) or hasattr(given, "__fspath__")


def native_file(given: Encoded) -> object:
    """A buffer, or a tuple that holds a path.

    Short bytes can be either. An image's name can begin like an image, as in b"BMW.jpg", so a file that is there wins.
    """
    if isinstance(given, bytes):
        may_be_path = 0 < len(given) < _LONGEST_PATH and b"\0" not in given
        is_path = may_be_path and (os.path.lexists(given) or not _native.has_image_signature(given))
        return (given,) if is_path else given
    if isinstance(given, str) or hasattr(given, "__fspath__"):
        return (file_name(os.fsdecode(given)),)
    try:
        view = memoryview(given)
    except TypeError:
        raise TypeError(f"a file is a path or its bytes, not {type(given).__name__}") from None
    return view if view.c_contiguous else view.tobytes()


def files_of(given: Sequence[Encoded], reading: Reading) -> _native.Files:
    return _native.Files(
        [native_file(each) for each in given], pixel_limit(reading.max_pixels), reading.keeps_integers()
    )


def stacks_of(given: Encoded, axis: str, reading: Reading) -> _native.PageStacks:
    return _native.PageStacks(native_file(given), axis, pixel_limit(reading.max_pixels), reading.keeps_integers())


def file_bundles(files: _native.Files, engine: _native.Engine) -> list[Bundle]:
    """Reads the headers. The bundles have their forms, but no arrays."""
    return [Bundle([None] * count, NUMPY, form_for(spec)) for count, spec in files.runs(engine)]


def with_pixels(given: Sequence[Array], reading: Reading, engine: _native.Engine) -> list[Array]:
    """The same list, with each file decoded whole."""
    files = files_of([each for each in given if is_encoded(each)], reading)
    arrays = iter(files.pixels(engine))
    give_notices(files.take_notices())
    return [next(arrays) if is_encoded(each) else each for each in given]
