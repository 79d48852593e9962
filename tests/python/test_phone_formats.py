"""GIF, AVIF and HEIC, beside other decoders."""

import io
import struct
import subprocess

import numpy as np
import pytest

import pixlane as px

Image = pytest.importorskip("PIL.Image")
ImageCms = pytest.importorskip("PIL.ImageCms")
ImageOps = pytest.importorskip("PIL.ImageOps")
ImageSequence = pytest.importorskip("PIL.ImageSequence")
imagecodecs = pytest.importorskip("imagecodecs")
pillow_heif = pytest.importorskip("pillow_heif")
pillow_heif.register_heif_opener()
photo = pytest.importorskip("skimage.data").astronaut()[40:170, 130:332]
with_alpha = np.dstack([photo, np.broadcast_to(np.arange(202, dtype=np.uint8), (130, 202))])


def saved(image, kind, **options):
    file = io.BytesIO()
    (Image.fromarray(image) if isinstance(image, np.ndarray) else image).save(file, kind, **options)
    return file.getvalue()


def by_pillow(file, mode):
    return [
        np.asarray(ImageOps.exif_transpose(frame).convert(mode))
        for frame in ImageSequence.Iterator(Image.open(io.BytesIO(file)))
    ]


def error_between(a, b):
    assert a.shape == b.shape
    return np.abs(a.astype(float) - b).mean()


def moving_square(count=4):
    frames = np.zeros((count, 20, 30, 4), np.uint8)
    for index, frame in enumerate(frames):
        frame[3 + index : 9 + index, 5 * index : 5 * index + 8] = (200, 40 * index, 9, 255)
    return [Image.fromarray(frame) for frame in frames]


@pytest.mark.parametrize("interlace", [False, True])
def test_a_gif_has_pillows_pixels(interlace):
    file = saved(photo, "GIF", interlace=interlace)
    assert np.array_equal(px.read(file), by_pillow(file, "RGB")[0])


@pytest.mark.parametrize("disposal", [1, 2, 3])
def test_the_frames_of_a_gif_are_composed(disposal):
    first, *rest = moving_square()
    file = saved(first, "GIF", save_all=True, append_images=rest, disposal=disposal)
    ours, theirs = px.read_pages(file), by_pillow(file, "RGBA")
    assert len(ours) == len(theirs) == 4
    for own, other in zip(ours, theirs, strict=True):
        assert np.array_equal(own[..., 3], other[..., 3])
        assert np.array_equal(own[own[..., 3] > 0], other[own[..., 3] > 0])
    assert np.array_equal(px.read(file, page=2), ours[2])


def test_an_opaque_animation_is_rgb_and_may_not_lack_its_end():
    first, *rest = (frame.convert("RGB") for frame in moving_square())
    file = saved(first, "GIF", save_all=True, append_images=rest)
    assert np.array_equal(px.read_pages(file), by_pillow(file, "RGB"))
    with pytest.raises(px.FileError, match="truncated"):
        px.read_pages(file[:-1])
    with pytest.warns(px.Notice, match="end marker is missing"):
        assert np.array_equal(px.read(saved(first, "GIF")[:-1]), np.asarray(first))


@pytest.mark.parametrize(("image", "mode"), [(photo, "RGB"), (with_alpha, "RGBA"), (photo[..., 0], "L")], ids=str)
@pytest.mark.parametrize("subsampling", ["4:2:0", "4:4:4"])
def test_avif_is_read_as_pillow_reads_it(image, mode, subsampling):
    file = saved(image, "AVIF", subsampling="4:0:0" if mode == "L" else subsampling)
    assert error_between(px.read(file), by_pillow(file, mode)[0]) < 0.7


@pytest.mark.parametrize(("image", "mode"), [(photo, "RGB"), (with_alpha, "RGBA")], ids=["rgb", "rgba"])
@pytest.mark.parametrize("chroma", [420, 444])
def test_heic_is_read_as_pillow_heif_reads_it(image, mode, chroma):
    file = saved(image, "HEIF", quality=90, chroma=chroma)
    assert error_between(px.read(file), by_pillow(file, mode)[0]) < 1


