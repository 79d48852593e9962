"""Each recipe of the manual does its job, on pictures whose right result is known."""

import csv
import subprocess
import sys

import numpy as np
import pytest
from manual import example_with

import pixlane as px


def follow(words, folder):
    recipe = example_with(words)
    command = ["bash", "-ec", recipe] if recipe.startswith(("pixlane ", "cat ")) else [sys.executable, "-c", recipe]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    assert (done.returncode, done.stderr) == (0, "")


def shading(height, width):
    """From 1 in one corner to a quarter in the other."""
    return 1 - 0.75 * np.add.outer(np.linspace(0, 0.5, height), np.linspace(0, 0.5, width))


def test_a_scan_keeps_its_ink_and_loses_its_shadow(tmp_path):
    ink = np.zeros((400, 600), bool)
    ink[20:380, 20:580] = np.random.default_rng(1).random((90, 140)).repeat(4, 0).repeat(4, 1) < 0.15
    scan = (np.where(ink, 90, 240) * shading(400, 600)).astype(np.uint8)
    assert scan[ink].max() > scan[~ink].min()
    px.write(tmp_path / "scan.tif", scan)
    follow("paper = page | close", tmp_path)
    assert np.array_equal(px.read(tmp_path / "clean.png") == 0, ink)


def test_a_flat_field_gives_the_scene_back(tmp_path):
    random = np.random.default_rng(2)
    scene, dark, lens = random.uniform(0, 1, (60, 80)), random.integers(90, 400, (60, 80)), 30000 * shading(60, 80)
    for name, counts in {"frame": dark + scene * lens, "dark": dark, "flat": dark + lens}.items():
        px.write(tmp_path / f"{name}.png", counts.round().astype(np.uint16))
    follow("flat.png", tmp_path)
    assert np.abs(px.read(tmp_path / "corrected.png") - scene * lens.mean()).max() < 4


def test_thumbnails_keep_their_proportions_and_folders(tmp_path, noise):
    originals = {"wide.jpg": noise(300, 600, 3), "x/clear.png": noise(1024, 512, 4), "small.png": np.ones((9, 7), "u2")}
    (tmp_path / "photos/x").mkdir(parents=True)
    for name, image in originals.items():
        px.write(tmp_path / "photos" / name, image)
    follow("thumbnails/", tmp_path)
    shapes = [px.read(tmp_path / "thumbnails" / f"{name}.jpg").shape for name in ("wide", "x/clear", "small")]
    assert shapes == [(128, 256, 3), (256, 128, 3), (9, 7)]


def test_the_loader_trains_a_model_that_tells_the_folders_apart(tmp_path, noise):
    torch = pytest.importorskip("torch")
    for channel, name in enumerate(["a-red", "b-green", "c-blue"]):
        (tmp_path / "photos" / name).mkdir(parents=True)
        for index in range(90):
            image = noise(40 + index, 130 - index, 3) // 4
            image[..., channel] += 180
            px.write(tmp_path / "photos" / name / f"{index}.jpg", image)
    follow("model.pt", tmp_path)
    assert torch.load(tmp_path / "model.pt")["2.weight"].argmax(dim=1).tolist() == [0, 1, 2]


