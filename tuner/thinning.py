"""A part of something long, for a figure or an estimate."""

import math
from typing import Any


def thinned(items: Any, most: int) -> Any:
    """At most so many of them, evenly spaced."""
    return items[:: max(1, math.ceil(len(items) / most))]
