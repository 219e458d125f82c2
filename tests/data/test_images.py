import urllib.error

import numpy as np
import pytest
from PIL import ExifTags, Image

from tuner import InputError
from tuner.data import load_data, load_like
from tuner.data.images import read
from tuner.data.schema import ImageRules, Schema

RAMP = np.tile(np.linspace(0, 1, 30), (20, 1))


def grey():
    return Image.fromarray(np.rint(255 * RAMP).astype(np.uint8))


def save_sideways(path):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    grey().transpose(Image.Transpose.ROTATE_90).save(path, exif=exif, quality=98)


@pytest.mark.parametrize(
    ("name", "save"),
    [
        ("a.pgm", lambda path: grey().save(path)),
        ("a.png", lambda path: grey().convert("RGBA").save(path)),
        ("a.png", lambda path: Image.fromarray((65535 * RAMP).astype(np.uint16)).save(path)),
        ("a.pgm", lambda path: Image.fromarray((65535 * RAMP).astype(np.uint16)).save(path)),
        ("a.tif", lambda path: Image.fromarray(RAMP.astype(np.float32)).save(path)),
        (
            "a.JPG",
            lambda path: (
                grey().resize((3000, 2000), Image.Resampling.BILINEAR).convert("RGB").save(path)
            ),
        ),
        ("a.jpg", save_sideways),
    ],
)
def test_any_saving_gives_the_same_pixels(tmp_path, name, save):
    save(tmp_path / name)
    assert read([tmp_path / name], (20, 30), ImageRules()).X[0] == pytest.approx(RAMP, abs=0.02)


def test_natural_order_other_files_and_a_broken_image(tmp_path, draw_people):
    draw_people(tmp_path, people=2, each=11)
    for name in ("README", "p0/.DS_Store", "p0/Thumbs.db", "p0/._1.png", "p1/notes.txt"):
        (tmp_path / name).write_text("P1 is not an image")
    data = load_data(tmp_path)
    assert data.X.shape == (22, 40, 31) and data.ids[8:11].tolist() == [
        "p0/9.png",
        "p0/10.png",
        "p0/11.png",
    ]
    (tmp_path / "p1/3.png").write_bytes((tmp_path / "p1/3.png").read_bytes()[:200])
    with pytest.raises(InputError, match=r"p1/3\.png is a broken image"):
        load_data(tmp_path)


@pytest.mark.parametrize(
    ("names", "classes"),
    [
        (
            ["subject01.happy", "subject01.sad", "subject02.happy", "subject02.sad"],
            ["subject01", "subject02"],
        ),
        (["Ann_Lee_01.gif", "Ann_Lee_02.gif", "Bo_01.gif", "Bo_02.gif"], ["Ann_Lee", "Bo"]),
    ],
)
def test_a_flat_folder(tmp_path, names, classes):
    for name in names:
        grey().save(tmp_path / name, format="GIF")
    assert load_data(tmp_path).schema.classes == classes


def test_olivetti_offline(monkeypatch):
    def offline(**options):
        raise urllib.error.URLError("no route")

    monkeypatch.setattr("sklearn.datasets.fetch_olivetti_faces", offline)
    with pytest.raises(InputError, match="online"):
        load_data("olivetti")


def test_a_split_folder_is_not_taken_for_two_classes(tmp_path, draw_people):
    for part in ("Training", "val"):
        draw_people(tmp_path / part)
    with pytest.raises(InputError, match="split already"):
        load_data(tmp_path)


def save_two_classes(folder, save):
    for name in ("a/1", "a/2", "b/1", "b/2"):
        (folder / name).parent.mkdir(exist_ok=True)
        save(folder / f"{name}.tif", name)
    return load_data(folder)


def test_floats_have_one_scale_which_new_images_get_too(tmp_path):
    def save(path, name):
        Image.fromarray((RAMP * (1.02 if name == "b/2" else 1)).astype(np.float32)).save(path)

    data = save_two_classes(tmp_path, save)
    assert data.X.max(axis=(1, 2)) == pytest.approx([1 / 1.02] * 3 + [1])
    stored = Schema.from_layout(data.schema.layout(), {})
    assert (data.X[:1] == load_like(tmp_path / "a/1.tif", stored).X).all()


@pytest.mark.parametrize(
    ("orientation", "turn"),
    [(5, "TRANSPOSE"), (6, "ROTATE_90"), (7, "TRANSVERSE"), (8, "ROTATE_270"), (3, "ROTATE_180")],
)
def test_a_turned_tiff_is_upright(tmp_path, orientation, turn):
    turned = grey().transpose(Image.Transpose[turn])
    data = save_two_classes(
        tmp_path, lambda path, _: turned.save(path, tiffinfo={274: orientation})
    )
    assert data.X[0] == pytest.approx(RAMP, abs=0.01)


def test_further_pages_are_noticed(tmp_path):
    def save(path, name):
        grey().save(path, save_all=True, append_images=[grey()] * (name == "a/2"))

    assert save_two_classes(tmp_path, save).notes == (
        "read only the first page or frame of 1 image(s): 'a/2.tif'",
    )


def test_a_cameras_name_in_a_flat_folder_is_passed_over(tmp_path):
    for name in ("IMG_0001", "ann_1", "ann_2", "bob_1", "bob_2"):
        grey().save(tmp_path / f"{name}.png")
    data = load_data(tmp_path)
    assert data.y.tolist() == ["ann", "ann", "bob", "bob"] and "IMG_0001" in data.notes[1]
