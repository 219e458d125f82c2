"""The kinds of range. Each maps a gene in [0, 1] to a *code*, and a code to a value.

A code is a plain number: the value itself, or the position of a choice. Codes can be hashed,
compared and logged exactly, whatever objects the choices are.
"""

import copy
import math
import numbers
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from functools import cached_property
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

    def codes(self) -> Sequence[float]:
        """Every code of a finite range, in order."""
        return range(int(self.size))

    def value_of(self, code: float) -> Any:
        return code

    def nearest(self, value: Any) -> float:
        """The code nearest to any value. If none is, the middle one."""
        if (code := self.code_of(value)) is not None:
            return code
        is_comparable = is_number(value) and math.isfinite(value)
        return self.decode(min(max(self.encode(value), 0), 1) if is_comparable else 0.5)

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
    step: float | None = None

    def __post_init__(self) -> None:
        for name in ("low", "high"):
            bound = getattr(self, name)
            if not is_number(bound) or not math.isfinite(bound):
                raise InputError(f"{name} must be a finite number, not {bound!r}")
        if self.low > self.high:
            raise InputError(f"low ({self.low}) is above high ({self.high})")
        if self.log and self.low <= 0:
            raise InputError(f"a log range must stay above zero, but low is {self.low}")
        if self.step is not None and not (is_number(self.step) and 0 < self.step < math.inf):
            raise InputError(f"step must be a positive number, not {self.step!r}")

    @property
    def _spacing(self) -> float:
        return self.step or 0

    @cached_property
    def size(self) -> float:
        if not self._spacing:
            return 1 if self.low == self.high else math.inf
        return math.floor((self.high - self.low) / self._spacing + 1e-9) + 1

    @cached_property
    def _ends(self) -> tuple[float, float]:
        """Half a step beyond each end gives the ends the same share as their neighbours."""
        if not self._spacing:
            return self.low, self.high
        low = self.low - self._spacing / 2
        return max(low, self.low / 2) if self.log else low, low + self.size * self._spacing

    def _unrounded(self, gene: float) -> float:
        low, high = self._ends
        return low * (high / low) ** gene if self.log else low + (high - low) * gene

    def encode(self, code: float) -> float:
        low, high = self._ends
        if low == high:
            return 0.5
        if self.log:
            return math.log(code / low) / math.log(high / low) if code > 0 else -math.inf
        return (code - low) / (high - low)

    def describe(self) -> dict[str, Any]:
        kind, number = ("integer", int) if isinstance(self, Integer) else ("real", float)
        step = {} if self.step is None else {"step": as_json(self.step)}
        bounds = {"low": number(self.low), "high": number(self.high)}
        return {"type": kind, **bounds, "log": self.log, **step}


@dataclass(frozen=True)
class Real(_Interval):
    """Real numbers from `low` to `high`, both included; with a `step`, only low + k * step."""

    def decode(self, gene: float) -> float:
        value = min(max(self._unrounded(gene), self.low), self.high)
        if self.step is None:
            return float(value)
        return self._after(min(round((value - self.low) / self.step), int(self.size) - 1))

    def _after(self, n_steps: int) -> float:
        """In decimals, since three steps of 0.1 would be 0.30000000000000004."""
        value = Decimal(str(self.low)) + n_steps * Decimal(str(self.step))
        return float(min(float(value), self.high))

    def codes(self) -> Sequence[float]:
        return [self._after(n) for n in range(int(self.size))] if self.step else [self.decode(0)]

    def code_of(self, value: Any) -> float | None:
        if not is_number(value) or not math.isfinite(value):
            return None
        if self.step is None:
            return float(value) if self.low <= value <= self.high else None
        code = self.decode(min(max(self.encode(value), 0), 1))
        return code if abs(code - value) <= 1e-6 * self.step else None


@dataclass(frozen=True)
class Integer(_Interval):
    """Whole numbers from `low` to `high`, both included; with a `step`, only low + k * step."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.low != int(self.low) or self.high != int(self.high):
            raise InputError(f"low and high must be whole numbers, not {self.low} and {self.high}")
        if self._spacing != int(self._spacing):
            raise InputError(f"step must be a whole number, not {self.step}")

    @property
    def _spacing(self) -> float:
        return self.step or 1

    def decode(self, gene: float) -> int:
        step, offset = self._spacing, self.low % self._spacing
        value = offset + step * round((self._unrounded(gene) - offset) / step)
        return int(min(max(value, self.low), self.low + (self.size - 1) * step))

    def codes(self) -> range:
        return range(int(self.low), int(self.high) + 1, int(self._spacing))

    def code_of(self, value: Any) -> int | None:
        is_inside = is_number(value) and self.low <= value <= self.high
        return int(value) if is_inside and (value - self.low) % self._spacing == 0 else None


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

    def nearest(self, value: Any) -> int:
        """Of numbers the closest, and otherwise the first choice."""
        if (code := self.logged_code_of(value)) is not None:
            return code
        gaps = [
            abs(v - value) if is_number(v) and is_number(value) else math.inf for v in self.values
        ]
        return gaps.index(min(gaps))

    def logged_code_of(self, value: Any) -> int | None:
        """Also for a choice as a log describes it, such as "(10, 10)"."""
        if (code := self.code_of(value)) is not None or not isinstance(value, str):
            return code
        return next((n for n, v in enumerate(self.values) if str(as_json(v)) == value), None)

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

    def codes(self) -> range:
        low, high = self.frozen.support()
        return range(int(low), int(high) + 1)

    def code_of(self, value: Any) -> float | None:
        low, high = self.frozen.support()
        if not is_number(value) or not low <= value <= high:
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
    if value is None or isinstance(value, str | int) or (is_number(value) and math.isfinite(value)):
        return value
    return re.sub(r" at 0x[0-9a-fA-F]+", "", " ".join(repr(value).split()))


def is_whole(value: Any) -> bool:
    return isinstance(value, numbers.Integral) and not isinstance(value, bool)


def is_number(value: Any) -> bool:
    return isinstance(value, numbers.Real) and not isinstance(value, bool)


def _is_same(a: Any, b: Any) -> bool:
    # Comparing descriptions also works for arrays, and for a copy of an estimator.
    return (type(a) is type(b) or (isinstance(a, str) and isinstance(b, str))) and (
        as_json(a) == as_json(b)
    )


def _is_equal_number(a: Any, b: Any) -> bool:
    return is_number(a) and is_number(b) and bool(a == b)
