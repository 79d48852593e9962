"""Tables in files, alone and gathered from many pages and inputs, and labels in files."""

import csv
import json

import numpy as np
import pytest
from formulas import assert_same

import pixlane as px

COLUMNS = "label,area,x,y,width,height,center_x,center_y,major,minor,angle"


def dots(count):
    mask = np.zeros((3, 2 * count + 1), np.uint8)
    mask[1, 1::2] = 255
    return mask


def rows_of(path, *columns):
    with path.open(newline="") as file:
        return [tuple(row[name] for name in columns) for row in csv.DictReader(file)]


def test_no_objects_give_a_header_and_no_rows(tmp_path, pixlane):
    px.write(tmp_path / "a.png", dots(0))
    assert pixlane("label | regions", "a.png", "-o", "-") == COLUMNS + "\n"
    assert pixlane("label | regions", ".", "-o", "-") == f"file,page,{COLUMNS}\n"
    pixlane("label | regions", "a.png", "-o", "a.json")
    assert json.loads((tmp_path / "a.json").read_text()) == {name: [] for name in COLUMNS.split(",")}


def test_a_table_gathers_files_and_pages_in_their_order(tmp_path, pixlane):
    counts = {"z.tif": [2, 0, 3000], **{f"{index}.png": [index % 4] for index in range(30, 0, -1)}}
    for name, own in counts.items():
        px.write(tmp_path / name, [dots(count) for count in own])
    wanted = [
        (name, page + 1, label + 1)
        for name, own in counts.items()
        for page, count in enumerate(own)
        for label in range(count)
    ]
    text = "labels = label; table = labels | regions; picture = overlay(labels); output(table, picture)"
    pixlane(text, *counts, "-o", "table=all.csv", "-o", "picture=qc/{stem}.tif")
    assert rows_of(tmp_path / "all.csv", "file", "page", "label") == [tuple(map(str, row)) for row in wanted]
    assert len(px.read_pages(tmp_path / "qc/z.tif")) == 3

    # A resumed run has the rows of the pictures that it keeps.
    before = (tmp_path / "qc/z.tif").stat().st_mtime_ns
    pixlane(text, *counts, "-o", "table=all.json", "-o", "picture=qc/{stem}.tif", "--skip-existing")
    table = json.loads((tmp_path / "all.json").read_text())
    assert list(zip(table["file"], table["page"], table["label"], strict=True)) == wanted
    assert (tmp_path / "qc/z.tif").stat().st_mtime_ns == before

    pixlane("label | regions", "z.tif", "3.png", "-o", "{stem}.csv")
    assert rows_of(tmp_path / "z.csv", "page")[:3] == [("1",), ("1",), ("3",)]
    assert (tmp_path / "3.csv").read_text().startswith(COLUMNS)


def test_statistics_and_histograms_are_gathered_too(tmp_path, pixlane):
    px.write(tmp_path / "a.png", np.full((2, 2), 7, np.uint8))
    px.write(tmp_path / "b.png", np.full((2, 3, 3), [1, 2, 3], np.uint8))
    pixlane("statistics", "a.png", "b.png", "-o", "s.csv")
    rows = rows_of(tmp_path / "s.csv", "file", "page", "statistic", "gray", "blue")
    assert rows[2::4] == [("a.png", "1", "mean", "7", ""), ("b.png", "1", "mean", "", "3")]
    pixlane("histogram", "a.png", "b.png", "-o", "h.csv")
    rows = rows_of(tmp_path / "h.csv", "file", "gray", "green")
    assert (len(rows), rows[7], rows[256 + 2]) == (512, ("a.png", "4", ""), ("b.png", "", "6"))


def test_a_files_name_stays_text(tmp_path, pixlane):
    risky = ["=1+1.png", "+1.png", "@a.png", "1.5", "2026-01-02"]
    plain = ['a,"b".png', "a;=1.png", "two\nlines.png", "größe.png"]
    for name in risky + plain:
        (tmp_path / name).write_bytes(px.encode(dots(1), "png"))
    pixlane("label | regions", *risky, *plain, "-o", "all.csv")
    assert [name for (name,) in rows_of(tmp_path / "all.csv", "file")] == ["./" + name for name in risky] + plain
    assert '"a;=1.png"' in (tmp_path / "all.csv").read_text()
    pixlane("label | regions", *risky, *plain, "-o", "all.json")
    assert json.loads((tmp_path / "all.json").read_text())["file"] == risky + plain


def test_a_bad_file_costs_only_its_own_rows(tmp_path, pixlane):
    px.write(tmp_path / "a.png", dots(1))
    px.write(tmp_path / "colour.png", np.zeros((2, 2, 3), np.uint8))
    (tmp_path / "empty.png").touch()
    said = pixlane("label | regions", "colour.png", "empty.png", "a.png", "-o", "all.csv", status=1)
    assert "colour.png" in said
    assert "empty.png" in said
    assert rows_of(tmp_path / "all.csv", "file") == [("a.png",)]


def test_dask_cannot_gather(tmp_path):
    chunked = pytest.importorskip("pixlane.dask")
    for name in "ab":
        px.write(tmp_path / f"{name}.png", dots(1))
    with pytest.raises(px.Error, match="stem"):
        chunked.map_files("label | regions", tmp_path / "*.png", tmp_path / "all.csv")


def test_a_dict_is_written_as_the_command_writes_its_table(tmp_path, pixlane, noise):
    px.write(tmp_path / "a.png", noise(30, 40))
    text = "threshold(200) | label | regions(input)"
    for name in ("t.csv", "t.json"):
        pixlane(text, "a.png", "-o", name)
        px.write(tmp_path / f"own-{name}", px.run(text, tmp_path / "a.png"))
        assert (tmp_path / f"own-{name}").read_text() == (tmp_path / name).read_text()
    with pytest.raises(px.Error, match="a column's name"):
        px.write(tmp_path / "none.csv", {"=a,b": [1, 2]})
    with pytest.raises(px.ImageError, match="equally long"):
        px.write(tmp_path / "none.csv", {"a": [1], "b": [1, 2]})


@pytest.mark.parametrize("suffix", ["npy", "tif"])
def test_labels_go_through_files_exactly_when_their_type_is_asked_for(suffix, tmp_path, pixlane):
    labels = np.int32([[0, 2**24 + 1, 2**31 - 1]])
    px.write(tmp_path / f"a.{suffix}", labels)
    assert_same(px.read(tmp_path / f"a.{suffix}", type="i32"), labels)
    with pytest.raises(px.FileError, match=r"16777217.*i32"):
        px.read(tmp_path / f"a.{suffix}")
    pixlane("flip(x)", f"a.{suffix}", "--type", "i32", "-o", "b.npy")
    assert_same(np.load(tmp_path / "b.npy"), labels[:, ::-1])
    pixlane("regions", f"a.{suffix}", "--type", "i32", "-o", "a.csv")
    assert rows_of(tmp_path / "a.csv", "label") == [("16777217",), ("2147483647",)]


def test_wider_integers_are_labels_if_they_fit(tmp_path):
    assert_same(px.run("flip(x)", np.int64([[-(2**31), 2**24 + 1]])), np.int32([[2**24 + 1, -(2**31)]]))
    with pytest.raises(px.ImageError, match="2147483648"):
        px.run("flip(x)", np.int64([[2**31]]))
    np.save(tmp_path / "a.npy", np.int64([[1, 2**31]]))
    with pytest.raises(px.FileError, match="2147483648"):
        px.read(tmp_path / "a.npy", type="i32")
