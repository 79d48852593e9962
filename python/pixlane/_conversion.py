"""Running a pipeline from files to files, which need not fit in memory."""

import os
from collections.abc import Iterable, Mapping
from typing import Unpack

from . import _native
from ._arguments import Path, file_name, text, whole
from ._errors import FileError, give_notices, in_pythons_words
from ._file_options import FileOptions, check_names, read_options, write_options
from ._forms import form_of
from ._libraries import Array, adopt
from ._pipeline import Pipeline, graph_of
from ._run import engine_for
from ._values import Values, pairs_of


def convert_files(
    pipeline: Pipeline | str,
    files: Path | Iterable[Path],
    output: Path | Mapping[str, Path],
    *,
    memory: int = 0,
    page: int | None = None,
    recursive: bool = False,
    inputs: Mapping[str, Array] | None = None,
    values: Values | None = None,
    backend: str = "auto",
    threads: int = 0,
    device: int = 0,
    **options: Unpack[FileOptions],
) -> list[str]:
    """Does what `pixlane run` does, and gives the name of each file's output. A large image is streamed.

    Metadata carries over. A bad file does not stop the others, and `FileError` then names each that failed.

    Args:
        files: A file or a folder, or several.
        output: A name, which may hold {stem}, {ext}, {dir} and {page}. For several results, a dict with such a name
            for each that is wanted.
        memory: The most bytes to work in; 0 means what is available.
        page: The one page to take, from 0; by default all.
        recursive: Whether to look in subfolders too.
        inputs: Further images, as arrays.
        options: As in `read` and `write`. The other arguments are as in `run`.
    """
    check_names(options, FileOptions.__annotations__)
    graph = graph_of(pipeline, inputs).bound_to(list(inputs or ())).with_values(pairs_of(values))
    paths = [files] if isinstance(files, str | bytes | os.PathLike) else list(files)
    found, failures, notices = _native.find_inputs([file_name(path) for path in paths], bool(recursive))
    give_notices(notices)
    patterns = output if isinstance(output, Mapping) else {"": output}
    outputs = [(text("a result's name", name), file_name(pattern)) for name, pattern in patterns.items()]
    further = [(name, _image_of(array)) for name, array in (inputs or {}).items()]
    engine = engine_for(backend, device, threads)
    limits = (whole("memory", memory, 0, 2**63), None if page is None else whole("page", page))
    outcomes, notices = _native.convert(
        engine, graph, found, outputs, read_options(options), write_options(options), further, *limits
    )
    give_notices([*notices, *engine.take_notices()])
    if errors := [*failures, *(error for _, error in outcomes if error)]:
        raise FileError(in_pythons_words("\n".join(errors)))
    return [os.fsdecode(name) for name, _ in outcomes]


def _image_of(given: Array) -> _native.Images:
    array, library = adopt(given)
    return library.input(array, form_of(array.shape, array.dtype, None, None))
