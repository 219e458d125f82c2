"""Standard functions. A problem's name ends in its dimension, and each seed moves its optimum."""

from collections.abc import Callable
from typing import Any

import numpy as np

from tuner import Real

TUNING = ["sphere-5", "rastrigin-6", "sphere-20", "ellipsoid-20"]
REPORTED = ["rosenbrock-5", "ackley-8", "rosenbrock-20", "ackley-20", "griewank-20", "levy-20"]


def _levy(z: np.ndarray) -> float:
    w = z / 2
    middle = w[:-1] ** 2 * (1 + 10 * np.sin(np.pi * (w[:-1] + 1) + 1) ** 2)
    return (
        np.sin(np.pi * w[0]) ** 2 + middle.sum() + w[-1] ** 2 * (1 + np.sin(2 * np.pi * w[-1]) ** 2)
    )


#: Each is least, 0, at z = 0.
FUNCTIONS = {
    "sphere": lambda z: z @ z,
    "ellipsoid": lambda z: z**2 @ 100 ** np.linspace(0, 1, len(z)),
    "rastrigin": lambda z: np.sum(z**2 + 10 - 10 * np.cos(2 * np.pi * z)),
    "rosenbrock": lambda z: np.sum(100 * (z[1:] + 1 - (z[:-1] + 1) ** 2) ** 2 + z[:-1] ** 2),
    "ackley": lambda z: (
        20 + np.e - 20 * np.exp(-np.sqrt(np.mean(z**2))) - np.exp(np.cos(10 * np.pi * z).mean())
    ),
    "griewank": lambda z: (
        1 + 2.5 * z @ z - np.prod(np.cos(100 * z / np.sqrt(np.arange(len(z)) + 1)))
    ),
    "levy": _levy,
}


def problem(name: str, seed: int) -> tuple[Callable[..., float], dict[str, Any]]:
    kind, size = name.split("-")
    optimum = np.random.default_rng(seed).uniform(-3, 3, int(size))
    space = {f"x{n}": Real(-5, 5) for n in range(int(size))}
    return lambda params: float(FUNCTIONS[kind](np.array(list(params.values())) - optimum)), space
