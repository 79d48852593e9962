"""What a pipeline makes of a shape: the result's array, and where positions go."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias, TypedDict

import numpy as np
import numpy.typing as npt

from . import _native
from ._arguments import text, whole
from ._errors import ImageError, PipelineError
from ._forms import Form, FurtherForms, form_of, further_axes_and_color, result_of, specs_of, without_stack
from ._values import Column, Values, pairs_of, split_each, written_in

# A tuple of lengths or an array; for a batch, a list of those.
Shape: TypeAlias = Any


class ShapeOptions(TypedDict, total=False):
    dtype: object
    color: str | None
    axes: str | None
    inputs: Mapping[str, Shape] | None
    values: Values | None
    result: str | None


class OutputSpec(NamedTuple):
    shape: tuple[int, ...]
    dtype: str


def _is_list_of_shapes(shape: object) -> bool:
    return isinstance(shape, Sequence) and (
        len(shape) == 0 or any(isinstance(one, Sequence) or getattr(one, "ndim", 0) for one in shape)
    )


def _form_of(given: Shape, dtype: object, axes: str | None, color: str | None) -> Form:
    if hasattr(given, "shape"):
        return form_of(given.shape, given.dtype, axes, color)
    if not isinstance(given, Sequence) or isinstance(given, str | bytes):
        hint = "; pixlane.info gives a file's size" if isinstance(given, str | bytes) else ""
        raise TypeError(f"a shape is a tuple such as (480, 640, 3), or an array, not {type(given).__name__}{hint}")
    dtype = np.dtype(dtype) if isinstance(dtype, type) else dtype
    return form_of(tuple(whole("a shape's length", length, 0) for length in given), dtype, axes, color)


def settled(
    graph: _native.Pipeline, shape: Shape, options: ShapeOptions, columns: Mapping[str, Column], index: int
) -> tuple[_native.Pipeline, Form, FurtherForms]:
    """A further input that is not given is taken to be like the main one."""
    if unknown := sorted(options.keys() - ShapeOptions.__annotations__.keys()):
        raise TypeError(f"there is no argument {unknown[0]!r}")
    dtype, axes, color = options.get("dtype", "uint8"), options.get("axes"), options.get("color")
    form = _form_of(shape, dtype, axes, color)
    given = {name.lower(): own for name, own in (options.get("inputs") or {}).items()}
    graph = written_in(graph.bound_to(list(given)), pairs_of(options.get("values")), columns, index)
    if (result := options.get("result")) is not None:
        graph = graph.only(text("result", result))
    own = further_axes_and_color(axes, color)
    return (
        graph,
        form,
        tuple((name, _form_of(given[name], dtype, *own) if name in given else form) for name in graph.inputs()),
    )


def output_spec(graph: _native.Pipeline, shape: Shape, options: ShapeOptions) -> OutputSpec:
    own, source, further = settled(graph, shape, options, {}, 0)
    form = result_of(own, without_stack(source) if own.projects() else source, further)
    if form.spec.is_object_table:
        raise PipelineError("regions gives a table with a row for each object, so only a run tells its shape")
    return OutputSpec(form.shape, form.dtype)


def transform(
    graph: _native.Pipeline, shape: Shape, each: Values | None, options: ShapeOptions
) -> npt.NDArray[np.float64]:
    columns, images = split_each(graph, each or {})

    def matrix(own_shape: Shape, index: int) -> list[float]:
        inputs = {**(options.get("inputs") or {}), **{name: given[index] for name, given in images.items()}}
        own, form, further = settled(graph, own_shape, {**options, "inputs": inputs}, columns, index)
        try:
            return own.transform(form.spec, specs_of(further))
        except PipelineError as error:
            raise PipelineError(f"image {index}: {error}" if columns or many else str(error)) from None

    many = _is_list_of_shapes(shape)
    if not many and not each:
        return np.array(matrix(shape, 0)).reshape(3, 3)
    lengths = {name: len(given) for name, given in {**columns, **images}.items()}
    count = len(shape) if many else max(lengths.values())
    for name, length in lengths.items():
        if length != count:
            raise (PipelineError if name in columns else ImageError)(
                f"each has {length} of {name!r} for {count} images"
            )
    return np.array([matrix(shape[index] if many else shape, index) for index in range(count)]).reshape(count, 3, 3)
