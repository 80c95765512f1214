"""Which stretches of a recording are scored."""

from contextlib import nullcontext

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.corpus.making import (
    EVENTS,
    READABLE,
    SAMPLES,
    add_audio,
    add_recordings,
    annotate,
    by_name,
    load_folder,
)
from vocevt.annotations import textgrid
from vocevt.annotations.tiers import Annotation, Span, Tier
from vocevt.corpus.coverage import count_scored_samples, find_early_stops
from vocevt.corpus.manifest import Event, Recording
from vocevt.corpus.reference import UNSCORED, Reference
from vocevt.corpus.summary import summarise
from vocevt.errors import InputError

CLASSES = ("laughter", "filler")


@pytest.fixture
def folder(tmp_path):
    """Three annotated recordings, and the 5 s of audio of a fourth, zoe."""
    add_recordings(tmp_path, ["anna", "bob", "carl"])
    add_audio(tmp_path, "zoe")
    return tmp_path


def truth_of_zoe(folder, **settings):
    """Each class's truth in steps of 0.5 s: 1, 0, or ? for unscored."""
    truth = Reference(CLASSES, (by_name(load_folder(folder, **settings))["zoe"],)).truth
    return ["".join("?" if value == UNSCORED else str(value) for value in row[25::50]) for row in truth]


def write_grid(path, start_s, end_s, events):
    items = "".join(f'{onset} {offset} "{label}"\n' for onset, offset, label in events)
    tier = f'"IntervalTier" "events" {start_s} {end_s} {len(events)}\n{items}'
    path.write_text(f'"ooTextFile" "TextGrid" {start_s} {end_s} <exists> 1\n{tier}')
    return path


def shifted(by_s):
    return [(onset + by_s, offset + by_s, label) for onset, offset, label in EVENTS]


def test_audio_outside_its_textgrid_is_unscored(folder):
    write_grid(folder / "zoe.TextGrid", 0.5, 3, EVENTS)
    assert truth_of_zoe(folder) == ["?10000????", "?00100????"]
    rows = summarise(load_folder(folder))
    assert sum(row["hours"] - row["scored_hours"] for row in rows) == pytest.approx(2.5 / 3600)


def test_grid_that_nearly_fits_leaves_nothing_unscored(folder):
    write_grid(folder / "zoe.TextGrid", 0.02, 5, EVENTS)
    recording = by_name(load_folder(folder))["zoe"]
    assert (list(recording.events), recording.unscored) == (SAMPLES, ())


@pytest.mark.parametrize("start_s", [1, 3600.25, -2])
def test_grid_with_preserved_times_counts_from_its_start(folder, start_s):
    original = write_grid(folder / "zoe.TextGrid", start_s, start_s + 5, shifted(start_s))
    assert truth_of_zoe(folder) == ["0100000000", "0001000000"]
    copy = folder / "copy.TextGrid"
    textgrid.add_tiers(original, copy, Annotation([Tier("laughter", [Span(0.25, 5, "laughter")])], 5))
    as_written = textgrid.read(copy)
    assert (as_written.start_s, as_written.duration_s) == (start_s, start_s + 5)
    assert as_written.tiers[-1].spans[0][:2] == (start_s + 0.25, start_s + 5)


@pytest.mark.parametrize(("start_s", "end_s"), [(0, 60), (0.5, 5.9)])
def test_grid_longer_than_its_audio_is_a_problem(folder, start_s, end_s):
    write_grid(folder / "zoe.TextGrid", start_s, end_s, EVENTS)
    with pytest.raises(InputError, match=r"zoe.TextGrid runs from .* but \S+zoe.wav lasts 5.000 s"):
        load_folder(folder)


def test_added_tiers_do_not_widen_what_was_annotated(folder):
    original = write_grid(folder / "original.TextGrid", 0, 3, EVENTS)
    found = Annotation([Tier("laughter", [Span(4, 4.5, "laughter")])], 5)
    textgrid.add_tiers(original, folder / "zoe.TextGrid", found)
    assert truth_of_zoe(folder, tier="events") == ["010000????", "000100????"]


@pytest.mark.parametrize("kind", READABLE)
def test_all_but_the_annotated_stretches_is_unscored(folder, kind):
    events = [*EVENTS, (3, 3.5, "laughter"), (4, 4.5, "garbage")]
    annotate(folder, "zoe", kind, events=events, done=[(0.5, 2.5, "Annotated")])
    assert truth_of_zoe(folder, tier="events") == ["?1000???0?", "?0010???0?"]
    assert any("annotated are left out (1): zoe" in note for note in load_folder(folder).notes)


@pytest.mark.parametrize(("kind", "text"), [("textgrid", "by me"), ("eaf", "")])
def test_any_span_on_a_tier_named_for_it_is_annotated(folder, kind, text):
    annotate(folder, "zoe", kind, events=EVENTS, fertig=[(0, 2.5, text)])
    assert truth_of_zoe(folder, annotated="Fertig") == ["01000?????", "00010?????"]


def test_stretch_may_be_annotated_for_one_class(folder):
    marks = [(0, 2.5, "annotated"), (3, 4, "annotated: laughter")]
    annotate(folder, "zoe", "audacity", events=EVENTS + marks)
    assert truth_of_zoe(folder) == ["01000?00??", "00010?????"]


