import os

import pytest

from vocevt.annotations import WRITERS, provenance
from vocevt.annotations.tiers import Annotation, Span, Tier
from vocevt.errors import InputError
from vocevt.events.labels import Labels
from vocevt.events.lookup import find_events
from vocevt.store.keys import digest_file
from vocevt.store.receipts import Receipt, Source, write_receipt

DETECTED = [
    Tier("laughter", [Span(1.0, 2.0, "laughter", 0.9)]),
    Tier("filler", [Span(3.0, 3.5, "filler", 0.8), Span(5.0, 5.25, "filler", 0.7)]),
]
REVIEW = """file,onset,offset,label,score,decision
talk.wav,1,2,laughter,0.9,
talk.wav,3,3.4,filler,0.8,accepted
talk.wav,3,3.5,annotated filler,,
talk.wav,5,5.25,garbage,0.7,rejected
talk.wav,5,5.25,annotated filler,,
"""


@pytest.fixture
def talk(tmp_path):
    (tmp_path / "found").mkdir()
    (tmp_path / "talk.wav").write_bytes(b"sound")
    return tmp_path / "talk.wav"


def write(stem, format_name, tiers, *, as_detections=False):
    suffix, write_file = WRITERS[format_name]
    annotation, path = Annotation(tiers, 10.0, stem.with_suffix(".wav")), stem.with_suffix(suffix)
    write_file(path, provenance.marked(annotation, suffix) if as_detections else annotation)
    return path


def find(audio, events=None, labels=()):
    problems = []
    found = find_events([audio], events, problems, Labels(labels))
    if problems:
        raise InputError(problems)
    return found[0]


def outline(recording):
    return [event[:3] for event in recording.events]


@pytest.mark.parametrize("format_name", ["csv", "json", "textgrid", "eaf", "audacity"])
@pytest.mark.parametrize("as_detections", [True, False])
def test_every_format_gives_the_same_events_and_says_who_made_them(talk, format_name, as_detections):
    offset_s = 5.25 if as_detections else 5.253
    tiers = [DETECTED[0], Tier("filler", [DETECTED[1].spans[0], Span(5.0, offset_s, "filler", 0.7)])]
    write(talk.parent / "found/talk", format_name, tiers, as_detections=as_detections)
    recording = find(talk, talk.parent / "found")
    assert outline(recording) == [(1, 2, "laughter"), (3, 3.5, "filler"), (5, offset_s, "filler")]
    assert recording.status == ("detections" if as_detections else "checked")


def test_review_comes_before_detections_and_what_nobody_saw_is_unchecked(talk):
    write(talk, "csv", DETECTED, as_detections=True)
    talk.with_name("reviewed.csv").write_text(REVIEW)
    recording = find(talk)
    assert [(*event[:3], event.is_checked) for event in recording.events] == [
        (1, 2, "laughter", False),
        (3, 3.4, "filler", True),
    ]
    assert (recording.status, recording.rejected[0][:2]) == ("partly checked", (5, 5.25))


def test_newest_review_is_read(talk):
    talk.with_name("reviewed (1).csv").write_text(REVIEW.replace("3.4", "3.3"))
    talk.with_name("reviewed.csv").write_text(REVIEW)
    os.utime(talk.with_name("reviewed.csv"), (0, 0))
    assert find(talk).events[1].offset_s == 3.3


def test_corrected_file_comes_before_detections_and_two_that_differ_are_refused(talk):
    write(talk, "textgrid", DETECTED, as_detections=True)
    corrected = write(talk, "audacity", DETECTED[:1])
    assert find(talk).path == corrected
    write(talk, "eaf", DETECTED[1:])
    with pytest.raises(InputError, match="both edited"):
        find(talk)
    assert find(talk, corrected).path == corrected


def test_transcript_without_events_does_not_hide_detections(talk):
    write(talk, "textgrid", [Tier("words", [Span(0.1, 0.333, "hello")])])
    detections = write(talk, "csv", DETECTED, as_detections=True)
    assert find(talk).path == detections


def test_users_labels_mean_their_classes_and_the_rest_are_listed(talk):
    talk.with_suffix(".txt").write_text("1\t2\tLaughter\n3\t4\tUm,\n5\t6\t<uh>\n7\t8\tcough\n")
    recording = find(talk)
    assert [event.label for event in recording.events] == ["laughter", "filler", "filler"]
    assert recording.other_labels == {"cough": 1}
    chosen = find(talk, labels=["filler=uh,cough"])
    assert [event.text for event in chosen.events if event.label == "filler"] == ["<uh>", "cough"]


def test_mark_holds_only_for_its_channel(talk):
    talk.with_suffix(".txt").write_text("1\t2\tfiller ch1\n1\t2\tfiller ch2\n1\t2\tannotated ch1\n")
    assert [event.is_checked for event in find(talk).events] == [True, False]


def detect(audio, name):
    path = write(audio.parents[name.count("/")] / "found" / name, "csv", DETECTED, as_detections=True)
    write_receipt(path, Receipt(digest_file(path), Source.of(audio)))
    return path


def test_detections_are_found_under_their_folder_and_never_taken_for_another_recordings(talk):
    (talk.parent / "ann").mkdir()
    (other := talk.parent / "ann/talk.wav").write_bytes(b"other sound")
    detect(talk, "talk")
    with pytest.raises(InputError, match="result for another recording"):
        find(other, talk.parent / "found")
    expected = detect(other, "ann/talk")
    assert find(other, talk.parent / "found").path == expected


def test_events_from_before_the_audio_was_exported_again_are_refused(talk):
    review = talk.parent / "found/reviewed.csv"
    review.write_text(REVIEW)
    for path in (review, detect(talk, "talk")):
        os.utime(path, (0, 0))
    talk.write_bytes(b"sound with a new intro")
    os.utime(talk, (1000, 1000))
    with pytest.raises(InputError, match="was changed after"):
        find(talk, review.parent)
    detect(talk, "talk")
    with pytest.raises(InputError, match="was saved before"):
        find(talk, review.parent)
    assert find(talk, review).path == review


def test_review_of_one_recording_is_not_read_for_another_of_its_stem(talk):
    for folder in ("ann", "bob"):
        (talk.parent / folder).mkdir()
        (talk.parent / folder / "talk.wav").write_bytes(folder.encode())
        detect(talk.parent / folder / "talk.wav", f"{folder}/talk")
    (talk.parent / "found/reviewed.csv").write_text(REVIEW.replace("talk.wav", "ann/talk.wav"))
    statuses = [
        find(talk.parent / folder / "talk.wav", talk.parent / "found").status for folder in ("ann", "bob")
    ]
    assert statuses == ["partly checked", "detections"]
    (talk.parent / "found/reviewed.csv").write_text(REVIEW)
    write(talk.parent / "found/bob/talk", "csv", [Tier("filler", [Span(7, 8, "filler", 0.9)])])
    names = [
        find(talk.parent / folder / "talk.wav", talk.parent / "found").path.name for folder in ("ann", "bob")
    ]
    assert names == ["reviewed.csv", "talk.csv"]


def test_added_tiers_give_only_the_classes_that_the_users_tiers_lack(talk):
    added = provenance.marked(Annotation(DETECTED, 10.0), ".TextGrid").tiers
    write(talk, "textgrid", [Tier("words", [Span(0.1, 0.333, "hello"), Span(3.003, 3.4, "um")]), *added])
    recording = find(talk)
    assert [(event.text, event.is_checked) for event in recording.events] == [
        ("laughter", False),
        ("um", True),
    ]
    assert recording.status == "partly checked"
