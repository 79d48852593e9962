"""What a file says of its pixels: places, stacks, bands, palettes and colours."""

import io
import pickle
import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import pixlane as px

tifffile = pytest.importorskip("tifffile")
Image = pytest.importorskip("PIL.Image")
ImageCms = pytest.importorskip("PIL.ImageCms")
PngImagePlugin = pytest.importorskip("PIL.PngImagePlugin")
SHARED = Path("../shared/cases/files").resolve()
NORTH_UP = [(33550, "d", 3, (30, 20, 0)), (33922, "d", 6, (0, 0, 0, 5e5, 4e6, 0))]
pytestmark = pytest.mark.usefixtures("in_scratch")


def notices_of(*arguments):
    done = subprocess.run(["pixlane", "run", *arguments], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return done.stderr


def shared(name):
    if not (SHARED / name).exists():
        pytest.skip(f"{SHARED / name} is absent")
    return str(SHARED / name)


def write_map(image, tags=NORTH_UP, *, raster_type=1, no_data="-9999", **options):
    keys = (34735, "H", 16, (1, 1, 0, 3, 1025, 0, 1, raster_type, 1026, 34737, 4, 0, 2057, 34736, 1, 0))
    more = [keys, (34736, "d", 1, (6378137.0,)), (34737, "s", 0, "UTM|"), (42113, "s", 0, no_data)]
    tifffile.imwrite("map.tif", image, extratags=[*tags, *more], metadata=None, photometric="minisblack", **options)


def tags_of(name):
    with tifffile.TiffFile(name) as file:
        return {tag.code: tag.value for tag in file.pages[0].tags}


def on_map(name, x, y):
    """From the tags alone, as GeoTIFF defines them. (x, y) counts from the first pixel's corner."""
    tags = tags_of(name)
    x, y = np.subtract((x, y), 0.5 if tags[34735][7] == 2 else 0)
    if 34264 in tags:
        return (np.reshape(tags[34264], (4, 4)) @ (x, y, 0, 1))[:2]
    return np.add(tags[33922][3:5], np.subtract((x, y), tags[33922][:2]) * tags[33550][:2] * (1, -1))


@pytest.mark.parametrize("raster_type", [1, 2], ids=["areas", "points"])
@pytest.mark.parametrize(
    "pipeline",
    [
        "gaussian(1)",
        "crop(3, 5, 20, 20) | resize(60, 40)",
        "flip(y) | pad(4)",
        "transpose",
        "rotate(30) | resize(scale=2)",
    ],
)
def test_a_feature_keeps_its_place_on_the_map(pipeline, raster_type):
    rows, columns = np.mgrid[:30, :40]
    write_map(np.exp(-((columns - 14) ** 2 + (rows - 12) ** 2) / 4).astype(np.float32), raster_type=raster_type)
    assert "dropped" not in notices_of(pipeline, "map.tif", "-o", "out.tif")
    result = tifffile.imread("out.tif")
    y, x = ((axis + 0.5) @ result.ravel() / result.sum() for axis in np.indices(result.shape).reshape(2, -1))
    assert on_map("out.tif", x, y) == pytest.approx(on_map("map.tif", 14.5, 12.5), abs=0.5)
    assert [tags_of("out.tif")[code] for code in (34735, 34736, 34737, 42113)] == [
        tags_of("map.tif")[code] for code in (34735, 34736, 34737, 42113)
    ]


def test_regions_levels_and_control_points_follow():
    write_map(np.zeros((64, 64), np.float32))
    notices_of("input", "map.tif", "--pyramid", "--tile", "16", "-o", "levels.tif")
    _, metadata = px.read("levels.tif", level=1, region=(2, 3, 5, 5), metadata=True)
    assert metadata.place.to_map == (60, 0, 5e5 + 120, 0, -40, 4e6 - 120)
    write_map(np.zeros((8, 8), np.uint8), [(33922, "d", 12, (1, 2, 0, 10, 50, 7, 8, 8, 0, 11, 49, 0))])
    notices_of("crop(1, 1, 4, 4) | resize(scale=3)", "map.tif", "-o", "out.tif")
    assert tags_of("out.tif")[33922] == (0, 3, 0, 10, 50, 7, 21, 21, 0, 11, 49, 0)


@pytest.mark.parametrize(
    ("pipeline", "output", "words", "gone"),
    [
        ("convert(u8)", "a.png", "georeferencing is dropped", None),
        ("warp_perspective([[1, 0, 0], [0, 1, 0], [0.01, 0, 1]])", "a.tif", "georeferencing is dropped", 33922),
        ("linear(2)", "a.tif", "no-data value, -9999, is dropped", 42113),
        ("convert(u8, scale=1)", "a.tif", "no-data value, -9999, is dropped", 42113),
        ("box(3)", "a.tif", "counts as an ordinary sample; --nodata nan", None),
    ],
)
def test_what_cannot_hold_gets_a_notice(pipeline, output, words, gone):
    write_map(np.zeros((8, 8), np.float32))
    assert words in notices_of(pipeline, "map.tif", "-o", output)
    assert gone is None or gone not in tags_of(output)


@pytest.mark.parametrize(
    ("dtype", "text", "value"),
    [
        (np.int16, "-32768", -32768),
        (np.uint8, "0", 0),
        (np.int32, "-2147483647", -2147483647),
        (np.float32, "-3.40282e+38", np.finfo(np.float32).min),
        (np.float64, "0.1", 0.1),
    ],
)
def test_no_data_can_be_read_as_nan(dtype, text, value):
    write_map(np.array([[7, value, 100]], dtype), no_data=text)
    notices_of("linear(2)", "map.tif", "--nodata", "nan", "-o", "out.tif")
    assert np.array_equal(tifffile.imread("out.tif"), [[14, np.nan, 200]], equal_nan=True)
    assert tags_of("out.tif")[42113] == "nan"


def test_strip_writes_no_metadata():
    write_map(np.zeros((8, 8), np.uint8), resolution=(300, 300))
    assert notices_of("input", "map.tif", "--strip", "-o", "out.tif") == ""
    assert px.read("out.tif", metadata=True)[1] == px.Metadata()


def write_stack():
    stack = np.arange(2 * 3 * 2 * 8 * 8, dtype=np.uint16).reshape(2, 3, 2, 8, 8)
    said = {"axes": "TZCYX", "unit": "um", "spacing": 2.5, "finterval": 0.5}
    tifffile.imwrite("stack.tif", stack, imagej=True, resolution=(4, 2), metadata=said)
    return stack


def stack_in(name):
    with tifffile.TiffFile(name) as file:
        said = file.imagej_metadata
        return file.series[0].axes, file.pages[0].resolution, said["unit"], said["spacing"], said["finterval"]


@pytest.mark.parametrize("compression", ["none", "deflate"])
def test_a_hyperstack_keeps_its_axes_and_scale(compression):
    stack = write_stack()
    assert notices_of("flip(x)", "stack.tif", "--compression", compression, "-o", "a.tif") == ""
    assert stack_in("a.tif") == stack_in("stack.tif")
    assert np.array_equal(tifffile.imread("a.tif"), stack[..., ::-1])
    assert notices_of("project(max, axis=z) | transpose | resize(16, 4)", "stack.tif", "-o", "b.tif") == ""
    assert stack_in("b.tif")[:2] == ("TCYX", (4, 2))


def test_axes_are_dropped_where_pages_are_and_the_scale_where_pixels_are_skewed():
    write_stack()
    assert "axes are dropped" in notices_of("input", "stack.tif", "--page", "1-4", "-o", "a.tif")
    assert (tifffile.imread("a.tif").shape, stack_in("a.tif")[1]) == ((4, 8, 8), (4, 2))
    assert "scale is dropped" in notices_of("rotate(30)", "stack.tif", "-o", "a.tif")


def test_python_carries_metadata_from_read_to_write():
    write_map(np.zeros((8, 8), np.float32))
    with pytest.warns(px.Notice, match="metadata=True"):
        px.read("map.tif")
    image, metadata = px.read("map.tif", metadata=True)
    assert pickle.loads(pickle.dumps(metadata)) == metadata
    px.write("a.tif", px.run("crop(2, 1, 4, 4)", image), metadata=metadata.after("crop(2, 1, 4, 4)", image))
    assert on_map("a.tif", 0, 0).tolist() == on_map("map.tif", 2, 1).tolist()
    with pytest.warns(px.Notice, match="georeferencing is dropped"):
        px.write("a.npy", image, metadata=replace(metadata, no_data=None))
    with pytest.raises(TypeError, match="metadata"):
        px.write("a.tif", image, metadata=replace(metadata, x_dpi="many"))
    write_stack()
    pages, metadata = px.read_pages("stack.tif", metadata=True)
    px.write("b.tif", pages, metadata=metadata)
    assert stack_in("b.tif") == stack_in("stack.tif")


def test_a_unit_cannot_add_to_imagejs_description():
    px.write("a.tif", np.zeros((2, 2), np.uint8), metadata=px.Metadata(scale=px.PhysicalScale("mm\nimages=9", 1, 1)))
    assert tags_of("a.tif")[270].splitlines() == ["ImageJ=1.11a", "images=1", "unit=mm"]


@pytest.mark.parametrize(
    "layout",
    [
        {"planarconfig": "contig", "tile": (16, 32), "compression": "zlib"},
        {"planarconfig": "contig"},
        {"planarconfig": "separate", "rowsperstrip": 5},
    ],
    ids=str,
)
def test_many_bands_run_one_by_one_and_stay_bands(layout, noise, backend):
    cube = noise(40, 50, 7, dtype=np.uint16) * 100
    write_map(np.moveaxis(cube, -1, 0) if layout["planarconfig"] == "separate" else cube, no_data="0", **layout)
    for pipeline in ("gaussian(1) | stretch | resize(scale=0.5)", "otsu | fill_holes"):
        notices_of(pipeline, "map.tif", "--backend", backend, "-o", "out.tif")
        with tifffile.TiffFile("out.tif") as file:
            assert (len(file.pages), file.pages[0].samplesperpixel, file.is_geotiff) == (1, 7, True)
            assert np.array_equal(file.asarray(), [px.run(pipeline, cube[..., band]) for band in range(7)])
    notices_of("convert(u8)", "map.tif", "--bands", "5,4,3", "-o", "out.png")
    assert np.array_equal(px.read("out.png"), px.run("convert(u8)", cube[..., [4, 3, 2]]))
    assert np.array_equal(
        px.read("map.tif", bands=[6, 0], region=(19, 3, 20, 30), metadata=True)[0], cube[3:33, 19:39, [6, 0]]
    )
    with pytest.warns(px.Notice, match="bands"):
        assert np.array_equal(px.read("map.tif", metadata=True)[0], cube)


def test_many_bands_in_tables_arrays_and_refusals(pixlane, noise):
    cube = noise(9, 11, 6)
    px.write("a.tif", cube, color="bands")
    assert np.array_equal(tifffile.imread("a.tif"), np.moveaxis(cube, -1, 0))
    lines = pixlane("measure(max)", "a.tif", "-o", "-", "--to", "csv").splitlines()
    assert lines[0].startswith("file,page,band,")
    assert [line.split(",")[2::2] for line in lines[1:]] == [
        [str(band + 1), str(cube[..., band].max())] for band in range(6)
    ]
    assert "only TIFF holds them all" in pixlane("invert", "a.tif", "-o", "b.png", status=1)
    assert "several channels of each" in pixlane("color(rgb)", "a.tif", "-o", "b.tif", status=1)
    assert "there is no band 7" in pixlane("input", "a.tif", "--bands", "7", "-o", "b.tif", status=1)
    assert "at most 4" in pixlane("input", "a.tif", "--bands", "1,2,3,4,5", "-o", "b.tif", status=1)
    with pytest.raises(px.FileError, match="it has 6 bands"):
        px.run("invert", "a.tif")


@pytest.mark.parametrize("extension", ["png", "jpg", "webp", "tif"])
def test_bands_pick_the_channels_of_any_file(extension, noise):
    file = px.encode(noise(9, 11, 3), extension)
    assert np.array_equal(px.read(file, bands=[2, 2, 0]), px.read(file)[..., [2, 2, 0]])
    assert np.array_equal(px.read(file, bands=[1]), px.read(file)[..., 1])


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.png", {}),
        ("b.png", {"bits": 2, "transparency": 0}),
        ("a.tif", {}),
        ("a.bmp", {}),
        ("a.gif", {"optimize": False}),
    ],
)
def test_a_palette_can_give_its_indices(name, options, pixlane):
    classes = np.array([[0, 1, 2, 3 if "bits" in options else 255, 1]], np.uint8)
    image = Image.fromarray(classes)
    image.putpalette([(17 * level) % 256 for level in range(768)])
    image.save(name, **options)
    pixlane("input", name, "--palette", "indices", "-o", "classes.npy")
    assert np.array_equal(np.load("classes.npy"), classes)


