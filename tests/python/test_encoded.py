"""Files and their bytes in place of arrays."""

import io
import os
import warnings
from pathlib import Path

import numpy as np
import pytest
from formulas import assert_same

import pixlane as px

IMAGES = Path(os.environ.get("PIXLANE_TEST_IMAGES", "../shared/images"))
CROPS = (
    "color(rgb) | crop($x, 3, 30, 20) | resize(16, 12) | flip(x, when=$mirror) | normalize(0.5, 0.25) | layout(planar)"
)


@pytest.fixture
def picture(noise):
    return lambda height, width, *channels: px.run(f"resize({width}, {height})", noise(9, 9, *channels))


def test_encode_gives_the_bytes_of_write_and_read_takes_them(tmp_path, picture):
    image = picture(40, 60, 3)
    for format in "jpg", "png", "tif", "webp", "npy":
        px.write(tmp_path / f"a.{format}", image, quality=60, color="bgr")
        data = px.encode(image, format, quality=60, color="bgr")
        assert data == (tmp_path / f"a.{format}").read_bytes()
        for given in data, bytearray(data), memoryview(data), np.frombuffer(data, np.uint8):
            assert_same(px.read(given), px.read(tmp_path / f"a.{format}"))
    assert len(px.read_pages(px.encode([image, image], "tif"))) == 2
    assert px.encode(px.run("gray | histogram(2)", image), "csv").count(b"\n") == 3
    with pytest.raises(px.FileError, match="names no format"):
        px.encode(image, "jxl")


def test_bytes_that_name_a_file_stay_a_path(tmp_path, monkeypatch, picture):
    monkeypatch.chdir(tmp_path)
    image = picture(5, 7)
    for name in b"a.png", b"BMW.png":
        px.write(name, image)
        assert_same(px.read(name), image)
        assert_same(px.run("input", name), image)
    assert px.read(b"P2 2 1 255 7 9").tolist() == [[7, 9]]
    with pytest.raises(px.FileError, match=r"'gone\.png': No such file"):
        px.read(b"gone.png")
    for content in memoryview(b"a.png"), b"no image\0", b"x" * 5000:
        with pytest.raises(px.FileError, match="'<bytes>': unsupported format"):
            px.run("input", content)
    with pytest.raises(px.FileError, match="empty"):
        px.read(b"")
    with pytest.raises(TypeError, match="a path or its bytes, not int"):
        px.read(7)


def test_info_needs_only_the_header(picture):
    jpeg, png = px.encode(picture(40, 60, 3), "jpg"), px.encode(picture(5, 7).astype(np.uint16), "png")
    assert px.info(jpeg[:-99]) == px.Info(width=60, height=40, channels=3, dtype="uint8")
    assert px.info([png, jpeg]) == [(7, 5, 1, "uint16"), (60, 40, 3, "uint8")]
    with pytest.raises(px.FileError, match=r"image 1: cannot read 'gone\.jpg'"):
        px.info([png, "gone.jpg"])


def test_the_public_jpegs_have_pillows_pixels(backend):
    pillow, operations = pytest.importorskip("PIL.Image"), pytest.importorskip("PIL.ImageOps")
    paths = [path for path in sorted(IMAGES.glob("*/*.jpg")) if backend != "reference" or path.stat().st_size < 1e5]
    if not paths:
        pytest.skip("there are no public test images")
    with warnings.catch_warnings(action="ignore", category=px.Notice):
        results = px.run("input", [path.read_bytes() for path in paths], backend=backend)
    for path, result in zip(paths, results, strict=True):
        with pillow.open(path) as image:
            expected = operations.exif_transpose(image)
            assert_same(result, np.asarray(expected.convert("RGB") if image.mode == "CMYK" else expected))


