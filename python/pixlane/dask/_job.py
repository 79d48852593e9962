"""What a worker does for one chunk of the result."""

import threading
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import numpy.typing as npt

from .. import _native
from .._cache import Cache, bytes_of_pipeline
from .._errors import give_notices
from .._forms import Extent, form_of
from .._libraries import NUMPY
from .._pipeline import Pipeline
from .._run import engine_for

Rect: TypeAlias = tuple[int, int, int, int]  # x, y, width and height.
Block: TypeAlias = npt.NDArray[Any]
Index: TypeAlias = tuple[slice, ...]
# What holds a piece: a block, a stored array or a list of edges. Then where it is there, and where it goes in a part.
Piece: TypeAlias = tuple[Any, Index | int, Index]


@dataclass(frozen=True)
class Image(Extent):
    """A whole input or result. Unlike a `Form`, it pickles."""

    color: str
    name: str = ""

    def spec(self) -> _native.ImageSpec:
        return form_of(self.shape, self.dtype, self.axes, self.color).spec

    def index(self, rows: slice, columns: slice) -> Index:
        return tuple({"h": rows, "w": columns}.get(letter, slice(None)) for letter in self.axes)

    def empty(self, rect: Rect, count: int) -> Block:
        lengths = {"n": count, "h": rect[3], "w": rect[2], "c": self.length("c")}
        return np.empty([lengths[letter] for letter in self.axes], self.dtype)

    def views(self, part: Block, writable: bool = False) -> _native.Images:
        form = form_of(part.shape, self.dtype, self.axes, self.color)
        return NUMPY.output(part, form) if writable else NUMPY.input(part, form)


@dataclass(frozen=True)
class Job:
    pipeline: Pipeline
    inputs: tuple[Image, ...]  # The main one first.
    result: Image
    backend: str
    threads: int

    def prepare(self, backend: str) -> _native.Plan:
        further = [(image.name, image.spec()) for image in self.inputs[1:]]
        return engine_for(backend, 0, self.threads).prepare(self.pipeline._graph, self.inputs[0].spec(), further)


# A plan runs one call at a time, so each thread has its own.
_plans: Cache[tuple[Job, int], _native.Plan] = Cache(256 << 20)


def cut_edges(block: Block, indices: list[Index]) -> list[Block]:
    """Copies, so that the block can be freed while its neighbours still wait for them."""
    return [block[index].copy() for index in indices]


def compute(job: Job, region: Rect, count: int, parts: list[tuple[Rect, list[Piece]]]) -> Block:
    """Puts each input's part together from its pieces, and runs the pipeline for `count` images."""
    views = []
    for image, (rect, pieces) in zip(job.inputs, parts, strict=True):
        part = image.empty(rect, count)
        for holder, index, place in pieces:
            part[place] = holder[index]
        views.append((image.name, image.views(part)))
    result = job.result.empty(region, count)
    key = (job, threading.get_ident())
    plan = _plans.get(key) or job.prepare(job.backend)
    plan.run_part(views[0][1], region, job.result.views(result, True), views[1:])
    _plans.keep(key, plan, plan.memory_held() + bytes_of_pipeline(str(job.pipeline)))
    give_notices(engine_for(job.backend, 0, job.threads).take_notices())
    return result
