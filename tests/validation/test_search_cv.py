"""GridSearchCV and cross_val_score are the oracles."""

import pickle

import numpy as np
import pandas as pd
import pyarrow
import pytest
import sklearn
from scipy import sparse, stats
from sklearn.base import clone
from sklearn.datasets import load_diabetes, load_wine
from sklearn.decomposition import PCA, TruncatedSVD
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, cross_val_score
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import parametrize_with_checks

from tuner import (
    AdaptiveGASearchCV,
    InputError,
    Integer,
    KernelSVC,
    KernelSVR,
    Real,
    UnitDistanceScaler,
)
from tuner.preprocessing import PrincipalComponents

X, y = load_wine(return_X_y=True)
WEIGHTS, GROUPS = np.random.default_rng(0).uniform(0.1, 5, len(y)), np.arange(len(y)) % 17
C = Real(0.01, 100, log=True)


def pipeline(model, *more, **pca):
    steps = [("scale", StandardScaler()), ("pca", PCA(**{"svd_solver": "full"} | pca))]
    return Pipeline([*steps, *more, ("model", model)])


def assert_equals_grid_search(estimator, space, X, y, fit_params=None, **options):
    ours = AdaptiveGASearchCV(estimator, space, n_trials=8, random_state=0, **options)
    ours.fit(X, y, **fit_params or {})
    grid = [
        {name: [value] for name, value in params.items()} for params in ours.cv_results_["params"]
    ]
    theirs = GridSearchCV(estimator, grid, **options).fit(X, y, **fit_params or {})
    assert ours.cv_results_.keys() == theirs.cv_results_.keys()
    for name, column in theirs.cv_results_.items():
        if name.startswith(("split", "mean_te", "mean_tr", "std_te")):
            assert ours.cv_results_[name] == pytest.approx(column, abs=1e-9), name
    assert ours.best_score_ == pytest.approx(theirs.best_score_)
    return ours


@pytest.mark.parametrize("model", [SVC(), KernelSVC()])
@pytest.mark.parametrize("more", [(), [("unit", UnitDistanceScaler())]])
@pytest.mark.parametrize("scoring", [None, "balanced_accuracy", "f1_macro"])
def test_classifiers(model, more, scoring):
    space = {"pca__n_components": Integer(1, 13), "model__C": C}
    assert_equals_grid_search(pipeline(model, *more), space, X, y, scoring=scoring)


def test_a_regressor_with_scipy_ranges_and_whitening():
    space = {"pca__n_components": stats.randint(1, 10), "model__alpha": stats.loguniform(0.01, 100)}
    assert_equals_grid_search(
        pipeline(Ridge(), whiten=True), space, *load_diabetes(return_X_y=True)
    )


@pytest.mark.parametrize("model", [SVC(), KernelSVC()])
@pytest.mark.parametrize("scoring", [None, "balanced_accuracy"])
def test_groups_and_weights(model, scoring):
    scaled, params = (
        StandardScaler().fit_transform(X[:, :3]),
        {"groups": GROUPS, "sample_weight": WEIGHTS},
    )
    assert_equals_grid_search(model, {"C": C}, scaled, y, params, cv=GroupKFold(4), scoring=scoring)


def test_fit_parameters_for_a_step():
    params = {"model__sample_weight": WEIGHTS, "scale__sample_weight": WEIGHTS}
    assert_equals_grid_search(pipeline(KernelSVC(), n_components=2), {"model__C": C}, X, y, params)


def test_metadata_routing():
    with sklearn.config_context(enable_metadata_routing=True):
        model = SVC().set_fit_request(sample_weight=True).set_score_request(sample_weight=False)
        params = {"groups": GROUPS, "sample_weight": WEIGHTS}
        assert_equals_grid_search(model, {"C": C}, X, y, params, cv=GroupKFold(3))


def test_several_metrics_and_a_scorer_that_looks_inside():
    scoring = {"f1": "f1_macro", "kept": lambda model, X, y: model["pca"].explained_variance_.sum()}
    space = {"pca__n_components": Integer(1, 13), "model__C": C}
    options = {"scoring": scoring, "refit": "f1", "return_train_score": True}
    assert_equals_grid_search(pipeline(KernelSVC()), space, X, y, **options)


def test_steps_as_choices_and_a_list_of_dicts():
    space = [
        {"pca": ["passthrough"], "model": [SVC(), KernelSVC()], "model__C": [1, 10]},
        {"pca__n_components": [2, 0.9], "model": [LogisticRegression()]},
    ]
    assert len(assert_equals_grid_search(pipeline(SVC()), space, X, y).trials_) == 6


