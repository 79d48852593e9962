"""Writes the type stubs of the stage functions: `python -m pixlane._stubs FILE`."""

import inspect
import sys
import textwrap
from pathlib import Path
from typing import TYPE_CHECKING

from . import _native
from ._stages import stages

if TYPE_CHECKING:
    from ._native import Parameter

_HEAD = '''"""The stage functions. This file is generated from the list of stages."""

from collections.abc import Callable, Sequence
from typing import Literal

from numpy.typing import ArrayLike

from ._native import Variable
from ._pipeline import Pipeline

def stages() -> dict[str, Callable[..., Pipeline]]: ...
'''
# A string stands for a percentage, such as "50%".
_TYPES = {
    "integer": "int | Variable",
    "number": "float | Variable",
    "numbers": "float | Variable | Sequence[float | Variable]",
    "level": "float | str | Variable",
    "levels": "float | str | Variable | Sequence[float | str | Variable]",
    "window": "int | Variable | Sequence[int | Variable]",
    "matrix": "ArrayLike | Variable | Sequence[object]",
    "operand": "float | str | Variable | Sequence[float | str | Variable] | Pipeline",
    "image": "Pipeline",
    "expression": "str | Sequence[str | float]",
}


def _type_of(parameter: "Parameter") -> str:
    if set(parameter["words"]) == {"true", "false"}:
        return "bool"
    return f"Literal{parameter['words']}" if parameter["kind"] == "word" else _TYPES[parameter["kind"]]


def _stub_of(name: str, parameters: list["Parameter"]) -> str:
    function = stages()[name]
    listed = []
    for each, known in zip(parameters, inspect.signature(function).parameters.values(), strict=False):
        if each["named_only"] and "*" not in listed:
            listed.append("*")
        default = {inspect.Parameter.empty: "", None: " | None = None", ...: " = ..."}
        ending = next((text for value, text in default.items() if known.default is value), f" = {known.default!r}")
        listed.append(f"{each['name']}: {_type_of(each)}{ending}")
    listed += [*([] if "*" in listed else ["*"]), "when: int | Variable | None = None"]
    documentation = textwrap.indent(f'r"""{function.__doc__}\n"""', " " * 4)
    return f"\ndef {name}({', '.join(listed)}) -> Pipeline:\n{documentation}\n"


if __name__ == "__main__":
    stubs = (_stub_of(name, parameters) for name, _, parameters in _native.stages())
    Path(sys.argv[1]).write_text(_HEAD + "".join(stubs), encoding="utf-8")
