import warnings
from dataclasses import dataclass

import numpy as np
import pytest
from joblib import parallel_config
from sklearn.datasets import load_iris, make_classification
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from tuner import AdaptiveGASearchCV, InputError, KernelSVC, Real
from tuner.kernels import DistanceKernel, Kernel, Polynomial
from tuner.validation.cache import Cache

X, y = load_iris(return_X_y=True)


@pytest.mark.parametrize(
    ("formula", "problem"),
    [
        (lambda d2, scale: 1.0, "a scalar"),
        (lambda d2, scale: d2.T, "shape"),
        (lambda d2, scale: np.sqrt(5 - scale) * np.exp(-d2), "NaN"),
    ],
)
def test_a_faulty_kernel_is_named_up_front(formula, problem):
    @dataclass
    class Faulty(DistanceKernel):
        scale: float = 1.0

        def of_squared_distance(self, d2):
            return formula(d2, self.scale)

    with pytest.raises(InputError, match=f"^kernel .*Faulty.*{problem}"):
        AdaptiveGASearchCV(KernelSVC(Faulty()), {"kernel__scale": Real(1, 6)}).fit(X, y)


def test_an_indefinite_kernel_warns_once_and_the_search_ends():
    @dataclass
    class Stretched(DistanceKernel):
        power: float = 1.0

        def of_squared_distance(self, d2):
            return np.exp(-(d2**self.power))

    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        search = AdaptiveGASearchCV(
            KernelSVC(Stretched()), {"kernel__power": Real(0.5, 4)}, n_trials=20
        )
        search.fit(X, y)
    assert ["not positive definite" in str(warning.message) for warning in caught] == [True]
    assert search.trials_["score"].notna().all()


def test_a_fit_that_never_converges_is_capped_and_marked():
    space = {"kernel__gamma": [0.001, 4178.0]}
    model = KernelSVC(Polynomial(degree=7, coef0=0), C=0.67, max_iter=200_000)
    search = AdaptiveGASearchCV(model, space, refit=False).fit(X[:, :2], y)
    assert search.trials_.sort_values("param_kernel__gamma")["status"].tolist() == ["ok", "capped"]


def test_a_local_kernel_that_writes_into_its_arguments_works_on_any_workers():
    @dataclass
    class Careless(Kernel):
        scale: float = 1.0

        def __call__(self, X, Y):
            X *= self.scale
            Y *= self.scale
            return X @ Y.T

    rows, labels = make_classification(300, 500, random_state=0)
    model, logs = make_pipeline(StandardScaler(), KernelSVC(Careless())), []
    for backend, n_jobs in (("threading", 1), ("threading", 2), ("loky", 2)):
        space = {"kernelsvc__kernel__scale": Real(0.01, 0.1)}
        with parallel_config(backend=backend):
            search = AdaptiveGASearchCV(model, space, n_trials=6, n_jobs=n_jobs, random_state=0)
            logs.append(search.fit(rows, labels).trials_.drop(columns="seconds"))
    assert logs[0].equals(logs[1]) and logs[0].equals(logs[2])
    assert "param_kernelsvc__kernel__scale" in logs[0]


def test_the_cache_keeps_to_its_budget():
    cache, made = Cache(megabytes=2), []
    for key in "abab" + "ca":
        cache.get(key, lambda key=key: made.append(key) or np.zeros(100_000))
    assert "".join(made) == "abca"
