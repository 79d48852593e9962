"""Pipelines, and calling them."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Unpack, overload

import numpy as np
import numpy.typing as npt

from . import _arguments, _geometry, _native
from ._cache import Cache, bytes_of_pipeline
from ._encoded import Encoded, Reading
from ._geometry import OutputSpec, Shape, ShapeOptions
from ._libraries import Array
from ._run import Call, Images, RunOptions
from ._values import Values, checked_names, expression, pairs_of, plain


class Pipeline:
    """An immutable graph of stages. `a | b` joins two, and calling one runs it: see `run`.

    `str` gives text that parses to the same pipeline. `inputs` lists further inputs whose names hide a stage's.
    """

    __slots__ = ("_graph",)

    def __init__(self, text: str = "input", inputs: Iterable[str] = ()) -> None:
        self._graph = parsed(text, tuple(inputs))

    @staticmethod
    def _of(graph: _native.Pipeline) -> "Pipeline":
        pipeline = Pipeline.__new__(Pipeline)
        pipeline._graph = graph
        return pipeline

    @property
    def inputs(self) -> list[str]:
        """The names of the further inputs that it reads."""
        return self._graph.inputs()

    @property
    def variables(self) -> list[str]:
        """The names of its variables, without their `$`."""
        return self._graph.variables()

    @property
    def results(self) -> list[str]:
        """The names that `output` lists; empty if it has one result."""
        return self._graph.results()

    def with_values(self, values: Values) -> "Pipeline":
        """The same pipeline with a value written in for each variable."""
        return Pipeline._of(self._graph.with_values(pairs_of(values)))

    def only(self, result: str) -> "Pipeline":
        """The pipeline that gives only this one of several results."""
        return Pipeline._of(self._graph.only(_arguments.text("a result's name", result)))

    def output_spec(self, shape: Shape, **options: Unpack[ShapeOptions]) -> OutputSpec:
        """The shape and type of the array that `run` would give. It takes what `transform` takes, but for `each`."""
        return _geometry.output_spec(self._graph, shape, options)

    def transform(
        self, shape: Shape, *, each: Values | None = None, **options: Unpack[ShapeOptions]
    ) -> npt.NDArray[np.float64]:
        """The 3x3 matrix that takes (x, y, 1) in the input to the result. Pixel (x, y) covers [x, x + 1) x [y, y + 1).

        With `each`, or a list of shapes, it gives an array of (N, 3, 3). A stage that has no such matrix is refused.

        Args:
            shape: Of the input's array, such as (480, 640, 3), or that array. `dtype` is uint8 unless it is given.
            options: `values`, `axes` and `color` as in `run`; `inputs`, as shapes or arrays, where they are not like
                the main input; and `result`, the name of one of several.
        """
        return _geometry.transform(self._graph, shape, each, options)

    def then(self, following: "Pipeline | str") -> "Pipeline":
        """Feeds this result to every place where `following` reads its main input; `|` feeds only its chain."""
        return Pipeline._of(self._graph.then(graph_of(following, None)))

    def __or__(self, following: "Pipeline | str") -> "Pipeline":
        return Pipeline._of(self._graph.chain(graph_of(following, None)))

    def __ror__(self, first: str) -> "Pipeline":
        return Pipeline._of(graph_of(first, None).chain(self._graph))

    @overload
    def __call__(self, images: Encoded | Sequence[Encoded], **options: Unpack[RunOptions]) -> Array: ...
    @overload
    def __call__(self, images: Images, **options: Unpack[RunOptions]) -> Images: ...
    def __call__(self, images: Array, **options: Unpack[RunOptions]) -> Array:
        return run(self, images, **options)

    def __str__(self) -> str:
        return self._graph.text()

    def __repr__(self) -> str:
        return f"Pipeline({str(self)!r})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Pipeline) and str(self) == str(other)

    def __hash__(self) -> int:
        return hash(str(self))

    def __reduce__(self) -> tuple[type["Pipeline"], tuple[str]]:
        return Pipeline, (str(self),)


_parsed: Cache[tuple[str, tuple[str, ...]], _native.Pipeline] = Cache(32 << 20)


def parsed(pipeline: str, inputs: tuple[str, ...]) -> _native.Pipeline:
    if found := _parsed.get((pipeline, inputs)):
        return found
    graph = _native.parse(
        _arguments.text("a pipeline's text", pipeline), [_arguments.text("an input's name", name) for name in inputs]
    )
    return _parsed.keep((pipeline, inputs), graph, bytes_of_pipeline(pipeline))


def graph_of(
    pipeline: Pipeline | str, inputs: Mapping[str, object] | None, each: Values | None = None
) -> _native.Pipeline:
    if inputs is not None and not hasattr(inputs, "items"):
        raise TypeError(f'inputs maps names to images, as in {{"dark": array}}, and is not {type(inputs).__name__}')
    if isinstance(pipeline, str):
        names = tuple(inputs) if inputs else ()
        if each is not None:
            lower = pipeline.lower()
            names += tuple(
                name for name in checked_names("each", each) if name.isidentifier() and f"${name.lower()}" not in lower
            )
        return parsed(pipeline, names)
    graph = getattr(pipeline, "_graph", None)
    if not isinstance(graph, _native.Pipeline):
        hint = f"; call it, as in {pipeline.__name__}()" if hasattr(pipeline, "__name__") else ""
        raise TypeError(f"the first argument is a Pipeline or its text, not {type(pipeline).__name__}{hint}")
    for name in inputs or ():
        _native.input(_arguments.text("an input's name", name))
    return graph


@overload
def run(pipeline: Pipeline | str, images: Encoded | Sequence[Encoded], **options: Unpack[RunOptions]) -> Array: ...
@overload
def run(pipeline: Pipeline | str, images: Images, **options: Unpack[RunOptions]) -> Images: ...
def run(
    pipeline: Pipeline | str,
    images: Array,
    *,
    backend: str = "auto",
    color: str | None = None,
    axes: str | None = None,
    inputs: Mapping[str, Array] | None = None,
    out: Array = None,
    threads: int = 0,
    device: int = 0,
    values: Values | None = None,
    each: Values | None = None,
    shrink_on_load: bool = False,
    max_pixels: int | None = None,
    type: str | None = None,
) -> Array:
    """Runs a pipeline on an array, or on each of a list, and gives arrays of the same library and device.

    A pipeline that ends in `output` gives a dict with such a result for each name. `regions` gives a dict of NumPy
    arrays. With `project`, a list, a stack or the pages of one file give one result; with its `axis`, a file gives a
    list. On a GPU the work is queued in the caller's current stream, as that library's own is.

    Args:
        pipeline: A `Pipeline`, or pipeline text.
        images: A NumPy or other DLPack array of uint8, uint16, int16, int32, float16 or float32, or a list of any
            sizes. Booleans become 0 and 255, float64 is rounded to float32, and other integers become int32 if they
            fit. A file's path or bytes, as `read` takes them, can stand for any array. Its result is a NumPy array,
            unless it goes to `out`.
        backend: "auto", "cpu", "cuda", "hybrid" or "reference". All give the same bytes.
        color: What the channels are, if not RGB: "bgr", "ycbcr", "hsv", a camera format such as "nv12", or "bands" if
            they are neither colours nor alpha.
        axes: "chw", "nhw", "nhwc" or "nchw", if the array is not (H, W) or (H, W, C).
        inputs: Further images, by the names that the pipeline uses.
        out: Where to put the result. For a list, it is a list, or one array with a first axis more; for several
            results, a dict with any of their names. None may overlap an input.
        threads: CPU threads; 0 means all.
        device: The GPU for arrays in host memory. Others run where they are.
        values: A value for each variable, as in {"gain": 1.2}.
        each: For variables and further images that differ within a list or a stack, a list or an array of them.
        shrink_on_load: Whether to decode a JPEG at a smaller size where a first `resize` or `letterbox` still has a
            factor of two left. That is faster, and changes the pixels a little.
        max_pixels: The most pixels to accept in a file, in place of the usual limits.
        type: As in `read`, for files.
    """
    reading = Reading(max_pixels, type, shrink_on_load, threads)
    call = Call(graph_of(pipeline, inputs, each), images, color, axes, inputs, values, each, reading)
    return call.run(out, backend, device)


def input(name: str = "input") -> Pipeline:
    """The main input, or a further input by name."""
    return Pipeline._of(_native.input(_arguments.text("an input's name", name)))


def stage(name: str, /, *positional: object, **named: object) -> Pipeline:
    """Any stage by name, for programs that choose stages at run time."""
    name = _arguments.text("a stage's name", name)
    given = [("", value) for value in positional]
    given += [(_arguments.text("a parameter", key), value) for key, value in named.items()]
    arguments = []
    for index, (key, value) in enumerate(given):
        is_expression = name.lower() == "formula" and (key.lower() == "expression" if key else index == 0)
        arguments.append((key, expression(value) if is_expression else plain(value)))
    return Pipeline._of(_native.stage(name, arguments))


def output(**results: Pipeline | str) -> Pipeline:
    """A pipeline with several results, by name. Stages that they share, by coming from one `Pipeline`, run once."""
    return Pipeline._of(_native.output([(name, graph_of(result, None)) for name, result in results.items()]))
