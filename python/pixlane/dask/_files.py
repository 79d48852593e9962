"""Spreading a batch of files over workers."""

import glob
import os
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Unpack

from dask.delayed import Delayed, delayed

from .. import _native
from .._arguments import Path, file_name, pixel_limit, whole
from .._errors import Error, FileError, PipelineError, give_notices, in_pythons_words
from .._file_options import FileOptions, check_names, read_options, write_options
from .._pipeline import Pipeline, graph_of
from .._run import engine_for
from .._values import Values, pairs_of
from ._names import File, pattern_for


@dataclass(frozen=True)
class FileResult:
    source: str
    output: str  # With {page} left as it is.
    error: str = ""  # Why the output was not written; else empty.
    notices: tuple[str, ...] = ()


def _convert(
    pipeline: Pipeline,
    file: File,
    output: bytes,
    pattern: bytes,
    backend: str,
    threads: int,
    memory: int,
    options: FileOptions,
) -> FileResult:
    engine = engine_for(backend, 0, threads)
    try:
        settings = (read_options(options), write_options(options))
        [(_, error)], notices = _native.convert(
            engine, pipeline._graph, [file], [("", pattern)], *settings, [], memory, None
        )
    except (Error, MemoryError) as failure:
        error, notices = str(failure) or type(failure).__name__, []
    told = (*notices, *engine.take_notices())
    return FileResult(os.fsdecode(file[0]), os.path.normpath(os.fsdecode(output)), in_pythons_words(error), told)


def map_files(
    pipeline: Pipeline | str,
    files: Path | Iterable[Path],
    output: Path,
    *,
    backend: str = "auto",
    threads: int = 0,
    values: Values | None = None,
    memory: int = 0,
    **options: Unpack[FileOptions],
) -> Delayed:
    """Gives a `Delayed` list with a `FileResult` for each file. Its `compute()` converts them, as `pixlane run` would.

    A bad file is reported in its result, and the others go on. Every worker must see the same paths.

    Args:
        files: Files and folders, or one pattern such as "photos/**/*.jpg".
        output: A name with {stem}, {ext}, {dir} or {page}. Clashes are refused at once, with `FileError`.
        values: A value for each variable.
        memory: The most bytes that one file may take; 0 means what is available.
        options: As in `pixlane.read` and `pixlane.write`.
    """
    check_names(options, FileOptions.__annotations__)
    # Mistakes show here, and not on each worker.
    read_options(options)
    write_options(options)
    checked = Pipeline._of(graph_of(pipeline, None).bound_to(()).with_values(pairs_of(values)))
    if checked.results:
        raise PipelineError("map_files writes one result; take one with only(name)")
    if checked.inputs:
        raise PipelineError(f"map_files takes no further inputs, and the pipeline reads {checked.inputs[0]!r}")
    if isinstance(files, str | os.PathLike):
        pattern = os.fspath(files)
        files = (
            [pattern] if os.path.isfile(pattern) else sorted(filter(os.path.isfile, glob.glob(pattern, recursive=True)))
        )
        if not files:
            raise FileError(f"no file matches {pattern!r}")
    found, failures, notices = _native.find_inputs([file_name(os.path.abspath(path)) for path in files], False)
    give_notices([*notices, *failures])
    names, found = pattern_for(os.fspath(output), found)
    settings = (names, backend, threads, whole("memory", memory, 0, 2**63), options)
    # A task may run twice when a worker dies, so no result may replace even its own input.
    named = _native.name_outputs(found, names, pixel_limit(options.get("max_pixels")))
    work: Delayed = delayed([delayed(_convert)(checked, *pair, *settings) for pair in named])
    return work
