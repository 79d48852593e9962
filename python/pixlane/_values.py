"""The values that stages and variables take, as the compiled module wants them."""

from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any, TypeAlias

import numpy as np
import numpy.typing as npt

from . import _native
from ._arguments import text
from ._errors import PipelineError
from ._libraries import Array, adopt

Variable: TypeAlias = _native.Variable
Values: TypeAlias = Mapping[str, Any]
# A value for each image: an array whose first axis counts the images, or a list of plain values.
Column: TypeAlias = npt.NDArray[np.float64] | list[object]


def variable(name: str) -> Variable:
    """Stands for a number or a list of numbers that each run supplies, as `$name` does in text."""
    return _native.Variable(text("a variable's name", name))


def plain(value: object, depth: int = 0) -> object:
    """A stage's argument as the compiled module takes it, where a percentage is a tuple of its number."""
    if type(value) is float or isinstance(value, _native.Variable):
        return value
    if isinstance(graph := getattr(value, "_graph", None), _native.Pipeline):
        return graph
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, str) and value.endswith("%"):
        try:
            return (float(value[:-1]),)
        except ValueError:
            raise PipelineError(f"{value!r} is not a percentage") from None
    if isinstance(value, str) and value.startswith("$"):
        return variable(value[1:])
    if value is None or isinstance(value, str):
        return value and text("a word", value).lower()
    if isinstance(value, Real):
        return float(value)
    if hasattr(value, "tolist"):
        return plain(value.tolist(), depth)
    if isinstance(value, Sequence) and not isinstance(value, bytes):
        if depth == 2:
            raise PipelineError('a list of lists cannot hold lists; give an image as input("name"), with `inputs=`')
        return [plain(item, depth + 1) for item in value]
    raise TypeError(f"a stage takes numbers, words, lists and pipelines, not {type(value).__name__}")


def expression(value: object) -> object:
    """The same for a formula's expression, whose text the library reads as it is."""
    if isinstance(value, list | tuple):
        return [text("an expression", item) if isinstance(item, str) else plain(item, 2) for item in value]
    return text("an expression", value) if isinstance(value, str) else plain(value)


def checked_names(argument: str, given: Values) -> list[str]:
    if not hasattr(given, "items"):
        raise TypeError(f'{argument} maps names to values, as in {{"gain": ...}}, and is not {type(given).__name__}')
    return [text(f"a name in {argument}", name) for name in given]


def _plain_value(name: str, value: object, index: int | None = None) -> object:
    try:
        return plain(value)
    except (PipelineError, TypeError) as error:
        image = "" if index is None else f"image {index}: "
        raise type(error)(f"{image}${name} must be a number, a list of numbers or a matrix: {error}") from None


def pairs_of(values: Values | None) -> list[tuple[str, object]]:
    if values is None:
        return []
    return [(name, _plain_value(name, values[name])) for name in checked_names("values", values)]


def column_of(name: str, given: Array) -> Column:
    """What `each` gives for a variable."""
    if isinstance(given, str | bytes) or not hasattr(given, "__len__") or getattr(given, "ndim", 1) == 0:
        raise PipelineError(f"each gives ${name} a list or an array; one value for all images goes in values=")
    if not isinstance(given, Sequence):
        array, library = adopt(given)
        given = library.to_host(array)
    try:
        numbers = np.asarray(given)
        if numbers.dtype.kind in "biuf":
            return np.ascontiguousarray(numbers, np.float64)
    except (ValueError, TypeError):
        pass  # Its items differ in shape, or are on a GPU.
    return [_plain_value(name, item, index) for index, item in enumerate(given)]


def split_each(graph: _native.Pipeline, each: Values) -> tuple[dict[str, Column], dict[str, Any]]:
    """The variables' values, and the further images."""
    names = checked_names("each", each)
    variables = graph.variables()
    others = [name for name in names if name.lower() not in variables]
    inputs = graph.bound_to(others).inputs() if others else []
    images = {name: each[name] for name in others if name.lower() in inputs}
    return {name: column_of(name, each[name]) for name in names if name not in images}, images


def written_in(
    graph: _native.Pipeline, pairs: list[tuple[str, object]], columns: Mapping[str, Column], index: int
) -> _native.Pipeline:
    """The pipeline with the values of one image."""
    for name, column in columns.items():
        if index >= len(column):
            raise PipelineError(f"${name} has {len(column)} value(s), and so none for image {index}")
    own = [
        (name, column[index] if isinstance(column, list) else column[index].tolist())
        for name, column in columns.items()
    ]
    try:
        return graph.with_values(pairs + own)
    except PipelineError as error:
        raise PipelineError(f"image {index}: {error}" if columns else str(error)) from None
