"""Tiles, pyramids and compressions, as other programs read them."""

import io
import shutil
import subprocess
import zlib

import numpy as np
import pytest

import pixlane as px

tifffile = pytest.importorskip("tifffile")
Image = pytest.importorskip("PIL.Image")
JpegImagePlugin = pytest.importorskip("PIL.JpegImagePlugin")
photo = pytest.importorskip("skimage.data").astronaut()[:437, :501]
pytestmark = pytest.mark.usefixtures("in_scratch")


def output_of(program, *arguments):
    if not shutil.which(program):
        pytest.skip(f"{program} is not installed")
    return subprocess.run([program, *arguments], capture_output=True, text=True, check=True).stdout


def error_between(a, b):
    return np.abs(a.astype(float) - b).mean()


def levels_in(name):
    with tifffile.TiffFile(name) as file:
        return [level.asarray() for level in file.series[0].levels]


@pytest.mark.parametrize("compression", ["none", "deflate", "lzw", "packbits", "zstd"])
@pytest.mark.parametrize("dtype", [np.uint8, np.int16, np.float32])
def test_tiles_hold_every_sample(compression, dtype):
    px.write("a.tif", photo.astype(dtype), tile=48, compression=compression)
    with tifffile.TiffFile("a.tif") as file:
        assert file.pages[0].tile == (48, 48)
        assert np.array_equal(file.asarray(), photo)


@pytest.mark.parametrize("image", [photo, photo[..., 0], photo.astype(np.uint16) * 200], ids=["rgb8", "gray8", "rgb16"])
def test_each_level_is_the_mean_of_the_one_before(image):
    px.write("a.tif", image, tile=64, pyramid=True)
    levels = levels_in("a.tif")
    assert [level.shape[:2] for level in levels] == [(437, 501), (219, 251), (110, 126), (55, 63)]
    for index, level in enumerate(levels[1:]):
        assert np.array_equal(level, px.run("tile_mean(2)", levels[index]))
        assert np.array_equal(px.read("a.tif", level=index + 1), level)
    with pytest.raises(px.FileError, match="levels 0 to 3, so there is no level 4"):
        px.read("a.tif", level=4)


def test_levels_make_up_neither_labels_nor_data():
    def level_of(image, **options):
        px.write("a.tif", np.tile(image, (16, 16, 1)[: image.ndim]), tile=16, pyramid=True, **options)
        return levels_in("a.tif")[1][0, 0].tolist()

    assert level_of(np.array([[2**30, 1], [1, 1]], np.int32)) == 2**30
    assert level_of(np.array([[np.nan, 2], [4, 9]], np.float32)) == 5
    assert level_of(np.array([[-9999, 2], [4, 9]], np.int16), metadata=px.Metadata(no_data=-9999)) == 5
    assert level_of(np.array([[[200, 255], [0, 0]], [[0, 0], [0, 0]]], np.uint8)) == [200, 64]


@pytest.mark.parametrize("compression", ["jpeg", "deflate"])
def test_libvips_and_openslide_read_a_pyramid(compression):
    px.write("a.tif", photo, tile=128, pyramid=True, compression=compression)
    output_of("vips", "copy", "a.tif[page=1]", "level.ppm")
    assert np.array_equal(px.read("level.ppm"), px.read("a.tif", level=1))
    assert "openslide.level-count: '3'" in output_of("openslide-show-properties", "a.tif")
    output_of("openslide-write-png", "a.tif", "100", "50", "0", "300", "200", "part.png")
    assert error_between(px.read("part.png")[..., :3], photo[50:250, 100:400]) < 3


def test_the_levels_of_several_pages_go_below_each():
    px.write("a.tif", [photo, photo[::-1]], tile=128, pyramid=True)
    assert [level.shape for level in levels_in("a.tif")] == [(2, 437, 501, 3), (2, 219, 251, 3), (2, 110, 126, 3)]
    assert np.array_equal(px.read("a.tif", page=1, level=2), levels_in("a.tif")[2][1])


def test_the_pyramids_of_other_programs_have_levels(pixlane):
    px.write("a.ppm", photo)
    for options in ("tile,pyramid", "tile,pyramid,subifd"):
        output_of("vips", "copy", "a.ppm", f"a.tif[{options}]")
        pixlane("input", "a.tif", "--level", "2", "-o", "b.png")
        assert np.array_equal(px.read("b.png"), levels_in("a.tif")[2])
    assert "no pyramid" in pixlane("input", "a.ppm", "--level", "1", "-o", "b.png", status=1)


