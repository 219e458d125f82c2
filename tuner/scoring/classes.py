"""How each class fares, and how two classes fare at each threshold."""

from typing import Any

import numpy as np
import pandas as pd


def by_class(truth: Any, predicted: Any) -> pd.DataFrame:
    """Precision, recall and support for each label that is true or predicted. 0 / 0 is NaN."""
    labels = pd.Series(np.concatenate([truth, predicted]))  # of one type, so that they line up
    truth, predicted = labels[: len(truth)], labels[len(truth) :].reset_index(drop=True)
    counts = pd.DataFrame({
        "hits": truth[truth == predicted].value_counts(),
        "predicted": predicted.value_counts(),
        "support": truth.value_counts(),
    }).fillna(0)  # fmt: skip
    return pd.DataFrame({
        "precision": counts["hits"] / counts["predicted"],
        "recall": counts["hits"] / counts["support"],
        "support": counts["support"].astype(int),
    })  # fmt: skip


def by_threshold(
    is_positive: np.ndarray, probabilities: np.ndarray, thresholds: Any
) -> pd.DataFrame:
    """What predicting the positive class from each threshold on would give."""
    found, false_alarms = (
        len(own) - np.sort(own).searchsorted(thresholds)
        for own in (probabilities[is_positive], probabilities[~is_positive])
    )
    table = pd.DataFrame({"found": found, "false_alarms": false_alarms}, thresholds)
    return table.assign(
        missed=is_positive.sum() - table["found"],
        recall=table["found"] / is_positive.sum(),
        precision=table["found"] / (table["found"] + table["false_alarms"]),
        false_positive_rate=table["false_alarms"] / (~is_positive).sum(),
    )