def test_frames_sparse_input_clone_and_pickle():
    frame = pd.DataFrame(X, index=np.arange(len(X))[::-1]).add_prefix("c")
    search = assert_equals_grid_search(pipeline(KernelSVC()), {"model__C": C}, frame, pd.Series(y))
    again = pickle.loads(pickle.dumps(clone(search).fit(frame, y)))
    assert (again.predict(frame) == search.predict(frame)).all()
    model = make_pipeline(TruncatedSVD(random_state=0), SVC())
    assert_equals_grid_search(model, {"truncatedsvd__n_components": [2, 5]}, sparse.csr_array(X), y)


def test_nested_around_a_precomputed_kernel():
    scaled = StandardScaler().fit_transform(X)
    searches = [
        AdaptiveGASearchCV(SVC(kernel=k), {"C": [0.001, 1]}) for k in ("precomputed", "linear")
    ]
    assert cross_val_score(searches[0], scaled @ scaled.T, y) == pytest.approx(
        cross_val_score(searches[1], scaled, y)
    )


@pytest.mark.parametrize("as_generator", [False, True])
def test_every_candidate_sees_the_same_folds(as_generator):
    splitter = KFold(4, shuffle=True, random_state=np.random.RandomState(0))
    cv = splitter.split(X) if as_generator else splitter
    search = AdaptiveGASearchCV(SVC(), {"cache_size": Real(50, 60)}, n_trials=35, cv=cv).fit(X, y)
    assert len(search.trials_.filter(like="fold_").drop_duplicates()) == 1


def test_components_are_cut_to_the_smallest_fold():
    wide, labels = np.random.default_rng(0).normal(size=(30, 100)), np.arange(30) % 2
    search = AdaptiveGASearchCV(
        pipeline(SVC(), svd_solver="auto"), {"pca__n_components": Integer(1, 30)}
    )
    with pytest.warns(UserWarning, match="up to 24"):
        search.fit(wide, labels)
    assert sorted(search.trials_.query("status == 'ok'")["param_pca__n_components"]) == list(
        range(1, 25)
    )


@pytest.mark.parametrize(("solver", "n_fits"), [("auto", 5), ("randomized", 15)])
def test_one_pca_per_fold_on_training_rows_only(monkeypatch, solver, n_fits):
    sizes, fit = [], PCA.fit_transform
    monkeypatch.setattr(
        PCA, "fit_transform", lambda pca, X, y=None: sizes.append(len(X)) or fit(pca, X)
    )
    space = {"pca__n_components": [2, 3, 4], "model__C": [1, 10, 100]}
    AdaptiveGASearchCV(pipeline(SVC(), svd_solver=solver), space, refit=False).fit(X, y)
    assert len(sizes) == n_fits and set(sizes) == {142, 143}


def test_failures_are_logged_and_rank_last():
    with pytest.warns(RuntimeWarning, match="1 of 2 trials failed"):
        search = AdaptiveGASearchCV(SVC(), {"C": [-1, 1]}).fit(X, y)
    assert search.best_params_ == {"C": 1} and sorted(search.cv_results_["rank_test_score"]) == [
        1,
        2,
    ]
    with pytest.raises(InputError, match="Invalid parameter 'gama'"):
        AdaptiveGASearchCV(SVC(), {"gama": [1]}).fit(X, y)


def test_resume_refuses_other_data(tmp_path):
    search = AdaptiveGASearchCV(SVC(), {"C": C}, n_trials=5, out=tmp_path, resume=True)
    first = search.fit(X, y).cv_results_["mean_fit_time"]
    assert (search.fit(X, y).cv_results_["mean_fit_time"] == first).all()
    with pytest.raises(InputError, match="the data changed"):
        search.fit(X + 1, y)


@parametrize_with_checks(
    [
        AdaptiveGASearchCV(model, {name: [0.1, 1.0]}, cv=2, random_state=0)
        for model, name in ((LogisticRegression(), "C"), (KernelSVC(), "C"), (Ridge(), "alpha"))
    ],
    expected_failed_checks=lambda _: {"check_supervised_y_2d": "waived for RandomizedSearchCV too"},
    xfail_strict=False,
)
@pytest.mark.filterwarnings("ignore")
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_splits_given_as_masks():
    folds = np.arange(len(y)) % 3
    cv = [(folds != n, folds == n) for n in range(3)]
    assert_equals_grid_search(SVC(), {"C": C}, pd.DataFrame(X), pd.Series(y), cv=cv)


