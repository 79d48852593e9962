"""pixlane.dask: the bytes of a whole-image run, on threads and on a cluster of processes that loses a worker."""

import os
import re
import signal
import time
from pathlib import Path

import numpy as np
import pytest
from formulas import assert_same

import pixlane as px

dask = pytest.importorskip("dask")
da = pytest.importorskip("dask.array")
cloudpickle = pytest.importorskip("cloudpickle")
distributed = pytest.importorskip("distributed")

from pixlane.dask import apply, map_files  # noqa: E402

PIPELINES = [
    "gamma(0.8) | gray",
    "gaussian(3) | median(5) | dilate([9, 3], border=reflect101)",
    "box([131, 3]) | erode([1, 141])",
    "convert(f32) | box(9) | layout(planar)",
    "gray | tile_median(32)",
    "gaussian(1) | tile_mean(7)",
    "resize(width=77, filter=lanczos) | unsharp",
    "resize(scale=2.3, filter=cubic)",
    "page = gray; paper = page | tile_median(16) | untile(16, like=page); page | divide(paper)",
    "rotate(20, expand=true) | crop(9, 9, 150, 100) | pad(5) | transpose",
    "resize(width=1, height=1)",
    "formula(v[3, -70] - g[-1, 2] + x * y / height, type=f32, border=reflect101)",
    "adaptive_threshold(9, method=sauvola) | tophat(5)",
]


@pytest.mark.parametrize("chunks", [(64, 64, 3), ((1, 70, 0, 3, 127), 50, 1), -1])
@pytest.mark.parametrize("text", PIPELINES)
def test_chunks_give_the_bytes_of_the_whole_image(noise, text, chunks):
    image = noise(201, 167, 3)
    result = apply(text, da.from_array(image, chunks))
    expected = px.run(text, image, backend="reference")
    assert (result.shape, result.dtype) == (expected.shape, expected.dtype)
    assert_same(result.compute(), expected)


def test_stacks_planes_and_further_inputs_go_in_chunks(noise):
    stack, dark = noise(5, 3, 60, 70), noise(3, 60, 70)
    options = {"axes": "nchw", "color": "bgr"}
    text = "soft = dark | box(5); subtract(soft) | gray"
    result = apply(text, da.from_array(stack, (2, 1, 25, 30)), inputs={"dark": da.from_array(dark, 17)}, **options)
    assert result.chunks[0] == (2, 2, 1)
    assert_same(result.compute(), px.run(text, stack, inputs={"dark": dark}, **options))


@pytest.mark.parametrize("text", ["gaussian(2)", "resize(scale=0.4)"])
def test_a_zarr_array_is_read_right_however_it_is_given(noise, text):
    zarr = pytest.importorskip("zarr")
    stack = noise(3, 90, 100, 3)
    stored = zarr.create_array({}, data=stack, chunks=(2, 32, 40, 3))
    expected = px.run(text, stack, axes="nhwc")
    for given in (stored, da.from_zarr(stored), da.from_zarr(stored, chunks=(1, 50, 50, 1)), da.from_zarr(stored) + 0):
        assert_same(apply(text, given, axes="nhwc").compute(), expected)


def test_the_results_chunks_follow_the_inputs():
    image = da.zeros((4096, 2048), chunks=(1024, 512), dtype=np.uint8)
    assert apply("gaussian(2)", image).chunks == image.chunks
    assert apply("tile_median(32)", image).chunks == ((32,) * 4, (16,) * 4)
    assert apply("resize(scale=0.5)", image).chunks == ((512,) * 4, (256,) * 4)
    assert apply("resize(scale=4)", image).chunksize == image.chunksize


def test_a_chunk_reads_only_its_neighbours():
    read = []

    def load(block, block_id=None):
        read.append(block_id)
        return block

    image = da.zeros((100, 100), chunks=10, dtype=np.uint8).map_blocks(load, meta=np.empty((0, 0), np.uint8))
    apply("box([3, 1])", image).blocks[4, 5].compute()
    assert sorted(read) == [(4, 4), (4, 5), (4, 6)]


@pytest.mark.parametrize("text", ["equalize", "otsu", "clahe", "histogram", "canny(9, 99)", "box(3, border=wrap)"])
def test_a_stage_that_needs_the_whole_image_is_refused_by_name(text):
    with pytest.raises(px.PipelineError, match=f"^{text.partition('(')[0]}.* cannot run in chunks"):
        apply(f"invert | {text}", da.zeros((99, 99), chunks=33, dtype=np.uint8))


