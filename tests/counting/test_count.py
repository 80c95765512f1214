import csv
import io
from pathlib import Path

import av
import numpy as np
import pytest
import soundfile

import vocevt as api
from tests.editing.media import add_sound, label, vocevt
from tests.events.test_lookup import DETECTED, REVIEW, write
from vocevt.annotations import textgrid
from vocevt.annotations.tiers import Annotation, Span, Tier

HEADER = "label,n_events,minutes,per_minute,total_s,median_s"


@pytest.fixture(autouse=True)
def _here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def silence(name, length_s=30, n_channels=1):
    Path(name).parent.mkdir(exist_ok=True)
    soundfile.write(name, np.zeros((1000 * length_s, n_channels)), 1000)
    return Path(name).absolute()


def fillers(*arguments, **options):
    """By recording or speaker: the number of fillers and the minutes."""
    rows = api.count(*arguments, labels="filler", **options)
    return {
        next(iter(row.values())): (row["n_events"], pytest.approx(row["minutes"], abs=1e-5)) for row in rows
    }


def turns(file, *spans):
    return "".join(
        f"SPEAKER {file} 1 {start} {end - start} <NA> <NA> {name} <NA> <NA>\n" for start, end, name in spans
    )


def test_table_has_a_row_for_each_class_and_recording_with_events_or_without():
    label(silence("a.wav"), (1, 1.5, "um"), (2, 2.25, "uh"), (3, 4), (9, 12, "Laughter"), (20, 21, "cough"))
    label(silence("=b.flac", 60))
    result = vocevt("count", ".", "--out", "counts.csv")
    assert Path("counts.csv").read_text().splitlines() == [
        f"recording,{HEADER}",
        "'=b,laughter,0,1.0,0.0,0.0,",
        "'=b,filler,0,1.0,0.0,0.0,",
        "a,laughter,1,0.5,2.0,3.0,3.0",
        "a,filler,3,0.5,6.0,1.75,0.5",
    ]
    assert ["all", "3", "1.50", "2.00", "1.75", "0.50"] in [
        line.split() for line in result.stdout.splitlines()
    ]
    assert "Counted checked events in 2 recordings." in result.stdout
    assert '"cough" (1)' in result.stderr
    assert [row["n_events"] for row in api.count("a.wav", labels=["Cough", "um"])] == [1, 1]


def test_it_says_what_was_checked():
    for name in ("raw", "talk"):
        write(silence(f"{name}.wav"), "csv", DETECTED, as_detections=True)
    Path("reviewed.csv").write_text(REVIEW)
    assert "Counted detections that nobody has checked in 1 recording." in vocevt("count", "raw.wav").stdout
    rows = csv.DictReader(io.StringIO(vocevt("count", ".", "-l", "filler", "--status", "--out", "-").stdout))
    assert [(row["n_events"], row["minutes"], row["status"]) for row in rows] == [
        ("2", "0.5", "detections"),
        ("1", "0.5", "partly checked"),
    ]


def test_rate_is_over_the_stretches_that_were_annotated():
    label(silence("a.wav"), (0, 6, "annotated"), (3, 12, "annotated filler"), (1, 2))
    assert [row["minutes"] for row in api.count("a.wav")] == [0.1, 0.2]


def test_filler_on_two_tiers_counts_once():
    words = Tier("words", [Span(1.01, 1.5, "um"), Span(2, 2.5, "laugh"), Span(4, 4.5, "uh")])
    write(silence("a.wav", 10), "textgrid", [words, Tier("filler", [Span(1, 1.503, "filler")])])
    assert [row["n_events"] for row in api.count("a.wav")] == [0, 1]
    assert '"filler" (1). --tier chooses' in vocevt("count", "a.wav").stderr
    assert fillers("a.wav", tiers="words") == {"a": (2, 1 / 6)}


def test_um_in_a_german_transcript_is_a_word():
    words = [
        Span(n / 10, n / 10 + 0.05, text) for n, text in enumerate([*map(str, range(60)), "um", "er", "ähm"])
    ]
    write(silence("a.wav", 10), "textgrid", [Tier("ORT", words)])
    assert fillers("a.wav") == {"a": (1, 1 / 6)}


@pytest.mark.parametrize(
    ("name", "codec"), [("a.mp3", "libmp3lame"), ("a.m4a", "aac"), ("a.webm", "libopus")]
)
def test_length_of_compressed_audio(name, codec):
    with av.open(name, "w") as container:
        add_sound(container, codec, 48_000)()
    assert 60 * api.count(label(Path(name)))[0]["minutes"] == pytest.approx(4, abs=0.025)


def test_speakers_by_a_rule_pool_their_recordings():
    for name, length_s in (("anna_1", 30), ("anna_2", 60), ("bob_1", 30)):
        label(silence(f"{name}.wav", length_s), (1, 2))
    assert fillers(".", speaker="word 1") == {"anna": (2, 1.5), "bob": (1, 0.5)}
    asked = vocevt("count", ".", "--by", "speaker")
    assert (asked.exit_code, '--speaker "word 1"  # anna, bob' in asked.stderr) == (2, True)


def test_speakers_by_channel_are_other_people_in_each_recording():
    for name in ("anna-bob", "cy-anna"):
        label(silence(f"{name}.wav", n_channels=2), (1, 2, "filler ch2"))
    assert fillers(".", by="speaker") == {
        "anna-bob ch1": (0, 0.5),
        "anna-bob ch2": (1, 0.5),
        "cy-anna ch1": (0, 0.5),
        "cy-anna ch2": (1, 0.5),
    }
    assert fillers(".", speaker="word 1+2") == {"anna": (1, 1), "bob": (1, 0.5), "cy": (0, 0.5)}
    mixed = label(silence("mixed.wav", n_channels=2), (1, 2))
    assert "--each-channel" in vocevt("count", mixed, "--speaker", "channel").stderr


