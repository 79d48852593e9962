"""Measured values and tone, against NumPy, scikit-image, Matplotlib and torchvision's definitions."""

import numpy as np
import pytest
from formulas import assert_same

import pixlane as px

FULL = {np.uint8: 255, np.uint16: 65535, np.int16: 32767, np.float32: 1}


@pytest.fixture(params=FULL)
def image(request):
    """Three channels, each with two humps and a shading."""
    generator = np.random.default_rng(6)
    levels = generator.normal(0.3, 0.07, (70, 91, 3)) + 0.3 * (generator.random((70, 91, 1)) < 0.4)
    levels = np.clip(levels * np.linspace(0.7, 1.2, 91)[:, None] + [0, 0.1, -0.05], 0, 1)
    if request.param in (np.int16, np.float32):
        levels -= 0.2
    return (levels * FULL[request.param]).astype(request.param)


def element_at(samples, percent):
    ordered = np.sort(samples[~np.isnan(samples)])
    return ordered[min(int(len(ordered) * percent / 100), len(ordered) - 1)]


def test_measure_gives_what_numpy_does_and_leaves_nan_out(backend, image):
    if image.dtype == np.float32:
        image[::3, 5:40, :2] = np.nan
    image[7] = 0
    channels = np.float64(image.reshape(-1, 3).T)
    exact = {
        "min": np.nanmin,
        "max": np.nanmax,
        "count": lambda samples: np.sum(np.abs(samples) > 0),
        "median": lambda samples: element_at(samples, 50),
        **{f"percentile, percent={p}": lambda samples, p=p: element_at(samples, p) for p in (0, 0.3, 99, 100)},
    }
    for what, function in exact.items():
        assert_same(px.run(f"measure({what})", image, backend=backend), np.float32([[[*map(function, channels)]]]))
    for what, function in {"mean": np.nanmean, "deviation": np.nanstd}.items():
        np.testing.assert_allclose(px.measure(what)(image, backend=backend).ravel(), function(channels, 1), rtol=2e-7)


@pytest.mark.parametrize("dtype", [np.uint16, np.int16])
def test_percentiles_hold_where_each_16_bit_value_comes_thousands_of_times(backend, dtype):
    image = (np.random.default_rng(3).integers(0, 300, (1000, 1100, 2)) * [200, 7]).astype(dtype)
    for percent in (0.2, 37, 99.7):
        expected = [element_at(np.float64(channel), percent) for channel in image.reshape(-1, 2).T]
        assert px.measure("percentile", percent=percent)(image, backend=backend).ravel().tolist() == expected


def test_a_measure_of_nothing_but_nan_is_nan(backend):
    image = np.full((3, 5), np.nan, np.float32)
    for what in ("min", "max", "mean", "deviation", "median"):
        assert np.isnan(px.measure(what)(image, backend=backend)).all(), what
    assert px.measure("count")(image, backend=backend).item() == 0


def test_an_image_of_one_pixel_serves_every_pixel(backend, image):
    expected = np.float32(image) - image.min((0, 1))
    for step in ("subtract(least, type=f32)", "formula(v - least, type=f32)"):
        assert_same(px.run(f"least = measure(min); {step}", image, backend=backend), expected)


def test_stretch_maps_percentiles_to_the_ends(backend, image):
    exposure = pytest.importorskip("skimage.exposure")
    image[..., 2] = 1
    result = px.stretch(2, 90, type="u16")(image, backend=backend)
    for c in range(2):
        samples = np.float64(image[..., c])
        expected = exposure.rescale_intensity(
            samples, (element_at(samples, 2), element_at(samples, 90)), (0.0, 65535.0)
        )
        assert np.abs(result[..., c] - expected).max() < 0.52
    assert not result[..., 2].any()


def jittered(rgb, brightness, contrast, saturation, hue):
    color = pytest.importorskip("skimage.color")
    weights = [0.2989, 0.587, 0.114]
    rgb = np.clip(rgb * brightness, 0, 1)
    rgb = np.clip(contrast * rgb + (1 - contrast) * (rgb @ weights).mean(), 0, 1)
    rgb = np.clip(saturation * rgb + (1 - saturation) * (rgb @ weights)[..., None], 0, 1)
    hsv = color.rgb2hsv(rgb)
    hsv[..., 0] = (hsv[..., 0] + hue) % 1
    return color.hsv2rgb(hsv)