def test_subclasses_keep_their_own_behaviour():
    class WithoutFirst(PCA):
        def fit_transform(self, X, y=None):
            return super().fit_transform(X)[:, 1:]

        def transform(self, X):
            return super().transform(X)[:, 1:]

    class Timid(Pipeline):
        def predict(self, X):
            return super().predict(X).clip(max=1)

    for kind, pca in ((Pipeline, WithoutFirst()), (Timid, PCA())):
        model = kind([("pca", pca), ("model", SVC())])
        assert_equals_grid_search(model, {"pca__n_components": [2, 3, 4]}, X, y, scoring="accuracy")


def test_a_failing_second_metric_does_not_change_the_winner():
    scoring = {"first": "accuracy", "second": lambda model, X, y: 1 / (10 - model.C)}
    search = AdaptiveGASearchCV(SVC(), {"C": [0.01, 10]}, scoring=scoring, refit="first")
    with pytest.warns(UserWarning, match="test_second failed"):
        assert search.fit(X, y).best_params_ == {"C": 10}


def test_a_scorer_that_returns_a_dict_is_followed_by_its_first_entry():
    def scoring(model, X, y):
        return {"right": model.score(X, y), "small": -model.C}

    search = AdaptiveGASearchCV(SVC(), {"C": [0.01, 10]}, scoring=scoring, refit=False)
    assert search.fit(X, y).best_params_ == {"C": 10}


def test_a_frozen_step_is_applied():
    model = make_pipeline(FrozenEstimator(StandardScaler().fit(X)), SVC())
    assert assert_equals_grid_search(model, {"svc__C": [1, 10]}, X, y).best_score_ > 0.95


def test_weights_that_a_scorer_cannot_take_give_a_warning():
    search = AdaptiveGASearchCV(SVC(), {"C": [1]}, scoring=lambda model, X, y: model.score(X, y))
    with pytest.warns(UserWarning, match="takes no sample_weight"):
        search.fit(X, y, sample_weight=WEIGHTS)


def test_trials_and_refit_both_take_sparse_rows():
    codes = np.random.default_rng(0).integers(0, 20, (200, 2))
    model = make_pipeline(OneHotEncoder(), UnitDistanceScaler(), KernelSVC())
    search = assert_equals_grid_search(model, {"kernelsvc__C": C}, codes, codes[:, 0] % 2)
    assert search.score(codes, codes[:, 0] % 2) > 0.9


@pytest.mark.parametrize(
    ("space", "targets", "message"),
    [
        ({"C": [1, 10]}, np.eye(3, dtype=int)[y], "^y should be a 1d array"),
        ({"kernel": ["linear", "rbf"]}, y, "^kernel must be .*rbf is our gaussian"),
    ],
)
def test_what_no_trial_could_take_is_refused_first(space, targets, message):
    with pytest.raises(InputError, match=message):
        AdaptiveGASearchCV(KernelSVC(), space).fit(X, targets)


def test_an_arrow_table():
    table = pyarrow.Table.from_pandas(pd.DataFrame(X).add_prefix("c"))
    assert_equals_grid_search(pipeline(KernelSVC()), {"model__C": C}, table, y)


def test_a_pipeline_that_ends_in_passthrough():
    def scoring(model, X, y):
        return model.transform(X).var()

    space = {"pca__n_components": [1, 2, 3]}
    assert_equals_grid_search(pipeline("passthrough"), space, X, y, scoring=scoring)


def test_a_routing_alias_that_looks_like_a_step():
    with sklearn.config_context(enable_metadata_routing=True):
        svm = SVC().set_fit_request(sample_weight="m__w").set_score_request(sample_weight=False)
        model = Pipeline([("pca", PCA()), ("m", svm)])
        assert_equals_grid_search(model, {"m__C": C}, X, y, {"m__w": WEIGHTS}, scoring="f1_macro")


def test_our_pca_gives_frames_when_asked():
    model = make_pipeline(PrincipalComponents(), KernelSVC()).set_output(transform="pandas")
    search = assert_equals_grid_search(
        model, {"principalcomponents__n_components": [2, 3]}, X, y, scoring="f1_macro"
    )
    assert search.best_estimator_[0].transform(X).columns[0] == "principalcomponents0"


@pytest.mark.parametrize("scoring", [None, "neg_mean_absolute_error"])
def test_our_regressor(scoring):
    model = pipeline(KernelSVR(scale_target=True), ("unit", UnitDistanceScaler()))
    space = {"pca__n_components": Integer(2, 10), "model__C": C}
    assert_equals_grid_search(model, space, *load_diabetes(return_X_y=True), scoring=scoring)


def test_a_pca_of_sparse_rows_and_one_that_keeps_all():
    model, space = make_pipeline(PCA(), SVC()), {"pca__n_components": [2, 5, None]}
    for rows in (X, sparse.csr_array(X)):
        assert_equals_grid_search(model, space, rows, y)
