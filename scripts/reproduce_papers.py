"""Rerun the experiments of the five papers on the ORL faces, and write every figure and table.

    python scripts/reproduce_papers.py ORL_FOLDER --out DIR [--repeats 10]

Files named faces-*.png show face images: keep them out of anything that you publish.
"""

import argparse
import sys
import time
import warnings
from pathlib import Path

from papers import kernel_svm, pca_methods
from papers.common import Experiment

from tuner import InputError
from tuner.data import load_data

STEPS = (
    kernel_svm.kernel_curves,
    kernel_svm.accuracy_by_components,
    kernel_svm.examples,
    kernel_svm.accuracy_by_sigma,
    kernel_svm.genetic_searches,
    pca_methods.eigenfaces,
    pca_methods.block_pca,
    pca_methods.mirror_pca,
)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("orl", type=Path, help="the folder with s1/1.pgm to s40/10.pgm")
    parser.add_argument("--out", type=Path, required=True, help="a new folder")
    parser.add_argument("--repeats", type=int, default=10, help="draws of people and splits")
    arguments = parser.parse_args()
    if arguments.out.exists() and any(arguments.out.iterdir()):
        parser.error(f"{arguments.out} is not empty")
    try:
        experiment = Experiment(load_data(arguments.orl), arguments.out, max(2, arguments.repeats))
    except InputError as error:
        parser.error(str(error))
    arguments.out.mkdir(parents=True, exist_ok=True)
    warnings.simplefilter("ignore")
    start = time.perf_counter()
    for number, step in enumerate(STEPS, 1):
        elapsed = time.perf_counter() - start
        print(
            f"[{number}/{len(STEPS)}, {elapsed:.0f} s] {step.__doc__}", file=sys.stderr, flush=True
        )
        step(experiment)
    print(f"Wrote {arguments.out} in {time.perf_counter() - start:.0f} s")


if __name__ == "__main__":
    main()
