"""What this machine offers, and what each backend would make of a pipeline."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from . import _native
from ._arguments import Path, file_name, whole
from ._encoded import Reading, file_bundles, files_of, is_encoded
from ._errors import Error, give_notices
from ._forms import form_of, further_forms_of, specs_of
from ._libraries import NUMPY, Array, adopt
from ._pipeline import Pipeline, graph_of
from ._run import engine_for, refuse_describing_files
from ._values import Values, pairs_of

_MEMORIES = ("pageable", "pinned", "device")


@dataclass(frozen=True)
class Gpu:
    index: int
    name: str
    compute_capability: int  # 90 for 9.0.
    memory_bytes: int
    problem: str  # Why pixlane cannot use it; empty if it can.


@dataclass(frozen=True)
class Devices:
    cpu_name: str
    threads: int
    simd_targets: list[str]  # The best first.
    gpus: list[Gpu]
    cuda_problem: str  # Why no GPU is usable; else empty.
    nvrtc_problem: str  # Why CUDA would use its slower, prebuilt kernels; else empty.

    @property
    def cuda_usable(self) -> bool:
        return not self.cuda_problem


def devices() -> Devices:
    """Looks at the machine. This starts the CUDA driver if there is one; a missing GPU is not an error."""
    cpu, threads, targets, gpus, cuda_problem, nvrtc_problem = _native.devices()
    return Devices(cpu, threads, targets, [Gpu(*gpu) for gpu in gpus], cuda_problem, nvrtc_problem)


@dataclass(frozen=True)
class FusedGroup:
    """Stages that make one pass through memory together."""

    stages: str
    kernel: str
    bytes_read: int
    bytes_written: int


@dataclass(frozen=True)
class Forecast:
    """One backend's way with one call: an image, or a batch."""

    problem: str  # Why it cannot be used; else empty.
    groups: list[FusedGroup]
    upload_ms: float
    compute_ms: float
    download_ms: float
    total_ms: float
    startup_ms: float  # Paid once, before the first image.
    memory_bytes: int
    decode_ms: float = 0


@dataclass(frozen=True)
class Explanation:
    """`str` gives all of it, as `pixlane explain` prints it."""

    choice: str
    reason: str
    calibrated: bool
    forecasts: dict[str, Forecast]  # For "cpu", "cuda" and "hybrid".
    text: str = field(repr=False)

    def __str__(self) -> str:
        return self.text


def explain(
    pipeline: Pipeline | str,
    image: Array,
    *,
    color: str | None = None,
    axes: str | None = None,
    inputs: Mapping[str, Array] | None = None,
    images: int = 1,
    memory: str | None = None,
    profile: Path | None = None,
    threads: int = 0,
    values: Values | None = None,
    result_memory: str | None = None,
    batch: int = 1,
    shrink_on_load: bool = False,
) -> Explanation:
    """Predicts each backend's time, and says which "auto" takes and why. It runs nothing and reads no pixel.

    Args:
        image: An array, or a file's path or bytes, whose decoding is then counted.
        images: How many such arrays there are to run.
        memory: "pageable", "pinned" or "device"; by default where `image` is.
        profile: Answers for another machine: a file from `pixlane calibrate`, "h100" or "h200".
        values: A value for each variable.
        result_memory: Where the results go, if not where the input is.
        batch: How many of the images each call takes. The times are those of a call.
    """
    graph = graph_of(pipeline, inputs)
    file = files_of([image], Reading()) if is_encoded(image) else None
    if file:
        refuse_describing_files(color, axes)
        array, library, form = None, NUMPY, file_bundles(file, engine_for("auto", 0, threads))[0].form
    else:
        array, library = adopt(image, color, graph)
        form = form_of(array.shape, array.dtype, axes, color)
    gpu = library.gpu(array)
    memory = memory or ("device" if gpu is not None else "pinned" if library.is_pinned(array) else "pageable")
    result_memory = result_memory or memory
    for name, kind in (("memory", memory), ("result_memory", result_memory)):
        if kind not in _MEMORIES:
            raise Error(f"{name} is {kind!r}; use one of {', '.join(map(repr, _MEMORIES))}")
    images = whole("images", images, 1, 2**63 // max(form.length("n"), 1))
    others = {name: adopt(given, color, graph, name)[0] for name, given in (inputs or {}).items()}
    further = further_forms_of(others, axes, color)
    engine = engine_for("auto", gpu or 0, threads)
    choice, reason, calibrated, found, text = engine.explain(
        graph,
        form.spec,
        specs_of(further),
        (_MEMORIES.index(memory), _MEMORIES.index(result_memory)),
        pairs_of(values),
        (images * max(form.length("n"), 1), whole("batch", batch, 1)),
        None if profile is None else file_name(profile),
        file,
        bool(shrink_on_load),
    )
    give_notices(engine.take_notices())
    forecasts = {each[0]: Forecast(each[1], [FusedGroup(*group) for group in each[2]], *each[3:]) for each in found}
    return Explanation(choice, reason, calibrated, forecasts, text)
