"""Files that other programs write, read by pixlane and by a decoder that shares no code with its own parsers.

Usage: other_programs_test.py PIXLANE [unittest's arguments].
"""

import io
import os
import struct
import subprocess
import sys
import tempfile
import unittest
from collections.abc import Callable
from pathlib import Path
from typing import Any

sys.path.append(str(Path(__file__).parents[1]))
from helpers.exit_status import SKIPPED, run_tests

try:
    import numpy as np
    import png  # type: ignore[import-untyped]
    import tifffile
    from PIL import Image, ImageCms, ImageOps, ImageSequence
except ImportError as missing:
    print(f"skipped: {missing}; scripts/test installs it")
    sys.exit(SKIPPED)

Array = np.ndarray[Any, Any]
PIXLANE = Path(sys.argv.pop(1)).resolve()
IMAGES = Path(os.environ.get("PIXLANE_TEST_IMAGES", "../shared/images")).resolve()
# The files among those that docs/files.md lists as unsupported, with words of the refusal.
REFUSED = {"gradient-1c-32b.tiff": "32-bit integers"}
ORIENTATION, GPS = 0x0112, 0x8825


def noise(*shape: int, kind: str = "u1") -> Array:
    values = np.random.default_rng(1).random(shape)
    return (values if "f" in kind else values * np.iinfo(kind).max).astype(kind)


def scaled(values: Array, maximum: int) -> Array:
    full = 255 if maximum <= 255 else 65535
    return np.floor(values.astype(float) * full / maximum + 0.5).astype("u1" if full == 255 else "u2")


def narrowest(values: Array) -> Array:
    return next(values.astype(kind) for kind in ("u1", "u2", "i2", "f4") if (values.astype(kind) == values).all())


def with_pillow(path: Path) -> list[Array]:
    pages = []
    with Image.open(path) as file:
        for frame in ImageSequence.Iterator(file):
            upright = ImageOps.exif_transpose(frame)
            wanted = {"P": "RGB", "CMYK": "RGB", "1": "RGB" if file.format == "BMP" else "L"}.get(upright.mode)
            pixels = np.array(upright.convert(wanted) if wanted else upright)
            pages.append(pixels.astype("u2") if upright.mode == "I" else pixels)
    return pages


def with_pypng(path: Path) -> list[Array]:
    reader = png.Reader(bytes=path.read_bytes())
    reader.preamble()
    reader.sbit = None  # It would shift samples down to their significant bits.
    width, height, rows, about = reader.asDirect()
    pixels = scaled(np.array([list(row) for row in rows]), 2 ** about["bitdepth"] - 1).reshape(height, width, -1)
    return [pixels[..., 0] if about["planes"] == 1 else pixels]


def tiff_page(page: Any) -> Array:  # noqa: ANN401
    pixels: Array = np.moveaxis(page.asarray(squeeze=False)[:, 0], 0, -1)
    pixels = pixels.reshape(page.imagelength, page.imagewidth, -1)
    if page.photometric == tifffile.PHOTOMETRIC.PALETTE:
        return np.array(page.colormap.T[pixels[..., 0].astype(int)] >> 8, "u1")
    if pixels.dtype.kind in "fi" or page.bitspersample > 16:
        wide = pixels.dtype.kind != "f" and page.bitspersample > 16
        pixels = narrowest(pixels) if wide else pixels.astype("f4" if pixels.dtype.kind == "f" else "i2")
        return pixels[..., 0] if pixels.shape[2] == 1 else pixels
    pixels = scaled(pixels, 2**page.bitspersample - 1)
    full, real = np.iinfo(pixels.dtype).max, pixels.astype(float)
    if page.photometric == tifffile.PHOTOMETRIC.MINISWHITE:
        real = full - real
    if page.photometric == tifffile.PHOTOMETRIC.SEPARATED:
        real = (full - real[..., :3]) * (full - real[..., 3:]) / full
    if page.extrasamples == (1,):
        np.divide(real[..., :-1] * full, real[..., -1:], out=real[..., :-1], where=real[..., -1:] > 0)
    pixels = np.floor(np.minimum(real, full) + 0.5).astype(pixels.dtype)
    return pixels[..., 0] if pixels.shape[2] == 1 else pixels


