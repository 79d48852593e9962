"""Video of more than eight bits, and geometry on its planes, beside ffmpeg."""

import shutil
import subprocess

import numpy as np
import pytest

import pixlane as px

pytestmark = pytest.mark.skipif(not shutil.which("ffmpeg"), reason="ffmpeg is not installed")
KINDS = ["yuv420p", "yuv422p", "yuv444p", "gray", "yuv420p10le", "yuv422p10le", "yuv444p12le", "gray10le", "gray12le"]


def ffmpeg(*arguments, stream=None):
    return subprocess.run(
        ["ffmpeg", "-v", "error", *arguments, "-"], input=stream, capture_output=True, check=True
    ).stdout


def video(kind, container="yuv4mpegpipe"):
    source = ("-f", "lavfi", "-i", "testsrc2=size=96x64:rate=5:duration=0.6,gblur=sigma=2")
    # Its blur depends on the number of processors.
    return ffmpeg("-cpucount", "2", *source, "-pix_fmt", kind, "-strict", "-1", "-f", container)


def samples(stream, *arguments):
    return ffmpeg("-i", "-", *arguments, "-f", "rawvideo", stream=stream)


def run(pipeline, stream, *flags):
    return subprocess.run(
        ["pixlane", "run", pipeline, "-", "-o", "-", *flags], input=stream, capture_output=True, check=False
    )


def error_between(a, b, dtype):
    return np.abs(np.frombuffer(a, dtype).astype(float) - np.frombuffer(b, dtype)).mean()


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    ("pipeline", "theirs"), [("flip(x) | flip(y)", "hflip,vflip"), ("crop(10, 4, 50, 30)", "crop=50:30:10:4")]
)
def test_with_keep_yuv_flips_and_even_crops_are_ffmpegs_bytes(kind, pipeline, theirs):
    stream = video(kind)
    result = run(pipeline, stream, "--keep-yuv").stdout
    assert samples(result) == samples(stream, "-vf", theirs)
    assert [word for word in result.split(b"\n")[0].split() if word[:1] == b"C"] == [
        word for word in stream.split(b"\n")[0].split() if word[:1] == b"C"
    ]


@pytest.mark.parametrize(("kind", "dtype"), [("yuv420p", np.uint8), ("yuv420p10le", np.uint16)])
def test_transposes_pads_and_resizes_agree_with_ffmpeg(kind, dtype):
    stream = video(kind)
    moved = run("transpose | pad(4, 2, 0, 6)", stream, "--keep-yuv").stdout
    # ffmpeg's black has a chroma of 514 in ten bits, where the standard's has 512.
    padded = samples(stream, "-vf", "transpose=cclock_flip,pad=68:104:4:2")
    assert error_between(samples(moved), padded, dtype) <= (0.1 if dtype == np.uint16 else 0)
    small = run("resize(48, 32, filter=cubic)", stream, "--keep-yuv").stdout
    assert error_between(samples(small), samples(stream, "-vf", "scale=48:32"), dtype) < 2


@pytest.mark.parametrize(
    ("kind", "dtype"), [("p010le", np.uint16), ("nv12", np.uint8), ("yuyv422", np.uint8), ("yuv420p10le", np.uint16)]
)
def test_raw_frames_come_back_as_they_came(kind, dtype):
    stream = video(kind, "rawvideo")
    raw = ("--size", "96x64", "--format", kind)
    flipped = run("flip(y)", stream, *raw, "--keep-yuv")
    assert (flipped.stderr, flipped.stdout != stream) == (b"", True)
    assert run("flip(y)", flipped.stdout, *raw, "--keep-yuv").stdout == stream
    if kind != "yuyv422":
        assert error_between(run("flip(y)", stream, *raw).stdout, flipped.stdout, dtype) < (
            200 if kind == "p010le" else 3
        )


def test_without_the_flag_video_passes_through_rgb():
    stream = video("yuv420p")
    assert run("flip(x)", stream).stdout == run("color(rgb) | flip(x) | color(i420)", stream).stdout
    assert run("flip(x)", stream).stdout != run("flip(x)", stream, "--keep-yuv").stdout
    assert b"put color(rgb) or gray before it" in run("gaussian(1)", stream, "--keep-yuv").stderr


@pytest.mark.parametrize("kind", ["yuv420p10le", "yuv444p12le"])
def test_deep_video_becomes_rgb16_and_goes_back_at_its_depth(kind):
    stream = video(kind)
    ours = run("color(rgb)", stream, "--to", "raw").stdout
    theirs = samples(stream, "-sws_flags", "accurate_rnd+full_chroma_int+neighbor", "-pix_fmt", "rgb48le")
    assert error_between(ours, theirs, np.uint16) < 200
    assert error_between(samples(run("box(1)", stream).stdout), samples(stream), np.uint16) < (4 if "10" in kind else 8)
    assert b"truncated, after 2 whole" in run("box(1)", stream[:-5]).stderr


def test_p010_is_an_array_of_uint16(backend):
    frame = np.frombuffer(video("p010le", "rawvideo"), np.uint16)[: 96 * 96].reshape(96, 96)
    flipped = px.run("flip(y)", frame, color="p010", backend=backend)
    assert np.array_equal(flipped, np.vstack([frame[63::-1], frame[:63:-1]]))
    assert px.run("color(rgb)", frame, color="p010", backend=backend).shape == (64, 96, 3)
    assert px.run("color(i444)", frame, color="p010", backend=backend).shape == (192, 96)
    with pytest.raises(px.ImageError, match="uint16 array"):
        px.run("gray", frame.astype(np.uint8), color="p010")
