import sys
from dataclasses import replace
from types import ModuleType

import numpy as np
import pytest
from sklearn.metrics import average_precision_score, confusion_matrix, recall_score, roc_auc_score, roc_curve

from tests.builders import make_reference
from tests.metrics.signals import noisy_split
from vocevt.corpus.manifest import Event
from vocevt.corpus.reference import Reference
from vocevt.filters.windows import MovingAverage
from vocevt.metrics import bootstrap
from vocevt.metrics.bootstrap import MAX_GROUPS, N_RESAMPLES, group_speakers
from vocevt.metrics.events import runs_above
from vocevt.metrics.scoring import score_split


def score(posteriors, reference, threshold=0.5):
    detected = [runs_above(scores, reference.starts, threshold) for scores in posteriors.T[1:]]
    return score_split(posteriors, reference, detected, seed=0)


def chosen(posteriors, reference, indices):
    chosen = np.concatenate([posteriors[reference.frames(index)] for index in indices])
    return chosen, Reference(reference.classes, tuple(reference.recordings[index] for index in indices))


def test_frame_metrics_equal_scikit_learn_and_lead_the_row():
    posteriors, reference = noisy_split()
    posteriors = posteriors.round(2)
    scores, guesses = score(posteriors, reference), posteriors.argmax(axis=1)
    aucs = [roc_auc_score(reference.truth[row], posteriors[:, 1 + row]) for row in range(2)]
    uar = recall_score(reference.labels, guesses, average="macro")
    assert list(scores.metrics)[:4] == ["auc_laughter", "auc_filler", "uaauc", "uar"]
    assert list(scores.metrics.values())[:4] == pytest.approx([*aucs, np.mean(aucs), uar], abs=1e-9)
    assert [row["n_frames"] for row in scores.confusion] == confusion_matrix(
        reference.labels, guesses
    ).ravel().tolist()


def test_event_metrics_equal_sed_scores_eval(monkeypatch):
    # sed_eval imports dcase_util, which the scoring never calls and which needs the removed pkg_resources.
    monkeypatch.setitem(sys.modules, "dcase_util", ModuleType("dcase_util"))
    from sed_scores_eval import collar_based, intersection_based
    from sed_scores_eval.base_modules.scores import create_score_dataframe

    posteriors, reference = noisy_split(n_recordings=10)
    posteriors = MovingAverage(frames=9).apply({}, posteriors, reference.starts)
    posteriors[:, 1:] = posteriors[:, 1:] >= 0.5
    tables = {
        r.name: create_score_dataframe(
            posteriors[reference.frames(i), 1:], np.arange(601) / 100, list(reference.classes)
        ).astype({"filler": "float32"})  # with mixed types pandas hands out the writable copy that it needs
        for i, r in enumerate(reference.recordings)
    }
    events = {
        r.name: [(on / 16000, off / 16000, label) for on, off, label in r.events]
        for r in reference.recordings
    }
    expected = {
        "collar200ms": collar_based.fscore(
            tables, events, 0.5, onset_collar=0.2, offset_collar=0.2, offset_collar_rate=0.2
        ),
        "overlap50": intersection_based.fscore(tables, events, 0.5, dtc_threshold=0.5, gtc_threshold=0.5),
    }
    row = score(posteriors, reference).metrics
    for rule, (*figures, _) in expected.items():
        for name, values in zip(("f1", "precision", "recall"), figures, strict=True):
            assert 0 < values["macro_average"] < 1
            assert row[f"{name}_{rule}"] == pytest.approx(values["macro_average"])
            assert row[f"{name}_{rule}_filler"] == pytest.approx(values["filler"])
    n_false = sum(expected["overlap50"][3][label]["fps"] for label in reference.classes)
    assert row["false_alarms_per_hour"] == pytest.approx(n_false * 60)


def test_a_class_that_is_never_detected_scores_zero_and_stays_in_the_mean():
    reference = make_reference([[0] * 30 + [1] * 30 + [0] * 30 + [2] * 30])
    posteriors = np.eye(3, dtype=np.float32)[reference.labels] * np.float32([1, 1, 0])
    row = score(posteriors, reference).metrics
    assert (row["precision_overlap50_filler"], row["f1_overlap50_filler"], row["f1_overlap50"]) == (0, 0, 0.5)


