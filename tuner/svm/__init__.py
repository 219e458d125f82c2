"""The support vector machine: compiled loops, the solver that drives them, and `KernelSVC`."""

from tuner.svm.classifier import KernelSVC

__all__ = ["KernelSVC"]
