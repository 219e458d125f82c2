"""DEAP's operators, drawing from a random stream of our own."""

import random
from collections.abc import Callable, Sequence
from types import FunctionType, SimpleNamespace
from typing import Any, NamedTuple

from deap import base, tools


class _Share(NamedTuple):
    """A slice of the wheel, in the form of a DEAP fitness."""

    values: tuple[float]


class _Pocket(NamedTuple):
    share: _Share
    position: int


class Operators:
    """DEAP draws from the global `random` module, which belongs to the caller and to other threads.

    So each operator is rebuilt around the same code, with `random` meaning the given stream.
    All but `spin` change their arguments in place.
    """

    def __init__(self, stream: random.Random) -> None:
        def own(operator: Any) -> Callable[..., Any]:
            return FunctionType(operator.__code__, operator.__globals__ | {"random": stream})

        self._stream = stream
        self._roulette = own(tools.selRoulette)
        self.blend = own(tools.cxBlend)
        self.swap = own(tools.cxUniform)
        self.cut = own(tools.cxOnePoint)
        self.nudge = own(tools.mutGaussian)
        self.flip = own(tools.mutFlipBit)

    def __reduce__(self) -> tuple[Any, ...]:
        return Operators, (self._stream,)

    def spin(self, shares: Sequence[float], count: int) -> list[int]:
        """Draw positions from a roulette wheel. Shares are never negative; all zero means equal."""
        if not any(shares):
            shares = [1.0] * len(shares)
        wheel = [_Pocket(_Share((share,)), position) for position, share in enumerate(shares)]
        drawn: list[_Pocket] = []
        while len(drawn) < count:  # rounding can let a spin fall off the wheel's end
            drawn += self._roulette(wheel, count - len(drawn), "share")
        return [pocket.position for pocket in drawn]


class _Merit(base.Fitness):
    def __init__(self, merit: Sequence[float]) -> None:
        self.weights = (1.0,) * len(merit)
        super().__init__(merit)


def nsga_order(merits: Sequence[Sequence[float]]) -> tuple[list[int], int]:
    """Positions in NSGA-II's order, and how many of them make up the first front.

    That is front by front, and within a front the least crowded first.
    """
    members = [SimpleNamespace(fitness=_Merit(m), position=n) for n, m in enumerate(merits)]
    fronts = tools.sortNondominated(members, len(members))
    for front in fronts:
        tools.emo.assignCrowdingDist(front)
        front.sort(key=lambda member: -member.fitness.crowding_dist)
    return [member.position for front in fronts for member in front], len(fronts[0])
