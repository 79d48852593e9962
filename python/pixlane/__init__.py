"""Image pipelines on a CUDA GPU or on the CPU, with the same bytes on both.

    small = pixlane.run("resize(width=640) | unsharp(1.5)", array)
    medians = (pixlane.gray() | pixlane.tile_median(size=32))(tensor)

Each stage is a function here, with its help; `stages()` lists them.
"""

from typing import TYPE_CHECKING as _TYPE_CHECKING

from . import _native
from ._conversion import convert_files as convert_files
from ._errors import BackendError as BackendError
from ._errors import Error as Error
from ._errors import FileError as FileError
from ._errors import ImageError as ImageError
from ._errors import Notice as Notice
from ._errors import PipelineError as PipelineError
from ._files import Info as Info
from ._files import encode as encode
from ._files import info as info
from ._files import read as read
from ._files import read_pages as read_pages
from ._files import write as write
from ._machine import Devices as Devices
from ._machine import Explanation as Explanation
from ._machine import devices as devices
from ._machine import explain as explain
from ._metadata import Metadata as Metadata
from ._metadata import PhysicalScale as PhysicalScale
from ._metadata import Place as Place
from ._metadata import StackAxes as StackAxes
from ._pipeline import Pipeline as Pipeline
from ._pipeline import input as input
from ._pipeline import output as output
from ._pipeline import run as run
from ._pipeline import stage as stage
from ._stages import *  # noqa: F403
from ._values import Variable as Variable
from ._values import variable as variable

__version__: str = _native.version

# A type checker that saw it would accept every name.
if not _TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        hint = ""
        try:
            stage(name)
        except PipelineError as error:
            _, separator, suggestion = str(error).partition("; did you mean")
            hint = separator + suggestion
        raise AttributeError(f"module 'pixlane' has no attribute {name!r}{hint}")
