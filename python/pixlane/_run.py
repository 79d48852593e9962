"""Running a pipeline on arrays."""

from collections.abc import Mapping
from functools import lru_cache
from typing import TYPE_CHECKING, TypedDict, TypeVar, cast

from . import _native
from ._arguments import text, whole
from ._cache import Cache, bytes_of_pipeline
from ._errors import ImageError, give_notices
from ._forms import Form, FurtherForms, form_of, further_form_of, result_of
from ._libraries import Array, Library, adopt

if TYPE_CHECKING:
    from ._pipeline import Pipeline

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


_parsed: Cache[tuple[str, tuple[str, ...]], _native.Pipeline] = Cache(32 << 20)


def parsed(pipeline: str, inputs: tuple[str, ...]) -> _native.Pipeline:
    if found := _parsed.get((pipeline, inputs)):
        return found
    graph = _native.parse(text("a pipeline's text", pipeline), [text("an input's name", name) for name in inputs])
    return _parsed.keep((pipeline, inputs), graph, bytes_of_pipeline(pipeline))


def graph_of(pipeline: "Pipeline | str", inputs: Mapping[str, object] | None) -> _native.Pipeline:
    if inputs is not None and not hasattr(inputs, "items"):
        raise TypeError(f'inputs maps names to images, as in {{"dark": array}}, and is not {type(inputs).__name__}')
    if isinstance(pipeline, str):
        return parsed(pipeline, tuple(inputs) if inputs else ())
    graph = getattr(pipeline, "_graph", None)
    if not isinstance(graph, _native.Pipeline):
        hint = f"; call it, as in {pipeline.__name__}()" if hasattr(pipeline, "__name__") else ""
        raise TypeError(f"the first argument is a Pipeline or its text, not {type(pipeline).__name__}{hint}")
    for name in inputs or ():
        _native.input(text("an input's name", name))
    return graph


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


def run(
    pipeline: "Pipeline | str",
    images: Images,
    *,
    backend: str = "auto",
    color: str | None = None,
    axes: str | None = None,
    inputs: Mapping[str, Array] | None = None,
    out: Array = None,
    threads: int = 0,
    device: int = 0,
) -> Images:
    """Runs a pipeline on an array, or on each of a list, and gives arrays of the same library and device.

    On a GPU the work is queued in the caller's current stream, as that library's own is.

    Args:
        pipeline: A `Pipeline`, or pipeline text.
        images: A NumPy, PyTorch or CuPy array of uint8, uint16, int16, float16 or float32, or a list of any sizes.
            Booleans become 0 and 255, and float64 is rounded to float32.
        backend: "auto", "cpu", "cuda", "hybrid" or "reference". All give the same bytes.
        color: What the channels are, if not RGB: "bgr", "ycbcr", "hsv", a camera format such as "nv12", or "bands" if
            they are neither colours nor alpha.
        axes: "chw", "nhw", "nhwc" or "nchw", if the array is not (H, W) or (H, W, C).
        inputs: Further images, by the names that the pipeline uses.
        out: Where to put the result, or a list of such arrays. None may overlap an input.
        threads: CPU threads; 0 means all.
        device: The GPU for arrays in host memory. Others run where they are.
    """
    graph = graph_of(pipeline, inputs)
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
    for name, given in inputs.items() if inputs else ():
        array, library = adopt(given, color, graph, name)
        form = further_form_of(array.shape, array.dtype, axes, color)
        others.append((array, library))
        further.append((name, library.input(array, form)))
        further_forms += ((name, form),)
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