@pytest.mark.parametrize("factors", [(1.3, 0.7, 1.5, 0.1), (0.6, 1.8, 0.2, -0.45), (1, 1, 1, 2.5), (1, 0, 3, 0)])
@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.float32])
def test_adjust_is_within_a_level_of_torchvisions_definition(backend, noise, factors, dtype):
    rgb = noise(60, 83, 3) / 255
    rgb[:5] = rgb[:5, :, :1]
    values = dict(zip(("brightness", "contrast", "saturation", "hue"), factors, strict=True))
    result = px.adjust(**values)((rgb * FULL[dtype] + (dtype != np.float32) / 2).astype(dtype), backend=backend)
    assert np.abs(result / FULL[dtype] - jittered(rgb, *factors)).max() < 0.6 / 255


def assert_above(result, samples, level, full):
    """Samples within rounding of their level may fall on either side."""
    clear = np.abs(samples - level) > 2e-5 * full
    assert clear.mean() > 0.99
    assert np.array_equal(result[clear], (samples > level)[clear] * full)


@pytest.mark.parametrize("method", ["mean", "gaussian"])
def test_adaptive_threshold_matches_threshold_local(backend, image, method):
    filters = pytest.importorskip("skimage.filters")
    gray, full = image[..., 0], FULL[image.dtype.type]
    level = filters.threshold_local(np.float64(gray), 15, method, offset=0.02 * full, mode="nearest")
    assert_above(px.adaptive_threshold(15, "2%", method=method)(gray, backend=backend), gray, level, full)
    assert not px.adaptive_threshold(15, method=method)(np.full_like(gray, gray[0, 0]), backend=backend).any()


def test_adaptive_threshold_matches_threshold_sauvola(backend, image):
    filters = pytest.importorskip("skimage.filters")
    gray = np.ascontiguousarray(image[..., 1])
    result = px.adaptive_threshold(25, method="sauvola", k=0.3, border="reflect101")(gray, backend=backend)
    assert_above(result, gray, filters.threshold_sauvola(gray, 25, k=0.3), FULL[image.dtype.type])


def test_tophat_and_blackhat_match_scikit_image(backend, image):
    morphology = pytest.importorskip("skimage.morphology")
    gray, footprint = image[..., 0], np.ones((5, 9), bool)
    assert_same(px.tophat([9, 5])(gray, backend=backend), morphology.white_tophat(gray, footprint))
    assert_same(px.blackhat([9, 5])(gray, backend=backend), morphology.black_tophat(gray, footprint))


def test_blackhat_and_tophat_find_marks_narrower_than_their_shape(backend):
    marks = np.zeros((40, 40), np.uint8)
    marks[10:12], marks[25:36, 5:] = 60, 60
    expected = np.where(np.arange(40)[:, None] < 20, marks, 0)
    assert_same(px.blackhat(7)(200 - marks, backend=backend), expected)
    assert_same(px.tophat(7)(100 + marks, backend=backend), expected)


def test_otsu_matches_scikit_image_on_every_type(backend, image):
    filters = pytest.importorskip("skimage.filters")
    gray = image[..., 0]
    expected = (gray > filters.threshold_otsu(gray)) * FULL[image.dtype.type]
    assert_same(px.otsu()(gray, backend=backend), expected.astype(image.dtype))


@pytest.mark.parametrize("name", ["viridis", "magma", "inferno", "plasma", "cividis", "turbo", "gray", "hot", "jet"])
def test_colormap_has_matplotlibs_colours(backend, name):
    colors = pytest.importorskip("matplotlib").colormaps[name](np.arange(256))[:, :3] * 255
    ramp = np.arange(256, dtype=np.uint16)[None]
    assert np.abs(px.colormap(name)(ramp * 3 + 1000, backend=backend)[0] - colors).max() <= 0.51


def test_colormap_takes_finite_limits_and_shows_nan_as_black(backend):
    values = np.float32([[-np.inf, 2, 3, 6, np.inf, np.nan]])
    assert px.colormap("gray")(values, backend=backend)[0, :, 0].tolist() == [0, 0, 64, 255, 255, 0]
    assert px.colormap("gray", low=0, high=4)(values, backend=backend)[0, :, 0].tolist() == [0, 128, 192, 255, 255, 0]
    assert px.colormap()(values, backend=backend)[0, 5].tolist() == [0, 0, 0]
