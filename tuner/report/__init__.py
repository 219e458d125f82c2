"""Stored runs and comparisons as tables, figures and one HTML page.

`tuner.report.figures` has the figures. Each takes what `read_run` or `read_comparison` returns.
"""

from pathlib import Path

from tuner.report.comparison import MANIFEST, Comparison, read_comparison
from tuner.report.run import Run, read_run

__all__ = ["Comparison", "Run", "read_comparison", "read_run", "write_report"]


def write_report(folder: str | Path) -> Path:
    """Write `report.html` for a search, finished or not, or for a finished comparison."""
    from tuner.files import write_atomically
    from tuner.report.comparison_page import comparison_page  # these load Matplotlib
    from tuner.report.search_page import search_page

    folder = Path(folder)
    if (folder / MANIFEST).exists():
        page = comparison_page(read_comparison(folder))
    else:
        page = search_page(read_run(folder))
    write_atomically(folder / "report.html", page)
    return folder / "report.html"