@pytest.mark.parametrize("options", [{}, {"tile": 64}, {"subsampling": 444}, {"subsampling": "4:2:2"}], ids=str)
@pytest.mark.parametrize("image", [photo, photo[..., 1]], ids=["rgb", "gray"])
def test_jpeg_in_a_tiff_is_as_good_as_a_jpeg_file(image, options):
    px.write("a.tif", image, compression="jpeg", quality=80, **options)
    plain = px.read(px.encode(image, "jpg", quality=80, subsampling=options.get("subsampling")))
    assert error_between(tifffile.imread("a.tif"), image) < 1.03 * error_between(plain, image)
    assert np.array_equal(px.read("a.tif"), np.asarray(Image.open("a.tif")))


@pytest.mark.parametrize("options", [{}, {"tile": 32, "pyramid": True}], ids=str)
def test_group_4_holds_a_mask_in_one_bit(options):
    mask = px.run("gray | otsu", photo)
    px.write("a.tif", mask, compression="group4", **options)
    with Image.open("a.tif") as file:
        assert (file.mode, file.info["compression"]) == ("1", "group4")
        assert np.array_equal(np.asarray(file), mask > 0)
    assert np.array_equal(px.read("a.tif", level=0)[:9], mask[:9])


@pytest.mark.parametrize(
    ("name", "image", "options", "words"),
    [
        ("a.tif", photo[..., 0], {"compression": "group4"}, "shades of gray"),
        ("a.tif", photo, {"compression": "group4"}, r"gray \| threshold"),
        ("a.tif", photo.astype(np.uint16), {"compression": "jpeg"}, r"convert\(u8\)"),
        ("a.tif", photo, {"tile": 100}, "multiple of 16"),
        ("a.png", photo, {"pyramid": True}, "write .tif"),
        ("a.png", photo, {"progressive": True}, "only JPEG"),
        ("a.jpg", photo, {"subsampling": 411}, "420, 422 or 444"),
        ("a.gif", photo, {}, "read, but not written"),
    ],
)
def test_options_that_do_not_suit_are_refused(name, image, options, words, tmp_path):
    with pytest.raises(px.Error, match=words):
        px.write(name, image, **options)
    assert not list(tmp_path.iterdir())


def test_an_option_applies_to_the_outputs_that_have_it(pixlane):
    px.write("a.png", photo)
    pixlane(
        "b = invert; c = histogram; output(b, c)",
        "a.png",
        "--pyramid",
        "--compression",
        "jpeg",
        "-o",
        "b=b.tif",
        "-o",
        "c=c.csv",
    )
    assert len(levels_in("b.tif")) == 2
    assert "write .tif" in pixlane("input", "a.png", "--tile", "256", "-o", "b.jpg", status=1)


@pytest.mark.parametrize(("subsampling", "code"), [("444", 0), ("4:2:2", 1), ("420", 2)])
def test_jpeg_has_pillows_bytes_for_each_subsampling(pixlane, subsampling, code):
    px.write("a.png", photo)
    pixlane("input", "a.png", "--progressive", "--subsampling", subsampling, "-o", "a.jpg")
    theirs = io.BytesIO()
    Image.fromarray(photo).save(theirs, "JPEG", quality=90, subsampling=code, progressive=True)
    with Image.open("a.jpg") as ours:
        assert (ours.info["progressive"], JpegImagePlugin.get_sampling(ours)) == (1, code)
        assert np.array_equal(np.asarray(ours), np.asarray(Image.open(theirs)))


@pytest.mark.parametrize("level", [0, 1, 6, 9])
@pytest.mark.parametrize("content", ["photo", "flat", "noise"])
def test_a_png_of_several_pieces_is_one_zlib_stream(content, level, noise):
    image = {"photo": np.tile(photo, (3, 3, 1)), "flat": np.zeros((2048, 1023), np.uint8), "noise": noise(700, 900, 4)}[
        content
    ]
    file = px.encode(image, "png", compression=level)
    assert np.array_equal(np.asarray(Image.open(io.BytesIO(file))), image)
    stream, at = b"", 8
    while at < len(file):
        length = int.from_bytes(file[at : at + 4])
        stream += file[at + 8 : at + 8 + length] if file[at + 4 : at + 8] == b"IDAT" else b""
        at += length + 12
    assert len(zlib.decompress(stream)) == image.size + len(image)