def test_a_gamma_stays_with_png_or_is_converted():
    chunk = PngImagePlugin.PngInfo()
    chunk.add(b"gAMA", (100000).to_bytes(4))
    levels = np.arange(256, dtype=np.uint8)[None]
    light = levels / 255
    expected = 255 * np.where(light <= 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)
    for mode in ("L", "RGB", "RGBA"):
        Image.fromarray(levels).convert(mode).save("a.png", pnginfo=chunk)
        assert notices_of("flip(x)", "a.png", "-o", "kept.png") == ""
        assert Image.open("kept.png").info == {"gamma": 1.0}
        notices_of("input", "a.png", "--to-srgb", "-o", "shown.png")
        assert Image.open("shown.png").info == {}
        assert np.abs(np.asarray(Image.open("shown.png").getchannel(0)) - expected).max() <= 1


def by_littlecms(image, profile):
    return np.asarray(ImageCms.profileToProfile(image, profile, ImageCms.createProfile("sRGB"), outputMode="RGB"))


@pytest.mark.parametrize("name", ["display-p3.jpg", "cmyk-with-profile.jpg"])
@pytest.mark.parametrize("extension", ["jpg", "tif"])
def test_to_srgb_agrees_with_littlecms(name, extension, noise):
    with Image.open(shared(name)) as source:
        mode, profile = source.mode, source.info["icc_profile"]
    Image.frombytes(mode, (300, 300), noise(300, 300, len(mode)).tobytes()).save(f"a.{extension}", icc_profile=profile)
    image, metadata = px.read(f"a.{extension}", to_srgb=True, metadata=True)
    assert np.abs(image.astype(int) - by_littlecms(Image.open(f"a.{extension}"), io.BytesIO(profile))).max() <= 1
    assert metadata.icc_profile == b""


