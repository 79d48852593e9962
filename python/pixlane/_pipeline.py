"""Pipelines, calling them, and the values that their stages take."""

from collections.abc import Iterable, Mapping, Sequence
from numbers import Real
from typing import Unpack

from . import _arguments, _native
from ._cache import Cache, bytes_of_pipeline
from ._errors import PipelineError
from ._libraries import Array
from ._run import Images, RunOptions, run_graph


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

    def then(self, following: "Pipeline | str") -> "Pipeline":
        """Feeds this result to every place where `following` reads its main input; `|` feeds only its chain."""
        return Pipeline._of(self._graph.then(graph_of(following, None)))

    def __or__(self, following: "Pipeline | str") -> "Pipeline":
        return Pipeline._of(self._graph.chain(graph_of(following, None)))

    def __ror__(self, first: str) -> "Pipeline":
        return Pipeline._of(graph_of(first, None).chain(self._graph))

    def __call__(self, images: Images, **options: Unpack[RunOptions]) -> Images:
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


def graph_of(pipeline: Pipeline | str, inputs: Mapping[str, object] | None) -> _native.Pipeline:
    if inputs is not None and not hasattr(inputs, "items"):
        raise TypeError(f'inputs maps names to images, as in {{"dark": array}}, and is not {type(inputs).__name__}')
    if isinstance(pipeline, str):
        return parsed(pipeline, tuple(inputs) if inputs else ())
    graph = getattr(pipeline, "_graph", None)
    if not isinstance(graph, _native.Pipeline):
        hint = f"; call it, as in {pipeline.__name__}()" if hasattr(pipeline, "__name__") else ""
        raise TypeError(f"the first argument is a Pipeline or its text, not {type(pipeline).__name__}{hint}")
    for name in inputs or ():
        _native.input(_arguments.text("an input's name", name))
    return graph


def run(
    pipeline: Pipeline | str,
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
    return run_graph(graph_of(pipeline, inputs), images, backend, color, axes, inputs, out, threads, device)


def input(name: str = "input") -> Pipeline:
    """The main input, or a further input by name."""
    return Pipeline._of(_native.input(_arguments.text("an input's name", name)))


def plain(value: object, depth: int = 0) -> object:
    """A stage's argument as the compiled module takes it, where a percentage is a tuple of its number."""
    if isinstance(value, Pipeline):
        return value._graph
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, str) and value.endswith("%"):
        try:
            return (float(value[:-1]),)
        except ValueError:
            raise PipelineError(f"{value!r} is not a percentage") from None
    if value is None or isinstance(value, str):
        return value and _arguments.text("a word", value).lower()
    if isinstance(value, Real):
        return float(value)
    if hasattr(value, "tolist"):
        return plain(value.tolist(), depth)
    if isinstance(value, Sequence) and not isinstance(value, bytes):
        if depth == 2:
            raise PipelineError('a list of lists cannot hold lists; give an image as input("name"), with `inputs=`')
        return [plain(item, depth + 1) for item in value]
    raise TypeError(f"a stage takes numbers, words, lists and pipelines, not {type(value).__name__}")


def stage(name: str, /, *positional: object, **named: object) -> Pipeline:
    """Any stage by name, for programs that choose stages at run time."""
    arguments = [("", plain(value)) for value in positional]
    arguments += [(_arguments.text("a parameter", key), plain(value)) for key, value in named.items()]
    return Pipeline._of(_native.stage(_arguments.text("a stage's name", name), arguments))
