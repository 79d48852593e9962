"""PyTorch and CuPy arrays, and their CUDA streams. Each test skips where its library or a GPU is missing."""

import importlib
import importlib.util
from types import SimpleNamespace

import formulas
import numpy as np
import pytest
from formulas import assert_same

import pixlane as px


@pytest.fixture
def torch(library):
    return library("torch")


@pytest.fixture(params=["torch", "cupy"])
def on_gpu(request, gpu, without_cuda):
    """The few things that the tests do with either library."""
    if not importlib.util.find_spec(request.param):
        without_cuda(f"no {request.param}")
    library = importlib.import_module(request.param)
    cycles = 200_000_000
    if request.param == "torch":
        return SimpleNamespace(
            upload=lambda array: library.from_numpy(array).cuda(),
            download=lambda array: array.cpu().numpy(),
            new_stream=library.cuda.Stream,
            using=library.cuda.stream,
            delay=lambda: library.cuda._sleep(cycles),
            is_idle=lambda stream: stream.query(),
            synchronize=library.cuda.synchronize,
        )
    spin = library.RawKernel(
        f'extern "C" __global__ void spin() {{ long long start = clock64(); while (clock64() - start < {cycles}); }}',
        "spin",
    )
    return SimpleNamespace(
        upload=library.asarray,
        download=library.asnumpy,
        new_stream=lambda: library.cuda.Stream(non_blocking=True),
        using=lambda stream: stream,
        delay=lambda: spin((1,), (1,), ()),
        is_idle=lambda stream: stream.done,
        synchronize=library.cuda.Device().synchronize,
    )


def test_a_host_tensor_gives_a_host_tensor(torch, noise):
    image = noise(20, 30, 3, dtype=np.float32)
    tensor = torch.from_numpy(image).requires_grad_()
    result = px.run("dilate(3)", tensor.permute(2, 0, 1), axes="chw")
    assert isinstance(result, torch.Tensor)
    assert_same(result.permute(1, 2, 0).numpy(), formulas.dilate3(image))
    assert_same(px.run("input", tensor[:1].expand(5, 30, 3)).numpy(), image[[0] * 5])
    with pytest.raises(px.ImageError, match="bfloat16"):
        px.run("invert", tensor.bfloat16())


class Transformed:
    def __init__(self, images, pipeline):
        self.images, self.pipeline = images, pipeline

    def __len__(self):
        return len(self.images)

    def __getitem__(self, index):
        return self.pipeline(self.images[index])


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_data_loader_workers_run_pipelines(torch, noise, method):
    images = noise(8, 400, 500, 3)
    dataset = Transformed(torch.from_numpy(images), px.dilate(3) | px.layout("planar"))
    dataset[0]
    if px.devices().cuda_usable:
        dataset.pipeline(dataset.images[0].cuda())
    loader = torch.utils.data.DataLoader(dataset, 4, num_workers=2, multiprocessing_context=method, timeout=120)
    expected = np.stack([formulas.dilate3(image) for image in images]).transpose(0, 3, 1, 2)
    assert_same(torch.cat(list(loader)).numpy(), expected)


@pytest.mark.parametrize("backend", ["auto", "cuda", "cpu"])
def test_an_array_on_the_gpu_gives_one_there(on_gpu, noise, backend):
    image = noise(100, 130, 3)
    array = on_gpu.upload(image)
    result = (px.gray() | px.tile_median(size=32))(array, backend=backend)
    assert type(result) is type(array)
    assert result.device == array.device
    assert_same(on_gpu.download(result), formulas.tile_median(formulas.gray(image), 32))


def test_slices_stacks_and_lists_on_the_gpu_are_right(on_gpu, noise):
    stack = noise(3, 40, 50, 4)
    array = on_gpu.upload(stack)
    views = [
        lambda a: a[0, 3:, 5:-1],
        lambda a: a[1, ::2, ::3, :3],
        lambda a: a[2].swapaxes(0, 1),
        lambda a: a[0, ..., 1],
    ]
    if hasattr(array, "get"):  # PyTorch has no negative strides.
        views += [lambda a: a[0, ::-1, ::-1], lambda a: a[0, ..., ::-1]]
    for view, result in zip(views, px.run("dilate(3)", [view(array) for view in views]), strict=True):
        assert_same(on_gpu.download(result), formulas.dilate3(view(stack)))
    assert_same(on_gpu.download(px.run("layout(planar)", array, axes="nhwc")), stack.transpose(0, 3, 1, 2))
    assert_same(
        on_gpu.download(px.run("maximum(other)", array[0, ..., 0], inputs={"other": stack[1, ..., 0]})),
        stack[:2, ..., 0].max(0),
    )


