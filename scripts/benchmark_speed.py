"""Time each interface against its peers, and print the tables of docs/performance.md.

    python scripts/benchmark_speed.py DATA_FOLDER [SECTION ...] [--only NAME ...]

Only ratios within one run mean anything. Run nothing else meanwhile.
"""

import argparse
import warnings
from pathlib import Path

from speed import commands, library, searches

SECTIONS = {
    "candidates": searches.candidates,
    "tuners": searches.tuners,
    "drop-in": searches.drop_in,
    "scaling": searches.scaling,
    "parity": searches.parity,
    "loop": library.loop,
    "fit": library.fit,
    "floor": library.floor,
    "reading": library.reading,
    "files": library.files,
    "dask": library.dask,
    "commands": commands.commands,
    "start": commands.start,
    "race": commands.race,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="the folder that holds orl/ and tables/")
    parser.add_argument("sections", nargs="*", help=f"by default all: {', '.join(SECTIONS)}")
    parser.add_argument("--only", nargs="+", metavar="NAME", help="some of a section's data sets")
    arguments = parser.parse_args()
    if unknown := set(arguments.sections) - set(SECTIONS):
        parser.error(f"no section is called {unknown.pop()}")
    warnings.simplefilter("ignore")
    searches.warm_up()
    for name in arguments.sections or SECTIONS:
        print(f"\n## {name}\n", flush=True)
        SECTIONS[name](arguments.data.absolute(), arguments.only)


if __name__ == "__main__":
    main()
