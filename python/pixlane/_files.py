"""Reading and writing image files."""

import os
from typing import Any, TypeAlias

import numpy.typing as npt

from . import _native
from ._errors import give_notices
from ._forms import form_of
from ._libraries import Array, adopt

Path: TypeAlias = str | os.PathLike[str]


def read(
    path: Path, *, page: int | None = None, orient: bool = True, max_pixels: int | None = None
) -> npt.NDArray[Any]:
    """Reads a PNG, JPEG, TIFF, WebP, BMP, PNM, PFM or NPY file as (H, W) or (H, W, C), with colours in RGB order.

    Args:
        page: Which page, from 0. Without it, a file of several is refused: see `read_pages`.
        orient: Whether to turn the image upright, as its EXIF orientation says.
        max_pixels: The most pixels to accept, in place of the usual limits.
    """
    pages, notices = _native.read(path, page, False, orient, max_pixels)
    give_notices(notices)
    return pages[0]


def read_pages(path: Path, *, orient: bool = True, max_pixels: int | None = None) -> list[npt.NDArray[Any]]:
    """Reads every page of a file, or every frame of an animation, as `read` does."""
    pages, notices = _native.read(path, None, True, orient, max_pixels)
    give_notices(notices)
    return pages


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
        quality: Of JPEG and lossy WebP, from 1 to 100.
        compression: PNG: 0 to 9. TIFF: "deflate", "none", "lzw", "packbits" or "zstd". WebP: "lossy" or "lossless".
    """
    pages = []
    for each in image if isinstance(image, list | tuple) else [image]:
        array, library = adopt(each, color)
        array, library = adopt(library.to_host(array))
        pages.append(library.input(array, form_of(array.shape, array.dtype, axes, color)))
    _native.write(path, pages, quality, str(compression))
