"""Files that are whole but odd, and what they say that no output will."""

import io
import json
import struct
import subprocess
import warnings
import zlib
from pathlib import Path

import numpy as np
import pytest

import pixlane as px

tifffile = pytest.importorskip("tifffile")
Image = pytest.importorskip("PIL.Image")
ImageCms = pytest.importorskip("PIL.ImageCms")
SHARED = Path("../shared/cases/files").resolve()
GEO_TAGS = [(33550, "d", 3, (30, 30, 0)), (33922, "d", 6, (0, 0, 0, 5e5, 4e6, 0))]
pytestmark = pytest.mark.usefixtures("in_scratch")


def read(path):
    """Every page, and the notices as one text."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        pages = px.read_pages(path)
    return pages[0] if len(pages) == 1 else np.stack(pages), "\n".join(str(each.message) for each in caught)


def command(*arguments):
    return subprocess.run(["pixlane", *arguments], capture_output=True, text=True, check=False)


def plain_tiff(strip, *, width, height, bits=8, compression=1, photometric=1, more=()):
    """One strip after the header, then the directory. `more` has entries as tag, type, count and value."""
    sizes = {
        256: width,
        257: height,
        258: bits,
        259: compression,
        262: photometric,
        273: 8,
        278: height,
        279: len(strip),
    }
    entries = sorted([*((tag, 4, 1, value) for tag, value in sizes.items()), *more])
    directory = struct.pack("<H", len(entries)) + b"".join(struct.pack("<HHII", *entry) for entry in entries)
    Path("a.tif").write_bytes(b"II*\0" + struct.pack("<I", 8 + len(strip)) + strip + directory + bytes(4))
    return "a.tif"


@pytest.mark.parametrize(
    ("photometric", "extras", "expected"),
    [
        ("rgb", [0], "bands4x8-rgb"),
        ("rgb", [2], "rgba8"),
        ("minisblack", [0], "bands2x8"),
        ("minisblack", [2], "graya8"),
        ("minisblack", [0, 0], "bands3x8"),
        ("minisblack", [0, 0, 0], "bands4x8"),
    ],
)
@pytest.mark.parametrize("planar", [False, True])
def test_a_further_sample_is_alpha_only_if_it_is_marked_so(photometric, extras, expected, planar, noise):
    pixels = noise(5, 6, len(extras) + (3 if photometric == "rgb" else 1))
    layout = {"planarconfig": "separate" if planar else "contig", "photometric": photometric, "extrasamples": extras}
    tifffile.imwrite("a.tif", np.moveaxis(pixels, 2, 0) if planar else pixels, **layout)
    assert json.loads(command("info", "--json", "a.tif").stdout)[0]["format"] == expected
    assert ('color="bands"' in read("a.tif")[1]) == ("bands" in expected)
    assert command("run", "invert", "a.tif", "-o", "b.tif").returncode == 0
    with tifffile.TiffFile("b.tif") as file:
        assert list(file.pages.first.extrasamples) == extras
        last = pixels[..., -1] if extras == [2] else 255 - pixels[..., -1]
        np.testing.assert_array_equal(file.asarray()[..., -1], last)


@pytest.mark.parametrize(("kind", "expected"), [("f4", [12, 100]), ("i2", [12, 100]), ("u2", [65523, 65435])])
def test_min_is_white_inverts_only_unsigned_integers(kind, expected):
    tifffile.imwrite("a.tif", np.array([[12, 100]], kind), photometric="miniswhite")
    assert read("a.tif")[0].tolist() == [expected]


def test_a_16_bit_palette_of_grays_leaves_the_counts_and_one_of_colours_gives_rgb16():
    counts = np.array([[100, 255, 4095]], "u2")
    ramp = np.minimum(np.arange(65536) * 16, 65535).astype("u2")
    tifffile.imwrite("a.tif", counts, colormap=np.stack([ramp] * 3))
    np.testing.assert_array_equal(read("a.tif")[0], counts, strict=True)
    colours = np.stack([ramp, ramp // 3, ramp[::-1]])
    tifffile.imwrite("a.tif", counts, colormap=colours)
    np.testing.assert_array_equal(read("a.tif")[0], colours.T[counts], strict=True)


@pytest.mark.parametrize("options", [{}, {"progressive": True}, {"restart_marker_blocks": 2}])
def test_a_jpeg_needs_all_its_blocks_but_not_its_end_marker(options, noise):
    saved = io.BytesIO()
    Image.fromarray(noise(24, 40, 3)).save(saved, "JPEG", **options)
    whole = saved.getvalue()
    Path("a.jpg").write_bytes(whole)
    expected, notices = read("a.jpg")
    assert notices == ""
    for ending in (b"", b"\xff", bytes(50), b"junk" * 10 + b"\xff\xd9"):
        Path("a.jpg").write_bytes(whole[:-2] + ending)
        pixels, notices = read("a.jpg")
        np.testing.assert_array_equal(pixels, expected)
        assert notices, ending
    for size in range(3, len(whole) - 2):
        Path("a.jpg").write_bytes(whole[:size])
        with pytest.raises(px.FileError, match="truncated"):
            px.read("a.jpg")


def test_a_fax_with_one_short_row_is_read_with_a_notice():
    end_of_line, white_4, black_8 = "000000000001", "1011", "000101"
    rows = [end_of_line + white_4 + black_8 + ("" if y == 3 else white_4) for y in range(8)]
    bits = "".join(rows) + end_of_line * 6
    strip = int(bits + "0" * (-len(bits) % 16), 2).to_bytes(-(-len(bits) // 16) * 2)
    fax = {"width": 16, "height": 8, "bits": 1, "compression": 3, "photometric": 0}
    pixels, notices = read(plain_tiff(strip, **fax))
    assert pixels.tolist() == [[255] * 4 + [0] * 8 + [255] * 4] * 8
    assert "Premature EOL" in notices
    with pytest.raises(px.FileError, match="bad TIFF data"):
        px.read(plain_tiff(strip[:12], **fax))


def test_a_tag_past_the_end_costs_the_pixels_only_if_they_need_it():
    pixels, notices = read(plain_tiff(bytes(range(4)), width=2, height=2, more=[(305, 2, 22, 5000)]))
    assert pixels.tolist() == [[0, 1], [2, 3]]
    assert "Software" in notices
    with pytest.raises(px.FileError):
        px.read(plain_tiff(bytes(2000), width=2, height=2, photometric=3, more=[(320, 3, 768, 5000)]))


def test_imagej_may_describe_a_single_image(noise):
    pixels = noise(16, 16)
    tifffile.imwrite("a.tif", pixels, description="ImageJ=1.11a\nimages=1\nhyperstack=true", metadata=None)
    np.testing.assert_array_equal(px.read("a.tif"), pixels)


@pytest.mark.parametrize(("kind", "no_data"), [("u1", None), ("i2", -9999), ("f4", -9999), ("f4", np.nan)])
@pytest.mark.parametrize("compression", [None, "zlib"])
def test_tiles_that_are_left_out_read_as_no_data_or_zero(kind, no_data, compression):
    tags = [] if no_data is None else [(42113, "s", 0, str(no_data))]
    tiles = iter([np.full((16, 16), 7, kind), None, None, None])
    tifffile.imwrite("a.tif", tiles, shape=(32, 32), dtype=kind, tile=(16, 16), extratags=tags, compression=compression)
    expected = np.full((32, 32), no_data or 0, kind)
    expected[:16, :16] = 7
    pixels, notices = read("a.tif")
    np.testing.assert_array_equal(pixels, expected, strict=True)
    assert "leaves out some tiles" in notices


def test_a_slide_is_one_page(noise):
    slide = noise(64, 96, 3)
    with tifffile.TiffWriter("a.svs") as file:
        for step, kind in ((1, 0), (8, 0), (2, 0), (4, 1)):
            file.write(slide[::step, ::step], description="Aperio Image Library", metadata=None, subfiletype=kind)
    pixels, notices = read("a.svs")
    np.testing.assert_array_equal(pixels, slide)
    assert "its 3 thumbnail(s)" in notices


@pytest.mark.parametrize(
    ("shape", "options", "lost"),
    [
        ((8, 8), {"extratags": [*GEO_TAGS, (50844, "d", 92, [1] * 92)]}, ["RPC"]),
        ((8, 8), {"extratags": [(42113, "s", 0, "-9999")]}, ["no-data value, -9999"]),
        ((2, 5, 8, 8), {"imagej": True, "metadata": {"axes": "TZYX", "unit": "um", "cf": 0}}, ["scale of its samples"]),
        ((5, 8, 8), {"ome": True, "metadata": {"axes": "ZYX", "PhysicalSizeX": 0.25}}, ["axes", "scale"]),
        ((2, 5, 8, 8), {}, ["axes"]),
        ((5, 8, 8), {}, []),
    ],
)
def test_what_a_tiff_loses_is_told(shape, options, lost, noise):
    tifffile.imwrite("a.tif", noise(*shape), **options)
    notices = command("run", "gaussian(1)", "a.tif", "-o", "b.tif").stderr.splitlines()
    assert len(notices) == len(lost)
    assert all(words in notice for words, notice in zip(lost, notices, strict=True))


@pytest.mark.parametrize(("gamma", "told"), [(100_000, True), (45_455, False)])
def test_an_unusual_gamma_is_told(gamma, told, noise):
    px.write("a.png", noise(4, 4))
    plain = Path("a.png").read_bytes()
    chunk = b"gAMA" + struct.pack(">I", gamma)
    Path("a.png").write_bytes(
        plain[:33] + struct.pack(">I", 4) + chunk + struct.pack(">I", zlib.crc32(chunk)) + plain[33:]
    )
    assert ("gamma of 1 is dropped" in read("a.png")[1]) == told


def test_a_padded_profile_passes_on_without_its_padding(noise):
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    Image.fromarray(noise(8, 8, 3)).save("a.jpg", icc_profile=profile + bytes(7))
    assert command("run", "input", "a.jpg", "-o", "b.png").returncode == 0
    with Image.open("b.png") as result:
        assert result.info["icc_profile"] == profile


def unsupported_files():
    yield plain_tiff(zlib.compress(bytes(12)), width=4, height=2, bits=12, compression=8, more=[(317, 3, 1, 2)])
    yield plain_tiff(zlib.compress(bytes(8)), width=4, height=2, compression=8, more=[(317, 3, 1, 34892)])
    px.write("a.jpg", np.zeros((16, 16, 3), "u1"))
    plain = Path("a.jpg").read_bytes()
    frame = plain.index(b"\xff\xc0")
    # JPEG-LS; a height that comes after the pixels; chroma that is two thirds as wide as luma.
    for offset, changed in ((1, b"\xf7"), (5, b"\0\0"), (11, b"\x31\0\2\x21")):
        Path("a.jpg").write_bytes(plain[: frame + offset] + changed + plain[frame + offset + len(changed) :])
        yield "a.jpg"
    px.write("a.png", np.zeros((2, 2), "u1"))
    plain = Path("a.png").read_bytes()
    Path("a.png").write_bytes(plain[:8] + b"\0\0\0\4CgBI" + bytes(8) + plain[8:])
    yield "a.png"


def test_an_unsupported_file_is_named_as_such_by_info_as_by_run():
    for name in unsupported_files():
        running, listing = command("run", "input", name, "-o", "b.npy"), command("info", name)
        assert "unsupported format" in running.stderr
        assert (listing.returncode, listing.stderr) == (1, running.stderr)


def test_info_refuses_a_jpeg_that_is_cut_off_but_not_one_with_something_after_it(noise):
    px.write("a.jpg", noise(64, 64, 3))
    whole = Path("a.jpg").read_bytes()
    for content, status in ((whole[:-99], 1), (whole[:-2], 0), (whole + b"a video", 0)):
        Path("a.jpg").write_bytes(content)
        assert command("info", "a.jpg").returncode == status


def test_info_has_the_limits_of_run(noise):
    px.write("a.png", noise(8, 8))
    assert "more than the limit" in command("info", "a.png", "--max-pixels", "63").stderr
    assert command("info", "a.png", "--max-pixels", "64").returncode == 0


@pytest.mark.skipif(not SHARED.is_dir(), reason="there are no shared cases")
def test_the_shared_files_give_their_right_results():
    infrared = read(SHARED / "rgb-and-infrared.tif")[0]
    assert px.run("resize(1, 1, filter=area)", infrared, color="bands").tolist() == [[[150, 75, 30, 100]]]
    assert read(SHARED / "float-min-is-white.tif")[0].tolist() == [[12.5, 100, 400]]
    assert read(SHARED / "counts-with-palette.tif")[0].tolist() == [[100, 200, 255, 1000, 4095]]
    np.testing.assert_array_equal(read(SHARED / "no-end-marker.jpg")[0], px.read(SHARED / "with-end-marker.jpg"))
    assert read(SHARED / "fax-short-row.tif")[0].tolist() == [[255] * 4 + [0] * 8 + [255] * 4] * 8
    assert read(SHARED / "sparse.tif")[0].sum() == 1792
    shapes = {"imagej-single.tif": (16, 16), "tag-past-end.tif": (8, 8), "slide.svs": (384, 512, 3)}
    assert {name: read(SHARED / name)[0].shape for name in shapes} == shapes


def test_further_inputs_are_read_with_the_main_inputs_flags(tmp_path, pixlane, noise):
    exif = Image.Exif()
    exif[0x0112] = 3  # Upside down.
    Image.fromarray(noise(20, 30)).save(tmp_path / "turned.png", exif=exif)
    px.write(tmp_path / "small.png", noise(4, 4))
    pixlane("absdiff(dark)", "turned.png", "--with", "dark=turned.png", "--no-orient", "-o", "same.png")
    assert not px.read(tmp_path / "same.png").any()
    limited = ["--with", "dark=turned.png", "--max-pixels", "100", "-o", "out.png"]
    assert "turned.png" in pixlane("dark | resize(4, 4) | add(input)", "small.png", *limited, status=1)
