"""Draws picture.png, for the README: a generated landscape, and what four pipelines make of it. It needs Pillow."""

from pathlib import Path

import numpy as np
import numpy.typing as npt
from PIL import Image, ImageDraw

import pixlane as px

SIDE, SHOWN, GAP, CAPTION = 448, 224, 8, 28
PIPELINES = (
    "input",
    "gray | tile_median(16)",
    "median(21)",
    "gray | gaussian(2) | canny(20, 50)",
    "rotate(30) | invert",
)
# Heights, and the colour at each.
COAST = {
    0: (16, 50, 110),
    105: (60, 135, 190),
    112: (225, 210, 160),
    125: (90, 155, 70),
    185: (115, 95, 70),
    235: (250,) * 3,
}


def landscape() -> npt.NDArray[np.uint8]:
    random = np.random.default_rng(8)
    enlarge = px.Pipeline(f"resize({SIDE}, {SIDE}, filter=cubic)")
    heights = sum(
        (enlarge(random.random((side, side), np.float32)) / side**0.9 for side in (4, 8, 16, 32, 64, 128)), np.zeros(1)
    )
    heights = 255 * (heights - heights.min()) / np.ptp(heights)
    colours = np.stack([np.interp(heights, list(COAST), each) for each in zip(*COAST.values(), strict=True)], axis=2)
    light = 1 + 0.04 * (heights > 110) * np.gradient(heights, axis=1)
    return np.asarray((colours * light[..., None]).clip(0, 255), np.uint8)


def main() -> None:
    picture = Image.new("RGB", (len(PIPELINES) * (SHOWN + GAP) + GAP, SHOWN + GAP + CAPTION), "white")
    source = landscape()
    for index, text in enumerate(PIPELINES):
        result = px.run(text, source)
        left = GAP + index * (SHOWN + GAP)
        picture.paste(Image.fromarray(px.run(f"resize({SHOWN}, {SHOWN}, filter=area)", result)), (left, GAP))
        centre = (left + SHOWN // 2, SHOWN + GAP + CAPTION // 2)
        ImageDraw.Draw(picture).text(centre, text, "black", anchor="mm", font_size=14)
    picture.save(Path(__file__).with_suffix(".png"), optimize=True)


if __name__ == "__main__":
    main()