def test_the_spoken_word_annotated_marks_nothing(folder):
    annotate(folder, "zoe", events=[*EVENTS, (3, 3.5, "we"), (3.5, 4, "annotated")])
    assert truth_of_zoe(folder) == ["0100000000", "0001000000"]


def test_tier_named_unscored_counts_whichever_tiers_are_chosen(folder):
    annotate(folder, "zoe", events=EVENTS, unscored=[(4, 5, "too loud")])
    assert truth_of_zoe(folder, tier="events") == ["01000000??", "00010000??"]


def test_annotated_point_is_refused(folder):
    annotate(folder, "zoe", "audacity", events=[*EVENTS, (3, 3, "annotated")])
    with pytest.raises(InputError, match=r"line 3: the annotated stretch .* has no length"):
        load_folder(folder)


@pytest.mark.parametrize(("margin_s", "is_refused"), [(0, True), (0.4, False)])
def test_events_that_were_checked_without_the_speech_around_them_cannot_train(tmp_path, margin_s, is_refused):
    for name in ("anna", "bob", "carl"):
        add_audio(tmp_path, name)
        events = [(1, 1.3, "laughter"), (3, 3.3, "filler")]
        marks = [(onset_s - margin_s, offset_s + margin_s, "annotated") for onset_s, offset_s, _ in events]
        annotate(tmp_path, name, "csv", events=events + marks)
    with pytest.raises(InputError, match="only the events themselves") if is_refused else nullcontext():
        assert len(load_folder(tmp_path).recordings) == 3


def every_5_s(until_s, label):
    onset_s = 1 + 2 * CLASSES.index(label)
    return [(at, at + 1, label) for at in range(onset_s, until_s, 5)]


@pytest.fixture
def long_folder(tmp_path):
    for name in ("anna", "bob", "carl", "zoe"):
        add_audio(tmp_path, name, length_s=200)
        annotate(tmp_path, name, "eaf", **{label: every_5_s(200, label) for label in CLASSES})
    return tmp_path


@pytest.mark.parametrize(
    ("untils_s", "finding"),
    [
        ((50, 50), "no events after 49 s"),
        ((0, 0), "no events after 0 s"),
        ((50, 200), "no events of laughter after 47 s"),
    ],
)
def test_events_that_stop_early_are_a_problem_until_confirmed(long_folder, untils_s, finding):
    tiers = {label: every_5_s(until_s, label) for label, until_s in zip(CLASSES, untils_s, strict=True)}
    annotate(long_folder, "zoe", "eaf", **tiers)
    with pytest.raises(InputError, match=f"^zoe has {finding} and lasts 200 s"):
        load_folder(long_folder)
    assert len(load_folder(long_folder, complete=True).recordings) == 4
    for mark in ((0, 50, "annotated"), (50, 200, "unscored")):
        annotate(long_folder, "zoe", "eaf", **tiers, marks=[mark])
        assert count_scored_samples(by_name(load_folder(long_folder))["zoe"], ["laughter"]) == 50 * 16000


def test_corpus_in_which_all_annotation_stops_early_is_a_problem(long_folder):
    for name in ("anna", "bob", "carl", "zoe"):
        annotate(long_folder, name, "eaf", **{label: every_5_s(30, label) for label in CLASSES})
    with pytest.raises(InputError, match="4 problems"):
        load_folder(long_folder)


def test_later_label_on_the_same_tier_shows_that_annotation_went_on(long_folder):
    annotate(long_folder, "zoe", "eaf", events=[*EVENTS, (190, 191, "cough")])
    assert len(load_folder(long_folder).recordings) == 4


def test_whole_corpora_with_uneven_rates_are_seldom_doubted():
    rng, n_doubted = np.random.default_rng(0), 0
    for _ in range(100):
        recordings, until_s = [], {}
        for name in map(str, range(20)):
            onsets = np.sort(rng.integers(0, 599 * 16000, rng.poisson(rng.gamma(4, 5))))
            events = tuple(Event(int(onset), int(onset) + 8000, "laughter") for onset in onsets)
            recordings.append(Recording(name, name, "train", 600 * 16000, None, "", events=events))
            until_s[name] = {"laughter": events[-1].offset_sample / 16000 if events else 0.0}
        n_doubted += any(find_early_stops(recordings, until_s, ["laughter"]))
    assert n_doubted <= 4


def spans(labels):
    steps = st.tuples(st.integers(0, 20), st.integers(0, 20), st.sampled_from(labels))
    return st.lists(steps.map(lambda s: Event(160 * min(s[:2]), 160 * max(s[:2]), s[2])), max_size=5)


@given(events=spans(CLASSES), unscored=spans(("", *CLASSES)), first_frame=st.integers(0, 20))
def test_scored_time_is_that_of_the_reference(events, unscored, first_frame):
    recording = Recording("a", "a", "train", 3200, None, "", events=tuple(events), unscored=tuple(unscored))
    is_scored = (Reference(CLASSES, (recording,)).truth != UNSCORED).any(axis=0)
    assert count_scored_samples(recording, CLASSES, 160 * first_frame) == 160 * is_scored[first_frame:].sum()
