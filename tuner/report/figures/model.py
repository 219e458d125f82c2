"""What the winning model is like, and some of its images."""

import numpy as np
from matplotlib.figure import Figure

from tuner.report.figures.canvas import (
    CARD,
    COLOURS,
    RunLike,
    as_run,
    label,
    name_axes,
    needed,
    panels,
    picture_rows,
)


def kernel_curve(run: RunLike) -> Figure:
    """The winning kernel against distance."""
    curve = needed(as_run(run).kernel, "winning kernel of distance")
    figure, (axes,) = panels(1, height=2.3, width=CARD, legend=0.3)
    axes.plot(curve["distances"], curve["values"], color=COLOURS[0], label=label(curve["kernel"]))
    axes.axvline(curve["typical_distance"], color="grey", ls=":", label="typical distance")
    figure.legend(loc="upper center", ncols=2, frameon=False, fontsize=8, handlelength=1.2)
    name_axes(axes, "Distance", "Kernel value")
    return figure


def eigenfaces(run: RunLike) -> Figure:
    """The training images' mean and leading eigenfaces, each stretched from black to white."""
    faces = needed(as_run(run).faces, "images")
    pictures = np.array([faces["mean_face"], *faces["eigenfaces"]], dtype=float)
    captions = ["mean", *(f"eigenface {n}" for n in range(1, len(pictures)))]
    return picture_rows([("Training images", list(pictures), captions)])


def examples(run: RunLike) -> Figure:
    """Some held-out images that were recognised, and some that were missed."""
    run = as_run(run)
    faces = needed(run.faces, "images")
    shown = needed(run.predictions, "held-out predictions").iloc[faces["rows"]]
    is_right = (shown["truth"] == shown["prediction"]).to_numpy()
    rows = []
    for heading, mask in (("Recognised", is_right), ("Missed", ~is_right)):
        captions = [
            label(row.truth, 15) + (heading == "Missed") * f"\nas {label(row.prediction, 12)}"
            for row in shown[mask].itertuples()
        ]
        if captions:
            rows.append((heading, faces["examples"][mask], captions))
    return picture_rows(rows)