def with_tifffile(path: Path) -> list[Array]:
    with tifffile.TiffFile(path) as file:
        if file.pages.first.compression in (tifffile.COMPRESSION.CCITTFAX3, tifffile.COMPRESSION.CCITTFAX4):
            return with_pillow(path)
        return [tiff_page(page) for page in file.pages]


def decoded(path: Path) -> list[Array]:
    decoders: dict[str, Callable[[Path], list[Array]]] = {".png": with_pypng, ".tif": with_tifffile}
    return decoders.get(path.suffix[:4], with_pillow)(path)


class Case(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.messages = ""

    def run_pixlane(self, *arguments: str | Path, status: int = 0) -> None:
        done = subprocess.run([PIXLANE, "run", *arguments], cwd=self.folder, capture_output=True, text=True)
        self.messages = done.stderr
        self.assertEqual(done.returncode, status, done.stderr)

    def assert_reads(self, path: Path, pages: list[Array], *flags: str, within: int = 0) -> None:
        with tempfile.TemporaryDirectory() as results:
            self.run_pixlane("input", path, "-o", f"{results}/{{page}}.npy", *flags)
            found = [np.load(result) for result in sorted(Path(results).iterdir())]
        self.assertEqual([(a.shape, a.dtype) for a in found], [(a.shape, a.dtype) for a in pages])
        for actual, expected in zip(found, pages, strict=True):
            np.testing.assert_allclose(actual.astype(float), expected.astype(float), rtol=0, atol=within)

    def assert_refuses(self, path: Path, words: str) -> None:
        self.run_pixlane("input", path, "-o", "refused/{page}.npy", status=1)
        self.assertIn(words, self.messages)
        self.assertFalse((self.folder / "refused").exists())


class PublicImages(Case):
    @unittest.skipUnless(IMAGES.is_dir(), f"no test images in {IMAGES}")
    def test_each_reads_as_another_decoder_reads_it(self) -> None:
        paths = [path for path in sorted(IMAGES.glob("*/*")) if path.parent.name != "LICENSES"]
        self.assertTrue(paths)
        for path in paths:
            with self.subTest(path.name):
                if path.name in REFUSED:
                    self.assert_refuses(path, REFUSED[path.name])
                else:
                    # Pillow widens 5 and 6 bits by truncating, where pixlane rounds.
                    self.assert_reads(path, decoded(path), within=1 if path.name.startswith("rgb16") else 0)


class Reading(Case):
    def test_every_tiff_layout_gives_the_same_pixels(self) -> None:
        layouts: list[dict[str, Any]] = [
            {"byteorder": ">", "rowsperstrip": 5},
            {"bigtiff": True, "tile": (16, 32), "compression": "zstd"},
            {"planarconfig": "separate", "tile": (16, 16), "compression": "lzw", "byteorder": ">"},
            {"planarconfig": "separate", "rowsperstrip": 7, "compression": "deflate", "predictor": True},
        ]
        for kind in ("u1", "u2", "i2", "f4"):
            pixels = noise(37, 45, 3, kind=kind)
            for layout in layouts:
                with self.subTest(kind=kind, **layout):
                    stored = np.moveaxis(pixels, 2, 0) if "planarconfig" in layout else pixels
                    tifffile.imwrite(self.folder / "a.tif", stored, photometric="rgb", **layout)
                    self.assert_reads(self.folder / "a.tif", [pixels])

    def test_ycbcr_and_cmyk_become_rgb(self) -> None:
        picture = Image.fromarray(noise(3, 4, 3)).resize((48, 32), Image.Resampling.BICUBIC)
        for mode, name, scheme in ("YCbCr", "a.tif", "raw"), ("YCbCr", "a.tif", "jpeg"), ("CMYK", "a.jpg", ""):
            with self.subTest(mode=mode, scheme=scheme):
                options: dict[str, Any] = {"compression": scheme} | ({} if scheme == "raw" else {"quality": 100})
                picture.convert(mode).save(self.folder / name, **options)
                self.assert_reads(self.folder / name, [np.array(picture)], within=6)

    def test_tiff_samples_keep_their_meaning(self) -> None:
        path = self.folder / "a.tif"
        tifffile.imwrite(path, np.array([[[50, 100], [0, 0]]], "u1"), photometric="minisblack", extrasamples=[1])
        self.assert_reads(path, [np.array([[[128, 100], [0, 0]]], "u1")])
        tifffile.imwrite(path, np.array([[0, 1000]], "u2"), photometric="miniswhite")
        self.assert_reads(path, [np.array([[65535, 64535]], "u2")])
        tifffile.imwrite(path, noise(4, 4, 6), photometric="minisblack", planarconfig="contig")
        self.assert_refuses(path, "6 bands")
        Image.new("LAB", (4, 4)).save(path)
        self.assert_refuses(path, "Lab colour")

    def test_numpy_defaults_load_where_no_value_is_lost(self) -> None:
        path = self.folder / "a.npy"
        for values, kind in ([0, 255], "u1"), ([0, 256], "u2"), ([-1, 32767], "i2"), ([-1, 1 << 40], "f4"):
            np.save(path, np.array([values]))
            self.assert_reads(path, [np.array([values], kind)])
        np.save(path, np.array([[True, False]]))
        self.assert_reads(path, [np.array([[255, 0]], "u1")])
        np.save(path, np.asfortranarray(noise(5, 7, 3, kind=">f8")))
        self.assert_reads(path, [noise(5, 7, 3, kind="f4")])
        self.assertEqual(self.messages.count("rounded to f32"), 1)
        np.save(path, np.array([[(1 << 24) + 1]], "i4"))
        self.assert_refuses(path, "16777217")

    def test_each_orientation_is_applied_once(self) -> None:
        picture = Image.fromarray(noise(70, 131, 3))
        for name in "a.jpg", "a.png", "a.webp", "a.tif":
            picture.save(self.folder / name)
            stored = Image.fromarray(with_pillow(self.folder / name)[0])
            for turn in range(1, 9):
                with self.subTest(name=name, turn=turn):
                    stored.getexif()[ORIENTATION] = turn
                    picture.save(self.folder / name, exif=stored.getexif())
                    self.assert_reads(self.folder / name, [np.array(ImageOps.exif_transpose(stored))])
            self.assert_reads(self.folder / name, [np.array(stored)], "--no-orient")
            self.run_pixlane("input", name, "-o", f"again-{name}")
            self.assertEqual(with_pillow(self.folder / f"again-{name}")[0].shape, (131, 70, 3))

    def test_no_frame_is_dropped_silently(self) -> None:
        first, *others = [Image.new("RGB", (8, 6), color) for color in ("red", "green", "blue")]
        for name in "a.webp", "a.png", "a.gif", "a.mpo":
            first.save(self.folder / name, save_all=True, append_images=others, lossless=True)
        self.assert_reads(self.folder / "a.webp", with_pillow(self.folder / "a.webp"))
        self.assert_refuses(self.folder / "a.png", "animated PNG")
        self.assert_reads(self.folder / "a.png", [np.array(first)], "--page", "1")
        self.assert_reads(self.folder / "a.gif", [np.array(frame) for frame in (first, *others)])
        self.run_pixlane("input", "a.mpo", "-o", "first.png")
        self.assertIn("2 further picture", self.messages)
        with tifffile.TiffWriter(self.folder / "a.tif") as file:
            file.write(noise(8, 8))
            file.write(noise(4, 4), subfiletype=1)
        self.assert_reads(self.folder / "a.tif", [noise(8, 8)])
        self.assertIn("thumbnail", self.messages)
        for imagej in False, True:
            tifffile.imwrite(self.folder / "a.tif", noise(5, 8, 8), imagej=imagej, truncate=True)
            self.assert_refuses(self.folder / "a.tif", "only its first page")

    def test_a_jpeg_whose_scan_is_cut_short_is_an_error(self) -> None:
        for progressive in False, True:
            whole = io.BytesIO()
            Image.fromarray(noise(64, 64, 3)).save(whole, "JPEG", progressive=progressive)
            (self.folder / "a.jpg").write_bytes(whole.getvalue()[:-200] + b"\xff\xd9")
            self.assert_refuses(self.folder / "a.jpg", "premature end")

    def test_a_tiff_whose_compressed_strip_is_cut_short_is_an_error(self) -> None:
        path = self.folder / "a.tif"
        for mode, scheme in ("L", "jpeg"), ("1", "group4"), ("L", "tiff_lzw"), ("L", "packbits"):
            with self.subTest(scheme):
                Image.fromarray(noise(64, 64)).convert(mode).save(path, compression=scheme)
                with tifffile.TiffFile(path) as file:
                    tag = file.pages.first.tags["StripByteCounts"]
                    place, shorter = tag.valueoffset, struct.pack("<I", tag.value[0] // 2)
                content = path.read_bytes()
                path.write_bytes(content[:place] + shorter + content[place + 4 :])
                self.assert_refuses(path, "bad TIFF data")


class Writing(Case):
    def test_other_decoders_read_the_same_pixels(self) -> None:
        cases = [(name, "", kind, 3) for name, kind in (("a.png", "u2"), ("a.ppm", "u1"), ("a.tif", "f4"))]
        cases += [("a.tif", scheme, "u2", 4) for scheme in ("none", "lzw", "packbits", "zstd", "9")]
        cases += [("a.bmp", "", "u1", channels) for channels in (1, 3, 4)]
        cases += [("a.webp", "lossless", "u1", 4), ("a.pfm", "", "f4", 1), ("a.tif", "", "i2", 2)]
        for name, scheme, kind, channels in cases:
            with self.subTest(name=name, scheme=scheme, kind=kind, channels=channels):
                pixels = noise(300, 301, channels, kind=kind).squeeze()
                np.save(self.folder / "in.npy", pixels)
                self.run_pixlane("input", "in.npy", "-o", name, "--compression", scheme)
                np.testing.assert_array_equal(decoded(self.folder / name)[0], pixels, strict=True)

    def test_the_profile_and_resolution_carry_over_and_the_place_does_not(self) -> None:
        profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
        exif = Image.Exif()
        exif[GPS] = {1: "N"}
        Image.fromarray(noise(32, 32, 3)).save(self.folder / "in.jpg", icc_profile=profile, dpi=(300, 150), exif=exif)
        source = "in.jpg"
        for name in "a.png", "a.tif", "a.bmp", "a.jpg", "a.webp":
            self.run_pixlane("box(3)", source, "-o", name)
            source = name
            with self.subTest(name), Image.open(self.folder / name) as result:
                self.assertNotIn(GPS, result.getexif())
                if name != "a.bmp":  # Pillow does not look for its profile, but the next file must have it.
                    self.assertEqual(result.info["icc_profile"], profile)
                if name != "a.webp":
                    self.assertEqual([round(dpi) for dpi in result.info["dpi"]], [300, 150])
        self.run_pixlane("gray | tile_mean(2)", "in.jpg", "-o", "small.png")
        with Image.open(self.folder / "small.png") as result:
            self.assertFalse({"icc_profile", "dpi"} & set(result.info))


if __name__ == "__main__":
    run_tests()
