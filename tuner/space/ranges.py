"""The kinds of range. Each maps a gene in [0, 1] to a *code*, and a code to a value.

A code is a plain number: the value itself, or the position of a choice. Codes can be hashed,
compared and logged exactly, whatever objects the choices are.
"""

import copy
import math
import numbers
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Self

from tuner.errors import InputError


@dataclass(frozen=True)
class Range:
    """What all ranges share. `when` maps other parameters to the values that activate this one."""

    when: Mapping[str, Any] | None = field(default=None, kw_only=True, repr=False)

    @property
    def size(self) -> float:
        """The number of distinct values, which may be infinite."""
        raise NotImplementedError

    def decode(self, gene: float) -> float:
        """The code that a gene stands for."""
        raise NotImplementedError

    def encode(self, code: float) -> float:
        """A gene that decodes to `code`, up to rounding."""
        raise NotImplementedError

    def code_of(self, value: Any) -> float | None:
        """The code of a value, or None if the value is not in the range."""
        raise NotImplementedError

    def value_of(self, code: float) -> Any:
        return code

    def only_when(self, when: Mapping[str, Any]) -> Self:
        """A copy with another condition, or with none if `when` is empty."""
        changed = copy.copy(self)
        object.__setattr__(changed, "when", when or None)
        return changed

    def describe(self) -> dict[str, Any]:
        """The range as JSON, to record a run and to notice a change."""
        raise NotImplementedError


@dataclass(frozen=True)
class _Interval(Range):
    low: float
    high: float
    log: bool = False

    def __post_init__(self) -> None:
        for name in ("low", "high"):
            bound = getattr(self, name)
            if not _is_number(bound) or not math.isfinite(bound):
                raise InputError(f"{name} must be a finite number, not {bound!r}")
        if self.low > self.high:
            raise InputError(f"low ({self.low}) is above high ({self.high})")
        if self.log and self.low <= 0:
            raise InputError(f"a log range must stay above zero, but low is {self.low}")

    def _between(self, low: float, high: float, gene: float) -> float:
        return low * (high / low) ** gene if self.log else low + (high - low) * gene

    def _share(self, low: float, high: float, code: float) -> float:
        if low == high:
            return 0.5
        return (
            math.log(code / low) / math.log(high / low) if self.log else (code - low) / (high - low)
        )

    def describe(self) -> dict[str, Any]:
        kind = "integer" if isinstance(self, Integer) else "real"
        number = int if kind == "integer" else float
        return {"type": kind, "low": number(self.low), "high": number(self.high), "log": self.log}


@dataclass(frozen=True)
class Real(_Interval):
    """Real numbers from `low` to `high`, both included.

    `step` is the precision that the binary genes of ``aga-paper`` must reach. It rounds nothing.
    """

    step: float | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.step is not None and not (_is_number(self.step) and self.step > 0):
            raise InputError(f"step must be a positive number, not {self.step!r}")

    @property
    def size(self) -> float:
        return 1 if self.low == self.high else math.inf

    def decode(self, gene: float) -> float:
        value = self._between(self.low, self.high, gene)
        return float(self.low if value < self.low else self.high if value > self.high else value)

    def encode(self, code: float) -> float:
        return self._share(self.low, self.high, code)

    def code_of(self, value: Any) -> float | None:
        return float(value) if _is_number(value) and self.low <= value <= self.high else None

    def describe(self) -> dict[str, Any]:
        return super().describe() | ({} if self.step is None else {"step": self.step})