@pytest.mark.parametrize("kind", ["AVIF", "HEIF"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_photographs_come_upright_and_with_their_profile(kind, orientation):
    exif = Image.Exif()
    exif[274] = orientation
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    file = saved(photo, kind, exif=exif.tobytes(), icc_profile=profile, quality=90)
    image, metadata = px.read(file, metadata=True)
    assert error_between(image, by_pillow(file, "RGB")[0]) < 1.5
    assert error_between(px.read(file, orient=False), photo) < 4
    assert metadata.icc_profile == profile


def test_ten_bits_are_read_as_u16_of_full_range():
    deep = photo.astype(np.uint16) * 257
    heic = io.BytesIO()
    pillow_heif.from_bytes("RGB;16", (202, 130), deep.tobytes()).save(heic, quality=-1, chroma=444)
    for file in (heic.getvalue(), imagecodecs.avif_encode(deep >> 6, bitspersample=10, level=100)):
        assert px.read(file).dtype == np.uint16
        assert error_between(px.read(file), deep) < 100


@pytest.mark.parametrize("kind", ["AVIF", "HEIF"])
def test_further_images_are_pages(kind):
    file = saved(photo, kind, save_all=True, append_images=[Image.fromarray(photo[::-1])], quality=90)
    assert error_between(px.read(file, page=1), photo[::-1]) < 4


def test_colours_that_are_named_by_number_become_a_profile():
    plain = imagecodecs.avif_encode(photo, level=100, primaries=12, transfer=13)
    assert px.read(plain, metadata=True)[1].icc_profile[16:20] == b"RGB "
    assert 1 < error_between(px.read(plain, to_srgb=True), photo) < 9
    with pytest.warns(px.Notice, match="HDR"):
        px.read(imagecodecs.avif_encode(photo, primaries=9, transfer=16))


@pytest.mark.parametrize(
    ("image", "mode"),
    [(photo, "RGB"), (with_alpha, "RGBA"), (photo[..., 0], "L"), (with_alpha[..., 2:], "LA")],
    ids=["rgb", "rgba", "gray", "graya"],
)
def test_pillow_reads_our_avif(image, mode):
    errors = [
        error_between(by_pillow(px.encode(image, "avif", quality=quality), mode)[0], image) for quality in (30, 90)
    ]
    assert errors[1] < min(errors[0], 2.5)
    assert np.array_equal(px.read(px.encode(image, "avif", compression="lossless")), image)


def test_u16_is_written_in_ten_bits():
    deep = photo.astype(np.uint16) * 257
    assert (
        error_between(imagecodecs.avif_decode(px.encode(deep, "avif", subsampling=444, quality=100)), deep / 64.06) < 1
    )
    with pytest.raises(px.FileError, match="16 bits"):
        px.encode(deep, "avif", compression="lossless")


@pytest.mark.parametrize("kind", ["GIF", "AVIF", "HEIF"])
def test_a_cut_file_is_an_error_and_a_damaged_one_no_crash(kind):
    file = saved(photo[:64, :64], kind)
    for length in range(12, len(file) - 1, 7):
        with pytest.raises(px.FileError, match=r"truncated|bad |unsupported"):
            px.read(memoryview(file[:length]))
    generator = np.random.default_rng(2)
    for _ in range(60):
        damaged = bytearray(file)
        damaged[generator.integers(len(file))] ^= 1 << generator.integers(8)
        try:
            assert px.read(damaged, max_pixels=1 << 16).ndim >= 2
        except px.FileError:
            continue


@pytest.mark.parametrize("kind", ["GIF", "AVIF", "HEIF"])
def test_limits_come_before_decoding(kind, tmp_path):
    file = saved(photo, kind)
    with pytest.raises(px.FileError, match="more than the limit of 1000"):
        px.read(file, max_pixels=1000)
    at = 6 if kind == "GIF" else file.index(b"ispe") + 8
    size = struct.pack("<HH", 16000, 16000) if kind == "GIF" else struct.pack(">II", 16000, 16000)
    (tmp_path / "liar").write_bytes(
        saved(photo[:8, :8], kind)[:at] + size + saved(photo[:8, :8], kind)[at + len(size) :]
    )
    done = subprocess.run(
        ["sh", "-c", "ulimit -v 600000; pixlane run input liar -o b.ppm"],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        check=False,
    )
    assert (done.returncode, done.stderr.startswith("error: cannot read 'liar'")) == (1, True)


def test_a_folder_of_them_converts(pixlane, tmp_path):
    (tmp_path / "in").mkdir()
    for name, kind in (("a.HEIC", "HEIF"), ("b.avif", "AVIF"), ("c.gif", "GIF")):
        (tmp_path / "in" / name).write_bytes(saved(photo, kind))
    pixlane("resize(width=50)", "in", "-o", "out/{stem}.jpg")
    assert [info.width for info in px.info(sorted((tmp_path / "out").iterdir()))] == [50] * 3
    assert "HEIF is read, but not written" in pixlane("input", "in/a.HEIC", "-o", "out/", status=1)
