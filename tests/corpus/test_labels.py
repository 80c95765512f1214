"""Labels that are blank, unknown, or vocevt's own."""

import shutil

import pytest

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
from vocevt.annotations import WRITERS, provenance, textgrid
from vocevt.annotations.tiers import Annotation, Span, Tier
from vocevt.corpus.formats.table import TableCorpus
from vocevt.errors import InputError

BLANKS = [(0.5, 1.0, ""), (1.5, 2.0, "")]


@pytest.fixture
def folder(tmp_path):
    """Three annotated recordings, and the audio of a fourth, zoe."""
    add_recordings(tmp_path, ["anna", "bob", "carl"])
    add_audio(tmp_path, "zoe", n_channels=2)
    return tmp_path


def events_of_zoe(folder, **settings):
    return list(by_name(load_folder(folder, **settings))["zoe"].events)


def detections(events_by_channel):
    tiers = [
        Tier(
            name if channel is None else f"{name} ch{channel}",
            [Span(*event, 0.75) for event in events if event[2] == name],
            channel,
        )
        for channel, events in events_by_channel.items()
        for name in ("laughter", "filler")
    ]
    return Annotation(tiers, 5.0)


def write_detections(folder, kind, annotation):
    path = folder / f"zoe{WRITERS[kind].suffix}"
    WRITERS[kind].write(path, provenance.marked(annotation, path.suffix))
    return path


def test_blank_spans_on_a_tier_named_for_a_class_are_its_events(folder):
    annotate(folder, "zoe", "eaf", **{"Laughter@zoe": BLANKS[:1], "uh": BLANKS[1:]})
    assert events_of_zoe(folder, labels={"filler": ["uh"]}) == SAMPLES


@pytest.mark.parametrize("kind", ["audacity", "eaf", "csv"])
def test_other_blank_spans_are_counted_and_asked_about(folder, kind):
    annotate(folder, "zoe", kind, events=[*BLANKS, (3, 4, "filler")])
    with pytest.raises(InputError, match=r"Spans without a label \(2\) are in \S+zoe.*corpus.blank"):
        load_folder(folder)
    assert [event.label for event in events_of_zoe(folder, blank="laughter")] == ["laughter"] * 2 + ["filler"]
    assert events_of_zoe(folder, blank="garbage") == [(48000, 64000, "filler")]
    assert len(by_name(load_folder(folder, blank="unscored"))["zoe"].unscored) == 2


def test_blank_annotations_in_a_transcript_are_no_events(folder):
    annotate(folder, "zoe", "eaf", events=EVENTS, words=[(0, 1, "so"), (3, 4, "")])
    assert events_of_zoe(folder) == SAMPLES


@pytest.mark.parametrize("kind", READABLE)
def test_file_with_only_unknown_labels_is_not_free_of_events(folder, kind):
    annotate(folder, "zoe", kind, events=[(0.5, 1, "Lachen"), (3, 4, "unscored")])
    with pytest.raises(InputError, match=r'zoe\S+ none of the labels "lachen" means a class'):
        load_folder(folder)
    assert events_of_zoe(folder, labels={"laughter": ["lachen"]}) == SAMPLES[:1]
    assert events_of_zoe(folder, garbage="lach*") == []


def test_unknown_labels_on_a_tier_named_for_a_class_are_asked_about(folder):
    annotate(folder, "zoe", laughter=[(0.5, 1, "x")], filler=EVENTS[1:])
    with pytest.raises(InputError, match='none of the labels "x"'):
        load_folder(folder)


def test_labels_that_stand_beside_events_elsewhere_are_understood(folder):
    annotate(folder, "anna", events=[*EVENTS, (3, 4, "cough")], words=[(0, 1, "well")])
    annotate(folder, "zoe", events=[(3, 4, "cough")], words=[(0, 1, "no")])
    assert events_of_zoe(folder) == []
    annotate(folder, "zoe", events=[], words=[(0, 1, "no")])
    assert events_of_zoe(folder) == []
    annotate(folder, "zoe", words=[(0, 1, "no")])
    with pytest.raises(InputError, match="zoe"):
        load_folder(folder)


