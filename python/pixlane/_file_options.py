"""The keyword arguments that say how files are read and written."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TypedDict

from . import _native
from ._arguments import pixel_limit, text, whole
from ._encoded import Reading
from ._errors import Error
from ._metadata import Metadata, to_native


class ReadOptions(TypedDict, total=False):
    orient: bool
    max_pixels: int | None
    shrink: int
    type: str | None
    level: int
    region: Sequence[int] | None
    bands: Sequence[int] | None
    palette: str
    nodata: str
    to_srgb: bool


class WriteOptions(TypedDict, total=False):
    quality: int
    compression: str | int
    tile: int
    pyramid: bool
    progressive: bool
    subsampling: str | int | None
    strip: bool


class FileOptions(ReadOptions, WriteOptions, total=False):
    pass


def check_names(options: Mapping[str, object], known: Iterable[str]) -> None:
    if unknown := sorted(options.keys() - set(known)):
        raise TypeError(f"got an unexpected keyword argument {unknown[0]!r}")


def _is_second(name: str, word: object, words: tuple[str, str]) -> bool:
    if (chosen := text(name, word).lower()) not in words:
        raise Error(f"{name} is {word!r}; use {words[0]!r} or {words[1]!r}")
    return chosen == words[1]


def _numbers(name: str, given: object, least: int) -> list[int]:
    if not isinstance(given, Iterable) or isinstance(given, str | bytes):
        raise TypeError(f"{name} is a list of whole numbers, not {type(given).__name__}")
    return [whole(f"an item of {name}", number, least) for number in given]


def read_options(options: ReadOptions) -> _native.ReadOptions:
    region, bands = options.get("region"), options.get("bands")
    rectangle = None if region is None else _numbers("region", region, 0)
    if rectangle is not None and len(rectangle) != 4:
        raise Error(f"region is {region!r}; give (x, y, width, height)")
    chosen = [] if bands is None else _numbers("bands", bands, 0)
    if bands is not None and not chosen:
        raise Error("bands is empty; give one to four of them, counted from 0")
    return _native.ReadOptions(
        bool(options.get("orient", True)),
        pixel_limit(options.get("max_pixels")),
        whole("shrink", options.get("shrink", 1)),
        Reading(type=options.get("type")).keeps_integers(),
        whole("level", options.get("level", 0), 0),
        rectangle,
        chosen,
        _is_second("palette", options.get("palette", "colors"), ("colors", "indices")),
        _is_second("nodata", options.get("nodata", "keep"), ("keep", "nan")),
        bool(options.get("to_srgb", False)),
    )


def write_options(options: WriteOptions, metadata: Metadata | None = None) -> _native.WriteOptions:
    subsampling = options.get("subsampling")
    digits = None if subsampling is None else str(subsampling).replace(":", "")
    if digits not in (None, "420", "422", "444"):
        raise Error(f"subsampling is {subsampling!r}; use 420, 422 or 444")
    return _native.WriteOptions(
        whole("quality", options.get("quality", 90)),
        text("compression", str(options.get("compression", ""))),
        whole("tile", options.get("tile", 0)),
        bool(options.get("pyramid", False)),
        bool(options.get("progressive", False)),
        None if digits is None else int(digits),
        bool(options.get("strip", False)),
        None if metadata is None else to_native(metadata),
    )
