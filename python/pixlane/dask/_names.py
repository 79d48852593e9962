"""The `output` of `map_files`, which is a template of `str.format`, as the library takes it."""

import os
import re

from .._arguments import file_name
from .._errors import FileError

File = tuple[bytes, bytes, bytes]  # Its path, what {dir} stands for, and its own output or nothing.

_MARKERS = ("stem", "ext", "dir", "page")
_MARKER = rf"(?:{'|'.join(_MARKERS)})\}}"
# Text, bare markers, and doubled braces that spell no marker.
_PLAIN = re.compile(rf"(?:[^{{}}]|\{{{_MARKER}|\{{\{{(?!{_MARKER})|\}}\}})*")


def _with_own_output(file: File, output: str) -> File:
    folder, name = os.path.split(os.fsdecode(file[0]))
    stem, extension = os.path.splitext(name)
    if not output.startswith("{dir}"):
        folder = os.fsdecode(file[1]) or "."
    try:
        own = output.format(stem=stem, ext=extension[1:], dir=folder)
    except (LookupError, ValueError, AttributeError, TypeError):
        raise FileError(
            f"the output {output!r} may hold only {{stem}}, {{ext}} and {{dir}}, or these and {{page}} without formats"
        ) from None
    return file[0], file[1], file_name(os.path.abspath(own))


def pattern_for(output: str, files: list[File]) -> tuple[bytes, list[File]]:
    """Gives a pattern that means the same from any worker's folder, and the files to go with it.

    The library fills in bare markers only. For more, such as {stem:0>6} or {stem[0]}, each file gets its own output.
    """
    if not _PLAIN.fullmatch(output):
        return b"{stem}.{ext}", [_with_own_output(file, output) for file in files]
    pattern = output.format(**{name: f"{{{name}}}" for name in _MARKERS})
    return file_name(pattern if pattern.startswith("{dir}") else os.path.join(os.getcwd(), pattern)), files
