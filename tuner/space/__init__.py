"""Search spaces: the range of each parameter, and how genes in the unit cube become parameters."""

from tuner.space.ranges import Choice, Distribution, Integer, Range, Real
from tuner.space.space import Genes, Key, Params, Space, SpaceLike

__all__ = [
    "Choice", "Distribution", "Genes", "Integer", "Key", "Params", "Range", "Real", "Space",
    "SpaceLike",
]  # fmt: skip