@dataclass(frozen=True)
class Integer(_Interval):
    """Whole numbers from `low` to `high`, both included."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.low != int(self.low) or self.high != int(self.high):
            raise InputError(f"low and high must be whole numbers, not {self.low} and {self.high}")

    @property
    def size(self) -> float:
        return self.high - self.low + 1

    def decode(self, gene: float) -> int:
        # Half a step beyond each end gives the ends the same share as their neighbours.
        value = round(self._between(self.low - 0.5, self.high + 0.5, gene))
        return int(min(max(value, self.low), self.high))

    def encode(self, code: float) -> float:
        return self._share(self.low - 0.5, self.high + 0.5, code)

    def code_of(self, value: Any) -> int | None:
        is_inside = _is_number(value) and self.low <= value <= self.high
        return int(value) if is_inside and value == int(value) else None


@dataclass(frozen=True, init=False)
class Choice(Range):
    """One of some values, in no order. Each arrives as it was given: `True` is not `1`."""

    values: tuple[Any, ...]

    def __init__(self, values: Iterable[Any], *, when: Mapping[str, Any] | None = None) -> None:
        if isinstance(values, str | set | frozenset) or not isinstance(values, Iterable):
            raise InputError(f"the choices must be a list, not {values!r}")
        distinct: list[Any] = []
        seen: set[tuple[type, Any]] = set()
        for value in values:
            is_scalar = isinstance(value, str | numbers.Number)
            identity = (type(value), value if is_scalar else id(value))
            if identity not in seen:
                seen.add(identity)
                distinct.append(value)
        if not distinct:
            raise InputError("the list of choices is empty")
        object.__setattr__(self, "values", tuple(distinct))
        object.__setattr__(self, "when", when)

    @property
    def size(self) -> float:
        return len(self.values)

    def decode(self, gene: float) -> int:
        return min(int(gene * len(self.values)), len(self.values) - 1)

    def encode(self, code: float) -> float:
        return (code + 0.5) / len(self.values)

    def code_of(self, value: Any) -> int | None:
        for matches in (lambda a, b: a is b, _is_same, _is_equal_number):
            for position, choice in enumerate(self.values):
                if matches(choice, value):
                    return position
        return None

    def value_of(self, code: float) -> Any:
        return self.values[int(code)]

    def describe(self) -> dict[str, Any]:
        return {"type": "choice", "values": [as_json(value) for value in self.values]}


@dataclass(frozen=True)
class Distribution(Range):
    """A frozen SciPy distribution, searched along its quantiles."""

    frozen: Any
    _TAIL = 1e-9  # the quantiles 0 and 1 may be infinite

    @property
    def size(self) -> float:
        low, high = self.frozen.support()
        return high - low + 1 if hasattr(self.frozen, "pmf") else math.inf

    def decode(self, gene: float) -> float:
        value = self.frozen.ppf(min(max(gene, self._TAIL), 1 - self._TAIL))
        return int(value) if hasattr(self.frozen, "pmf") else float(value)

    def encode(self, code: float) -> float:
        mass = self.frozen.pmf(code) if hasattr(self.frozen, "pmf") else 0
        return float(self.frozen.cdf(code) - mass / 2)

    def code_of(self, value: Any) -> float | None:
        low, high = self.frozen.support()
        if not _is_number(value) or not low <= value <= high:
            return None
        if hasattr(self.frozen, "pmf"):
            return int(value) if value == int(value) else None
        return float(value)

    def describe(self) -> dict[str, Any]:
        return {"type": "distribution", "quartiles": [self.decode(q) for q in (0.25, 0.5, 0.75)]}


def as_json(value: Any) -> Any:
    """A value itself if JSON can hold it, otherwise a description that is the same in every run."""
    if isinstance(value, numbers.Real) and hasattr(value, "item"):
        value = value.item()
    if (
        value is None
        or isinstance(value, str | int)
        or (_is_number(value) and math.isfinite(value))
    ):
        return value
    return re.sub(r" at 0x[0-9a-fA-F]+", "", " ".join(repr(value).split()))


def is_whole(value: Any) -> bool:
    return isinstance(value, numbers.Integral) and not isinstance(value, bool)


def _is_number(value: Any) -> bool:
    return isinstance(value, numbers.Real) and not isinstance(value, bool)


def _is_same(a: Any, b: Any) -> bool:
    # Comparing descriptions also works for arrays, and for a copy of an estimator.
    return (type(a) is type(b) or (isinstance(a, str) and isinstance(b, str))) and (
        as_json(a) == as_json(b)
    )


def _is_equal_number(a: Any, b: Any) -> bool:
    return _is_number(a) and _is_number(b) and bool(a == b)
