"""The four papers on PCA: eigenfaces, block PCA and mirror PCA."""

import time

import numpy as np
from sklearn.pipeline import make_pipeline

from papers.common import Experiment, band, plot, spread
from tuner.faces import BlockPCA, CommonRegion, Eigenfaces, HistogramEqualizer, MirrorSymmetry

COMPONENTS = 54


def eigenfaces(experiment: Experiment) -> None:
    """Eigenfaces and reconstructions"""
    split = experiment.split(range(40))
    faces = Eigenfaces().fit(split.X_train, split.y_train)
    leading = [(f"eigenface {n + 1}", face) for n, face in enumerate(faces.eigenfaces_[:15])]
    experiment.pictures("eigenfaces", [[("mean", faces.mean_face_), *leading[:7]], leading[7:]])
    rows = [
        [
            (f"{n} components", faces.reconstruct(image[None], n)[0])
            for n in (5, 10, 25, 50, 100, 199)
        ]
        + [(name, image)]
        for name, image in (("training image", split.X_train[0]), ("test image", split.X_test[0]))
    ]
    experiment.pictures("reconstructions", rows)
    halves = [experiment.split(range(40), seed=seed) for seed in range(experiment.repeats)]
    rates = [half.accuracy(Eigenfaces(COMPONENTS)) for half in (split, *halves)]
    experiment.table(
        "eigenfaces",
        ["Images 1 to 5 train", "Random halves"],
        [[f"{rates[0]:.1f}", spread(rates[1:])]],
    )


def block_pca(experiment: Experiment) -> None:
    """Plain against block PCA, by number of training images"""
    counts, results = range(2, 9), {}
    for count in counts:
        for seed in range(experiment.repeats):
            split = experiment.split(range(40), count, seed)
            steps = make_pipeline(HistogramEqualizer(), CommonRegion())
            cropped = split._replace(
                X_train=steps.fit_transform(split.X_train), X_test=steps.transform(split.X_test)
            )
            for name, data, model in (
                ("plain PCA", split, Eigenfaces(COMPONENTS)),
                ("plain PCA, equalised and cropped", cropped, Eigenfaces(COMPONENTS)),
                ("2 blocks", cropped, BlockPCA(2, COMPONENTS)),
                ("3 blocks", cropped, BlockPCA(3, COMPONENTS)),
            ):
                # The paper is given its blocks, so finding them is timed apart.
                start = time.perf_counter()
                model.fit(data.X_train, data.y_train)
                whole, given = (
                    time.perf_counter() - start,
                    {"blocks": model.blocks_} if "blocks" in name else {},
                )
                start = time.perf_counter()
                model.fit(data.X_train, data.y_train, **given)
                built = time.perf_counter()
                accuracy = 100 * model.score(data.X_test, data.y_test)
                each = (time.perf_counter() - built) / len(data.y_test)
                results.setdefault(name, {}).setdefault(count, []).append(
                    [accuracy, built - start, whole, each]
                )
    figure, axes = plot("Training images per person", "Test accuracy (%, ± SD)")
    rows = []
    for name, by_count in results.items():
        band(axes, counts, np.array(list(by_count.values()))[:, :, 0].T, name)
        for count, numbers in by_count.items():
            built, whole, each = 1000 * np.median(numbers, axis=0)[1:]
            rows.append(
                [
                    count,
                    name,
                    spread(np.array(numbers)[:, 0]),
                    f"{built:.0f}",
                    f"{whole:.0f}",
                    f"{each:.2f}",
                ]
            )
    axes.legend(frameon=False, loc="lower right")
    experiment.save("block-pca", figure)
    header = [
        "Training images",
        "Method",
        "Accuracy",
        "Build, ms",
        "With clustering, ms",
        "Recognition, ms each",
    ]
    experiment.table("block-pca", header, sorted(rows, key=lambda row: row[0]))


def mirror_pca(experiment: Experiment) -> None:
    """Mirror against plain PCA, on 80/20 splits"""
    modes = {"none": "plain PCA", "left": "left half copied", "average": "halves averaged"}
    splits = (experiment.split(range(40), 8, seed) for seed in range(3 * experiment.repeats))
    rates = np.array(
        [
            [
                split.accuracy(make_pipeline(MirrorSymmetry(mode), Eigenfaces(COMPONENTS)))
                for mode in modes
            ]
            for split in splits
        ]
    ).T
    rows = [
        [name, spread(rate), spread(rate - rates[0])]
        for name, rate in zip(modes.values(), rates, strict=True)
    ]
    experiment.table("mirror-pca", ["Method", "Accuracy", "Difference from plain"], rows)
