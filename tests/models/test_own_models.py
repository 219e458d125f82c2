"""Other libraries' models, and scikit-learn's objects as options of `search`."""

import json
import sys

import numpy as np
import pandas as pd
import pytest
from imblearn.over_sampling import SMOTE
from imblearn.pipeline import make_pipeline as make_sampling_pipeline
from lightgbm import LGBMClassifier
from sklearn.datasets import load_wine
from sklearn.metrics import fbeta_score, make_scorer
from sklearn.model_selection import KFold, PredefinedSplit, ShuffleSplit, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from tuner import AdaptiveGASearchCV, InputError, KernelSVC, load_model, predict
from tuner.preprocessing import TableEncoder

X, y = load_wine(return_X_y=True)


def training_rows(run):
    return pd.read_csv(run / "folds.csv")


def test_xgboost_takes_word_labels(run, space_file, patients, tmp_path):
    space = space_file('model = "xgboost:XGBClassifier"\n[parameters]\nmax_depth = [2, 3]')
    assert run(patients, space=space, jobs=1)["test_score"] > 0.75
    assert set(predict(tmp_path / "run", patients, trust=True)["prediction"]) == {"ill", "well"}


@pytest.mark.parametrize("jobs", [1, 2])
def test_lightgbm_takes_verbose_and_its_log_stays_out_of_the_result(start, space_file, jobs):
    space = space_file(
        'model = "lightgbm:LGBMClassifier"\n[parameters]\nverbose = 1\nn_estimators = [3, 5]'
    )
    arguments = ["wine", "--space", space, "--jobs", jobs, "--json", "--no-report"]
    out, notices = start("-m", "tuner", "search", *arguments).communicate()
    assert json.loads(out)["trial_counts"] == {"ok": 2} and "[LightGBM]" in notices


def test_lightgbm_gets_one_thread_in_a_trial():
    def threads(model, X, y):
        return model.booster_.params["num_threads"]

    model = LGBMClassifier(verbose=-1)
    assert (
        AdaptiveGASearchCV(model, {"n_estimators": [2]}, scoring=threads).fit(X, y).best_score_ == 1
    )


def test_smote_resamples_training_rows_only(run, space_file, patients, tmp_path):
    space = space_file('steps = ["imblearn.over_sampling:SMOTE"]\n[parameters]\nk_neighbors = [3]')
    result, folds = run(patients, space=space), training_rows(tmp_path / "run")
    rows, labels = patients.drop(columns="label").iloc[folds["id"]], patients["label"][folds["id"]]
    oracle = make_sampling_pipeline(
        TableEncoder(), SMOTE(k_neighbors=3, random_state=0), KernelSVC()
    )
    scores = cross_val_score(oracle, rows, labels, cv=PredefinedSplit(folds["fold"]))
    assert result["cv_score"] == pytest.approx(scores.mean())
    saved = load_model(tmp_path / "run", trust=True)
    assert saved.decision_function(rows) == pytest.approx(
        oracle.fit(rows, labels).decision_function(rows)
    )


def test_an_estimator_a_splitter_and_a_scorer(run, tmp_path):
    model = make_pipeline(StandardScaler(), KNeighborsClassifier())
    options = {
        "cv": ShuffleSplit(3, test_size=0.4, random_state=0),
        "scoring": make_scorer(fbeta_score, beta=2, average="macro"),
    }
    result = run(
        (X, y), space=(model, {"kneighborsclassifier__n_neighbors": [1, 5]}), jobs=1, **options
    )
    rows = training_rows(tmp_path / "run")["id"]
    scores = cross_val_score(model.set_params(**result["best_params"]), X[rows], y[rows], **options)
    assert result["cv_score"] == pytest.approx(scores.mean()) and result["test_score"] > 0.85
    assert predict(tmp_path / "run", (X, y), trust=True).attrs["score"] > 0.9


def test_a_scorer_may_look_into_the_pipeline(run):
    def few_components(model, X, y):
        return -len(model["pca"].components_)

    result = run((X, y), space="gaussian", scoring=few_components)
    assert result["test_score"] == result["cv_score"] == -result["best_params"]["n_components"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"kernel": ["linear", "rbf"]}, "no option 'kernel'"),
        ({"cv": "five"}, "--cv must be a whole number"),
        ({"cv": KFold(3), "groups": "site"}, "a group on both sides"),
        ({"scoring": ["f1", "recall"]}, "unknown scoring"),
        ({"space": {"C": [1]}}, "a space is a name"),
    ],
)
@pytest.mark.filterwarnings("ignore:The groups parameter")
def test_other_objects_get_one_line(run, patients, options, message):
    with pytest.raises(InputError, match=message):
        run(patients.assign(site=np.arange(160) % 20), **options)


def test_a_module_beside_the_space_file_reaches_workers_and_leaves_the_path_alone(
    run, space_file, tmp_path
):
    (tmp_path / "beside.py").write_text("from sklearn.svm import SVC\nclass Mine(SVC): pass")
    before = list(sys.path)
    result = run(
        "iris", space=space_file('model = "beside:Mine"\n[parameters]\nC = [1, 2]'), jobs=2
    )
    assert result["trial_counts"] == {"ok": 2} and sys.path == before