def test_files_that_would_replace_one_another_are_refused(tmp_path):
    with pytest.raises(px.FileError, match="would both be written to"):
        map_files("invert", [tmp_path / "a.png", tmp_path / "a.jpg"], tmp_path / "out/{stem}.png")
    (tmp_path / "a.png").touch()
    with pytest.raises(px.FileError, match=r"would overwrite an input; choose another name$"):
        map_files("invert", [tmp_path / "a.png"], "{dir}/{stem}.{ext}")
    with pytest.raises(px.FileError, match="no file matches"):
        map_files("invert", tmp_path / "*.tif", "{stem}.png")


@pytest.mark.parametrize(
    ("output", "name"),
    [
        ("{stem:0>6}.png", "000042.png"),
        ("{stem[0]}/{dir}/{stem}.{ext:.3}", "4/42.tif"),
        ("{{stem}}-{stem}.png", "{stem}-42.png"),
        ("{{page}}.png", "{page}.png"),
    ],
)
def test_the_name_of_an_output_is_a_template_of_str_format(noise, tmp_path, output, name):
    image = noise(6, 8)
    px.write(tmp_path / "42.tiff", image)
    (result,) = map_files("invert", [tmp_path / "42.tiff"], tmp_path / output).compute()
    assert (result.output, result.error) == (str(tmp_path / name), "")
    assert_same(px.read(tmp_path / name), 255 - image)


def test_formatted_names_are_checked_like_any_others(tmp_path):
    files = [tmp_path / "ab.png", tmp_path / "ac.png"]
    with pytest.raises(px.FileError, match="would both be written to"):
        map_files("invert", files, tmp_path / "{stem:.1}.png")
    for output in ("{name}.png", "{stem.png", "{stem:d}.png", "{stem:.1}{page}.png"):
        with pytest.raises(px.FileError, match="may hold only"):
            map_files("invert", files, output)


def test_files_have_the_pages_and_limits_of_the_command_line(noise, tmp_path):
    pages = [noise(6, 8) for _ in range(3)]
    px.write(tmp_path / "stack.tif", pages)

    def convert(pipeline, output, **options):
        (result,) = map_files(pipeline, [tmp_path / "stack.tif"], tmp_path / output, **options).compute()
        return result

    assert convert("invert", "{{x}}/{stem}-{page}.png").output == str(tmp_path / "{x}/stack-{page}.png")
    for number, page in enumerate(pages, 1):
        assert_same(px.read(tmp_path / "{x}" / f"stack-{number}.png"), 255 - page)
    assert convert("invert", "one.png").error.endswith("put {page} in the output's name, write .tif")
    assert "limit of 100 pixels; max_pixels= raises" in convert("resize(20, 20)", "a.tif", max_pixels=100).error
    assert "MiB of memory" in convert("resize(250000, 250000) | convert(f32)", "{page}.pfm", max_pixels=2**40).error
    assert not convert("invert", "new/folder/all.tif").error
    assert len(px.read_pages(tmp_path / "new/folder/all.tif")) == 3


WORKER_BYTES = 256 << 20


@pytest.fixture
def client(tmp_path):
    """Workers that never spill to disk, and are not restarted for their memory: the tests look at that themselves."""
    settings = {f"distributed.worker.memory.{name}": False for name in ("target", "spill", "pause", "terminate")}
    with (
        dask.config.set(settings),
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            memory_limit=WORKER_BYTES,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            local_directory=tmp_path,
        ) as cluster,
        distributed.Client(cluster) as connected,
    ):
        yield connected


def compute_and_kill_a_worker(client, collection, is_under_way):
    victim = next(iter(client.run(os.getpid).values()))
    future = client.compute(collection)
    deadline = time.monotonic() + 120
    while not is_under_way():
        assert time.monotonic() < deadline
        time.sleep(0.005)
    assert not future.done()
    os.kill(victim, signal.SIGKILL)
    return future.result(timeout=300)


def test_an_image_survives_the_loss_of_a_worker(client, noise):
    image = noise(1000, 1000, 3)
    text = "median(9) | resize(scale=0.7) | tile_max(3)"

    def has_results():
        holdings = client.has_what().values()
        return all(any(key[0].startswith("pixlane-") for key in keys if isinstance(key, tuple)) for keys in holdings)

    result = compute_and_kill_a_worker(client, apply(text, da.from_array(image, (100, 100, 3))), has_results)
    assert_same(result, px.run(text, image))


