"""How a search or a comparison tells its caller what it is doing."""

from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tuner.data import Dataset


class Observer:
    """This one ignores everything. The command line's prints it."""

    def has_read(self, data: "Dataset") -> None:
        """A data set is ready."""

    def notice(self, text: str) -> None:
        """Something that the user should know. The result lists it too."""

    def begin(self, folder: Path | None, scoring: str, seconds_left: float | None = None) -> None:
        """All is checked, and the work starts."""

    def phase(self, total: int, unit: str) -> None:
        """A part of the work starts, in so many steps. Its scores compare only with each other."""

    def step(self, score: float | None = None) -> None:
        """One more trial, fit or run has ended."""
