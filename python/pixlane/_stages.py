"""A function for each of the library's stages. The build writes their types to _stages.pyi: see _stubs.py."""

import ast
import inspect
import textwrap
from collections.abc import Callable
from typing import TYPE_CHECKING

from . import _native
from ._pipeline import Pipeline, stage

if TYPE_CHECKING:
    from ._native import Parameter


def _default_of(parameter: "Parameter") -> object:
    text = parameter["default"]
    if not text:
        return None
    if text in ("true", "false"):
        return text == "true"
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError):
        return text


def _signature_of(parameters: list["Parameter"]) -> inspect.Signature:
    """A parameter that is required, but follows one that is not, shows `...` as Python demands a default of it."""
    listed: list[inspect.Parameter] = []
    for each in parameters:
        kind = inspect.Parameter.KEYWORD_ONLY if each["named_only"] else inspect.Parameter.POSITIONAL_OR_KEYWORD
        default = inspect.Parameter.empty if each["required"] else _default_of(each)
        if each["required"] and not each["named_only"] and listed and listed[-1].default is not inspect.Parameter.empty:
            default = ...
        listed.append(inspect.Parameter(each["name"], kind, default=default))
    listed.append(inspect.Parameter("when", inspect.Parameter.KEYWORD_ONLY, default=None))
    return inspect.Signature(listed)


def _help_of(summary: str, parameters: list["Parameter"]) -> str:
    lines = [textwrap.fill(summary, 110)]
    if parameters:
        lines += ["", "Args:"]
    for each in parameters:
        text = f"{each['name']}: {each['help']}. Takes {each['accepts']}."
        lines.append(textwrap.fill(text, 110, initial_indent=" " * 4, subsequent_indent=" " * 8))
    return "\n".join(lines)


def _function_for(name: str, summary: str, parameters: list["Parameter"]) -> Callable[..., Pipeline]:
    # The arguments pass on as they were given: to `pad`, one without a name means all four sides.
    def function(*positional: object, **named: object) -> Pipeline:
        return stage(name, *positional, **named)

    function.__name__ = function.__qualname__ = name
    function.__module__ = "pixlane"
    function.__doc__ = _help_of(summary, parameters)
    function.__dict__["__signature__"] = _signature_of(parameters)
    return function


_functions = {name: _function_for(name, summary, parameters) for name, summary, parameters in _native.stages()}


def stages() -> dict[str, Callable[..., Pipeline]]:
    """The function of every stage, by name."""
    return dict(_functions)


globals().update(_functions)
__all__ = ["stages"]
__all__ += _functions
