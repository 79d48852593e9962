"""Checks of the plain arguments that go on to the compiled module, whose own errors would name only its signatures."""

import operator
import os
from typing import SupportsIndex, TypeAlias

from ._errors import Error, FileError

Path: TypeAlias = str | os.PathLike[str]


def whole(name: str, value: object, least: int = -(2**31), most: int = 2**31 - 1) -> int:
    if not isinstance(value, SupportsIndex):
        raise TypeError(f"{name} is a whole number, not {type(value).__name__}")
    number = operator.index(value)
    if not least <= number <= most:
        raise Error(f"{name} is {number}; give a number {f'from {least}' if number < least else f'up to {most}'}")
    return number


def text(name: str, value: object) -> str:
    if not isinstance(value, str):
        raise TypeError(f"{name} is a string, not {type(value).__name__}")
    # A lone surrogate has no UTF-8. Spelt out, it is refused like any other character that means nothing.
    return value.encode(errors="backslashreplace").decode()


def file_name(path: Path) -> bytes:
    name = os.fsencode(path)
    if b"\0" in name:
        raise FileError(f"no file can be named {os.fspath(path)!r}")
    return name


def pixel_limit(max_pixels: int | None) -> int | None:
    return None if max_pixels is None else whole("max_pixels", max_pixels, 0, 2**64 - 1)
