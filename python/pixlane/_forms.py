"""How the shape and type of an array stand for the size and format of its images."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

from . import _native
from ._arguments import text
from ._errors import ImageError

AXES = ("hw", "hwc", "chw", "nhw", "nhwc", "nchw")
# For each of NumPy's types, its end of a format's name.
_SUFFIXES = {"uint8": "8", "uint16": "16", "int16": "16s", "int32": "32s", "float16": "16f", "float32": "32f"}
# The types that become another.
CONVERTED = {"bool": "uint8", "float64": "float32", "int8": "int16", "uint32": "int32", "int64": "int32"}
DTYPES = {
    "u8": "uint8",
    "u16": "uint16",
    "i16": "int16",
    "i32": "int32",
    "f16": "float16",
    "f32": "float32",
    "u64": "uint64",
    "f64": "float64",
}
# For each colour model that `color` can name, those of images with one to four channels.
_MODELS = {
    "rgb": ("gray", "graya", "rgb", "rgba"),
    "bgr": ("gray", "graya", "bgr", "bgra"),
    "rgba": ("gray", "graya", "rgb", "rgba"),
    "bgra": ("gray", "graya", "bgr", "bgra"),
    "gray": ("gray", "graya", None, None),
    "graya": ("gray", "graya", None, None),
    "ycbcr": ("gray", None, "ycbcr", None),
    "hsv": ("gray", None, "hsv", None),
    "bands": ("gray", "bands2x", "bands3x", "bands4x"),
}
# For each camera model whose planes lie below one another in an array, the array's rows for two of the frame's.
_ROWS_FOR_TWO = {"nv12": 3, "p010": 3, "i420": 3, "i422": 4, "i444": 6}
CAMERA_MODELS = (*_ROWS_FOR_TWO, "yuyv")


@dataclass(frozen=True, eq=False, slots=True)
class Extent:
    """An array's shape and type, and a letter for each of its axes."""

    shape: tuple[int, ...]
    dtype: str
    axes: str

    def length(self, letter: str) -> int:
        return self.shape[self.axes.index(letter)] if letter in self.axes else 1


@dataclass(frozen=True, eq=False, slots=True)
class Form(Extent):
    """The same, with the images that the array holds."""

    spec: _native.ImageSpec
    converted: bool = False  # Whether the array has yet to be given this type.


FurtherForms = tuple[tuple[str, Form], ...]


def name_of(dtype: object) -> str:
    """NumPy's name for one of its types or PyTorch's."""
    return getattr(dtype, "name", None) or str(dtype).removeprefix("torch.")


def specs_of(further: FurtherForms) -> list[tuple[str, _native.ImageSpec]]:
    return [(name, form.spec) for name, form in further]


def _axes_for(shape: tuple[int, ...], axes: str | None) -> str:
    if axes is not None and axes not in AXES:
        raise ImageError(f"axes is {axes!r}; use one of {', '.join(map(repr, AXES))}")
    if len(shape) == 2 and axes in (None, "hwc", "chw"):
        return "hw"
    if axes is None and len(shape) == 3:
        return "hwc"
    if axes is None:
        hint = '; for several images, give axes="nhwc" or "nchw"' if len(shape) == 4 else ""
        raise ImageError(f"an image is an array of (H, W) or (H, W, C), and this one is {shape}{hint}")
    if len(axes) != len(shape):
        raise ImageError(f"axes={axes!r} needs {len(axes)} dimensions, and the array is {shape}")
    return axes


def _fills_rows(width: int, height: int, model: str) -> bool:
    """Whether the chroma of such a frame comes to whole rows of an array."""
    return model == "i444" or (width % 2 == 0 and (height % 2 == 0 or _ROWS_FOR_TWO.get(model) != 3))


def _camera_spec(width: int, rows: int, channels: int, dtype: str, color: str) -> _native.ImageSpec:
    kind = _native.ImageSpec(2, 2, color)
    for_two = _ROWS_FOR_TWO.get(kind.color, 2)
    height, wanted = 2 * rows // for_two, DTYPES[kind.sample_type]
    fits = channels == (2 if kind.color == "yuyv" else 1) and for_two * height == 2 * rows
    if dtype != wanted or not fits or not _fills_rows(width, height, kind.color):
        shape = {2: "(H, W, 2) and", 3: "(3H / 2, W), with an even H and", 4: "(2H, W) and"}.get(for_two)
        raise ImageError(f"a frame of {color} is a {wanted} array of {f'{shape} an even W' if shape else '(3H, W)'}")
    return _native.ImageSpec(width, height, color)