def test_lab_is_read_only_as_srgb(pixlane, noise):
    colors = Image.fromarray(noise(20, 30, 3) // 2 + 64)
    lab = ImageCms.profileToProfile(
        colors, ImageCms.createProfile("sRGB"), ImageCms.createProfile("LAB"), outputMode="LAB"
    )
    lab.save("a.tif")
    assert "--to-srgb" in pixlane("input", "a.tif", "-o", "b.png", status=1)
    assert (
        np.abs(px.read("a.tif", to_srgb=True).astype(int) - by_littlecms(lab, ImageCms.createProfile("LAB"))).max() <= 1
    )
    stored = tifffile.imread("a.tif").astype(np.uint16)
    tifffile.imwrite("wide.tif", stored * np.array([257, 256, 256], np.uint16), photometric="cielab")
    assert np.abs(px.read("wide.tif", to_srgb=True) / 257 - np.asarray(colors)).mean() < 1


def test_a_damaged_profile_stops_only_the_conversion(noise):
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    Image.fromarray(noise(4, 4, 3)).save("a.jpg", icc_profile=profile[:132] + bytes(len(profile) - 132))
    assert px.read("a.jpg").shape == (4, 4, 3)
    with pytest.raises(px.FileError, match="ICC profile is damaged"):
        px.read("a.jpg", to_srgb=True)
