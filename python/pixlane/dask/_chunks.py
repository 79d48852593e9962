"""The graph that runs a pipeline over an array in chunks."""

from bisect import bisect_left
from collections.abc import Mapping
from itertools import accumulate, pairwise, product
from typing import Any

import dask.array
import numpy as np
from dask.highlevelgraph import HighLevelGraph
from dask.task_spec import List, Task
from dask.tokenize import tokenize

from .. import _native
from .._errors import ImageError, PipelineError
from .._forms import CAMERA_MODELS, CONVERTED, form_of, further_forms_of, result_of, specs_of
from .._libraries import NUMPY, adopt
from .._pillow import is_pillow
from .._pipeline import Pipeline, graph_of, stage
from .._run import engine_for
from .._values import Values, pairs_of, split_each, written_in
from ._job import Image, Job, Rect, compute
from ._mapped import Mapped, map_under
from ._source import DaskArray, Source


def _as_dask(array: object) -> DaskArray:
    found: DaskArray = array
    if isinstance(array, np.ndarray) and map_under(array) is not None:
        found = dask.array.from_array(Mapped(array), "auto", name=False, meta=np.ndarray)
    elif not isinstance(array, dask.array.Array):
        found = dask.array.from_array(array, getattr(array, "chunks", None) or "auto")
    if any(np.isnan(length) for length in found.shape):
        raise ImageError("the array's size is unknown; call its compute_chunk_sizes first")
    if CONVERTED.get(found.dtype.name) == "int32":
        found = found.map_blocks(NUMPY.converted, dtype="int32")  # Only the samples tell whether they fit.
    return NUMPY.converted(found) if found.dtype.name in CONVERTED else found


