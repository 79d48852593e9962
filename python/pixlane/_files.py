"""Reading and writing image files."""

from collections.abc import Mapping
from typing import Any, Literal, NamedTuple, Unpack, overload

import numpy as np
import numpy.typing as npt

from . import _native
from ._arguments import Path, file_name, text, whole
from ._encoded import Encoded, Reading, files_of, native_file
from ._errors import ImageError, give_notices
from ._file_options import ReadOptions, WriteOptions, check_names, read_options, write_options
from ._forms import DTYPES, form_of, name_of, table_form_of
from ._libraries import Array, adopt
from ._metadata import Metadata, from_native
from ._run import engine_for


@overload
def read(
    path: Encoded, *, page: int | None = None, metadata: Literal[False] = False, **options: Unpack[ReadOptions]
) -> npt.NDArray[Any]: ...
@overload
def read(
    path: Encoded, *, page: int | None = None, metadata: Literal[True], **options: Unpack[ReadOptions]
) -> tuple[npt.NDArray[Any], Metadata]: ...
def read(path: Encoded, *, page: int | None = None, metadata: bool = False, **options: Unpack[ReadOptions]) -> Any:
    """Reads an image file as (H, W) or (H, W, C), with colours in RGB order.

    Args:
        path: A file's name, or its bytes. `bytes` that name a file are a path; a `memoryview` never is.
        page: Which page, from 0. Without it, a file of several is refused: see `read_pages`.
        metadata: Whether to give a pair: the array, and the `Metadata` that `write` takes.
        orient: False takes the pixels as stored, whatever their EXIF orientation.
        max_pixels: The most pixels to accept, in place of the usual limits.
        shrink: 1, 2, 4 or 8: each side is divided by it, and rounded up. That saves time and memory on a JPEG.
        type: "i32" keeps a file's 32-bit and 64-bit integers as int32. Otherwise they take the first of uint8,
            uint16, int16 and float32 that holds them all.
        level: Of a TIFF's pyramid; 0 is the full size.
        region: (x, y, width, height) in the image that the other options give. Of a tiled TIFF, only its tiles are
            decoded.
        bands: Up to four channels to take, counted from 0.
        palette: "indices" gives a palette's indices, and not their colours.
        nodata: "nan" reads a TIFF with a no-data value as float32, with NaN for that value.
        to_srgb: Whether to convert colours to sRGB by the file's ICC profile or gamma.
    """
    pages, found = _read(path, None if page is None else whole("page", page), False, metadata, options)
    return (pages[0], found) if metadata else pages[0]


@overload
def read_pages(
    path: Encoded, *, metadata: Literal[False] = False, **options: Unpack[ReadOptions]
) -> list[npt.NDArray[Any]]: ...
@overload
def read_pages(
    path: Encoded, *, metadata: Literal[True], **options: Unpack[ReadOptions]
) -> tuple[list[npt.NDArray[Any]], Metadata]: ...
def read_pages(path: Encoded, *, metadata: bool = False, **options: Unpack[ReadOptions]) -> Any:
    """Reads every page of a file, or every frame of an animation, as `read` does. The metadata is the first one's."""
    pages, found = _read(path, None, True, metadata, options)
    return (pages, found) if metadata else pages


def _read(
    file: Encoded, page: int | None, every: bool, metadata: bool, options: ReadOptions
) -> tuple[list[npt.NDArray[Any]], Metadata]:
    check_names(options, ReadOptions.__annotations__)
    pages, fields, notices = _native.read(native_file(file), page, every, read_options(options), bool(metadata))
    give_notices(notices)
    return [bands[0] if len(bands) == 1 else np.stack(bands, axis=-1) for bands in pages], from_native(fields)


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
    metadata: Metadata | None = None,
    **options: Unpack[WriteOptions],
) -> None:
    """Writes the format that the extension names. The file is replaced whole or not at all.

    Args:
        image: An array as `run` takes it. A list of them, or one with an `n` axis, makes the pages of a TIFF.
            What `histogram`, `statistics` and `measure` give goes to .csv, .json or .npy. A dict of columns, as
            `regions` gives it, goes to .csv or .json.
            With `color="bands"`, a TIFF takes (H, W, C) of any number of bands.
        metadata: What to write beside the pixels. What the format cannot hold gives a notice.
        quality: Of JPEG, AVIF and lossy WebP, from 1 to 100; by default 90.
        compression: PNG: 0 to 9. TIFF: "deflate", "none", "lzw", "packbits", "zstd", "jpeg" or, for black and white,
            "group4". WebP and AVIF: "lossy" or "lossless".
        tile: The side of a TIFF's tiles, a multiple of 16.
        pyramid: Whether a TIFF also gets levels of half the size.
        progressive: Of JPEG.
        subsampling: Of the chroma of JPEG and AVIF: 420, 422 or 444.
        strip: Whether to write no metadata.
    """
    check_names(options, WriteOptions.__annotations__)
    name = file_name(path)
    if isinstance(image, Mapping):
        columns = [np.asarray(column) for column in image.values()]
        if not columns or any(one.dtype.kind not in "biuf" or one.shape != (columns[0].size,) for one in columns):
            raise ImageError("a dict is written as a table, so its values must be equally long lists of numbers")
        return _native.write_columns(
            name, [text("a column's name", key) for key in image], np.array(columns, np.float64)
        )
    bands = _many_bands(image, color, axes)
    pages = _pages(bands, name, None, None) if bands else _pages(image, name, color, axes)
    give_notices(_native.write(name, pages, write_options(options, metadata), bool(bands)))


def encode(
    image: Array,
    format: str,
    *,
    color: str | None = None,
    axes: str | None = None,
    metadata: Metadata | None = None,
    **options: Unpack[WriteOptions],
) -> bytes:
    """The bytes that `write` would put in a file with the extension `format`, such as "jpg"."""
    check_names(options, WriteOptions.__annotations__)
    extension = text("format", format)
    pages = _pages(image, f".{extension}".encode(), color, axes)
    return _native.encode(extension, pages, write_options(options, metadata))


def _many_bands(image: Array, color: str | None, axes: str | None) -> list[Array]:
    """Each band of an array that has more than an image does; otherwise nothing."""
    if color != "bands" or getattr(image, "ndim", 0) != 3 or axes not in (None, "hwc", "chw"):
        return []
    bands = list(image) if axes == "chw" else [image[:, :, band] for band in range(image.shape[2])]
    return bands if len(bands) > 4 else []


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
