"""The compiled half of prediction: every pair of classes decides on a block of rows."""

import numpy as np

from tuner.svm.compiler import brief, compiled
from tuner.svm.lanes import WIDTH, greater, load, minimum, repeat_double, store, widen

#: What `tally` keeps for each class and row: pairs won, the sum of its decisions, and the least.
VOTES, TOTAL, MARGIN = range(3)


@brief
def find_support(
    betas: np.ndarray, starts: np.ndarray, support: np.ndarray, support_starts: np.ndarray
) -> int:
    """List and count the rows with a coefficient in any pair, and note where each class starts."""
    count = support_starts[0] = 0
    for c in range(len(starts) - 1):
        for row in range(starts[c], starts[c + 1]):
            support[count] = row
            for line in range(len(betas)):
                if betas[line, row] != 0.0:
                    count += 1
                    break
        support_starts[c + 1] = count
    return count


@compiled
def tally(
    block: np.ndarray,
    support: np.ndarray,
    starts: np.ndarray,
    betas: np.ndarray,
    biases: np.ndarray,
    first: int,
    tallies: np.ndarray,
    decisions: np.ndarray,
    used: np.ndarray,
    weights: np.ndarray,
) -> None:
    """From column `first`, fill `tallies` (3, classes, n) and, if it has rows, `decisions`.

    ``block[s]`` is the kernel of training row ``support[s]`` with the rows to predict. Class c owns
    ``support[starts[c]:starts[c + 1]]``. `used` and `weights` are scratch.
    """
    n_classes, stride, width = tallies.shape[1], tallies.shape[2], block.shape[1]
    votes, totals, margins = tallies[VOTES], tallies[TOTAL], tallies[MARGIN]
    for c in range(n_classes):
        for t in range(first, first + width):
            votes[c, t], totals[c, t], margins[c, t] = 0.0, 0.0, np.inf
    pair = 0
    for a in range(n_classes):
        for b in range(a + 1, n_classes):
            count = 0
            for own, line in ((a, b - 1), (b, a)):
                for s in range(starts[own], starts[own + 1]):
                    used[count], weights[count] = s * width, betas[line, support[s]]
                    count += weights[count] != 0.0
            for t in range(0, width, WIDTH):
                decision = repeat_double(biases[pair])
                for s in range(count):
                    decision += widen(load(block, used[s] + t)) * weights[s]
                if len(decisions):
                    store(decisions, pair * stride + first + t, decision)
                won = greater(decision, 0.0)
                for at, vote, signed in (
                    (a * stride + first + t, won, decision),
                    (b * stride + first + t, 1.0 - won, 0.0 - decision),
                ):
                    store(votes, at, load(votes, at) + vote)
                    store(totals, at, load(totals, at) + signed)
                    store(margins, at, minimum(signed, load(margins, at)))
            pair += 1


@brief
def smooth_accuracy(margins: np.ndarray, truth: np.ndarray, shares: np.ndarray) -> float:
    """The weighted mean of each row's margin for its `truth`, squashed into (-1, 1).

    The scale is the mean margin: a larger C inflates all margins without making the model safer.
    A row whose `truth` is -1, a class that the model lacks, gains nothing.
    """
    size = whole = 0.0
    for t in range(len(truth)):
        whole += shares[t]
        size += shares[t] * abs(margins[t, max(truth[t], 0)])
    smooth, softness = 0.0, 0.5 * size / whole + 1e-300
    for t in range(len(truth)):
        if truth[t] >= 0:
            margin = margins[t, truth[t]]
            smooth += shares[t] * margin / (abs(margin) + softness)
    return smooth / whole