def test_a_list_of_any_formats_fills_one_array(tmp_path, picture, backend):
    files = [px.encode(picture(30 + i, 50 - i, *[3][: i % 4]), "png" if i % 3 == 0 else "jpg") for i in range(12)]
    (tmp_path / "a").write_bytes(files[1])
    given = [files[0], tmp_path / "a", str(tmp_path / "a"), *files[3:]]
    each = {"x": np.arange(12) // 2, "mirror": np.arange(12) % 2}
    expected = px.run(CROPS, [px.read(file) for file in given], each=each, backend="reference")
    out = np.zeros((12, 3, 12, 16), np.float32)
    assert px.run(CROPS, given, each=each, out=out, backend=backend) is out
    assert_same(out, np.stack(expected))
    assert_same(np.stack(px.run(CROPS, given, each=each, backend=backend)), out)
    assert_same(px.Pipeline(CROPS)(given[1], values={"x": 0, "mirror": 1}, backend=backend), out[1])


def test_results_can_stay_on_the_gpu(picture, without_cuda):
    torch = pytest.importorskip("torch")
    if not torch.cuda.is_available():
        without_cuda("PyTorch has no GPU")
    each = {"x": np.arange(20), "mirror": np.arange(20) % 2}
    batches = [[px.encode(picture(40, 60 + i, 3), "jpg") for i in range(20)] for _ in range(3)]
    with torch.cuda.stream(torch.cuda.Stream()):
        outs = [px.run(CROPS, files, each=each, out=torch.empty((20, 3, 12, 16), device="cuda")) for files in batches]
        results = [out.cpu().numpy() for out in outs]
    for files, result in zip(batches, results, strict=True):
        assert_same(result, np.stack(px.run(CROPS, files, each=each, backend="cpu")))


def test_files_stand_for_any_array_of_a_call(picture):
    image, other = picture(20, 30, 3), picture(20, 30, 3)
    data, more = px.encode(image, "png"), px.encode(other, "png")
    expected = px.run("absdiff(b)", image, inputs={"b": other})
    assert_same(px.run("absdiff(b)", data, inputs={"b": more}), expected)
    for result in px.run("absdiff(b)", [image, data], each={"b": [more, other]}):
        assert_same(result, expected)
    assert sorted(px.run("a = gray; b = invert; output(a, b)", data)) == ["a", "b"]
    with pytest.raises(px.ImageError, match="color and axes describe arrays"):
        px.run("invert", data, color="bgr")


def test_notices_and_errors_name_the_file(picture, backend):
    data = px.encode(picture(40, 60, 3), "jpg")
    with pytest.warns(px.Notice, match="^image 1: '<bytes>': its end marker is missing") as caught:
        px.run("invert", [data, data[:-2], data], backend=backend)
    assert len(caught) == 1
    with pytest.raises(px.FileError, match=r"^image 2: cannot read '<bytes>': the file is truncated"):
        px.run("crop(0, 0, 1, 1)", [data, data, data[:-99], data[:-99]], backend=backend)
    with pytest.raises(px.FileError, match="more than the limit of 99"):
        px.run("invert", data, max_pixels=99, backend=backend)


def test_shrinking_is_pillows_draft_and_has_to_be_asked_for(picture, backend):
    pillow = pytest.importorskip("PIL.Image")
    data = px.encode(picture(403, 601, 3), "jpg")
    with pillow.open(io.BytesIO(data)) as image:
        image.draft("RGB", (150, 100))
        quarter = np.asarray(image)
    assert_same(px.read(data, shrink=4), quarter)
    assert_same(
        px.run("resize(width=70)", data, shrink_on_load=True, backend=backend), px.run("resize(70, 47)", quarter)
    )
    assert_same(px.run("resize(width=70)", data, backend=backend), px.run("resize(70, 47)", px.read(data)))
    with pytest.raises(px.FileError, match="give 1, 2, 4 or 8"):
        px.read(data, shrink=3)


def test_explain_counts_the_decoding_of_a_batch(picture):
    data = px.encode(picture(375, 500, 3), "jpg", quality=95)
    of_pixels, of_files = (
        px.explain("resize(224, 224)", given, batch=256, images=10**6, profile="h200")
        for given in (px.read(data), data)
    )
    assert of_pixels.forecasts["cpu"].decode_ms == 0
    assert of_files.forecasts["cpu"].decode_ms > 2 * of_files.forecasts["cuda"].decode_ms > 0
    assert of_files.choice != "cpu"
    assert "H200" in str(of_files)
    assert "in batches of 256" in str(of_files)
