import pytest

from tuner import InputError, Integer, Real, load_space, predict, search
from tuner.models.bundled import bundled_spaces


@pytest.mark.parametrize(
    "name",
    [
        n
        for n in bundled_spaces()
        if not load_space(n).needs_images and load_space(n).task == "classification"
    ],
)
def test_bundled_spaces_run(name, tmp_path):
    assert search("iris", space=name, trials=40, out=tmp_path, report=False)["cv_score"] > 0.9


def test_ranges_and_conditions():
    space = load_space("kernels")
    assert isinstance(space["n_components"], Integer) and isinstance(space["C"], Real)
    by_kernel = {p["kernel"]: set(p) for p in map(space.space.params, space.space.grid(1))}
    assert by_kernel["linear"] == {"kernel", "C", "n_components"}
    assert by_kernel["polynomial"] - by_kernel["linear"] == {"degree", "gamma"}


@pytest.mark.parametrize(
    "text",
    [
        'model = "sklearn.ensemble:RandomForestClassifier"\n'
        '[parameters]\nn_estimators = 5\nmax_depth = [2, "None"]',
        'model = "sklearn.svm:SVC"\n'
        '[parameters]\nkernel = ["linear", "laplacian"]\nsigma = [1.0, 2.0]',
        'steps = ["sklearn.preprocessing:Normalizer"]\n[parameters]\nnorm = ["l1", "l2"]\nC = 50',
        '[parameters]\nkernel = "chi_squared"\ngamma = [0.5, 1.0]',
    ],
)
def test_other_models_steps_and_kernels(tmp_path, text):
    (tmp_path / "s.toml").write_text(text)
    result = search("iris", space=tmp_path / "s.toml", jobs=1, out=tmp_path / "run", report=False)
    answers = predict(tmp_path / "run", "iris", trust="Forest" in text)  # skops distrusts trees
    assert result["cv_score"] > 0.85 and answers.attrs["score"] > 0.85 and answers.shape == (150, 5)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("modle = 1", "unknown key 'modle'"),
        ("[parameters]\nsigam = [1]", "sigam: no step.*try sigma"),
        ("[parameters]\nC = { low = 2.0, high = 1.0 }", r"C: low \(2.0\) is above high"),
        ("[parameters]\nC = { low = 0.0, high = 1.0, log = true }", "C: a log range"),
        ("[parameters]\nC = { low = 1.0, hihg = 2.0 }", "C: unknown key 'hihg'"),
        ("[parameters]\nC = { low = 1.0, high = 2.0, when = { k = 1 } }", "C: its condition.*'k'"),
        ('[parameters]\nkernel = ["gausian"]', "unknown kernel 'gausian'"),
        ('model = "nowhere:Thing"', "cannot import"),
        ('steps = ["pca"]\n[parameters]\nkernel = ["chi_squared"]', "remove the step pca"),
        ("[parameters", "Expected"),
        ("", "no parameters"),
    ],
)
def test_mistakes_are_named(tmp_path, text, message):
    (tmp_path / "s.toml").write_text(text)
    with pytest.raises(InputError, match=f"s.toml: .*{message}"):
        load_space(tmp_path / "s.toml")