def test_transcript_without_a_filler_is_free_of_events(folder):
    words = [(3 + n / 100, 3.01 + n / 100, f"w{n}") for n in range(60)]
    annotate(folder, "anna", events=EVENTS + words)
    annotate(folder, "zoe", events=[*words[:2], (4, 5, "aardvark")])
    assert events_of_zoe(folder) == []


def test_boundaries_without_any_text_are_asked_about(folder):
    annotate(folder, "zoe", laughter=BLANKS)
    with pytest.raises(InputError, match=r"zoe\.TextGrid: there are boundaries and no labels"):
        load_folder(folder)
    assert events_of_zoe(folder, complete="zoe") == []


def test_other_programs_json_and_transcripts_hide_no_annotation(folder):
    (folder / "zoe.json").write_text('{"segments": [{"start": 1, "end": 2}]}')
    (folder / "zoe.txt").write_text("so I said")
    assert "zoe" not in by_name(load_folder(folder))
    annotate(folder, "zoe", "csv")
    assert events_of_zoe(folder) == SAMPLES


def test_praats_table_is_no_transcript_and_its_tiers_can_be_chosen(folder):
    rows = "".join(f"{onset}\tevents\t{label}\t{offset}\n" for onset, offset, label in EVENTS)
    (folder / "zoe.txt").write_text(f"tmin\ttier\ttext\ttmax\n{rows}3\tphones\tfiller\t4\n")
    assert events_of_zoe(folder, tier="events") == SAMPLES


@pytest.mark.parametrize("kind", READABLE)
def test_whatever_detect_writes_reads_back(folder, kind):
    write_detections(folder, kind, detections({None: EVENTS}))
    assert events_of_zoe(folder, detections=True) == SAMPLES


@pytest.mark.parametrize("kind", READABLE)
def test_each_channel_reads_back_as_a_recording_and_they_share_a_split(folder, kind):
    write_detections(folder, kind, detections({1: EVENTS[:1], 2: EVENTS[1:]}))
    recordings = by_name(
        load_folder(folder, detections="zoe", tier=["events", "*er"] if kind in ("textgrid", "eaf") else ())
    )
    left, right = recordings["zoe ch1"], recordings["zoe ch2"]
    assert (left.channel, right.channel) == (0, 1)
    assert (list(left.events), list(right.events)) == (SAMPLES[:1], SAMPLES[1:])
    assert left.split == right.split and left.digest != right.digest


def test_event_without_a_channel_among_those_with_one_is_refused(folder):
    (folder / "zoe.txt").write_text("1\t2\tlaughter ch1\n1\t2\tfiller ch2\n3\t4\tlaughter\n")
    with pytest.raises(InputError, match='line 3: "laughter" has no channel'):
        load_folder(folder)


@pytest.mark.parametrize(("left", "right"), [(1, 2), (0, 1), ("A", "B"), ("left", "R")])
def test_tables_channel_column_is_obeyed(folder, left, right):
    rows = [
        f"{name},{a},{b},{label},{left}\n"
        for name in ("anna", "bob", "carl", "zoe")
        for a, b, label in EVENTS
    ]
    (folder / "all.csv").write_text(
        f"file,onset,offset,label,channel\n{''.join(rows)}zoe,3,4,filler,{right}\n"
    )
    (folder / "skip.csv").write_text(f"file,onset,offset,channel\nzoe,0,0.25,{right}\n")
    settings = TableCorpus(path=folder / "all.csv", unscored_table=folder / "skip.csv", speaker="file")
    recordings = by_name(settings.load(folder / ".cache"))
    assert (list(recordings["zoe ch1"].events), recordings["zoe ch1"].unscored) == (SAMPLES, ())
    assert recordings["zoe ch2"].events == ((48000, 64000, "filler"),)
    assert recordings["zoe ch2"].unscored == ((0, 4000, ""),)
    assert recordings["anna"].digest == by_name(load_folder(folder))["anna"].digest  # mono, so as before


