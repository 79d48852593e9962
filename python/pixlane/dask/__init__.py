"""Pipelines on Dask: `apply` for an image in chunks, and `map_files` for many files. It needs `pixlane[dask]`."""

from importlib.util import find_spec

if find_spec("dask") is None:
    raise ModuleNotFoundError("pixlane.dask needs Dask: pip install 'pixlane[dask]'", name="dask")

from ._chunks import apply as apply
from ._files import FileResult as FileResult
from ._files import map_files as map_files
