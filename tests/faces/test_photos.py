"""Everyday photos, strangers, and images that show no face."""

import shutil

import numpy as np
import pytest
from PIL import Image
from skimage import data as samples

from tuner import InputError, faces, load_model, predict, search
from tuner.data import load_data
from tuner.data.face_finder import find_faces
from tuner.faces.texture import _patterns

# NASA's portrait of Eileen Collins, which scikit-image ships. Her face is at the centre of this.
PORTRAIT = Image.fromarray(samples.astronaut()).convert("L").crop((115, 8, 335, 228))
SCENE = Image.fromarray(samples.coffee()).convert("L")


def pasted(size, *places, portrait=PORTRAIT):
    """Each place is the left, top and side of a portrait."""
    scene = SCENE.resize(size)
    for left, top, side in places:
        scene.paste(portrait.resize((side, side)), (left, top))
    return scene


@pytest.mark.parametrize(
    ("size", "place"),
    [((220, 220), (0, 0, 220)), ((640, 480), (400, 30, 120)), ((4000, 3000), (3000, 2500, 200))],
)
def test_a_face_is_found_wherever_it_is(size, place):
    (face,), (left, top, side) = find_faces(pasted(size, place)), place
    assert (face.x - left, face.y - top, face.size) == pytest.approx([side / 2] * 3, abs=side / 15)


def test_the_largest_comes_first_and_clutter_is_none():
    found = find_faces(pasted((700, 400), (20, 20, 190), (380, 100, 280)))
    assert [face.x > 350 for face in found] == [True, False]
    assert find_faces(SCENE) == find_faces(Image.new("L", (300, 200), 255)) == []


@pytest.fixture(scope="module")
def album(tmp_path_factory):
    """Two people, who are one portrait with and without a mark on each cheek."""
    folder, random = tmp_path_factory.mktemp("album"), np.random.default_rng(0)
    marked = np.array(PORTRAIT)
    marked[112:128:3, 80:95] = marked[112:128:3, 125:140] = 150
    for name, portrait in (("ann", PORTRAIT), ("bea", Image.fromarray(marked))):
        (folder / "photos" / name).mkdir(parents=True)
        for number in range(6):
            place = *random.integers(0, 80, 2).tolist(), int(random.integers(180, 240))
            pasted((360, 320), place, portrait=portrait).save(
                folder / f"photos/{name}/{number}.png"
            )
    SCENE.resize((200, 150)).save(folder / "photos/ann/cup.png")
    return folder, search(folder / "photos", trials=6, out=folder / "run", report=False)


def test_photos_are_cropped_in_a_search_and_in_predict(album):
    folder, result = album
    assert result["test_score"] == 1 and result["n_train"] + result["n_test"] == 12
    assert "no face was found in 1 image(s): 'ann/cup.png'" in result["notices"]
    shutil.copytree(folder / "photos", folder / "new")
    pasted((700, 400), (20, 20, 190), (380, 100, 280)).save(folder / "new/ann/both.png")
    table = predict(folder / "run", folder / "new").set_index("id")
    assert table.loc["ann/both.png", ["prediction", "note"]].tolist() == [
        "ann",
        "the largest of 2 faces",
    ]
    assert table.loc["ann/cup.png"].dropna().tolist() == ["no face was found"]
    assert (table.attrs["score"], table.attrs["n_scored"]) == (1, 13)


def test_finding_faces_can_be_refused_or_asked_for(album, tmp_path, draw_people):
    assert load_data(album[0] / "photos", find_faces=False).X.shape == (13, 114, 128)
    with pytest.raises(InputError, match="no face was found in 30"):
        load_data(draw_people(tmp_path, size=(20, 20)), find_faces=True)


