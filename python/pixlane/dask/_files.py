"""Spreading a batch of files over workers."""

import glob
import os
from collections.abc import Iterable
from dataclasses import dataclass

from dask.delayed import Delayed, delayed

from .. import _native
from .._arguments import Path, file_name, pixel_limit, text, whole
from .._errors import Error, FileError, PipelineError
from .._pipeline import Pipeline, graph_of
from .._run import engine_for


@dataclass(frozen=True)
class FileResult:
    source: str
    output: str
    error: str = ""  # Why the output was not written; else empty.
    notices: tuple[str, ...] = ()


def _convert(
    pipeline: Pipeline, source: str, output: str, backend: str, threads: int, options: tuple[int, str, int | None]
) -> FileResult:
    engine = engine_for(backend, 0, threads)
    try:
        os.makedirs(os.path.dirname(output), exist_ok=True)
        notices = _native.convert(engine, pipeline._graph, file_name(source), file_name(output), *options)
    except (Error, OSError, MemoryError) as error:
        return FileResult(source, output, str(error) or type(error).__name__)
    return FileResult(source, output, notices=(*notices, *engine.take_notices()))


def _identity(path: str) -> object:
    """The same for every name of one file, hard links included."""
    if not os.path.exists(path):
        return os.path.realpath(path)
    status = os.stat(path)
    return status.st_dev, status.st_ino


def _outputs_for(sources: list[str], pattern: str) -> list[str]:
    shared = os.path.commonpath([os.path.dirname(source) for source in sources]) if sources else ""
    outputs = []
    for source in sources:
        stem, extension = os.path.splitext(os.path.basename(source))
        folder = os.path.dirname(source)
        if not pattern.startswith("{dir}"):
            folder = os.path.relpath(folder, shared)
        try:
            outputs.append(os.path.abspath(pattern.format(stem=stem, ext=extension[1:], dir=folder)))
        except (KeyError, IndexError, ValueError):
            raise FileError(f"the output {pattern!r} may hold only {{stem}}, {{ext}} and {{dir}}") from None

    # A task may run twice when a worker dies, so not even a file's own result may replace it.
    taken = {_identity(source): f"the input {source!r}" for source in sources}
    for source, output in zip(sources, outputs, strict=True):
        if (real := _identity(output)) in taken:
            raise FileError(f"the output {output!r} of {source!r} would replace {taken[real]}")
        taken[real] = f"that of {source!r}"
    return outputs


def map_files(
    pipeline: Pipeline | str,
    files: Path | Iterable[Path],
    output: Path,
    *,
    backend: str = "auto",
    threads: int = 0,
    quality: int = 90,
    compression: str | int = "",
    max_pixels: int | None = None,
) -> Delayed:
    """Gives a `Delayed` list with a `FileResult` for each file. Its `compute()` converts them, as `pixlane run` would.

    A bad file is reported in its result, and the others go on. Every worker must see the same paths.

    Args:
        files: Paths, or one pattern such as "photos/**/*.jpg".
        output: A name with {stem}, {ext} or {dir}. Clashes are refused at once, with `FileError`.
        max_pixels: As in `pixlane.read`.
    """
    checked = Pipeline._of(graph_of(pipeline, None).bound_to(()))
    if checked.inputs:
        raise PipelineError(f"map_files takes no further inputs, and the pipeline reads {checked.inputs[0]!r}")
    if isinstance(files, str | os.PathLike):
        pattern = os.fspath(files)
        files = (
            [pattern] if os.path.isfile(pattern) else sorted(filter(os.path.isfile, glob.glob(pattern, recursive=True)))
        )
        if not files:
            raise FileError(f"no file matches {pattern!r}")
    sources = [os.path.abspath(path) for path in files]
    outputs = _outputs_for(sources, os.fspath(output))
    options = (
        backend,
        threads,
        (whole("quality", quality), text("compression", str(compression)), pixel_limit(max_pixels)),
    )
    work: Delayed = delayed(
        [delayed(_convert)(checked, *pair, *options) for pair in zip(sources, outputs, strict=True)]
    )
    return work
