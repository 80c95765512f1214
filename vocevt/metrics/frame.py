"""Metrics over frames. `truth` is a row of `Reference.truth`: 1, 0, or UNSCORED for frames to leave out."""

import numpy as np

from vocevt.arrays import Array, Posteriors
from vocevt.corpus.reference import Reference
from vocevt.errors import InputError
from vocevt.runtime.jit import kernel


def auc(scores: Array, truth: Array) -> float:
    """The chance that an event frame outscores another frame, a tie counting half. Both kinds must occur."""
    return auc_between(scores[truth == 1], scores[truth == 0])


def auc_between(positives: Array, negatives: Array) -> float:
    """The AUC from the scores of event frames and of other frames. It sorts both in place."""
    positives.sort()
    negatives.sort()
    return _count_wins(positives, negatives) / (2 * len(positives) * len(negatives))


@kernel
def _count_wins(positives: Array, negatives: Array) -> int:
    """Twice the pairs that the positive wins, plus the ties. Both arrays are sorted."""
    n_wins = n_lower = n_not_higher = 0
    for score in positives:
        while n_lower < len(negatives) and negatives[n_lower] < score:
            n_lower += 1
        n_not_higher = max(n_not_higher, n_lower)
        while n_not_higher < len(negatives) and negatives[n_not_higher] == score:
            n_not_higher += 1
        n_wins += n_lower + n_not_higher
    return n_wins


def uaauc(posteriors: Posteriors, reference: Reference) -> float:
    """The unweighted average of the event classes' AUCs."""
    require_scorable(reference)
    return float(np.mean([auc(posteriors[:, 1 + row], truth) for row, truth in enumerate(reference.truth)]))


@kernel
def auc_from_counts(n_positives: Array, n_negatives: Array) -> float:
    """The AUC from how many frames of each kind have each distinct score, lowest score first."""
    n_below = n_won = n_all_positives = 0.0
    for at in range(len(n_positives)):
        n_won += n_positives[at] * (n_below + n_negatives[at] / 2)
        n_below += n_negatives[at]
        n_all_positives += n_positives[at]
    return n_won / (n_all_positives * n_below)


def require_scorable(reference: Reference) -> None:
    """Refuse a reference in which some class has no AUC."""
    where = f"The {reference.recordings[0].split} split" if reference.recordings else "The split"
    problems = [
        f'{where} has no labelled frame {side} an event of class "{label}", so the class cannot be scored. '
        "Change the split, or take the class out of corpus.classes."
        for label, truth in zip(reference.classes, reference.truth, strict=True)
        for value, side in ((1, "inside"), (0, "outside"))
        if not (truth == value).any()
    ]
    if problems:
        raise InputError(problems)
