"""Reading and writing image files."""

from typing import Any

import numpy.typing as npt

from . import _native
from ._arguments import Path, file_name, pixel_limit, text, whole
from ._errors import give_notices
from ._forms import form_of, name_of, table_form_of
from ._libraries import Array, adopt


def read(
    path: Path, *, page: int | None = None, orient: bool = True, max_pixels: int | None = None
) -> npt.NDArray[Any]:
    """Reads a PNG, JPEG, TIFF, WebP, BMP, PNM, PFM or NPY file as (H, W) or (H, W, C), with colours in RGB order.

    Args:
        page: Which page, from 0. Without it, a file of several is refused: see `read_pages`.
        orient: Whether to turn the image upright, as its EXIF orientation says.
        max_pixels: The most pixels to accept, in place of the usual limits.
    """
    number = None if page is None else whole("page", page)
    pages, notices = _native.read(file_name(path), number, False, bool(orient), pixel_limit(max_pixels))
    give_notices(notices)
    return pages[0]


def read_pages(path: Path, *, orient: bool = True, max_pixels: int | None = None) -> list[npt.NDArray[Any]]:
    """Reads every page of a file, or every frame of an animation, as `read` does."""
    pages, notices = _native.read(file_name(path), None, True, bool(orient), pixel_limit(max_pixels))
    give_notices(notices)
    return pages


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
            What `histogram`, `statistics` and `measure` give goes to .csv, .json or .npy.
        quality: Of JPEG and lossy WebP, from 1 to 100.
        compression: PNG: 0 to 9. TIFF: "deflate", "none", "lzw", "packbits" or "zstd". WebP: "lossy" or "lossless".
    """
    name = file_name(path)
    pages = []
    for each in image if isinstance(image, list | tuple) else [image]:
        array, library = adopt(each, color)
        array, library = adopt(library.to_host(array))
        if _is_table(array, name):
            form = table_form_of(array.shape, array.dtype, color)
        else:
            form = form_of(array.shape, array.dtype, axes, color)
        pages.append(library.input(array, form))
    _native.write(name, pages, whole("quality", quality), text("compression", str(compression)))
