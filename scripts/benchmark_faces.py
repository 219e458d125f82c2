"""Name faces and turn strangers away, and print the tables of docs/faces.md.

    python scripts/benchmark_faces.py DATA_FOLDER [--seeds 5]

Every search has its defaults. A test photo in which no face is found counts as a miss.
"""

import argparse
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from skimage import data as samples
from sklearn.datasets import load_sample_images
from speed.timing import header, row, timed

from tuner import predict, search
from tuner.data.image_files import list_images

Album = dict[str, list[Path]]
CONFIDENCES = (0.2, 0.5, 0.8)


def album_of(folder: Path) -> Album:
    album: Album = {}
    for path in list_images(folder)[0]:
        album.setdefault(path.parts[0], []).append(folder / path)
    return album


def pasted(album: Album, out: Path) -> Album:
    """Each photo at 150 to 400 pixels, somewhere in a scene of up to 900 by 700."""
    names = ("coffee", "rocket", "brick", "grass", "gravel", "coins")
    pictures = [*load_sample_images().images, *(getattr(samples, name)() for name in names)]
    scenes, random = [Image.fromarray(p).convert("L") for p in pictures], np.random.default_rng(1)
    for person, paths in album.items():
        (out / person).mkdir(parents=True)
        for path in paths:
            size, side = random.integers([500, 450], [900, 700]), int(random.integers(150, 400))
            scene = scenes[random.integers(len(scenes))].resize(size.tolist())
            scene.paste(
                Image.open(path).resize((side, side)), random.integers(size - side).tolist()
            )
            scene.save(out / person / path.name, quality=90)
    return album_of(out)


def folder_of(album: Album, people: Sequence[str], part: slice, scratch: Path) -> Path:
    out = Path(tempfile.mkdtemp(dir=scratch))
    for person in people:
        (out / person).mkdir()
        for path in album[person][part]:
            shutil.copy(path, out / person)
    return out


def searched(
    album: Album, people: Sequence[str], parts: Sequence[slice], seed: int, scratch: Path
) -> tuple[float, dict[str, Any]]:
    train, test = (folder_of(album, people, part, scratch) for part in parts)
    out = tempfile.mkdtemp(dir=scratch)
    return timed(search, train, test=test, seed=seed, out=out, report=False)


def spread(shares: Sequence[float]) -> str:
    return f"{100 * np.mean(shares):.1f} ({100 * min(shares):.1f} to {100 * max(shares):.1f})"


def naming(name: str, album: Album, parts: Sequence[slice], seeds: int, scratch: Path) -> None:
    n_test = sum(len(paths[parts[1]]) for paths in album.values())
    runs = [searched(album, list(album), parts, seed, scratch) for seed in range(seeds)]
    rights = [result["test_score"] * result["n_test"] / n_test for _, result in runs]
    n_unfound = n_test - runs[0][1]["n_test"]
    row(
        name,
        spread(rights),
        f"{n_unfound} of {n_test}",
        np.median([seconds for seconds, _ in runs]),
    )


def strangers(name: str, album: Album, parts: Sequence[slice], seeds: int, scratch: Path) -> None:
    """Each seed makes another quarter of the people strangers. Only faces that were found count."""
    at_best, at_fixed = [], []
    for seed in range(seeds):
        known = np.random.default_rng(seed).permutation(list(album))[len(album) // 4 :].tolist()
        run = searched(album, known, parts, seed, scratch)[1]["run"]
        table = predict(run, folder_of(album, list(album), parts[1], scratch)).dropna(
            subset="confidence"
        )
        is_known = table["id"].str.split("/").str[0].isin(known)
        own, others = table["confidence"][is_known], table["confidence"][~is_known]
        at_best.append((others < own.quantile(0.05, interpolation="lower")).mean())
        at_fixed.append([[(part < cut).mean() for part in (others, own)] for cut in CONFIDENCES])
    cells = [f"{100 * a:.0f} / {100 * b:.1f}" for a, b in np.mean(at_fixed, axis=0)]
    row(name, spread(at_best), *cells)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="the folder that holds orl/ and photos/")
    parser.add_argument("--seeds", type=int, default=5)
    arguments = parser.parse_args()
    orl, photos = (album_of(arguments.data / name) for name in ("orl", "photos"))
    fives, tens = (np.s_[:5], np.s_[5:]), (np.s_[:10], np.s_[10:])
    with tempfile.TemporaryDirectory() as folder:
        shared = arguments.seeds, Path(folder)
        header("Training images of each person", "Named rightly, %", "No face found", "Seconds")
        naming("ORL, the first five", orl, fives, *shared)
        naming("ORL, the last five", orl, fives[::-1], *shared)
        naming("news photos, ten", photos, tens, *shared)
        naming(
            "the same, pasted into scenes", pasted(photos, Path(folder, "pasted")), tens, *shared
        )
        print()
        header(
            "Strangers turned away, %",
            "Where 5% of known faces are",
            *(f"At {cut}" for cut in CONFIDENCES),
        )
        strangers("ORL", orl, fives, *shared)
        strangers("news photos", photos, tens, *shared)


if __name__ == "__main__":
    main()
