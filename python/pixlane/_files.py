"""Reading and writing image files."""

from collections.abc import Mapping
from typing import Any, NamedTuple, overload

import numpy as np
import numpy.typing as npt

from . import _native
from ._arguments import Path, file_name, pixel_limit, text, whole
from ._encoded import Encoded, Reading, files_of, native_file
from ._errors import ImageError, give_notices
from ._forms import DTYPES, form_of, name_of, table_form_of
from ._libraries import Array, adopt
from ._run import engine_for


def read(
    path: Encoded,
    *,
    page: int | None = None,
    orient: bool = True,
    max_pixels: int | None = None,
    shrink: int = 1,
    type: str | None = None,
) -> npt.NDArray[Any]:
    """Reads a PNG, JPEG, TIFF, WebP, BMP, PNM, PFM or NPY file as (H, W) or (H, W, C), with colours in RGB order.

    Args:
        path: A file's name, or its bytes. `bytes` that name a file are a path; a `memoryview` never is.
        page: Which page, from 0. Without it, a file of several is refused: see `read_pages`.
        orient: Whether to turn the image upright, as its EXIF orientation says.
        max_pixels: The most pixels to accept, in place of the usual limits.
        shrink: 1, 2, 4 or 8: each side is divided by it, and rounded up. That saves time and memory on a JPEG.
        type: "i32" keeps a file's 32-bit and 64-bit integers as int32. Otherwise they take the first of uint8,
            uint16, int16 and float32 that holds them all.
    """
    index = None if page is None else whole("page", page)
    return _read(path, index, False, orient, shrink, Reading(max_pixels, type))[0]


def read_pages(
    path: Encoded, *, orient: bool = True, max_pixels: int | None = None, shrink: int = 1, type: str | None = None
) -> list[npt.NDArray[Any]]:
    """Reads every page of a file, or every frame of an animation, as `read` does."""
    return _read(path, None, True, orient, shrink, Reading(max_pixels, type))


def _read(
    file: Encoded, page: int | None, every: bool, orient: bool, shrink: int, reading: Reading
) -> list[npt.NDArray[Any]]:
    options = (bool(orient), pixel_limit(reading.max_pixels), whole("shrink", shrink), reading.keeps_integers())
    pages, notices = _native.read(native_file(file), page, every, *options)
    give_notices(notices)
    return pages


class Info(NamedTuple):
    """Of the upright image in a file."""

    width: int
    height: int
    channels: int
    dtype: str


@overload
def info(files: Encoded, *, max_pixels: int | None = None, type: str | None = None) -> Info: ...
@overload
def info(
    files: list[Any] | tuple[Any, ...], *, max_pixels: int | None = None, type: str | None = None
) -> list[Info]: ...
def info(files: Any, *, max_pixels: int | None = None, type: str | None = None) -> Info | list[Info]:
    """What `read` would give for a file, or for each of a list. Only the headers are read, on all cores."""
    many = isinstance(files, list | tuple)
    specs = files_of(files if many else [files], Reading(max_pixels, type)).specs(engine_for("cpu", 0, 0))
    found = [Info(spec.width, spec.height, spec.channels, DTYPES[spec.sample_type]) for spec in specs]
    return found if many else found[0]


def _is_table(array: Array, name: bytes) -> bool:
    """Statistics look like a small image, so the kind of file decides. An NPY file holds either in the same way."""
    if array.ndim not in (1, 2) or (array.ndim == 2 and not 1 <= array.shape[1] <= 4):
        return False
    statistics = array.shape[0] == 4 and (array.ndim == 1 or name.lower().endswith((b".csv", b".json", b".npy")))
    return name_of(array.dtype) == "uint64" or (name_of(array.dtype) == "float64" and statistics)


def write(
    path: Path,
    image: Array,
    *,
    color: str | None = None,
    axes: str | None = None,
    quality: int = 90,
    compression: str | int = "",
) -> None:
    """Writes the format that the extension names. The file is replaced whole or not at all.

    Args:
        image: An array as `run` takes it. A list of them, or one with an `n` axis, makes the pages of a TIFF.
            What `histogram`, `statistics` and `measure` give goes to .csv, .json or .npy. A dict of columns, as
            `regions` gives it, goes to .csv or .json.
        quality: Of JPEG and lossy WebP, from 1 to 100.
        compression: PNG: 0 to 9. TIFF: "deflate", "none", "lzw", "packbits" or "zstd". WebP: "lossy" or "lossless".
    """
    name = file_name(path)
    if isinstance(image, Mapping):
        columns = [np.asarray(column) for column in image.values()]
        if not columns or any(one.dtype.kind not in "biuf" or one.shape != (columns[0].size,) for one in columns):
            raise ImageError("a dict is written as a table, so its values must be equally long lists of numbers")
        return _native.write_columns(
            name, [text("a column's name", key) for key in image], np.array(columns, np.float64)
        )
    _native.write(
        name, _pages(image, name, color, axes), whole("quality", quality), text("compression", str(compression))
    )


def encode(
    image: Array,
    format: str,
    *,
    color: str | None = None,
    axes: str | None = None,
    quality: int = 90,
    compression: str | int = "",
) -> bytes:
    """The bytes that `write` would put in a file with the extension `format`, such as "jpg"."""
    extension = text("format", format)
    pages = _pages(image, f".{extension}".encode(), color, axes)
    return _native.encode(extension, pages, whole("quality", quality), text("compression", str(compression)))


def _pages(image: Array, name: bytes, color: str | None, axes: str | None) -> list[_native.Images]:
    pages = []
    for each in image if isinstance(image, list | tuple) else [image]:
        array, library = adopt(each, color)
        array, library = adopt(library.to_host(array))
        if _is_table(array, name):
            form = table_form_of(array.shape, array.dtype, color)
        else:
            form = form_of(array.shape, array.dtype, axes, color)
        pages.append(library.input(array, form))
    return pages
