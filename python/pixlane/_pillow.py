"""Pillow's images, whose samples mean what their mode says."""

import sys
from typing import Any

from ._errors import give_notices

# The modes whose samples are neither gray nor straight RGB, and the mode that each becomes.
_CONVERTED = {"CMYK": "RGB", "YCbCr": "RGB", "HSV": "RGB", "LAB": "RGB", "RGBa": "RGBA", "La": "LA"}


def is_pillow(image: object) -> bool:
    return isinstance(image, getattr(sys.modules.get("PIL.Image"), "Image", ()))


def by_its_mode(image: Any, color: str | None, before_color_stage: bool) -> object:  # noqa: ANN401
    """`color` says what the samples are, whatever the mode. A palette may hold a picture, or mark class numbers."""
    if image.mode not in ("P", "PA"):
        return image.convert(_CONVERTED[image.mode]) if color is None and image.mode in _CONVERTED else image
    word = (color or "").lower()
    if word in ("rgb", "rgba") or (not word and before_color_stage):
        has_alpha = image.mode == "PA" or "transparency" in image.info or getattr(image.palette, "mode", "") == "RGBA"
        return image.convert("RGBA" if has_alpha else "RGB")
    if word not in ("gray", "graya", "bands"):
        advice = 'give color="rgb" for its colours, or color="gray" if the indices are what you want'
        give_notices([f"a Pillow image of mode {image.mode} is taken as its palette's indices; {advice}"])
    return image
