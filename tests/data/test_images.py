import urllib.error

import numpy as np
import pytest
from PIL import ExifTags, Image

from tuner import InputError
from tuner.data import load_data
from tuner.data.images import read_images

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
    assert read_images([tmp_path / name], (20, 30))[0] == pytest.approx(RAMP, abs=0.02)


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
