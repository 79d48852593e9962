"""What a file says of its pixels, and how much of that still holds after a pipeline."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Unpack

from . import _native
from ._errors import give_notices
from ._forms import specs_of
from ._geometry import Shape, ShapeOptions, settled
from ._pipeline import Pipeline, graph_of


class Place(NamedTuple):
    """Where a GeoTIFF lies on Earth. Pixel (x, y) covers [x, x + 1) x [y, y + 1)."""

    # (a, b, c, d, e, f) of east = a x + b y + c and north = d x + e y + f, in the order of rasterio's Affine.
    to_map: tuple[float, ...] | None = None
    points: tuple[tuple[float, ...], ...] = ()  # Without that, control points: x and y, then east, north and height.
    keys: tuple[int, ...] = ()  # With the next two, GeoTIFF's description of the coordinate system.
    key_numbers: tuple[float, ...] = ()
    key_text: str = ""


class PhysicalScale(NamedTuple):
    """ImageJ's calibration. A length of 0 is unknown."""

    unit: str = ""
    pixel_width: float = 0
    pixel_height: float = 0
    slice_spacing: float = 0
    slice_unit: str = ""  # Empty if it is `unit`.
    frame_interval: float = 0
    time_unit: str = ""  # Empty for seconds.


class StackAxes(NamedTuple):
    """What the pages of an ImageJ stack are. Each axis runs through all of the one before."""

    channels: int = 1
    slices: int = 1
    frames: int = 1


@dataclass(frozen=True)
class Metadata:
    """`read(..., metadata=True)` gives it, and `write` takes it. `dataclasses.replace` changes a field."""

    icc_profile: bytes = b""
    x_dpi: float = 0  # 0 if unknown.
    y_dpi: float = 0
    gamma: float = 0  # PNG's; 0 if it is sRGB's or unknown.
    place: Place | None = None
    no_data: float | None = None
    scale: PhysicalScale | None = None
    axes: StackAxes | None = None

    def after(self, pipeline: Pipeline | str, image: Shape, **options: Unpack[ShapeOptions]) -> "Metadata":
        """What still holds for the pipeline's result. The place and the scale move with it, and a loss gives a notice.

        Args:
            image: The pipeline's input, or its shape.
            options: As in `Pipeline.transform`.
        """
        graph, source, further = settled(graph_of(pipeline, options.get("inputs")), image, options, {}, 0)
        fields, losses = _native.metadata_after(to_native(self), graph, source.spec, specs_of(further))
        give_notices(losses)
        return from_native(fields)


def _plain(value: object) -> object:
    if isinstance(value, str):
        return value.encode(errors="surrogateescape")
    return tuple(map(_plain, value)) if isinstance(value, tuple | list) else value


def _readable(values: Sequence[Any]) -> tuple[Any, ...]:
    texts = (each.decode(errors="surrogateescape") if isinstance(each, bytes) else each for each in values)
    return tuple(_readable(each) if isinstance(each, tuple | list) else each for each in texts)


def to_native(metadata: Metadata) -> object:
    if not isinstance(metadata, Metadata):
        raise TypeError(f"metadata is a pixlane.Metadata, as read gives it, not {type(metadata).__name__}")
    return _plain(tuple(vars(metadata).values()))


def from_native(fields: tuple[Any, ...]) -> Metadata:
    x_dpi, y_dpi, gamma, place, no_data, scale, axes = _readable(fields[1:])
    return Metadata(
        fields[0],
        x_dpi,
        y_dpi,
        gamma,
        place and Place(*place),
        no_data,
        scale and PhysicalScale(*scale),
        axes and StackAxes(*axes),
    )
