"""Where the pieces of an input's rectangles come from."""

import sys
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from itertools import accumulate, product
from typing import Any

from dask.task_spec import List, Task, TaskRef

from .._forms import Form
from ._job import Image, Index, Rect, cut_edges

DaskArray = Any
Key = tuple[str | int, ...]


def _stored_array(array: DaskArray) -> object | None:
    """The Zarr array that `array` only reads, if there is one. Dask keeps it in the graph under this name."""
    stored = array.dask.get(f"original-{array.name}")
    return stored if isinstance(stored, getattr(sys.modules.get("zarr"), "Array", ())) else None


class Source:
    """An input, with its channels in one chunk.

    A chunk would have to stay in memory until its neighbours are read, which for a whole row of chunks grows with the
    image. So only thin edges are kept for the neighbours, and a Zarr chunk is read again when its own turn comes.
    """

    def __init__(self, name: str, array: DaskArray, form: Form) -> None:
        self.image = Image(form.shape, form.dtype, form.axes, form.spec.color, name)
        self.array = array.rechunk({form.axes.index("c"): -1}) if "c" in form.axes else array
        self.chunks: dict[str, tuple[int, ...]] = dict(zip(form.axes, self.array.chunks, strict=True))
        self._starts = {letter: [0, *accumulate(lengths)] for letter, lengths in self.chunks.items()}
        self._stored = _stored_array(self.array)
        self._edges: dict[Key, tuple[Key, list[Index]]] = {}

    def _overlaps(self, letter: str, start: int, length: int) -> Iterator[tuple[int, int, int]]:
        """The number of each chunk that a range touches, and the first and the end of what they share."""
        starts = self._starts[letter]
        for number in range(bisect_right(starts, start) - 1, bisect_left(starts, start + length)):
            first, end = max(starts[number], start), min(starts[number + 1], start + length)
            if first < end:
                yield number, first, end

    def pieces(self, rect: Rect, batch: int, token: str) -> List:
        """The pieces of `rect`, for the images of one chunk along `n`."""
        x, y, width, height = rect
        pieces = []
        for (row, top, bottom), (column, left, right) in product(
            self._overlaps("h", y, height), self._overlaps("w", x, width)
        ):
            numbers = [{"n": batch, "h": row, "w": column, "c": 0}[letter] for letter in self.image.axes]
            block: Key = (self.array.name, *numbers)
            block_y, block_x = self._starts["h"][row], self._starts["w"][column]
            inside = self.image.index(slice(top - block_y, bottom - block_y), slice(left - block_x, right - block_x))
            place = self.image.index(slice(top - y, bottom - y), slice(left - x, right - x))
            if 4 * (bottom - top) * (right - left) < self.chunks["h"][row] * self.chunks["w"][column]:
                key: Key = (f"pixlane_edges-{self.image.name}-{token}", *numbers)
                edges = self._edges.setdefault(key, (block, []))[1]
                edges.append(inside)
                pieces.append(List(TaskRef(key), len(edges) - 1, place))
            elif self._stored is None:
                pieces.append(List(TaskRef(block), inside, place))
            else:
                whole = self.image.index(slice(top, bottom), slice(left, right))
                if "n" in self.image.axes:
                    whole = (slice(*self._starts["n"][batch : batch + 2]), *whole[1:])
                pieces.append(List(TaskRef(f"original-{self.array.name}"), whole, place))
        return List(*pieces)

    def edge_tasks(self) -> dict[Key, Task]:
        """One for each chunk, which cuts all the edges that `pieces` has asked of it."""
        return {key: Task(key, cut_edges, TaskRef(block), edges) for key, (block, edges) in self._edges.items()}