@pytest.mark.parametrize("text", ["dilate(3)", "dilate(3) | resize(scale=2, filter=nearest) | tile_max(2)"])
def test_a_run_takes_its_place_in_the_current_stream_and_waits_for_nothing(on_gpu, noise, text):
    image = noise(300, 400)
    late, array, stream = on_gpu.upload(image), on_gpu.upload(np.zeros_like(image)), on_gpu.new_stream()
    on_gpu.synchronize()

    def attempt():
        with on_gpu.using(stream):
            array[...] = 0
            on_gpu.delay()
            array[...] = late
            seen = px.run(text, array) + 0
            waited = on_gpu.is_idle(stream)
        on_gpu.synchronize()
        assert_same(on_gpu.download(seen), formulas.dilate3(image))
        return waited

    # A run waits when it allocates or loads a kernel, as the first does, and the one that meets the compiled kernel.
    assert not all([attempt() for _ in range(5)])


def test_a_pinned_tensor_is_ready_on_return(torch, gpu, noise):
    torch.cuda.init()  # Until then pixlane takes every tensor for pageable, since asking could start CUDA.
    image = noise(2000, 3000)
    result = px.run("invert", torch.from_numpy(image).pin_memory(), backend="cuda")
    assert_same(result.numpy(), 255 - image)
    assert result.is_pinned()


def test_writing_waits_for_the_stream(on_gpu, noise, tmp_path):
    image = noise(30, 40)
    array = on_gpu.upload(image)
    on_gpu.synchronize()
    with on_gpu.using(on_gpu.new_stream()):
        on_gpu.delay()
        px.write(tmp_path / "a.png", px.run("invert", array))
    assert_same(px.read(tmp_path / "a.png"), 255 - image)


def test_a_gpu_array_of_booleans_or_float64_is_converted_where_it_is(on_gpu):
    values = np.array([[0.0, 0.1]])
    assert on_gpu.download(px.run("invert", on_gpu.upload(values > 0))).tolist() == [[255, 0]]
    with pytest.warns(px.Notice, match="rounded"):
        assert_same(on_gpu.download(px.run("abs", on_gpu.upload(values))), values.astype(np.float32))


@pytest.mark.parametrize("from_host", [False, True])
def test_a_list_with_its_own_values_goes_into_one_array_on_the_gpu(on_gpu, noise, from_host):
    images = [noise(40 + i, 90 - i, 3) for i in range(50)]
    text = "crop($x, 2, 30, $h) | resize(16, 16) | flip(x, when=$mirror) | normalize(0.5, 0.25) | layout(planar)"
    each = {"x": np.arange(50) % 9, "h": np.arange(50) % 30 + 5, "mirror": np.arange(50) % 2}
    out = on_gpu.upload(np.zeros((50, 3, 16, 16), np.float32))
    given = images if from_host else [on_gpu.upload(image) for image in images]
    assert px.run(text, given, each=each | {"x": on_gpu.upload(each["x"])}, out=out) is out
    assert_same(on_gpu.download(out), np.stack(px.run(text, images, each=each, backend="reference")))


def test_a_stack_on_the_gpu_gives_several_results_there(on_gpu, noise):
    stack = noise(70, 31, 33, 3)
    text = "smooth = gaussian($s); counts = smooth | histogram; output(smooth, counts)"
    for values in ({"values": {"s": 1}}, {"each": {"s": np.linspace(0.5, 2, 70)}}):
        results = px.run(text, on_gpu.upload(stack), axes="nhwc", **values)
        for name, expected in px.run(text, stack, axes="nhwc", backend="cpu", **values).items():
            assert_same(on_gpu.download(results[name]), expected)