def test_unscored_frames_and_unlabelled_recordings_change_nothing():
    posteriors, reference = noisy_split()
    first, *others = reference.recordings
    withheld = replace(first, events=(), labelled=False, speaker="nobody")
    skipped = replace(first, events=(), unscored=(Event(0, first.n_samples, ""),))
    longer = Reference(reference.classes, (withheld, skipped, first, *others))
    padded = np.concatenate([posteriors[:1200], posteriors])
    assert score(padded, longer).metrics == score(posteriors, reference).metrics


def test_a_speakers_row_is_that_speakers_score_alone():
    posteriors, reference = noisy_split()
    row = score(posteriors, reference).speakers[2]
    alone = score(*chosen(posteriors, reference, range(2, 24, 6))).metrics
    assert (row["speaker"], row["scored_s"], row["n_events_filler"]) == ("dev-speaker2", 24, 4)
    assert all(row[name] == alone[name] for name in list(row)[4:])


def test_what_a_speaker_lacks_is_an_empty_cell():
    reference = make_reference([[0, 1, 2], [0, 1, 0]])
    row = score(np.eye(3, dtype=np.float32)[reference.labels], reference).speakers[1]
    assert (row["auc_laughter"], row["auc_filler"], row["uaauc"], row["f1_overlap50_filler"]) == (
        1,
        None,
        None,
        None,
    )


def test_a_resample_equals_scoring_the_drawn_speakers():
    posteriors, reference = noisy_split(n_recordings=6)
    groups = group_speakers([r.speaker for r in reference.recordings])
    drawn = np.argsort(groups)[np.random.default_rng(3).integers(6, size=(N_RESAMPLES, 6))[0]]
    expected = score(*chosen(posteriors, reference, drawn)).metrics
    for name, values in score(posteriors, reference).counts.resampled(3).items():
        is_thinned = name.startswith(("ap", "eer"))  # to within half a step of the curve
        assert values[0] == pytest.approx(expected[name], abs=0.01 if is_thinned else 1e-9)


@pytest.mark.parametrize(("strength", "digits"), [(1.5, 7), (1.5, 1), (5, 7)], ids=["weak", "tied", "strong"])
def test_intervals_of_average_precision_and_equal_error_rate_are_those_of_ranking_each_resample(
    monkeypatch, strength, digits
):
    monkeypatch.setattr(bootstrap, "N_RESAMPLES", 100)
    posteriors, reference = noisy_split(n_recordings=8, n_speakers=8, strength=strength)
    posteriors = posteriors.round(digits)
    groups = group_speakers([r.speaker for r in reference.recordings]).repeat(600)
    scores, truth, slow = posteriors[:, 1], reference.truth[0], {"ap": [], "eer": []}
    for drawn in np.random.default_rng(0).integers(8, size=(100, 8)):
        weights = np.bincount(drawn, minlength=8)[groups]
        false_rate, recall, _ = roc_curve(truth, scores, sample_weight=weights)
        slow["ap"].append(average_precision_score(truth, scores, sample_weight=weights))
        slow["eer"].append(np.interp(1, recall + false_rate, false_rate))
    resampled = score(posteriors, reference).counts.resampled(0)
    for name, values in slow.items():
        ends = np.quantile(values, [0.025, 0.975])
        found = np.quantile(resampled[f"{name}_laughter"], [0.025, 0.975])
        assert found == pytest.approx(ends, abs=0.1 * np.ptp(ends))


def test_intervals_hold_the_figure_and_narrow_with_more_speakers():
    few, many = (score(*noisy_split(n_recordings=n, n_speakers=n)) for n in (10, 250))
    widths = [scores.metrics["ci_high_uaauc"] - scores.metrics["ci_low_uaauc"] for scores in (few, many)]
    assert many.metrics["ci_low_uaauc"] < many.metrics["uaauc"] < many.metrics["ci_high_uaauc"]
    assert 3 < widths[0] / widths[1] < 8
    assert (many.counts.n_groups, len(many.speakers)) == (MAX_GROUPS, 250)


def test_one_speaker_has_no_interval():
    row = score(*noisy_split(n_speakers=1)).metrics
    assert row["uaauc"] > 0.5
    assert row["ci_low_uaauc"] is row["ci_high_uaauc"] is None


@pytest.mark.parametrize("name", ["precision_collar200ms", "recall_overlap50", "precision_overlap50_filler"])
def test_event_precision_and_recall_have_intervals(name):
    posteriors, reference = noisy_split(strength=1)
    row = score(MovingAverage(frames=9).apply({}, posteriors, reference.starts), reference).metrics
    assert row[f"ci_low_{name}"] < row[name] < row[f"ci_high_{name}"]
