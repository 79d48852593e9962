"""Running a pipeline on arrays."""

from collections.abc import Mapping
from functools import lru_cache
from typing import TypedDict, TypeVar, cast

from . import _native
from ._arguments import text, whole
from ._errors import ImageError, give_notices
from ._forms import Form, FurtherForms, form_of, further_forms_of, result_of
from ._libraries import Array, Library, adopt

Images = TypeVar("Images")


class RunOptions(TypedDict, total=False):
    backend: str
    color: str | None
    axes: str | None
    inputs: Mapping[str, Array] | None
    out: Array
    threads: int
    device: int


# Each caps its own memory.
@lru_cache(maxsize=8)
def engine_for(backend: str, device: int, threads: int) -> _native.Engine:
    return _native.Engine(text("backend", backend), whole("device", device), whole("threads", threads))


def _gpu_of(arrays: list[tuple[Array, Library]]) -> tuple[int, int | None] | None:
    """The GPU that holds any of them, and the caller's current stream there."""
    found = None
    for array, library in arrays:
        gpu = library.gpu(array)
        if gpu is not None and found not in (None, (gpu, library)):
            raise ImageError("the arrays of one call that are on a GPU must be on the same one, and of one library")
        found = found if gpu is None else (gpu, library)
    return None if found is None else (found[0], found[1].stream(found[0]))


def _check_output(array: Array, form: Form) -> None:
    dtype = str(array.dtype).removeprefix("torch.")
    if tuple(array.shape) != form.shape or dtype != form.dtype:
        raise ImageError(f"out is {tuple(array.shape)} of {dtype}, and the result is {form.shape} of {form.dtype}")


def run_graph(
    graph: _native.Pipeline,
    images: Images,
    backend: str,
    color: str | None,
    axes: str | None,
    inputs: Mapping[str, Array] | None,
    out: Array,
    threads: int,
    device: int,
) -> Images:
    """What `pixlane.run` does, once it has the pipeline's graph."""
    many = isinstance(images, list | tuple)
    sources = (
        [adopt(each, color, graph) for each in cast(list[object], images)] if many else [adopt(images, color, graph)]
    )
    targets = [] if out is None else [adopt(each) for each in out] if many else [adopt(out)]
    if out is not None and len(targets) != len(sources):
        raise ImageError(f"there are {len(sources)} images, and out has {len(targets)}")

    others = []
    further = []
    further_forms: FurtherForms = ()
    if inputs:
        others = [adopt(given, color, graph, name) for name, given in inputs.items()]
        further_forms = further_forms_of(dict(zip(inputs, (array for array, _ in others), strict=True)), axes, color)
        for (name, form), (array, library) in zip(further_forms, others, strict=True):
            further.append((name, library.input(array, form)))
    on_gpu = _gpu_of(sources + targets + others)
    device, stream = on_gpu or (device, None)

    reading, writing, results = [], [], []
    for index, (array, library) in enumerate(sources):
        form = form_of(array.shape, array.dtype, axes, color)
        result_form = result_of(graph, form, further_forms)
        if targets:
            result, result_library = targets[index]
            _check_output(result, result_form)
        else:
            result, result_library = library.empty(result_form, array), library
        # In a stream, a run on pinned memory could still be going on when the caller reads its result.
        reading.append(library.input(array, form, not on_gpu and library.is_pinned(array)))
        writing.append(result_library.output(result, result_form, not on_gpu and result_library.is_pinned(result)))
        results.append(result)

    engine = engine_for(backend, device, threads)
    engine.run(graph, reading, writing, further, stream)
    if notices := engine.take_notices():
        give_notices(notices)
    return cast(Images, results if many else results[0])
