"""The exceptions that pixlane raises, and its warning."""

import os
import re
import sys
import warnings
from collections.abc import Iterable


class Error(Exception):
    """The base of pixlane's own exceptions."""


class PipelineError(Error, ValueError):
    """A pipeline that does not parse, has a bad parameter, or does not suit its input."""


class ImageError(Error, ValueError):
    """An array that holds no image, or not the one that is needed."""


class StridesError(ImageError):
    """An array whose strides no view can describe. An input is copied instead."""


class BackendError(Error, RuntimeError):
    """A backend that is unavailable or that failed."""


class FileError(Error, OSError):
    """A file that cannot be read or written."""


class Notice(UserWarning):
    """Something that pixlane worked round, such as a GPU that failed or float64 samples that it rounded."""


# The library advises in the words of C++ and of the command line.
_IN_PYTHON = {
    "use read_page or read_pages": "choose one with page=, from 0, or use read_pages",
    "can be read, with --page 1": "can be read, with page=0",
    "; --max-pixels raises that": "; max_pixels= raises that",
    "--type i32": 'type="i32"',
    "give --max-pixels": "give max_pixels=",
    "choose some with --bands": "choose some with read(..., bands=), or use convert_files",
    "with --bands": "with bands=",
    "--level reads": "level= reads",
    "--to-srgb": "to_srgb=True",
    "--nodata nan": 'nodata="nan"',
    "--memory allows": "memory= allows",
    "give --tile": "give tile=",
    "the images of --with": "the images of inputs=",
    ", or give --in-place to replace each input by its own result": "",
    ", or choose one with --page": "",
    ", or give --to": "",
    "take one of its results with `only`": "take one of its results with only(name)",
    "--recursive takes them": "a pattern with ** takes them",
    "`pixlane stages` lists": "pixlane.stages() lists",
}


def in_pythons_words(message: str) -> str:
    for theirs, ours in _IN_PYTHON.items():
        message = message.replace(theirs, ours)
    message = re.sub(r"give it one \(--set (\w+)=VALUE\)", r'give it one (values={"\1": ...} or each=)', message)
    return re.sub(r"supply it \(--with (\w+)=FILE\)", r'supply it (inputs={"\1": array})', message)


def give_notices(messages: Iterable[str]) -> None:
    """Warns at the line from which the package was called."""
    package = os.path.dirname(__file__) + os.sep
    for message in messages:
        frame, level = sys._getframe(), 1
        while frame.f_back is not None and frame.f_code.co_filename.startswith(package):
            frame, level = frame.f_back, level + 1
        warnings.warn(in_pythons_words(message), Notice, stacklevel=level)
