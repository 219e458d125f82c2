import numpy as np
import pytest
from scipy import stats

from tuner.report.statistics import corrected_t_test, critical_difference, friedman, holm, nemenyi


def test_without_overlap_it_is_the_paired_t_test():
    differences = np.random.default_rng(0).normal(0.3, 1, 12)
    ours, theirs = corrected_t_test(differences, 0), stats.ttest_1samp(differences, 0)
    assert ours.p_value == pytest.approx(theirs.pvalue)
    assert ours.mean + ours.half_width == pytest.approx(theirs.confidence_interval().high)


def test_a_worked_example():
    # s² = 2.5, so the error is sqrt((1/5 + 1/3) 2.5) = 1.1547; t = 2.598 on 4 degrees of freedom.
    assert corrected_t_test([1, 2, 3, 4, 5], 1 / 3) == pytest.approx(
        (3, 2.7764 * 1.1547, 0.0602), abs=1e-3
    )


def test_equal_differences_are_no_proof():
    assert corrected_t_test([0.01] * 10, 1 / 3, resolution=0.01).p_value > 0.05
    assert corrected_t_test([0.6] * 3, 1 / 3, resolution=0.01).p_value < 0.001
    assert corrected_t_test([0] * 10, 1 / 3).p_value == 1


def test_holm():
    assert holm([0.04, np.nan, 0.01, 0.03, 0.005]) == pytest.approx(
        [0.06, np.nan, 0.03, 0.06, 0.02], nan_ok=True
    )


def test_friedman():
    ranks, p_value = friedman(np.array([[3.0, 2, 1]] * 4))
    assert ranks.tolist() == [1, 2, 3] and p_value == pytest.approx(np.exp(-8 / 2))  # χ² = 8 on 2
    assert friedman(np.array([[2.0, 1]] * 6))[1] == pytest.approx(2 / 64)


def test_equal_contenders_are_rarely_called_different():
    """Two nearest-mean classifiers, each on its own equally good half of the features."""
    random, y, corrected, naive = np.random.default_rng(0), np.arange(200) % 2, [], []
    for _ in range(600):
        X, differences = random.normal(size=(200, 2, 5)) + 0.5 * y[:, None, None], []
        for _ in range(10):
            test, train = np.split(random.permutation(200), [50])
            low, high = (X[train[y[train] == label]].mean(axis=0) for label in (0, 1))
            is_high = ((X[test] - (low + high) / 2) * (high - low)).sum(axis=2) > 0
            differences.append(np.subtract(*(is_high == y[test, None]).mean(axis=0)))
        corrected.append(corrected_t_test(differences, 1 / 3).p_value < 0.05)
        naive.append(corrected_t_test(differences, 0).p_value < 0.05)
    assert 0.02 < np.mean(corrected) < 0.08 < 0.2 < np.mean(naive)


def test_nemenyi_as_in_demsars_example():
    """Four variants of C4.5 on 14 data sets: Demšar (2006), section 3.2.2."""
    assert critical_difference(4, 14) == pytest.approx(1.25, abs=0.005)
    p_values = nemenyi(np.array([3.143, 2.000, 2.893, 1.964]), 14)
    assert p_values.min() > 0.05  # no pair differs at 5%, but at 10% C4.5 is behind two
    assert np.argwhere(np.triu(p_values < 0.1)).tolist() == [[0, 1], [0, 3]]


def test_nemenyi_of_two_is_the_normal_test_of_their_wins():
    assert nemenyi(np.array([1.2, 1.8]), 20)[0, 1] == pytest.approx(2 * stats.norm.sf(12 / 20**0.5))
