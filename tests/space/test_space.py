import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from tuner import Choice, InputError, Integer, Real
from tuner.space import Space

SPACE = Space({
    "degree": Integer(2, 5, when={"kernel": "poly"}),
    "kernel": ["linear", "poly"],
    "C": Real(0.01, 100, log=True),
    "leaves": Integer(1, 1000, log=True),
    "share": stats.uniform(0.2, 0.5),
})  # fmt: skip


@given(st.lists(st.floats(0, 1), min_size=5, max_size=5))
def test_any_genes_give_parameters_in_range(genes):
    key = SPACE.decode(genes)
    params = SPACE.params(key)
    assert ("degree" in params) == (params["kernel"] == "poly")
    assert 0.01 <= params["C"] <= 100 and 0.2 <= params["share"] <= 0.7
    assert type(params["leaves"]) is int and 1 <= params["leaves"] <= 1000
    assert SPACE.key_of(params) == key
    assert SPACE.params(SPACE.decode(SPACE.encode(key))) == pytest.approx(params)


def test_scales():
    assert Real(0.01, 100, log=True).decode(0.75) == pytest.approx(10)
    drawn = [Integer(1, 4).decode((n + 0.5) / 400) for n in range(400)]
    assert [drawn.count(n) for n in (1, 2, 3, 4)] == [100] * 4


def test_a_list_of_dicts_gives_one_dict_at_a_time():
    space = Space([{"a": [1, 2]}, {"a": [3], "b": ["x"]}])
    assert [space.params(key) for key in space.grid()] == [{"a": 1}, {"a": 2}, {"a": 3, "b": "x"}]


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Real(2, 1), "above high"),
        (lambda: Real(0, 1, log=True), "above zero"),
        (lambda: Integer(0.5, 3), "whole"),
        (lambda: Choice([]), "empty"),
        (lambda: Space({"a": Real(0, 1, when={"b": 1})}), "unknown parameter 'b'"),
        (lambda: Space({"a": Real(0, 1, when={"b": 3}), "b": [1, 2]}), "never 3"),
        (
            lambda: Space({"a": Choice([1], when={"b": 1}), "b": Choice([1], when={"a": 1})}),
            "circle",
        ),
    ],
)
def test_mistakes_are_named(make, message):
    with pytest.raises(InputError, match=message):
        make()