@pytest.mark.parametrize("kind", READABLE)
def test_unedited_detections_are_no_labels_and_corrected_ones_are(folder, kind):
    path = write_detections(folder, kind, detections({None: EVENTS}))
    corpus = load_folder(folder)
    assert "zoe" not in by_name(corpus)
    assert any("unedited detections are left out (1)" in note for note in corpus.notes)
    text = path.read_text()
    before, _, after = text.rpartition("filler")
    path.write_text(f"{before}laughter{after}")
    assert [event.label for event in events_of_zoe(folder)] == ["laughter", "laughter"]


def test_detections_do_not_hide_the_users_file(folder):
    write_detections(folder, "textgrid", detections({None: [(3, 4, "filler")]}))
    annotate(folder, "zoe", "audacity")
    assert events_of_zoe(folder) == SAMPLES
    for subfolder, name in (("found", "zoe.TextGrid"), ("labels", "zoe.txt")):
        (folder / subfolder).mkdir()
        shutil.move(folder / name, folder / subfolder)
    assert events_of_zoe(folder) == SAMPLES


def test_of_added_tiers_only_the_users_count(folder):
    original = annotate(folder, "original")
    found = provenance.marked(detections({None: [(3, 4, "filler")]}), ".TextGrid")
    textgrid.add_tiers(original, folder / "zoe.TextGrid", found)
    assert events_of_zoe(folder) == SAMPLES
    assert len(events_of_zoe(folder, detections=True)) == 3


def test_detections_joined_into_one_table_are_no_labels(folder):
    header, *rows = write_detections(folder, "csv", detections({None: EVENTS})).read_text().splitlines()
    lines = [f"{name},{a},{b},{label}," for name in ("anna", "bob", "carl") for a, b, label in EVENTS]
    (folder / "all.csv").write_text("\n".join([f"file,{header}", *lines, *(f"zoe,{row}" for row in rows)]))
    corpus = TableCorpus(path=folder / "all.csv", speaker="file").load(folder / ".cache")
    assert list(by_name(corpus)) == ["anna", "bob", "carl"]


def test_empty_file_does_not_hide_one_with_events(folder):
    annotate(folder, "zoe", events=[])
    annotate(folder, "zoe", "eaf")
    assert events_of_zoe(folder) == SAMPLES
    assert any("are not read" in note and "zoe.TextGrid" in note for note in load_folder(folder).notes)


def test_a_usual_label_beside_events_is_not_taken_for_garbage(tmp_path):
    add_recordings(tmp_path, events=[*EVENTS, (3, 4, "Laugh"), (4, 4.5, "cough")])
    with pytest.raises(InputError, match='"laugh" usually means laughter'):
        load_folder(tmp_path)
    for settings, n_events in (({"labels": {"laughter": ["laugh"]}}, 3), ({"garbage": ["laugh"]}, 2)):
        assert len(load_folder(tmp_path, **settings).recordings[0].events) == n_events
    assert len(load_folder(tmp_path, classes=["filler"]).recordings[0].events) == 1


def test_a_table_does_not_free_a_recording_of_events_by_a_usual_label(folder):
    rows = [f"{name}.wav,{a},{b},{label}" for name in ("anna", "bob", "carl") for a, b, label in EVENTS]
    (folder / "events.csv").write_text("\n".join(["file,onset,offset,label", *rows, "zoe.wav,1,2,um"]))
    with pytest.raises(InputError, match='"um" usually means filler'):
        TableCorpus(path=folder / "events.csv").load(folder / ".cache")


def test_usual_labels_among_words_and_phones_need_no_listing(tmp_path):
    words = [(n / 20, (n + 1) / 20, text) for n, text in enumerate(["laugh", *map(str, range(60))])]
    add_recordings(tmp_path, events=EVENTS, words=words, phones=[(1, 2, "uh"), (2, 3, "er")])
    assert list(load_folder(tmp_path).recordings[0].events) == SAMPLES
