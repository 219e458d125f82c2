"""The support vector machine: compiled loops, the solver that drives them, and `KernelSVC`."""

from tuner.svm.classifier import KernelSVC
from tuner.svm.regressor import KernelSVR

__all__ = ["KernelSVC", "KernelSVR"]
