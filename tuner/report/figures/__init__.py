"""Matplotlib figures. Each takes a result, a `Run` or a `Comparison`, or the folder of one."""

from tuner.report.figures.comparison import convergence, critical_difference, differences
from tuner.report.figures.errors import (
    against_truth,
    calibration,
    column_importance,
    confusion_matrix,
    precision_recall,
    residuals,
    roc_curve,
)
from tuner.report.figures.fronts import pareto_front, score_against_size
from tuner.report.figures.model import eigenfaces, examples, kernel_curve
from tuner.report.figures.search import adaptation, importance, parameters, progress

__all__ = [
    "adaptation", "against_truth", "calibration", "column_importance", "confusion_matrix",
    "convergence", "critical_difference", "differences", "eigenfaces", "examples", "importance",
    "kernel_curve", "parameters", "pareto_front", "precision_recall", "progress", "residuals",
    "roc_curve", "score_against_size",
]  # fmt: skip
