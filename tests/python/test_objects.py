"""The stages for objects, against SciPy, scikit-image and OpenCV."""

import numpy as np
import pytest

import pixlane as px

ndimage = pytest.importorskip("scipy.ndimage")
skimage = pytest.importorskip("skimage")

SQUARE = np.ones((3, 3))


def spiral(height, width):
    y, x = np.mgrid[:height, :width]
    ring = np.minimum.reduce([x, y, width - 1 - x, height - 1 - y])
    return (ring % 2 == 0) != ((x == ring) & (y == ring + 1))


MASKS = {
    "coins": lambda: skimage.data.coins() > 110,
    "page": lambda: skimage.data.page() < 120,
    "grass": lambda: skimage.data.grass()[:300] > 130,
    "spiral": lambda: spiral(201, 333),
    "checkers": lambda: np.indices((70, 131)).sum(0) % 2 == 0,
    "single pixels": lambda: np.indices((70, 131)).prod(0) % 2 == 1,
    "all": lambda: np.ones((70, 131), bool),
    "none": lambda: np.zeros((70, 131), bool),
    "one row": lambda: np.random.default_rng(1).random((1, 5000)) < 0.8,
}


@pytest.fixture(params=MASKS)
def mask(request):
    return MASKS[request.param]()


def assert_equal(found, wanted, dtype):
    assert found.dtype == dtype
    np.testing.assert_array_equal(found, wanted)