def test_strangers_and_blank_images_get_no_name_and_a_person_can_be_added(
    tmp_path, draw_people, cli
):
    draw_people(tmp_path / "all", people=12)
    shutil.copytree("all", "known", ignore=shutil.ignore_patterns("p9", "p10", "p11"))
    search("known", trials=8, out="run", report=False)
    Image.new("L", (31, 40), 255).save("all/blank.png")
    table = predict("run", "all", min_confidence=0.5).set_index("id")
    is_known = table.index.str.match("p[0-8]/")
    assert table["prediction"].notna().tolist() == is_known.tolist()
    assert (
        table["note"]["blank.png"] == "the image is blank"
        and "none of" in table["note"]["p9/1.png"]
    )
    assert (
        cli("search", "all", "--from", "run", "--trials", 1, "--out", "more", "--no-report")[0] == 0
    )
    assert predict("more", "all/p9", min_confidence=0.5)["prediction"].tolist() == ["p9"] * 6


def test_images_whose_mirror_is_another_class_and_a_blank_class(tmp_path):
    random = np.random.default_rng(0)
    for name, turn in (("rising", np.asarray), ("falling", np.fliplr), ("empty", np.zeros_like)):
        (tmp_path / "lines" / name).mkdir(parents=True)
        for number in range(10):
            stripes = np.sin(np.add.outer(np.arange(32), np.arange(32)) * random.uniform(0.6, 0.9))
            pixels = turn(90 * stripes + random.normal(0, 5, (32, 32))) + 120 + number
            Image.fromarray(pixels.astype(np.uint8)).save(tmp_path / f"lines/{name}/{number}.png")
    result = search(tmp_path / "lines", trials=12, out=tmp_path / "run", report=False)
    assert result["test_score"] == 1 and result["best_params"]["flip"] is False
    assert (
        predict(tmp_path / "run", tmp_path / "lines/empty")["prediction"].tolist() == ["empty"] * 10
    )


def test_copies_stay_inside_their_fold(tmp_path):
    """Labels without meaning can be told only from a copy of the very image."""
    random = np.random.default_rng(0)
    for number in range(80):
        (tmp_path / f"noise/{number % 4}").mkdir(parents=True, exist_ok=True)
        look = Image.fromarray(random.integers(256, size=(8, 8), dtype=np.uint8)).resize((32, 32))
        look.save(tmp_path / f"noise/{number % 4}/{number}.png")
    result = search(tmp_path / "noise", trials=2, out=tmp_path / "run", report=False)
    assert result["cv_score"] < 0.45
    assert load_model(tmp_path / "run")[-1].support_.max() > 2 * result["n_train"]


def test_copies_are_mirrored_and_shifted_and_bounded():
    images = np.random.default_rng(0).random((3, 10, 12))
    X, y = faces.ImageCopies().fit_resample(images, list("abc"))
    assert "".join(y) == "abc" * 4 and (X[3:6] == images[:, :, ::-1]).all()
    assert (X[6:9, 1:, 1:] == images[:, :-1, :-1]).all()
    assert len(faces.ImageCopies(most_images=7).fit_resample(images, list("abc"))[0]) == 7


def test_patterns_count_the_changes_round_the_circle():
    images = np.random.default_rng(0).random((2000, 3, 3), np.float32)
    rows, columns = [1, 2, 2, 2, 1, 0, 0, 0], [2, 2, 1, 0, 0, 0, 1, 2]
    bits = images[:, rows, columns] >= images[:, 1:2, 1]
    is_uniform = (bits != np.roll(bits, 1, axis=1)).sum(axis=1) <= 2
    codes = _patterns(images, 1)[:, 1, 1]
    assert ((codes < 58) == is_uniform).all()
    assert len(set(codes[is_uniform])) == len(np.unique(bits[is_uniform], axis=0))


def test_a_blend_turns_strangers_away_too(tmp_path, draw_people):
    draw_people(tmp_path / "all", people=8)
    shutil.copytree(tmp_path / "all", tmp_path / "known", ignore=shutil.ignore_patterns("p7"))
    search(tmp_path / "known", trials=12, ensemble=4, out=tmp_path / "run", report=False)
    table = predict(tmp_path / "run", tmp_path / "all", min_confidence=0.5)
    assert table["prediction"].isna().tolist() == [False] * 42 + [True] * 6
    assert "'p7', unknown to the model" in table.attrs["notes"][0]


def test_going_on_keeps_the_way_of_reading(album, run):
    whole = run(album[0] / "photos", "whole", find_faces=False, trials=1)
    assert run(album[0] / "photos", from_=whole["run"], trials=1)["n_features"] == 114 * 128
