"""A space: named ranges and the conditions between them."""

import copy
import graphlib
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from tuner.errors import InputError
from tuner.space.ranges import Choice, Distribution, Range, as_json

Params = dict[str, Any]
Genes = Sequence[float]
#: A candidate's identity: one code per range, None where the parameter is inactive.
Key = tuple[float | None, ...]
SpaceLike = Mapping[str, Any] | Sequence[Mapping[str, Any]]


class Space(Mapping[str, Range]):
    """Named ranges, ordered so that each comes after those that its condition names.

    Parameters
    ----------
    ranges : dict, or list of dicts
        Values are `Real`, `Integer`, `Choice`, lists or frozen SciPy distributions. As in
        scikit-learn, a list of dicts means that each candidate comes from one of them.
    """

    def __init__(self, ranges: SpaceLike) -> None:
        # Genes have unique labels. Those of a list of dicts differ from their parameters' names.
        self._ranges: dict[str, Range] = {}
        self._names: dict[str, str | None] = {}
        if isinstance(ranges, Space):
            self._ranges, self._names = ranges._ranges, ranges._names
        elif isinstance(ranges, Mapping):
            self._add(ranges, prefix="")
        elif isinstance(ranges, Sequence) and all(isinstance(part, Mapping) for part in ranges):
            self._add_alternatives(ranges)
        else:
            raise InputError(f"a space must be a dict of ranges, not {ranges!r}")
        if not self._ranges:
            raise InputError("the space has no parameters")
        self._ranges = {label: self._ranges[label] for label in self._parents_first()}
        self.ranges = list(self._ranges.values())
        self._gene_names = [self._names[label] for label in self._ranges]
        #: The parameters' names, each once.
        self.names = [name for name in dict.fromkeys(self._gene_names) if name is not None]
        #: For each gene, the positions of its parents and the codes that activate it.
        self.conditions = [self._condition(label) for label in self._ranges]
        self._is_conditional = any(self.conditions)

    def _add(self, ranges: Mapping[str, Any], prefix: str) -> None:
        for name, given in ranges.items():
            self._ranges[prefix + name] = _as_range(name, given)
            self._names[prefix + name] = name

    def _add_alternatives(self, parts: Sequence[Mapping[str, Any]]) -> None:
        if len(parts) == 1:
            self._add(parts[0], prefix="")
        elif parts:
            self._ranges["#"], self._names["#"] = Choice(range(len(parts))), None
            for position, part in enumerate(parts):
                self._add(part, prefix=f"{position}#")

    def _when(self, label: str) -> dict[str, Any]:
        name = self._names[label]
        prefix = label.removesuffix(name) if name else ""
        when = {prefix + parent: on for parent, on in (self._ranges[label].when or {}).items()}
        return when | ({"#": int(prefix[:-1])} if prefix else {})

    def _parents_first(self) -> list[str]:
        parents = {label: self._when(label) for label in self._ranges}
        for label, when in parents.items():
            for parent in when.keys() - parents.keys():
                raise InputError(f"{label}: its condition names the unknown parameter {parent!r}")
        try:
            depth: dict[str, int] = {}
            for label in graphlib.TopologicalSorter(parents).static_order():
                depth[label] = max((depth[parent] + 1 for parent in parents[label]), default=0)
        except graphlib.CycleError as error:
            raise InputError(f"conditions form a circle: {' -> '.join(error.args[1])}") from None
        return sorted(self._ranges, key=depth.__getitem__)

    def _condition(self, label: str) -> list[tuple[int, frozenset[float | None]]]:
        condition = []
        for parent, on in self._when(label).items():
            source = self._ranges[parent]
            if source.size == math.inf:
                raise InputError(f"{label}: a condition needs a choice or an integer, not {parent}")
            is_several = isinstance(on, list | tuple | set | range) and source.code_of(on) is None
            values = list(on) if is_several else [on]
            codes = [source.code_of(value) for value in values]
            if None in codes:
                raise InputError(f"{label}: {parent} is never {values[codes.index(None)]!r}")
            condition.append((list(self._ranges).index(parent), frozenset(codes)))
        return condition

    def __getitem__(self, label: str) -> Range:
        return self._ranges[label]

    def __iter__(self) -> Iterator[str]:
        return iter(self._ranges)

    def __len__(self) -> int:
        return len(self._ranges)

    def __repr__(self) -> str:
        return f"Space({self._ranges})"

    def ranges_of(self, name: str) -> list[Range]:
        """A parameter's range, or in a list of dicts each of its ranges."""
        return [kind for label, kind in self.items() if self._names[label] == name]

    def replacing(self, name: str, change: Callable[[Range], Range]) -> "Space":
        """A copy in which a parameter's ranges are changed."""
        changed = copy.copy(self)
        changed._ranges = {
            label: change(kind) if self._names[label] == name else kind
            for label, kind in self.items()
        }
        return Space(changed)

    def is_active(self, position: int, codes: Sequence[float | None]) -> bool:
        """Whether a gene counts, given the codes of the genes before it."""
        return all(codes[parent] in allowed for parent, allowed in self.conditions[position])

    def decode(self, genes: Genes) -> Key:
        """The candidate that genes stand for."""
        codes: list[Any] = [
            kind.decode(gene) for kind, gene in zip(self.ranges, genes, strict=True)
        ]
        if self._is_conditional:
            for position in range(len(codes)):
                if not self.is_active(position, codes):
                    codes[position] = None
        return tuple(codes)

    def encode(self, key: Key) -> list[float]:
        """Genes for a candidate. Inactive ones lie mid-range."""
        pairs = zip(self.ranges, key, strict=True)
        return [0.5 if code is None else kind.encode(code) for kind, code in pairs]

    def params(self, key: Key) -> Params:
        """A candidate's active parameters."""
        return {
            name: kind.value_of(code)
            for name, kind, code in zip(self._gene_names, self.ranges, key, strict=True)
            if code is not None and name is not None
        }

    def nearest(self, params: Mapping[str, Any]) -> Params:
        """The candidate nearest to some values. Others are their first choice, or mid-range."""
        return self.params(self.nearest_key(params)[0])

    def nearest_key(self, params: Mapping[str, Any]) -> tuple[Key, bool]:
        """Its key, and whether it has just those values."""
        parts = range(int(self._ranges["#"].size)) if "#" in self._ranges else [0]
        key, n_changed = min((self._nearest_in(params, n) for n in parts), key=lambda pair: pair[1])
        return key, n_changed == 0

    def _nearest_in(self, params: Mapping[str, Any], part: int) -> tuple[Key, int]:
        """The key within one of a list of dicts, and the number of values that differ."""
        codes: list[float | None] = []
        changed = set(params)
        for position, (name, kind) in enumerate(zip(self._gene_names, self.ranges, strict=True)):
            if name is None or not self.is_active(position, codes):
                codes.append(part if name is None else None)
                continue
            # A table leaves the choice None empty, so a value that is missing is taken for it.
            codes.append(code := kind.nearest(params.get(name)))
            find = kind.logged_code_of if isinstance(kind, Choice) else kind.code_of
            (changed.discard if find(params.get(name)) == code else changed.add)(name)
        return tuple(codes), len(changed)

    def key_of(self, params: Mapping[str, Any]) -> Key:
        """The candidate with these parameters. Inactive ones are ignored."""
        if not isinstance(params, Mapping):
            raise InputError(f"a candidate is a dict of parameters, not {params!r:.60}")
        for name in params.keys() - set(self.names):
            raise InputError(f"{name!r} is not a parameter of the space")
        if "#" not in self._ranges:
            return self._key_of(params, part=None)
        for part in range(int(self._ranges["#"].size)):
            try:
                key = self._key_of(params, part)
            except InputError:
                continue
            if self.params(key).keys() == params.keys():
                return key
        raise InputError(f"{dict(params)} is in none of the space's dicts")

    def _key_of(self, params: Mapping[str, Any], part: int | None) -> Key:
        codes: list[float | None] = []
        for position, (name, kind) in enumerate(zip(self._gene_names, self.ranges, strict=True)):
            if name is None or not self.is_active(position, codes):
                codes.append(part if name is None else None)
            elif name not in params:
                raise InputError(f"{name} has no value")
            elif (code := kind.code_of(params[name])) is None:
                raise InputError(f"{name}={params[name]!r} is outside {kind}")
            else:
                codes.append(code)
        return tuple(codes)

    def grid(self, points: int | None = None) -> Iterator[Key]:
        """Every candidate, with at most `points` evenly spread values from each ordered range."""
        axes = [_axis(kind, points) for kind in self.ranges]

        def extend(codes: Key) -> Iterator[Key]:
            if len(codes) == len(axes):
                yield codes
                return
            for code in axes[len(codes)] if self.is_active(len(codes), codes) else [None]:
                yield from extend((*codes, code))

        return extend(())

    @property
    def is_finite(self) -> bool:
        return all(kind.size < math.inf for kind in self.ranges)

    def describe(self) -> dict[str, Any]:
        """The space as JSON, to record a run and to notice a change."""
        described = {label: kind.describe() for label, kind in self._ranges.items()}
        labels = list(self._ranges)
        for label, condition in zip(labels, self.conditions, strict=True):
            if condition:
                described[label]["when"] = {
                    labels[parent]: [
                        as_json(self.ranges[parent].value_of(code))
                        for code in sorted(code for code in codes if code is not None)
                    ]
                    for parent, codes in condition
                }
        return described


def _axis(kind: Range, points: int | None) -> Sequence[float]:
    if points is not None and kind.size > points and not isinstance(kind, Choice):
        genes = [i / (points - 1) for i in range(points)] if points > 1 else [0.5]
        return list(dict.fromkeys(map(kind.decode, genes)))
    return kind.codes()


def _as_range(name: str, given: Any) -> Range:
    if isinstance(given, Range):
        return given
    if hasattr(given, "xk"):  # SciPy's rv_discrete(values=...), whose values may have gaps
        return Choice(given.xk.tolist())
    if hasattr(given, "ppf"):
        return Distribution(given)
    try:
        return Choice(given)
    except InputError as error:
        kinds = "Real, Integer, Choice, a list or a frozen SciPy distribution"
        raise InputError(f"{name}: {error} (a range is {kinds})") from None