# anna  |-----|--|        anna's turns overlap, and bob comes in at 10 s
# bob        |------|
SPOKEN = [(0, 9, "anna"), (6, 12, "anna"), (10, 16, "bob")]
SAID = [(1, 2), (9, 10.5), (10.5, 11), (16.2, 16.5), (25, 26)]
BY_TURNS = {"anna": (2, 0.2), "bob": (1, 0.1), "(unknown)": (2, 0)}


def test_with_turns_the_rate_is_per_minute_of_ones_own_talk():
    label(silence("a.wav"), *SAID)
    Path("a.rttm").write_text(turns("a", *SPOKEN))
    assert fillers("a.wav", by="speaker") == BY_TURNS
    assert fillers("a.wav") == {"a": (5, 0.5)}
    assert [row["per_minute"] for row in api.count("a.wav", labels="filler", turns="a.rttm")] == [
        None,
        10,
        10,
    ]


def test_turns_on_a_tier_or_on_a_tier_for_each_speaker():
    label(silence("a.wav"), *SAID)
    per_speaker = [Tier("words@anna", [Span(0, 12, "hello")]), Tier("words@bob", [Span(10, 16, "hi")])]
    write(Path("a").absolute(), "eaf", per_speaker)
    assert fillers("a.wav", turns_tiers="words@*") == BY_TURNS
    write(Path("a").absolute(), "eaf", [Tier("who", [Span(0, 9, "anna"), Span(9, 15, "bob")])])
    assert fillers("a.wav", turns_tiers="who") == {"anna": (1, 0.15), "bob": (2, 0.1), "(unknown)": (2, 0)}


def test_diarisers_numbers_are_not_pooled_and_a_recording_without_turns_is_named():
    for name in "abc":
        label(silence(f"{name}.wav"), (1, 2))
    Path("all.rttm").write_text(turns("a", (0, 6, "SPEAKER_00")) + turns("b", (0, 12, "SPEAKER_00")))
    assert fillers(["a.wav", "b.wav"], turns="all.rttm") == {
        "a SPEAKER_00": (1, 0.1),
        "b SPEAKER_00": (1, 0.2),
    }
    with pytest.raises(api.InputError, match=r"c\.wav has no speaker turns"):
        api.count(".", turns="all.rttm")


def test_one_table_for_all_recordings_gives_their_speakers():
    silence("x/1.wav"), silence("y/1.wav")
    Path("events.csv").write_text("file,speaker,onset,offset,label\nx/1.wav,anna,1,2,uh\ny/1.wav,bob,,,\n")
    assert fillers(".", "events.csv", by="speaker") == {"anna": (1, 0.5), "bob": (0, 0.5)}


def test_events_past_the_end_are_refused_and_a_users_table_is_not_replaced():
    label(silence("a.wav"), (40, 41))
    assert "lies outside" in vocevt("count", "a.wav").stderr
    label(Path("a.wav"), (29, 31))
    assert api.count("a.wav")[1]["total_s"] == 1
    assert (
        vocevt("count", "a.wav", "--out", "n.csv").exit_code
        == vocevt("count", "a.wav", "--out", "n.csv").exit_code
        == 0
    )
    assert "not replaced" in vocevt("count", "a.wav", "--out", "a.txt").stderr
    assert Path("a.txt").read_text() == "29\t31\tfiller\n"


def test_file_with_no_label_understood_is_not_free_of_events_among_others():
    label(silence("a.wav"), (1, 2), (3, 4, "cough"))
    label(silence("coughs.wav"), (3, 4, "cough"))
    label(silence("codes.wav"), (1, 2, "F"))
    label(silence("blank.wav"), (1, 2, ""))
    result = vocevt("count", ".", "--label", "filler", "--out", "-")
    assert [line.split(",")[:3:2] for line in result.stdout.splitlines()[1:]] == [["a", "1"], ["coughs", "0"]]
    assert result.exit_code == 1
    assert 'codes.txt: none of the labels "f" (1)' in result.stderr
    assert "blank.txt: its spans have no labels" in result.stderr


def test_speakers_names_and_notes_do_not_fail_a_recording_without_events():
    turns_tier = Tier("who", [Span(0, 15, "Anna")])
    textgrid.write(silence("a.wav").with_suffix(".TextGrid"), Annotation([turns_tier], 30))
    assert fillers("a.wav", turns_tiers="who") == {"Anna": (0, 0.25)}
    textgrid.write(Path("a.TextGrid"), Annotation([turns_tier, Tier("filler", [])], 30))
    assert fillers("a.wav") == {"a": (0, 0.5)}


def test_table_is_not_given_the_name_of_another_format():
    result = vocevt("count", label(silence("a.wav"), (1, 2)), "--out", "counts.xlsx")
    assert (result.exit_code, Path("counts.xlsx").exists()) == (2, False)


def test_table_without_a_byte_is_not_free_of_events():
    silence("a.wav").with_suffix(".csv").touch()
    result = vocevt("count", "a.wav")
    assert (result.exit_code, "a.csv is empty" in result.stderr) == (1, True)
    Path("a.csv").write_text("onset,offset,label\n")
    assert fillers("a.wav") == {"a": (0, 0.5)}
