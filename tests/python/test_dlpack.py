"""JAX's arrays, and those of a producer that has nothing but DLPack."""

import os

import numpy as np
import pytest
from formulas import assert_same

import pixlane as px

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")


class Bare:
    def __init__(self, array):
        self.array = array

    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options)

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()


@pytest.fixture
def jax(library, monkeypatch):
    """Its arrays cannot become NumPy's by a copy."""
    jax = library("jax")

    def refuse(*_, **__):
        raise AssertionError("the array was copied")

    monkeypatch.setattr(type(jax.numpy.zeros(1)), "__array__", refuse)
    return jax


def test_a_bare_producer_is_read_and_written_in_place(noise):
    image, out = noise(20, 30, 3), np.zeros((20, 15, 3), np.uint8)
    assert_same(px.run("invert", Bare(image[::-1, ::2])), 255 - image[::-1, ::2])
    given = Bare(out)
    assert px.run("invert", Bare(image[:, ::2]), out=given) is given
    assert_same(out, 255 - image[:, ::2])
    with pytest.raises(px.ImageError, match="overlap"):
        px.run("invert", Bare(image), out=image)


def test_bare_producers_serve_wherever_arrays_do(noise):
    images = noise(2, 20, 30)
    assert_same(np.stack(px.run("invert", [Bare(each) for each in images])), 255 - images)
    assert not px.run("subtract(dark)", images[0], inputs={"dark": Bare(images[0])}).any()
    assert not px.run("subtract(dark)", Bare(images), axes="nhw", each={"dark": Bare(images)}).any()
    assert_same(px.read(px.encode(Bare(images[0]), "png")), images[0])


def test_a_jax_array_in_host_memory_is_shared_and_gives_a_numpy_array(jax, noise):
    image = noise(64, 64, 3)
    array = jax.device_put(image.copy(), jax.devices("cpu")[0])
    result = px.run("invert", array)
    assert type(result) is np.ndarray
    assert_same(result, 255 - image)
    with pytest.raises(px.ImageError, match="read-only"):
        px.run("invert", image, out=array)


def test_a_jax_array_on_the_gpu_stays_there(gpu, jax, noise):
    images = noise(3, 200, 300, 3)
    stack = jax.device_put(images, jax.devices("gpu")[0])

    def on_host(array):
        assert isinstance(array, jax.Array) and array.device == stack.device
        return np.from_dlpack(jax.device_put(array, jax.devices("cpu")[0]))

    assert_same(on_host(px.run("gaussian(1)", stack, axes="nhwc")), px.run("gaussian(1)", images, axes="nhwc"))
    assert_same(on_host(px.run("invert", [stack[0], stack[1, :9]])[1]), 255 - images[1, :9])
    both = px.run("a = invert; b = gray; output(a, b)", stack[0])
    assert_same(on_host(both["b"]), px.run("gray", images[0]))
    with pytest.raises(px.ImageError, match="read-only"):
        px.run("invert", stack[0], out=stack[1])


def test_a_run_waits_for_what_jax_is_still_computing(gpu, jax):
    slow = jax.jit(lambda x: jax.lax.fori_loop(0, 2000, lambda _, y: y + 1, x))
    for start in range(3):
        result = px.run("linear(2, 0)", slow(jax.numpy.full((2048, 2048), start, "float32")))
        assert bool((result == 2 * (2000 + start)).all())


def test_a_jax_mask_on_the_gpu_is_converted(gpu, library, noise):
    mask = noise(20, 30) > 99
    assert_same(np.asarray(px.run("invert", library("jax").numpy.asarray(mask))), px.run("invert", mask))


def test_a_bare_producer_on_the_gpu_gives_a_producer_there(gpu, library, noise):
    cupy, image = library("cupy"), noise(20, 30, 3)
    array = cupy.asarray(image)
    result = px.run("invert", px.run("flip(x)", Bare(array[:, ::2])))
    assert (result.shape, result.dtype) == ((20, 15, 3), "uint8")
    assert_same(cupy.from_dlpack(result).get(), 255 - image[:, ::2][:, ::-1])
    with pytest.raises(px.ImageError, match="overlap"):
        px.run("invert", Bare(array), out=Bare(array))
