import numpy as np
import pytest
from scipy.stats import rankdata
from sklearn.decomposition import PCA
from sklearn.metrics import adjusted_rand_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

from tuner import KernelSVC, faces, predict, search
from tuner.data import load_data
from tuner.kernels import Gaussian, ImprovedGaussian
from tuner.preprocessing import RangeScaler

IMAGES, PEOPLE = np.random.default_rng(0).uniform(size=(40, 12, 9)), np.arange(40) % 5


def test_eigenfaces_equal_pca_and_nearest_neighbour():
    ours = faces.Eigenfaces(6).fit(IMAGES[:25], PEOPLE[:25])
    rows = IMAGES.reshape(40, -1)
    theirs = make_pipeline(PCA(6), KNeighborsClassifier(1)).fit(rows[:25], PEOPLE[:25])
    assert (ours.predict(IMAGES) == theirs.predict(rows)).all()
    assert (ours.margins(IMAGES).argmax(axis=1) == theirs.predict(rows)).all()
    assert faces.Eigenfaces().fit(IMAGES).reconstruct(IMAGES) == pytest.approx(IMAGES)


@pytest.mark.parametrize(
    ("mode", "expected"),
    [("left", [1, 2, 4, 2, 1]), ("right", [9, 8, 4, 8, 9]), ("average", [5, 5, 4, 5, 5])],
)
def test_mirrors_at_an_odd_width(mode, expected):
    assert faces.MirrorSymmetry(mode).transform([[[1.0, 2, 4, 8, 9]]]).ravel().tolist() == expected


def test_equalised_levels_are_ranks():
    image = IMAGES[0] ** 0.5
    assert faces.HistogramEqualizer().transform([image]).ravel() == pytest.approx(
        rankdata(image) / image.size, abs=0.03
    )


@pytest.mark.parametrize("background", [0, 1])
def test_the_common_region_is_the_overlap(background):
    images = np.full((2, 6, 30), background, float)
    images[0, :, 5:20] = images[1, :, 10:25] = 0.5
    region = faces.CommonRegion(1).fit(images)
    assert np.flatnonzero(region.mask_[3]).tolist() == list(range(9, 21))  # an edge is two wide
    assert region.transform(images).shape == (2, 6, 12)


def test_blocks_follow_light_and_not_identity():
    is_lit = np.arange(40) % 2
    images = 3 * IMAGES[PEOPLE] + is_lit[:, None, None] * np.linspace(0, 1, 9) + 0.05 * IMAGES
    assert adjusted_rand_score(faces.BlockPCA(2).fit(images, PEOPLE).blocks_, is_lit) == 1


def test_full_blocks_give_the_distances_between_pixels():
    model = faces.BlockPCA().fit(IMAGES[:25], PEOPLE[:25], blocks=["a"] * 5 + ["b"] * 20)
    expected = faces.NearestFace().fit(IMAGES[:25], PEOPLE[:25]).class_distances(IMAGES[25:])
    assert model.class_distances(IMAGES[25:]) == pytest.approx(expected)


def test_patterns_ignore_brightness_and_each_cell_has_unit_length():
    features = make_pipeline(faces.LocalBinaryPatterns(1), faces.GridHistograms(3, 2))
    rows = features.fit_transform(IMAGES)
    assert np.linalg.norm(rows.reshape(40, 6, 59), axis=2) == pytest.approx(1)
    assert np.abs(features.fit_transform(IMAGES / 2) - rows).mean() < 1e-4


@pytest.mark.parametrize(
    ("space", "look"),
    [
        (None, {"each": 2, "people": 8}),
        (None, {"size": (200, 260), "suffix": ".jpg", "background": 250}),
        ("eigenfaces", {}),
        ("mirror_pca", {}),
        ("block_pca", {"background": 250}),
        ("improved_gaussian", {}),
    ],
)
def test_any_folder_of_portraits(tmp_path, draw_people, space, look):
    folder = draw_people(tmp_path / "people", **look)
    assert (
        search(folder, space=space, trials=12, jobs=1, out=tmp_path / "run", report=False)[
            "test_score"
        ]
        == 1
    )
    photo = next((folder / "p3").iterdir())
    assert predict(tmp_path / "run", photo)["prediction"].tolist() == ["p3"]
    assert predict(tmp_path / "run", folder).attrs["score"] == 1


LOCAL_PATTERNS = """
steps = ["patterns", "histograms", "unit_distance"]
parameters = { radius = { low = 1, high = 4 }, grid_rows = [2, 3], C = { low = 1.0, high = 9.0 } }
"""


def test_patterns_are_found_once_per_radius(tmp_path, draw_people, monkeypatch, space_file):
    radii, find = [], faces.LocalBinaryPatterns.transform

    def find_and_count(step, images):
        if len(images) > 1:  # a single example only measures the number of features
            radii.append(step.radius)
        return find(step, images)

    monkeypatch.setattr(faces.LocalBinaryPatterns, "transform", find_and_count)
    seen = []
    search(
        draw_people(tmp_path / "p"),
        space=space_file(LOCAL_PATTERNS),
        trials=40,
        out=tmp_path / "run",
        report=False,
        callback=lambda _: seen.append(radii[:]),
    )
    assert sorted(seen[-1]) == [1, 2, 3, 4]


@pytest.mark.parametrize(
    ("people", "improved", "gaussian", "nearest"),
    [
        (20, [92, 98, 95], [55, 83, 92, 95, 95], 95),
        (40, [85.5, 87.5, 89], [51.5, 84.5, 87, 87, 89], 88.5),
    ],
)
def test_reference_values_on_orl(real_data, people, improved, gaussian, nearest):
    data = load_data(real_data / "orl").take(np.arange(10 * people))
    is_early = np.arange(len(data)) % 10 < 5

    def accuracy(count, *steps):
        model = make_pipeline(faces.Eigenfaces(count), *steps).fit(
            data.X[is_early], data.y[is_early]
        )
        return 100 * model.score(data.X[~is_early], data.y[~is_early])

    paper = KernelSVC(ImprovedGaussian(0.73082, 30.2649), C=364.416)
    found = [accuracy(count, RangeScaler(), paper) for count in (20, 40, 54)]
    found += [accuracy(54, KernelSVC(Gaussian(sigma), C=95)) for sigma in (3, 5, 7, 8, 12)]
    assert [*found, accuracy(54)] == pytest.approx(
        [*improved, *gaussian, nearest], abs=20.01 / people
    )
