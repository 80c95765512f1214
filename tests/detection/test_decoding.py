import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.builders import make_reference
from tests.metrics.signals import noisy_split
from vocevt.detection.decoding import (
    Decoding,
    Decodings,
    Detection,
    Rule,
    best_filter,
    load_decodings,
    save_decodings,
    tune_decoding,
)
from vocevt.errors import ConfigError
from vocevt.metrics.events import RECORDING_SAMPLES
from vocevt.metrics.scoring import score_split

RULE = Rule(low_threshold=0.3, threshold=0.7, max_gap_s=0.02, min_duration_s=0.03)


def slow_decode(scores):
    events = []
    for frame in np.flatnonzero(scores >= 0.3):
        if events and frame - events[-1][1] <= 2:
            events[-1][1] = frame + 1
        else:
            events.append([frame, frame + 1])
    return [(a, b, scores[a:b].max()) for a, b in events if b - a >= 3 and scores[a:b].max() >= 0.7]


@given(st.lists(st.lists(st.sampled_from([0, 0, 0.25, 0.5, 0.75, 1]), max_size=30), min_size=1, max_size=4))
def test_decoding_equals_its_slow_twin_in_each_recording(recordings):
    recordings = [np.float32(scores) for scores in recordings]
    spans = RULE.decode(np.concatenate(recordings), np.cumsum([0, *map(len, recordings)]))
    assert list(zip(*spans, strict=True)) == [
        (index * RECORDING_SAMPLES + 160 * first, index * RECORDING_SAMPLES + 160 * stop, peak)
        for index, scores in enumerate(recordings)
        for first, stop, peak in slow_decode(scores)
    ]


def test_events_come_in_seconds_in_order_of_onset():
    posteriors = np.zeros((100, 3), np.float32)
    posteriors[50:100, 1], posteriors[7:20, 2] = 1, 0.75
    decoding = Decoding({"laughter": RULE, "filler": RULE}, 1)
    assert decoding.events(posteriors) == [
        Detection(0.07, 0.2, "filler", 0.75),
        Detection(0.5, 1, "laughter", 1),
    ]
    assert decoding.events(posteriors[:0]) == []


@pytest.mark.parametrize("scale", [1, 0.001])
def test_tuning_finds_events_at_any_scale_and_reports_the_f1_that_scoring_gives(scale):
    posteriors, dev = noisy_split(strength=2)
    posteriors *= scale
    decoding = tune_decoding(posteriors, dev)
    row = score_split(posteriors, dev, decoding.decode(posteriors, dev.starts), 0).metrics
    assert decoding.dev_f1 == pytest.approx((row["f1_collar200ms"] + row["f1_overlap50"]) / 2)
    assert decoding.dev_f1 > 0.8


def test_thresholds_keep_away_from_both_of_two_well_parted_classes():
    dev = make_reference([[0] * 200 + [1] * 60 + [0] * 200], ["laughter"])
    rule = tune_decoding(np.float32([[0.99, 0.01], [0.01, 0.99]])[dev.labels], dev).rules["laughter"]
    assert 0.2 < rule.low_threshold <= rule.threshold < 0.8


def test_few_dev_events_do_not_make_the_rule_strict():
    # On dev the one weak event lies below two false alarms, so the best F1 gives up all three.
    peaks, is_event = [0.99, 0.98, 0.97, 0.7, 0.65, 0.62, 0.6, 0.58], [1, 1, 1, 0, 0, 0, 0, 1]
    dev = make_reference([[0] * 100 + [kind] * 40 + [0] * 100 for kind in is_event], ["filler"])
    scores = np.concatenate([[0.01] * 100 + [peak] * 40 + [0.01] * 100 for peak in peaks])
    posteriors = np.column_stack([1 - scores, scores]).astype(np.float32)
    strict, cautious = (tune_decoding(posteriors, dev, is_cautious=flag) for flag in (False, True))
    assert 0.65 < cautious.rules["filler"].threshold < 0.75 < 0.8 < strict.rules["filler"].threshold


def test_caution_fades_as_dev_events_grow_many():
    posteriors, dev = noisy_split(n_recordings=200)
    best, cautious = (tune_decoding(posteriors, dev, is_cautious=flag).dev_f1 for flag in (False, True))
    assert cautious == pytest.approx(best, abs=0.015)


def test_a_model_that_finds_nothing_can_still_be_tuned():
    posteriors, dev = noisy_split(n_recordings=2)
    assert tune_decoding(0 * posteriors, dev).dev_f1 == 0


def test_overrides_reach_one_class_or_all():
    decoding = Decoding({"laughter": RULE, "filler": RULE}, 1)
    rules = decoding.overridden(max_gap_s=1, threshold=None).overridden("filler", threshold=0.1).rules
    assert rules["laughter"] == RULE.model_copy(update={"max_gap_s": 1})
    assert (rules["filler"].low_threshold, rules["filler"].threshold, rules["filler"].max_gap_s) == (
        0.1,
        0.1,
        1,
    )
    with pytest.raises(ConfigError, match=r"^threshold is -2"):
        decoding.overridden(threshold=-2)
    with pytest.raises(ConfigError, match="it has: laughter, filler"):
        decoding.overridden("cough", threshold=0.5)


def test_decodings_load_as_saved_and_name_the_best_filter(tmp_path):
    by_filter = {
        name: Decoding({"z": RULE, "a": RULE}, f1) for name, f1 in [("raw", 0.6), ("m", 0.6), ("n", 0.5)]
    }
    saved = Decodings(by_filter, best_filter(by_filter), "key", "model")
    save_decodings(tmp_path, saved)
    loaded = load_decodings(tmp_path)
    assert (loaded, loaded.detect_filter, list(loaded.by_filter["m"].rules)) == (saved, "m", ["z", "a"])