def test_files_survive_a_bad_one_and_the_loss_of_a_worker(client, noise, tmp_path):
    images = {f"{i % 3}/{i}": noise(300, 400, 3) for i in range(60)}
    for name, image in images.items():
        (tmp_path / "in" / name).parent.mkdir(parents=True, exist_ok=True)
        px.write(tmp_path / "in" / f"{name}.ppm", image)
    (tmp_path / "in/0/bad.ppm").write_bytes(b"P6 9 9 255 cut off")
    work = map_files("median(5)", tmp_path / "in/**/*.ppm", tmp_path / "out/{dir}/{stem}.png")
    results = compute_and_kill_a_worker(client, work, lambda: len(list(tmp_path.glob("out/*/*.png"))) >= 6)
    assert [os.path.basename(result.source) for result in results if result.error] == ["bad.ppm"]
    assert len(list(tmp_path.glob("out/*/*.png"))) == len(results) - 1 == 60
    for name, image in images.items():
        assert_same(px.read(tmp_path / "out" / f"{name}.png"), px.run("median(5)", image))


def test_a_zarr_image_of_ten_times_a_workers_memory_goes_through_in_flat_memory(client, noise, tmp_path):
    zarr = pytest.importorskip("zarr")
    side, chunk = 26 * 2048, 2048
    assert side * side >= 10 * WORKER_BYTES
    # Chunks that were never written read as the fill value, which keeps this quick and the disk empty.
    stored = zarr.create_array(tmp_path / "in", shape=(side, side), chunks=(chunk, chunk), dtype=np.uint8, fill_value=9)
    marked = np.s_[20 * chunk - 64 : 20 * chunk + 64, 7 * chunk - 64 : 7 * chunk + 64]
    stored[marked] = noise(128, 128)
    text = "dilate(5) | invert"

    def peak_bytes():
        statuses = client.run(lambda: Path("/proc/self/status").read_text())
        return max(int(re.search(r"VmHWM:\s*(\d+)", status)[1]) << 10 for status in statuses.values())

    apply(text, da.from_zarr(stored)).blocks[:4, :4].to_zarr(str(tmp_path / "corner"))
    after_a_corner = peak_bytes()
    apply(text, da.from_zarr(stored)).to_zarr(str(tmp_path / "out"))
    assert peak_bytes() < min(WORKER_BYTES, after_a_corner + 16 * chunk * chunk)
    result = zarr.open_array(tmp_path / "out")
    around = tuple(slice(part.start - 32, part.stop + 32) for part in marked)
    assert_same(result[around], px.run(text, stored[around]))
    assert_same(result[-3:, -3:], np.full((3, 3), 246, np.uint8))


def test_a_memory_map_is_not_read_until_its_chunks_are(tmp_path, noise):
    mapped = np.lib.format.open_memmap(tmp_path / "a.npy", "w+", np.uint8, (900, 700, 3))
    for view in (mapped, mapped[::-1, 5:600:2, 1], np.asarray(mapped)[100:]):
        mapped[:] = 0
        with dask.config.set({"array.chunk-size": "100kB"}):
            work = apply("box(3)", view)
        sent = cloudpickle.dumps(work)
        assert len(sent) < view.nbytes / 4
        mapped[:] = noise(*mapped.shape)
        for each in (work, cloudpickle.loads(sent)):
            assert_same(each.compute(), px.run("box(3)", view))


def test_booleans_and_float64_run_in_chunks_too(noise):
    mask = noise(50, 60) > 200
    assert_same(apply("dilate", da.from_array(mask, 16)).compute(), px.run("dilate", mask))
    with pytest.warns(px.Notice, match="rounded"):
        assert_same(apply("abs", da.from_array(mask / 3, 16)).compute(), (mask / 3).astype(np.float32))


def test_variables_and_several_results_reach_the_chunks(noise):
    stack = noise(3, 70, 90, 3)
    text = "soft = gaussian($s) | linear($gain); edges = soft | sobel; output(soft, edges)"
    options = {"axes": "nhwc", "values": {"s": 2}, "each": {"gain": [1, 0.5, 2]}}
    results = apply(text, da.from_array(stack, chunks=(2, 32, 40, 3)), **options)
    for name, expected in px.run(text, stack, **options).items():
        assert_same(results[name].compute(), expected)
