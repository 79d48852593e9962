"""Draws a generated landscape and what pipelines make of it: picture.png for the README, and gallery.jpg."""

import textwrap
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import numpy.typing as npt
from PIL import Image, ImageDraw

import pixlane as px

SIDE, GAP = 448, 8
FRONT_PAGE = (
    "input",
    "gray | tile_median(16)",
    "median(21)",
    "gray | gaussian(2) | canny(20, 50)",
    "rotate(30) | invert",
)
GALLERY = (
    "input",
    "gray",
    "color(hsv) | channel(1)",
    "channel(2)",
    "linear(1.5, -10%)",
    "invert",
    "clamp(30%, 60%)",
    "gamma(0.45)",
    "gray | threshold(50%)",
    "color_matrix([[0, 0, 1], [0, 1, 0], [1, 0, 0]])",
    "blur = box(15); absdiff(blur) | multiply(12)",
    "mirror = flip(x); blend(mirror)",
    "gaussian(6)",
    "box([41, 1])",
    "correlate([[-4, 0, 0], [0, 1, 0], [0, 0, 4]])",
    "gray | sobel | convert(u8, scale=3)",
    "gray | laplacian | convert(u8, scale=8, offset=128)",
    "unsharp(4, 3)",
    "erode(11)",
    "dilate(11, disk)",
    "open(25, disk)",
    "close(25, disk)",
    "median(21)",
    "bilateral(8, 30%)",
    "gray | gaussian(2) | canny(20, 50)",
    "resize(24, 24, filter=area)",
    "crop(40, 160, 280, 180)",
    "pad(90, border=symmetric)",
    "letterbox(448, 260, fill=114)",
    "flip(x)",
    "transpose",
    "roll(150, 60)",
    "rotate(30)",
    "warp_affine([[0.8, 0.3, 0], [0, 0.8, 40]])",
    "warp_perspective([[1, 0.3, 0], [0, 1.2, 0], [0, 0.0013, 1]])",
    "tile_median(32)",
    "tile_max(32)",
    "tile_mean(32) | untile(32, like=input)",
    "gray | equalize",
    "gray | otsu",
    "gray | clahe(4)",
    "gray | jacobi(200)",
    "stretch(20, 80)",
    "adjust(saturation=1.6, hue=0.3)",
    "gray | colormap(inferno)",
    "gray | adaptive_threshold(25, 3)",
    "tophat(21) | multiply(4)",
    "formula(if(b > g, v, r) * (1 - y / height / 2))",
    "gray | otsu | fill_holes",
    "gray | otsu | remove_small(300)",
    "gray | otsu | distance | stretch(type=u8)",
    "lit = gray | otsu; overlay(lit)",
    "lit = gray | otsu | label; overlay(lit, opacity=0.8)",
    "gray | gaussian(3) | peaks(12) | dilate(7)",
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


def sheet(pipelines: Sequence[str], columns: int, side: int, font_size: int, lines: int) -> Image.Image:
    """Each result fitted into a square, above its pipeline's text."""
    cell = (side + GAP, side + 2 * GAP + lines * (font_size + 3))
    picture = Image.new("RGB", (columns * cell[0] + GAP, -(-len(pipelines) // columns) * cell[1] + GAP), "white")
    source = landscape()
    for index, text in enumerate(pipelines):
        result = px.run(text, source)
        shown = px.run(f"resize({side}, {side}, fit=inside, filter=area)", result)
        left, top = GAP + index % columns * cell[0], GAP + index // columns * cell[1]
        picture.paste(Image.fromarray(shown), (left + (side - shown.shape[1]) // 2, top + (side - shown.shape[0]) // 2))
        caption = textwrap.fill(text, 9 * side // (4 * font_size))
        place = (left + side // 2, top + side + GAP // 2)
        ImageDraw.Draw(picture).multiline_text(
            place, caption, "black", anchor="ma", align="center", font_size=font_size
        )
    return picture


def main() -> None:
    sheet(FRONT_PAGE, len(FRONT_PAGE), 224, 14, 1).save(Path(__file__).with_suffix(".png"), optimize=True)
    sheet(GALLERY, 6, 168, 12, 2).save(
        Path(__file__).with_name("gallery.jpg"), quality=85, subsampling=0, optimize=True
    )


if __name__ == "__main__":
    main()
