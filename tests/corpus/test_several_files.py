"""Recordings with several annotation files, tables from several reviews, and files that cannot be used."""

import os

import pytest
import yaml

from tests.corpus.making import EVENTS, SAMPLES, add_audio, add_recordings, annotate, by_name, load_folder
from vocevt.corpus.formats.table import TableCorpus
from vocevt.drafting.draft import draft_config
from vocevt.errors import InputError


def anna(folder, **settings):
    return by_name(load_folder(folder, **settings))["anna/1"]


@pytest.mark.parametrize("kind", ["audacity", "eaf", "csv", "rttm"])
@pytest.mark.parametrize("settings", [{}, {"tier": "events"}])
def test_files_with_different_classes_are_read_together(tmp_path, kind, settings):
    add_recordings(tmp_path)
    annotate(tmp_path, "anna/1", events=EVENTS[:1])
    annotate(tmp_path, "anna/1", kind, events=EVENTS[1:])
    assert list(anna(tmp_path, **settings).events) == SAMPLES


def test_an_export_counts_once_and_its_unscored_spans_count(tmp_path):
    add_recordings(tmp_path)
    annotate(tmp_path, "anna/1", "audacity", events=[(0.5004, 1, "Laughter"), EVENTS[1], (3, 4, "unscored")])
    assert (list(anna(tmp_path).events), anna(tmp_path).unscored) == (SAMPLES, ((48_000, 64_000, ""),))


@pytest.mark.parametrize(
    "events", [EVENTS[:1], [EVENTS[0], (1.5, 2.2, "filler")], [*EVENTS, (3, 4, "filler")]]
)
def test_files_that_disagree_stop_until_one_kind_is_chosen(tmp_path, events):
    add_recordings(tmp_path)
    annotate(tmp_path, "anna/1", "eaf", events=events)
    with pytest.raises(
        InputError, match=r"1\.TextGrid and 1\.eaf both hold events, and differ, first on the filler"
    ):
        load_folder(tmp_path)
    assert list(anna(tmp_path, suffixes=".textgrid").events) == SAMPLES


def test_a_fault_in_the_second_file_names_it(tmp_path):
    add_recordings(tmp_path)
    annotate(tmp_path, "anna/1", events=EVENTS[:1])
    annotate(tmp_path, "anna/1", "audacity", events=[(30, 31, "filler")])
    with pytest.raises(InputError, match=r"1\.txt, line 1: the filler"):
        load_folder(tmp_path)


def test_speaker_turns_are_no_annotation(tmp_path):
    add_recordings(tmp_path)
    add_audio(tmp_path, "dora").with_suffix(".rttm").write_text("SPEAKER dora 1 0 4 <NA> <NA> s1 <NA> <NA>")
    assert "dora" not in by_name(load_folder(tmp_path))


def test_the_newest_review_of_each_recording_counts(tmp_path):
    sittings = [("b", ("anna", "bob"), EVENTS), ("a", ("bob", "carl"), [*EVENTS, (3, 4, "filler")])]
    for time, (stem, names, events) in enumerate(sittings):
        rows = [
            f"{add_audio(tmp_path, name).name},{a},{b},{label}" for name in names for a, b, label in events
        ]
        (tmp_path / f"{stem}.reviewed.csv").write_text("\n".join(["file,onset,offset,label", *rows]))
        os.utime(tmp_path / f"{stem}.reviewed.csv", (time, time))
    corpus = TableCorpus(**yaml.safe_load(draft_config(tmp_path))["corpus"]).load(tmp_path / ".cache")
    assert {one.name: len(one.events) for one in corpus.recordings} == {"anna": 2, "bob": 3, "carl": 3}


@pytest.mark.parametrize("has_audio", [True, False])
@pytest.mark.parametrize(
    ("name", "text", "said"),
    [
        ("a.cha", "@Begin", r"CHAT transcripts \(a\.cha\).*whole utterances"),
        ("cuts_train.jsonl.gz", "", "lhotse's cuts"),
        ("a.rttm", "SPEAKER a 1 0 4 <NA> <NA> s1 <NA> <NA>", "only who speaks when"),
    ],
)
def test_init_says_what_it_saw_and_cannot_use(tmp_path, name, text, said, has_audio):
    if has_audio:
        add_audio(tmp_path, "a")
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=said):
        draft_config(tmp_path)
