"""Running a pipeline on arrays."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import islice
from typing import TypedDict, TypeVar

from . import _native
from ._arguments import text, whole
from ._bundles import Bundle, gpu_of, input_bundles, output_bundle, output_bundles
from ._cache import Cache, bytes_of_pipeline
from ._dlpack import handed_back
from ._encoded import Reading, file_bundles, files_of, is_encoded, stacks_of, with_pixels
from ._errors import ImageError, give_notices
from ._forms import (
    Form,
    FurtherForms,
    form_for,
    further_axes_and_color,
    further_forms_of,
    resized,
    result_of,
    without_stack,
)
from ._libraries import NUMPY, Array, adopt
from ._values import Column, Values, pairs_of, split_each, written_in

Images = TypeVar("Images")
_WHOLE_COLUMNS = {"label", "area", "x", "y", "width", "height"}


class RunOptions(TypedDict, total=False):
    backend: str
    color: str | None
    axes: str | None
    inputs: Mapping[str, Array] | None
    out: Array
    threads: int
    device: int
    values: Values | None
    each: Values | None
    shrink_on_load: bool
    max_pixels: int | None
    type: str | None


# Each caps its own memory.
@lru_cache(maxsize=8)
def engine_for(backend: str, device: int, threads: int) -> _native.Engine:
    return _native.Engine(text("backend", backend), whole("device", device), whole("threads", threads))


# By the result's name, which is empty for a lone one: the array that some image of a format gave. Without variables, a
# source of the same `Form` gives exactly that again.
_Results = dict[str, Form]
_known: Cache[tuple[object, ...], _Results] = Cache(32 << 20)


def refuse_describing_files(color: str | None, axes: str | None) -> None:
    if color is not None or axes is not None:
        raise ImageError(
            "color and axes describe arrays, and a file says what it holds; "
            "for another order of channels, use the stages color(...) and layout(planar)"
        )


class Call:
    """One call's arrays or files, and its values."""

    def __init__(
        self,
        graph: _native.Pipeline,
        images: Array,
        color: str | None,
        axes: str | None,
        inputs: Mapping[str, Array] | None,
        values: Values | None,
        each: Values | None,
        reading: Reading,
    ) -> None:
        self.graph, self.color, self.axes, self.reading = graph, color, axes, reading
        self.many = isinstance(images, list | tuple)
        given = images if self.many else (images,)
        self.files: _native.Files | None = None
        self.sources: list[Bundle] = []  # Those of files come with their headers.
        self.stacks: _native.PageStacks | None = None
        if given and all(map(is_encoded, given)):
            refuse_describing_files(color, axes)
            if graph.projects() and not self.many:
                self.stacks = stacks_of(images, graph.projected_axis(), reading)
            else:
                self.files = files_of(given, reading)
        else:
            self.sources = input_bundles(self._pixels(given) if self.many else given, axes, color, graph)
        self.pairs = pairs_of(values)
        self.further: dict[str, Bundle] = {}
        self.further_forms: FurtherForms = ()
        self.columns: dict[str, Column] = {}
        self.each_images: dict[str, Array] = {}
        self.each_bundles: dict[str, list[Bundle]] = {}
        if inputs:
            adopted = {name: adopt(self._pixels((one,))[0], color, graph, name) for name, one in inputs.items()}
            self.further_forms = further_forms_of({name: own[0] for name, own in adopted.items()}, axes, color)
            self.further = {
                name: Bundle(adopted[name][:1], adopted[name][1], form) for name, form in self.further_forms
            }
        if each is not None:
            self.columns, self.each_images = split_each(graph, each)
            for name, own in self.each_images.items():
                stack = own if hasattr(own, "__getitem__") else adopt(own)[0]
                self.each_images[name] = self._pixels(own) if isinstance(own, list | tuple) else stack
                self.each_bundles[name] = self._bundles_of_each(name, self.each_images[name])

    def _pixels(self, given: Sequence[Array]) -> Sequence[Array]:
        """The arrays as they are, and the files among them decoded whole."""
        one_of_each_type = {type(each): each for each in given}.values()
        if not any(map(is_encoded, one_of_each_type)):
            return given
        refuse_describing_files(self.color, self.axes)
        return with_pixels(given, self.reading, engine_for("cpu", 0, self.reading.threads))

    def _bundles_of_each(self, name: str, given: Array) -> list[Bundle]:
        axes, color = further_axes_and_color(self.axes, self.color)
        if isinstance(given, list | tuple):
            return input_bundles(given, axes, color, self.graph, name)
        stacked = "nhw" if getattr(given, "ndim", 0) == 3 else "n" + (axes or "hwc")
        return input_bundles((given,), stacked, color, self.graph, name)

    def run(self, out: Array, backend: str, device: int) -> Array:
        if self.stacks is None or not self.graph.projected_axis():
            return self._run(out, backend, device, 0)
        if out is not None:
            raise ImageError("project with an axis gives a list of new arrays, and takes no out")
        each = [self._run(None, backend, device, stack) for stack in range(self.stacks.size())]
        return {name: [own[name] for own in each] for name in self.graph.results()} or each

    def _run(self, out: Array, backend: str, device: int, stack: int) -> Array:
        """`stack` is which of a file's to fold."""
        if self.stacks:
            self.sources = []
        threads = self.reading.threads
        others = [*self.further.values(), *(one for own in self.each_bundles.values() for one in own)]
        # A wrong `out` is reported below, beside the array that it should be.
        given = [own for own in (out.values() if isinstance(out, Mapping) else (out,)) if own is not None]
        firsts = [adopt(own[0] if isinstance(own, list | tuple) else own) for own in given if _holds_any(own)]
        places = [(one.arrays[0], one.library) for one in self.sources + others]
        on_gpu = gpu_of(places + firsts)
        self.engine = engine_for(backend, on_gpu[0] if on_gpu else device, threads)
        self.native = self._native_call(on_gpu is None)
        if self.files:
            self.native.use_files(self.files, bool(self.reading.shrink_on_load))
            self.sources = file_bundles(self.files, self.engine)
        if self.stacks:
            self.native.use_pages(self.stacks, stack)
            self.sources = [Bundle([None], NUMPY, form_for(self.stacks.spec(stack)))]
        if self.graph.projects():
            if self.native.size() == 0:
                raise ImageError("project: there is no slice to fold")
            first = self.sources[0]
            self.many, self.sources = False, [Bundle(first.arrays[:1], first.library, without_stack(first.form))]
        self._specs: list[_native.ImageSpec] | None = None

        results: dict[str, Array] = {}
        targets = {}
        forms = self._result_forms()
        names = list(forms[0]) if forms else self.graph.results() or [""]
        outs = dict(zip(names, _outs_by_name(out, names), strict=True))
        for position, (name, own) in enumerate(outs.items()):
            kinds = [each[name] for each in forms]
            if kinds and kinds[0].spec.is_object_table:
                if own is not None:
                    raise ImageError("out cannot take a table of objects, whose length only the run tells")
                results[name] = None
                continue
            results[name] = self._allocate(kinds, position, len(names)) if own is None else own
            targets[name] = self._targets(results[name], kinds, own is None)
        if self.many and out is not None:
            on_gpu = gpu_of(places + [(one.arrays[0], one.library) for own in targets.values() for one in own])
            self.engine = engine_for(backend, on_gpu[0] if on_gpu else device, threads)

        writing = [(name, [one.images(True, on_gpu is None) for one in own]) for name, own in targets.items()]
        tables = self.native.run(self.engine, writing, on_gpu[1] if on_gpu else None)
        if on_gpu:
            results |= {name: handed_back(results[name]) for name in targets if outs[name] is None}
        for name in results.keys() - targets.keys():
            results[name] = self._tables(tables[name])
        files = self.files or self.stacks
        if notices := (files.take_notices() if files else []) + self.engine.take_notices():
            give_notices(notices)
        return results.get("", results)

    def _tables(self, found: list[dict[str, Array]]) -> object:
        """Arranged as the images are, with a list for a stack."""
        tables = (
            {name: cells.astype("int64") if name in _WHOLE_COLUMNS else cells for name, cells in one.items()}
            for one in found
        )
        arranged: list[object] = []
        for source in self.sources:
            for _ in source.arrays:
                own = list(islice(tables, source.form.length("n")))
                arranged.append(own if "n" in source.form.axes else own[0])
        return arranged if self.many else arranged[0]

    def _native_call(self, may_pin: bool) -> _native.Call:
        reading = [one.images(False, may_pin) for one in self.sources]
        further = [(name, one.images(False, False)) for name, one in self.further.items()]
        call = _native.Call(self.graph, reading, further, self.pairs)
        for name, column in self.columns.items():
            call.add_values(name, column) if isinstance(column, list) else call.add_numbers(name, column)
        for name, bundles in self.each_bundles.items():
            call.add_images(name, [one.images(False, False) for one in bundles])
        return call

    def _is_exact(self) -> bool:
        """Whether the results are arrays that the source's form alone decides."""
        return not (self.many or self.pairs or self.columns or self.each_images)

    def _output_specs(self) -> list[_native.ImageSpec]:
        """Checks the call. In a lone stack, the first image stands for all."""
        if self._specs is None:
            count = self.native.size()
            self._specs = self.native.output_specs(self.engine, count if self.many else min(count, 1))
        return self._specs

    def _result_forms(self) -> list[_Results]:
        """For each bundle of sources."""
        forms, index = [], 0
        for source in self.sources:
            form = source.form
            if self._is_exact():
                key: tuple[object, ...] = (self.graph, form, self.further_forms)
            else:
                further = [
                    *self.further.items(),
                    *((name, one) for name, own in self.each_bundles.items() for one in own[:1]),
                ]
                key = (
                    self.graph,
                    form.spec.format,
                    form.axes,
                    *((name, one.form.spec.format) for name, one in further),
                )
            forms.append(_known.get(key) or self._find_results(key, form, index))
            index += len(source.arrays) * form.length("n")
        return forms

    def _find_results(self, key: tuple[object, ...], form: Form, index: int) -> _Results:
        if not self._is_exact():
            self._output_specs()  # Its messages name the image.
        graph = written_in(self.graph, self.pairs, self.columns, index)
        own = {name: adopt(given[index], self.color, graph, name)[0] for name, given in self.each_images.items()}
        further = self.further_forms + further_forms_of(own, self.axes, self.color)
        found = {
            name: result_of(graph.only(name) if name else graph, form, further) for name in graph.results() or [""]
        }
        return _known.keep(key, found, bytes_of_pipeline(self.graph.text()))

    def _allocate(self, kinds: list[Form], position: int, results: int) -> Array:
        """The arrays for the result at `position`."""
        if self._is_exact():
            return self.sources[0].library.empty(kinds[0], self.sources[0].arrays[0])
        specs, arrays, index = self._output_specs(), [], 0
        for source, kind in zip(self.sources, kinds, strict=True):
            count = source.form.length("n")
            for array in source.arrays:
                spec = specs[index * results + position] if count else self._spec_of_empty(source.form, position)
                arrays.append(source.library.empty(resized(kind, spec, source.form), array))
                index += count
        return arrays if self.many else arrays[0]

    def _spec_of_empty(self, form: Form, position: int) -> _native.ImageSpec:
        return list(self._find_results((), form, 0).values())[position].spec

    def _targets(self, out: Array, kinds: list[Form], is_own: bool) -> list[Bundle]:
        if not self.many:
            if is_own:
                return [Bundle((out,), self.sources[0].library, kinds[0])]
            return [output_bundle(out, kinds[0], self._is_exact())]
        count = sum(len(source.arrays) for source in self.sources)
        if len(out) != count:
            raise ImageError(f"there are {count} images, and out has {len(out)}")
        alike = len({(kind.axes, kind.spec.format) for kind in kinds}) == 1
        if not isinstance(out, list | tuple) and alike and "n" not in kinds[0].axes:
            return [
                output_bundle(out, replace(kinds[0], shape=(count, *kinds[0].shape), axes="n" + kinds[0].axes), False)
            ]
        arrays, targets, first = list(out), [], 0
        for source, kind in zip(self.sources, kinds, strict=True):
            targets += output_bundles(arrays[first : first + len(source.arrays)], kind, first)
            first += len(source.arrays)
        return targets


def _holds_any(out: Array) -> bool:
    return not isinstance(out, list | tuple) or len(out) > 0


def _outs_by_name(out: Array, names: list[str]) -> list[Array]:
    if names == [""]:
        if isinstance(out, Mapping):
            raise ImageError("out is a dict, but only a pipeline that ends in output(...) has names for its results")
        return [out]
    if out is not None and not isinstance(out, Mapping):
        raise ImageError(f"the pipeline's results have names, so out is a dict with some of: {', '.join(names)}")
    given = {text("a name in out", name).lower(): array for name, array in (out or {}).items()}
    if unknown := sorted(given.keys() - set(names)):
        raise ImageError(f"out has {unknown[0]!r}, but the pipeline's results are: {', '.join(names)}")
    return [given.get(name) for name in names]