# Each entry takes about 500 bytes.
@lru_cache(maxsize=4096)
def form_of(shape: tuple[int, ...], dtype: object, axes: str | None, color: str | None) -> Form:
    """`dtype` is NumPy's or PyTorch's."""
    shape = tuple(shape)
    name = name_of(dtype)
    if name in CONVERTED:
        return replace(form_of(shape, CONVERTED[name], axes, color), converted=True)
    if name not in _SUFFIXES:
        advice = "float32" if "float" in name else "uint8, uint16, int16, int32 or float32"
        raise ImageError(f"an image cannot have samples of {name}; convert it to {advice}")
    letters = _axes_for(shape, axes)
    lengths = dict(zip(letters, shape, strict=True))
    width, height, channels = lengths["w"], lengths["h"], lengths.get("c", 1)
    if not (1 <= width <= _native.max_side and 1 <= height <= _native.max_side):
        raise ImageError(f"the sides of an image are from 1 to {_native.max_side}, and the array is {shape}")
    if not 1 <= channels <= 4:
        hint = '; if channels come first, give axes="chw", and for a stack, axes="nhw"' if axes is None else ""
        raise ImageError(f"an image has 1 to 4 channels, and an array of {shape} has {channels}{hint}")
    color = text("color", color or "rgb").lower()
    if color.startswith(CAMERA_MODELS):
        return Form(shape, name, letters, _camera_spec(width, height, channels, name, color))
    if color not in _MODELS:
        raise ImageError(f"color is {color!r}; use one of {', '.join(map(repr, [*_MODELS, *CAMERA_MODELS]))}")
    model = _MODELS[color][channels - 1]
    if model is None:
        raise ImageError(f"an image with {channels} channels cannot be {color}")
    planar = "p" if letters.endswith("chw") else ""
    return Form(shape, name, letters, _native.ImageSpec(width, height, model + _SUFFIXES[name] + planar))


def table_form_of(shape: tuple[int, ...], dtype: object, color: str | None) -> Form:
    """A table is an image one pixel high, with a pixel for each row."""
    row = form_of((1, *shape), "uint8", None, color)
    return Form(tuple(shape), name_of(dtype), "wc"[: len(shape)], row.spec.as_table(name_of(dtype) == "uint64"))


def further_axes_and_color(axes: str | None, color: str | None) -> tuple[str | None, str | None]:
    """A further input is one image, arranged as the main ones are. It is never a camera frame."""
    if color and text("color", color).lower().startswith(CAMERA_MODELS):
        return None, None
    return "chw" if axes in ("chw", "nchw") else None, color


def further_forms_of(arrays: Mapping[str, Any], axes: str | None, color: str | None) -> FurtherForms:
    own = further_axes_and_color(axes, color)
    return tuple((name, form_of(each.shape, each.dtype, *own)) for name, each in arrays.items())


def _is_planar(chosen: bool | None, source: Form, result: _native.ImageSpec) -> bool:
    """To the library one channel has no layout, but an array has one: the last `layout`'s, or else the input's."""
    return result.planar or source.axes.endswith("chw") if chosen is None else chosen


def result_form(spec: _native.ImageSpec, source: Form, chosen: bool | None) -> Form:
    """The array that holds such results. `chosen` is whether the pipeline's last `layout` is planar, if it has one."""
    lengths = {"n": source.length("n"), "h": spec.height, "w": spec.width, "c": spec.channels}
    if spec.sample_type in ("u64", "f64"):
        axes = "wc" if spec.channels > 1 else "w"
    elif spec.color == "yuyv":
        axes, lengths["c"] = "hwc", 2
    elif spec.color in CAMERA_MODELS:
        if not _fills_rows(spec.width, spec.height, spec.color):
            raise ImageError(f"no array holds {spec.width}x{spec.height} {spec.color}: its sides must be even")
        axes, lengths["h"] = "hw", spec.height * _ROWS_FOR_TWO[spec.color] // 2
    elif _is_planar(chosen, source, spec):
        axes = "chw"
    else:
        axes = "hwc" if spec.channels > 1 or (source.axes.endswith("c") and source.length("c") == 1) else "hw"
    axes = ("n" if "n" in source.axes else "") + axes
    return Form(tuple(lengths[letter] for letter in axes), DTYPES[spec.sample_type], axes, spec)


def form_for(spec: _native.ImageSpec) -> Form:
    """The array that reading such an image gives."""
    return result_form(spec, Form((), "", "", spec), False)


def without_stack(form: Form) -> Form:
    """The array of one of its images."""
    return replace(form, shape=form.shape[1:], axes=form.axes[1:]) if "n" in form.axes else form


def resized(result: Form, spec: _native.ImageSpec, source: Form) -> Form:
    """The array for results of another size, from a source of the same format."""
    same = (spec.width, spec.height) == (result.spec.width, result.spec.height)
    if same and (result.axes[0] != "n" or result.shape[0] == source.shape[0]):
        return result
    return result_form(spec, source, result.axes.endswith("chw"))


def result_of(pipeline: _native.Pipeline, source: Form, further: FurtherForms) -> Form:
    """Checks a pipeline with one result and no variables against its inputs, and gives the array that it makes."""
    spec = pipeline.output_spec(source.spec, specs_of(further))
    return result_form(spec, source, pipeline.chooses_planar(source.spec, specs_of(further)))