def touching_discs(side):
    random = np.random.default_rng(3)
    discs = np.zeros((side, side), bool)
    for row, column in random.uniform(0, side, (side**2 // 1500, 2)):
        discs[skimage.draw.disk((row, column), random.uniform(9, 18), shape=discs.shape)] = True
    depth = px.run("distance", discs, backend="cpu")
    return -depth, px.run("gaussian(1) | peaks(5) | label", depth, backend="cpu"), discs


def test_label_equals_scipy(mask, backend):
    assert_equal(px.run("label", mask, backend=backend), ndimage.label(mask, SQUARE)[0], np.int32)
    assert_equal(px.run("label(4)", mask, backend=backend), ndimage.label(mask)[0], np.int32)


def test_sets_and_distances_agree_with_opencv(mask, backend):
    cv2 = pytest.importorskip("cv2")
    table = px.run("label | regions", mask, backend=backend)
    _, _, boxes, centres = cv2.connectedComponentsWithStatsWithAlgorithm(mask.view(np.uint8), 8, cv2.CV_32S, cv2.CCL_WU)
    assert np.array_equal(np.stack([table[name] for name in ("x", "y", "width", "height", "area")], 1), boxes[1:])
    np.testing.assert_allclose(np.stack([table["center_x"], table["center_y"]], 1), centres[1:])
    if not mask.all():
        wanted = cv2.distanceTransform(mask.view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
        np.testing.assert_allclose(px.run("distance", mask, backend=backend)[:, :2048], wanted[:, :2048], rtol=1e-5)


def test_more_objects_than_a_float_counts_keep_their_labels(backend):
    if backend == "reference":
        pytest.skip("it would take minutes")
    dots = np.zeros((4100, 8192), np.uint8)
    dots[0::2, 0::2] = dots[1::2, 1::2] = 1
    labels = px.run("label(4)", dots, backend=backend)
    count = np.count_nonzero(dots)
    assert count > 2**24
    assert np.array_equal(labels[dots > 0], np.arange(1, count + 1))
    assert np.count_nonzero(px.run(f"flip(y) | threshold({2**24 + 1})", labels, backend=backend)) == count - 2**24 - 1
    table = px.run("crop(0, 4090, 8192, 10) | regions", labels, backend=backend)
    assert np.array_equal(table["label"], np.arange(count - 40959, count + 1))


def test_regions_equal_scikit_images(backend):
    picture = skimage.data.astronaut()
    labels = ndimage.label(picture[..., 1] > 140, SQUARE)[0] * 3
    names = ["label", "area", "bbox", "centroid", "axis_major_length", "axis_minor_length", "orientation"]
    wanted = skimage.measure.regionprops_table(
        labels, picture, [*names, "intensity_mean", "intensity_min", "intensity_max"]
    )
    found = px.run("regions(intensity=picture)", labels, inputs={"picture": picture}, backend=backend)
    assert " ".join(found).startswith("label area x y width height center_x center_y major minor angle mean_r mean_g")
    for ours, theirs in {"label": "label", "area": "area", "y": "bbox-0", "x": "bbox-1"}.items():
        assert_equal(found[ours], wanted[theirs], np.int64)
    assert np.array_equal(found["y"] + found["height"], wanted["bbox-2"])
    assert np.array_equal(found["x"] + found["width"], wanted["bbox-3"])
    pairs = {
        "center_y": "centroid-0",
        "center_x": "centroid-1",
        "major": "axis_major_length",
        "minor": "axis_minor_length",
    }
    pairs |= {f"{what}_{c}": f"intensity_{what}-{i}" for what in ("mean", "min", "max") for i, c in enumerate("rgb")}
    for ours, theirs in pairs.items():
        np.testing.assert_allclose(found[ours], wanted[theirs], atol=1e-6)
    assert np.array_equal(found["sum_b"], ndimage.sum_labels(picture[..., 2], labels, found["label"]))
    # A round object has no direction, and half a turn is none.
    oblong = found["major"] > found["minor"] * 1.001
    assert oblong.sum() > 100
    assert np.abs(np.sin(found["angle"] - wanted["orientation"]))[oblong].max() < 1e-9


@pytest.mark.parametrize("dtype", [np.uint16, np.int16, np.float32])
def test_intensities_of_any_type_add_up_as_in_doubles(dtype, backend):
    random = np.random.default_rng(4)
    labels = random.integers(0, 40, (90, 300))
    samples = random.normal(0, 1, labels.shape) * (10.0 ** (labels - 20) if dtype == np.float32 else 5000)
    samples = (np.abs(samples) if dtype == np.uint16 else samples).astype(dtype)
    found = px.run("regions(samples)", labels, inputs={"samples": samples}, backend=backend)
    for name, measure in {"sum": ndimage.sum_labels, "mean": ndimage.mean, "min": ndimage.minimum}.items():
        np.testing.assert_allclose(found[name], measure(samples.astype(float), labels, range(1, 40)), rtol=1e-12)


def test_remove_small_keeps_the_sets_of_that_area(mask, backend):
    for connectivity, structure in {4: None, 8: SQUARE}.items():
        labels = ndimage.label(mask, structure)[0]
        wanted = mask & (np.bincount(labels.ravel())[labels] >= 7)
        assert_equal(px.remove_small(7, connectivity=connectivity)(mask, backend=backend), wanted * 255, np.uint8)


def test_fill_holes_equals_scipy(mask, backend):
    assert_equal(px.run("fill_holes", mask, backend=backend), ndimage.binary_fill_holes(mask) * 255, np.uint8)


def test_clear_border_equals_scikit_image(mask, backend):
    assert_equal(px.run("clear_border", mask, backend=backend), skimage.segmentation.clear_border(mask) * 255, np.uint8)


def test_distance_is_scipys_rounded(mask, backend):
    for own in (mask, ~mask):
        wanted = np.full(own.shape, np.inf) if own.all() else ndimage.distance_transform_edt(own)
        assert_equal(px.run("distance", own, backend=backend), wanted.astype(np.float32), np.float32)


def test_a_mask_of_any_type_is_set_where_it_is_not_zero(backend):
    for samples in (
        np.uint16([256, 0, 1]),
        np.int16([-1, 0, 7]),
        np.int32([-(2**31), 0, 256]),
        np.float32([1e-40, -0.0, np.nan]),
    ):
        assert px.run("label", samples[None], backend=backend).tolist() == [[1, 0, 2]]


@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
def test_peaks_are_exceeded_by_nothing_near(dtype, backend):
    image = skimage.data.coins().astype(dtype)
    if dtype == np.float32:
        image[::7, ::5] = np.nan
    highest = ndimage.maximum_filter(np.nan_to_num(image), 9, mode="nearest")
    assert_equal(
        px.run("peaks(4, above=90.5)", image, backend=backend), ((image == highest) & (image > 90.5)) * 255, np.uint8
    )


@pytest.mark.parametrize("connectivity", [4, 8])
def test_watershed_parts_touching_discs_as_scikit_image_does(connectivity, backend):
    heights, seeds, discs = touching_discs(600)
    found = px.run(
        f"watershed(seeds, mask=discs, connectivity={connectivity})",
        heights,
        inputs={"seeds": seeds, "discs": discs},
        backend=backend,
    )
    wanted = skimage.segmentation.watershed(heights, seeds, connectivity // 4, mask=discs)
    assert np.array_equal(found > 0, wanted > 0)
    assert (found == wanted)[discs].mean() >= 0.99


def test_a_watershed_without_ties_is_the_least_spanning_forest(backend):
    sparse = pytest.importorskip("scipy.sparse")
    random = np.random.default_rng(5)
    heights = random.permutation(40 * 50).reshape(40, 50)
    seeds = np.where(random.random(heights.shape) < 0.01, heights + 1, 0)
    ends = np.hstack([[heights[:-1].ravel(), heights[1:].ravel()], [heights[:, :-1].ravel(), heights[:, 1:].ravel()]])
    # Each pixel is known by its height, and one more vertex joins the markers.
    marked, count = heights[seeds > 0], heights.size
    weights = np.r_[ends.max(0) * count + ends.min(0) + 2, np.ones(len(marked))]
    graph = sparse.coo_array(
        (weights, (np.r_[ends[0], marked], np.r_[ends[1], [count] * len(marked)])), (count + 1,) * 2
    )
    trees = sparse.csgraph.connected_components(sparse.csgraph.minimum_spanning_tree(graph)[:count, :count])[1]
    label_of = dict(zip(trees[marked], marked + 1, strict=True))
    found = px.run("watershed(seeds)", heights.astype(np.uint16), inputs={"seeds": seeds}, backend=backend)
    assert_equal(found, np.vectorize(label_of.get)(trees[heights]), np.int32)


def test_a_hundred_watersheds_give_one_result(backend):
    heights, seeds, _ = touching_discs(1024 if backend == "cuda" else 128)
    # Rounding makes plateaus, and noise makes basins without a marker.
    heights = (heights + np.random.default_rng(6).normal(0, 0.4, heights.shape)).round().astype(np.float32)
    wanted = px.run("watershed(seeds)", heights, inputs={"seeds": seeds}, backend="reference")
    for _ in range(100):
        assert np.array_equal(px.run("watershed(seeds)", heights, inputs={"seeds": seeds}, backend=backend), wanted)


def test_overlay_tints_masks_and_gives_labels_their_own_colours(backend):
    picture = skimage.data.coins()
    labels = ndimage.label(picture > 110)[0]

    def overlay(text, other, image=picture, **options):
        return px.run(text, image, inputs={"other": other}, backend=backend, **options)

    for other in (labels > 0, (labels > 0).astype(np.float32), (labels > 0) * np.uint16(65535)):
        tinted = np.floor(picture[..., None] * 0.5 + [128, 0.5, 0.5])
        assert_equal(
            overlay("overlay(other)", other), np.where(labels[..., None], tinted, picture[..., None]), np.uint8
        )
    colours = overlay("overlay(other, opacity=1)", labels)
    assert len(np.unique(np.c_[labels[labels > 0], colours[labels > 0]], axis=0)) == labels.max()
    assert len(np.unique(colours[(labels > 0) & (labels <= 100)], axis=0)) == 100
    blue = overlay(
        "overlay(other, color=[0, 0, 100%], opacity=1)", labels, np.full((*labels.shape, 4), 9, np.uint16), color="bgr"
    )
    assert np.array_equal(blue, np.where(labels[..., None], [65535, 0, 0, 9], 9))


def test_tables_are_arranged_as_their_images(backend):
    stack = np.zeros((3, 20, 30), np.uint8)
    stack[1, 5, ::2] = stack[2, ::2, ::2] = 1
    counts = [0, 15, 150]
    assert [len(table["area"]) for table in px.run("label | regions", stack, axes="nhw", backend=backend)] == counts
    both = px.run("labels = label; table = labels | regions; output(labels, table)", list(stack), backend=backend)
    assert [len(table["label"]) for table in both["table"]] == [labels.max() for labels in both["labels"]] == counts
    assert px.run("label | regions", [], backend=backend) == []
    with pytest.raises(px.ImageError, match="out cannot take a table"):
        px.run("label | regions", stack[0], out=np.zeros((11, 200)), backend=backend)


def test_labels_stay_on_the_gpu_and_a_negative_one_is_still_refused(without_cuda):
    if problem := px.devices().cuda_problem:
        without_cuda(problem)
    torch = pytest.importorskip("torch")
    coins = MASKS["coins"]()
    with torch.cuda.stream(torch.cuda.Stream()):
        found = px.run("labels = label; table = labels | regions; output(labels, table)", torch.tensor(coins).cuda())
        assert (found["labels"].is_cuda, found["labels"].dtype) == (True, torch.int32)
        assert np.array_equal(found["table"]["area"], np.bincount(ndimage.label(coins, SQUARE)[0].ravel())[1:])
        with pytest.raises(px.ImageError, match="the label -1,"):
            px.run("overlay(labels)", torch.tensor(coins).cuda(), inputs={"labels": found["labels"].long() - 1})


@pytest.mark.parametrize(
    "stage",
    [
        "label",
        "regions",
        "remove_small(9)",
        "fill_holes",
        "clear_border",
        "distance",
        "watershed(input)",
        "project(max)",
    ],
)
def test_dask_refuses_by_name_what_needs_the_whole_image(stage):
    chunked = pytest.importorskip("pixlane.dask")
    with pytest.raises(px.PipelineError, match=f"^{stage.partition('(')[0]} needs the whole"):
        chunked.apply(stage, np.zeros((8, 8), np.uint8))


def test_dask_overlays_and_crops_wide_labels_in_chunks(noise):
    chunked, array = pytest.importorskip("pixlane.dask"), pytest.importorskip("dask.array")
    picture, labels = noise(50, 60), noise(50, 60, dtype=np.int64) << 20
    text, wide = "overlay(labels) | flip(x)", array.from_array(labels, 16)
    assert np.array_equal(
        chunked.apply(text, array.from_array(picture, 16), inputs={"labels": wide}).compute(),
        px.run(text, picture, inputs={"labels": labels}),
    )
    assert_equal(chunked.apply("crop(3, 4, 30, 30)", wide).compute(), labels[4:34, 3:33], np.int32)