def test_an_upload_becomes_a_tensor_or_a_reason(tmp_path, noise):
    torch = pytest.importorskip("torch")
    px.write(tmp_path / "photo.jpg", noise(256, 320, 3))
    follow("inputs.pt", tmp_path)
    tensor, reason = torch.load(tmp_path / "inputs.pt")
    expected = (px.read(tmp_path / "photo.jpg")[16:240, 48:272] / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    assert np.allclose(tensor.cpu().numpy(), expected.transpose(2, 0, 1), atol=1e-5)
    assert "unsupported format" in reason


def test_a_models_batch_is_what_pillow_and_numpy_make(tmp_path, noise):
    pillow = pytest.importorskip("PIL.Image")
    (tmp_path / "photos").mkdir()
    px.write(tmp_path / "photo.jpg", noise(320, 480, 3))
    px.write(tmp_path / "photos/a.jpg", noise(512, 512))
    follow("batch.npy", tmp_path)
    mean, std = np.float32([0.485, 0.456, 0.406]), np.float32([0.229, 0.224, 0.225])
    for made, name, width in zip(
        np.load(tmp_path / "batch.npy"), ("photo.jpg", "photos/a.jpg"), (384, 256), strict=True
    ):
        resized = np.asarray(pillow.open(tmp_path / name).convert("RGB").resize((width, 256), pillow.BILINEAR))
        centre = resized[16:240, width // 2 - 112 : width // 2 + 112]
        assert np.array_equal(made, ((centre / np.float32(255) - mean) / std).transpose(2, 0, 1))


def test_an_augmented_mask_still_lies_on_its_image(tmp_path):
    random = np.random.default_rng(3)
    for folder in ("photos", "masks"):
        (tmp_path / folder).mkdir()
    for photo, mask, rows in (("photo.jpg", "photo.png", 6), ("photos/a.jpg", "a.png", 9)):
        classes = random.integers(3, size=(rows, 8), dtype=np.uint8).repeat(64, 0).repeat(64, 1)
        px.write(tmp_path / "masks" / mask, classes * 7)
        px.write(tmp_path / photo, np.eye(3, dtype=np.uint8)[classes] * 200)
    follow("training.npz", tmp_path)
    batch = np.load(tmp_path / "training.npz")
    assert set(np.unique(batch["labels"])) <= {0, 7, 14}
    assert (batch["image"].argmax(1) * 7 == batch["labels"]).mean((1, 2)).min() > 0.97


def test_a_detectors_boxes_are_cut_from_the_photograph(tmp_path, noise):
    # The letterbox divides it by 1.5 and puts 160 rows above it, so each box is 96 pixels square and needs no resizing.
    px.write(tmp_path / "photo.jpg", noise(480, 960, 3))
    follow("crops.npy", tmp_path)
    shifted = np.pad(px.read(tmp_path / "photo.jpg"), ((0, 0), (12, 0), (0, 0)), "edge")[:, :960]
    expected = shifted.reshape(5, 96, 10, 96, 3).swapaxes(1, 2).reshape(50, 96, 96, 3)
    assert np.array_equal(np.load(tmp_path / "crops.npy"), expected)


def test_only_the_intruder_moves_in_a_steadied_video(tmp_path, noise):
    tifffile = pytest.importorskip("tifffile")
    scene = noise(60, 100) // 2
    scene[:, :10] = 0
    intruder = np.zeros(scene.shape, bool)
    intruder[20:30, 40:50] = True
    scenes = [scene] * 7 + [np.where(intruder, 255, scene)]
    frames = [(each[:, number : number + 80] * 0.95**number).astype(np.uint8) for number, each in enumerate(scenes)]
    tifffile.imwrite(tmp_path / "clip.tif", np.stack(frames))
    follow("clip.tif", tmp_path)
    assert not px.read(tmp_path / "moving-6.png").any()
    assert np.array_equal(px.read(tmp_path / "moving-7.png") != 0, intruder[:, :80])


def test_sauvola_finds_ink_in_light_and_shade(tmp_path):
    ink = np.random.default_rng(3).random((100, 150)).repeat(3, 0).repeat(3, 1) < 0.15
    scan = (np.where(ink, 90, 240) * shading(300, 450)).astype(np.uint8)
    px.write(tmp_path / "scan.tif", scan)
    follow("sauvola.png", tmp_path)
    assert np.array_equal(px.read(tmp_path / "sauvola.png") == 0, ink)


def test_the_vegetation_index_is_a_ratio_of_two_bands(tmp_path):
    px.write(tmp_path / "red.tif", np.uint16([[0, 1000, 60000, 0, 9]]))
    px.write(tmp_path / "nir.tif", np.uint16([[0, 3000, 20000, 7, 0]]))
    follow("ndvi.tif", tmp_path)
    assert px.read(tmp_path / "ndvi.tif").tolist() == [[0, 0.5, -0.5, 1, -1]]
    assert px.read(tmp_path / "ndvi.png")[0, 3:].tolist() == [[253, 231, 37], [68, 1, 84]]


def test_a_green_screen_turns_clear_and_the_rest_stays(tmp_path):
    px.write(tmp_path / "studio.png", np.uint8([[[30, 220, 40], [200, 150, 120], [100, 120, 90]]]))
    follow("keyed.png", tmp_path)
    assert px.read(tmp_path / "keyed.png").tolist() == [[[30, 40, 40, 0], [200, 150, 120, 255], [100, 100, 90, 135]]]


def test_a_dim_image_fills_the_range_despite_hot_pixels(tmp_path):
    cells = np.tile(np.arange(500, 756, dtype=np.uint16), (40, 1))
    cells[3, 100:110] = 65535
    px.write(tmp_path / "cells.tif", cells)
    follow("cells.png", tmp_path)
    shown = px.read(tmp_path / "cells.png")
    assert shown.dtype == np.uint8
    assert np.abs(shown[0] - np.arange(256)).max() <= 1


def test_each_image_gets_its_own_jitter(tmp_path, noise):
    (tmp_path / "photos").mkdir()
    photo = noise(30, 40, 3)
    for name in ("photo.jpg", "photos/a.jpg"):
        px.write(tmp_path / name, photo)
    follow("jittered-", tmp_path)
    factors = np.random.default_rng(0).uniform([[0.6]] * 3 + [[-0.1]], [[1.4]] * 3 + [[0.1]], (4, 2))
    for number, (brightness, contrast, saturation, hue) in enumerate(factors.T):
        alone = px.adjust(brightness=brightness, contrast=contrast, saturation=saturation, hue=hue)
        assert np.array_equal(px.read(tmp_path / f"jittered-{number}.png"), alone(px.read(tmp_path / "photo.jpg")))


def table_in(path):
    with path.open() as file:
        return list(csv.DictReader(file))


def test_touching_nuclei_are_counted_apart(tmp_path):
    y, x = np.mgrid[:200, :300]
    centres = [(40, 40), (57, 46), (150, 30), (222, 150), (240, 150), (249, 166), (60, 160)]
    lit = np.any([np.hypot(x - cx, y - cy) < 11 for cx, cy in centres], 0)
    (tmp_path / "plate").mkdir()
    well = 500 + 4 * x + 2500 * lit + np.random.default_rng(4).normal(0, 80, lit.shape)
    px.write(tmp_path / "plate/a1.tif", well.astype(np.uint16))
    follow("nuclei.px", tmp_path)
    found = [(float(row["center_x"]), float(row["center_y"])) for row in table_in(tmp_path / "nuclei.csv")]
    assert np.abs(np.subtract(sorted(found), sorted(centres))).max() < 1.5
    assert np.array_equal(np.ptp(px.read(tmp_path / "qc/a1.png"), 2)[::10, ::10] > 0, lit[::10, ::10])


def test_a_photograph_has_the_objects_that_scikit_image_finds(tmp_path):
    skimage, ndimage = pytest.importorskip("skimage"), pytest.importorskip("scipy.ndimage")
    # The nuclei's stain, which the sample shows as blue, made bright.
    stain = skimage.img_as_uint((skimage.color.rgb2hed(skimage.data.immunohistochemistry())[..., 0] * 4).clip(0, 1))
    (tmp_path / "plate").mkdir()
    px.write(tmp_path / "plate/stain.tif", stain)
    follow("nuclei.px", tmp_path)
    flat = ndimage.white_tophat(ndimage.gaussian_filter(stain, 1, mode="nearest"), 51, mode="nearest")
    sets = skimage.measure.label(ndimage.binary_fill_holes(flat > skimage.filters.threshold_otsu(flat)))
    cells = (sets > 0) & (np.bincount(sets.ravel())[sets] >= 20)
    depth = ndimage.distance_transform_edt(cells)
    smooth = ndimage.gaussian_filter(depth, 1, mode="nearest")
    seeds = skimage.measure.label((smooth == ndimage.maximum_filter(smooth, 11)) & (smooth > 0))
    wanted = skimage.measure.regionprops(skimage.segmentation.watershed(-depth, seeds, mask=cells))
    areas = [int(row["area"]) for row in table_in(tmp_path / "nuclei.csv")]
    assert len(areas) == pytest.approx(len(wanted), rel=0.03)
    assert sum(areas) == pytest.approx(sum(each.area for each in wanted), rel=0.02)


def test_a_shifted_part_shows_only_its_defects(tmp_path):
    random = np.random.default_rng(5)
    golden = (random.random((12, 16)) < 0.4).repeat(20, 0).repeat(20, 1) * 100 + 80
    part = np.roll(golden, (1, -2), (0, 1)) + random.integers(-8, 9, golden.shape)
    part[:, -2:], part[0] = golden[:, -2:], golden[0]
    part[50:58, 100:112], part[200:203, 30:90] = 255, 0
    for name, image in {"golden": golden, "part": part}.items():
        px.write(tmp_path / f"{name}.png", image.astype(np.uint8))
    follow("defects.csv", tmp_path)
    boxes = [[int(row[name]) for name in ("x", "y", "width", "height")] for row in table_in(tmp_path / "defects.csv")]
    assert np.abs(np.subtract(boxes, [[95, 45, 22, 18], [25, 195, 70, 13]])).max() <= 2
    assert px.read(tmp_path / "defects.png")[boxes[0][1], 105].tolist() == [255, 255, 0]
