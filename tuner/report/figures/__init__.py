"""Matplotlib figures. Each takes a result, a `Run` or a `Comparison`, or the folder of one."""

from tuner.report.figures.comparison import convergence, differences
from tuner.report.figures.fronts import pareto_front, score_against_size
from tuner.report.figures.model import confusion_matrix, eigenfaces, examples, kernel_curve
from tuner.report.figures.search import adaptation, importance, parameters, progress

__all__ = [
    "adaptation", "confusion_matrix", "convergence", "differences", "eigenfaces", "examples",
    "importance", "kernel_curve", "parameters", "pareto_front", "progress", "score_against_size",
]  # fmt: skip
