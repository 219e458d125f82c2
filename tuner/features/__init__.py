"""What the kernel sees of a table: how its columns are encoded, and how much each one counts."""

from tuner.features.encoding import ColumnEncoder
from tuner.features.weights import ColumnWeights

__all__ = ["ColumnEncoder", "ColumnWeights"]