def _chunk_length(plan: _native.Plan, source: Source, result: Image, letter: str) -> int:
    """The most pixels along one axis of the result that read less than a chunk more than one pixel does."""
    width, height = result.length("w"), result.length("h")
    chunk_width, chunk_height = max(source.chunks["w"]), max(source.chunks["h"])

    def reads(length: int) -> Rect:
        across, down = (length, 1) if letter == "w" else (1, length)
        return plan.input_region(((width - across) // 2, (height - down) // 2, across, down), "input")

    def too_long(length: int) -> bool:
        return reads(length)[2] - least[2] >= chunk_width or reads(length)[3] - least[3] >= chunk_height

    least = reads(1)
    # A larger result comes in more chunks, not in larger ones. An input in one chunk along an axis sets no such limit.
    own = source.chunks[letter]
    longest = min(result.length(letter), max(own) if len(own) > 1 else max(chunk_width, chunk_height, 1024))
    return bisect_left(range(1, longest + 1), True, key=too_long)


def _result_chunks(plan: _native.Plan, source: Source, result: Image) -> dict[str, tuple[int, ...]]:
    chunks = {"n": source.chunks.get("n", (1,)), "c": (result.length("c"),)}
    same_size = all(result.length(letter) == source.image.length(letter) for letter in "hw")
    for letter in "hw":
        if same_size:
            chunks[letter] = tuple(length for length in source.chunks[letter] if length)
            continue
        step = _chunk_length(plan, source, result, letter)
        count, rest = divmod(result.length(letter), step)
        chunks[letter] = (step,) * count + ((rest,) if rest else ())
    return chunks


def apply(
    pipeline: Pipeline | str,
    array: DaskArray,
    *,
    backend: str = "auto",
    color: str | None = None,
    axes: str | None = None,
    inputs: Mapping[str, DaskArray] | None = None,
    threads: int = 0,
    values: Values | None = None,
    each: Values | None = None,
) -> DaskArray:
    """Gives a Dask array with the bytes that `pixlane.run` would give for the whole image. Nothing runs yet.

    Each chunk of the result reads just the part of the input that it depends on. A stage that needs the whole image,
    such as `equalize`, is refused with `PipelineError`. The arguments are those of `pixlane.run`; `backend` and
    `threads` hold on each worker. Several results come as a dict of arrays, each of which is computed by itself.
    """
    graph = graph_of(pipeline, inputs, each)
    pairs = pairs_of(values)

    def result(name: str) -> DaskArray:
        def of_image(own: DaskArray, written: _native.Pipeline, further: Mapping[str, DaskArray]) -> DaskArray:
            return _apply(written.only(name) if name else written, own, backend, color, axes, further, threads)

        if not each:
            return of_image(array, graph.with_values(pairs), inputs or {})
        columns, images = split_each(graph, each)
        stack = _as_dask(array)
        count = stack.shape[0] if axes and axes.startswith("n") else 0
        if count == 0:
            raise ImageError('each needs a stack of images, with axes="nhw", "nhwc" or "nchw"')
        for key, given in {**columns, **images}.items():
            if len(given) != count:
                raise PipelineError(f"each has {len(given)} of {key!r} for {count} images")
        further = [{**(inputs or {}), **{key: given[i] for key, given in images.items()}} for i in range(count)]
        parts = [of_image(stack[i : i + 1], written_in(graph, pairs, columns, i), further[i]) for i in range(count)]
        for index, part in enumerate(parts):
            if part.shape != parts[0].shape:
                raise ImageError(
                    f"image {index}: its result is {part.shape[1:]}, and the first one's {parts[0].shape[1:]}"
                )
        return dask.array.concatenate(parts)

    return {name: result(name) for name in graph.results()} or result("")


def _apply(
    graph: _native.Pipeline,
    array: DaskArray,
    backend: str,
    color: str | None,
    axes: str | None,
    inputs: Mapping[str, DaskArray],
    threads: int,
) -> DaskArray:
    if graph.projects():
        raise PipelineError("project needs the whole stack, so it cannot run in chunks; use pixlane.run for it")
    given = [("input", array), *inputs.items()]
    arrays = [_as_dask(adopt(each, color, graph, name)[0] if is_pillow(each) else each) for name, each in given]
    form = form_of(arrays[0].shape, arrays[0].dtype, axes, color)
    further = further_forms_of(dict(zip(inputs, arrays[1:], strict=True)), axes, color)
    # The workers may have a GPU where this machine has none.
    whole = engine_for("cpu", 0, threads).prepare(graph, form.spec, specs_of(further)).whole_image_stage()
    if whole:
        raise PipelineError(f"{whole} needs the whole image, so it cannot run in chunks; use pixlane.run for it")
    result_form = result_of(graph, form, further)
    if form.spec.color in CAMERA_MODELS or result_form.spec.color in CAMERA_MODELS:
        raise PipelineError("color cannot read or write a camera frame in chunks; use pixlane.run for it")
    if result_form.spec.channels > 1:
        graph = graph.chain(stage("layout", "planar" if result_form.axes.endswith("chw") else "interleaved")._graph)

    sources = [Source(name, each, its) for each, (name, its) in zip(arrays, (("input", form), *further), strict=True)]
    result = Image(result_form.shape, result_form.dtype, result_form.axes, result_form.spec.color)
    job = Job(Pipeline._of(graph), tuple(source.image for source in sources), result, backend, threads)
    return _array_of(job, sources)


def _array_of(job: Job, sources: list[Source]) -> DaskArray:
    plan = job.prepare("cpu")
    chunks = _result_chunks(plan, sources[0], job.result)
    token = tokenize(repr(job), [source.array.name for source in sources])
    name = f"pixlane-{token}"
    ranges = {letter: list(enumerate(pairwise([0, *accumulate(chunks[letter])]))) for letter in "nhw"}
    tasks: dict[Any, Any] = {}
    for (row, (top, bottom)), (column, (left, right)) in product(ranges["h"], ranges["w"]):
        region = (left, top, right - left, bottom - top)
        rects = [plan.input_region(region, source.image.name) for source in sources]
        for batch, (first, end) in ranges["n"]:
            parts = [List(rect, source.pieces(rect, batch, token)) for source, rect in zip(sources, rects, strict=True)]
            numbers = {"n": batch, "h": row, "w": column, "c": 0}
            key = (name, *(numbers[letter] for letter in job.result.axes))
            tasks[key] = Task(key, compute, job, region, end - first, List(*parts))
    for source in sources:
        tasks |= source.edge_tasks()
    graph = HighLevelGraph.from_collections(name, tasks, dependencies=[source.array for source in sources])
    meta = np.empty((0,) * len(job.result.axes), job.result.dtype)
    return dask.array.Array(graph, name, [chunks[letter] for letter in job.result.axes], meta=meta)
