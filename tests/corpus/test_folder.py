import pytest

from tests.corpus.making import EVENTS, SAMPLES, add_audio, add_recordings, annotate, by_name
from vocevt.corpus.formats.folder import FolderCorpus
from vocevt.errors import InputError


def load(folder, lengths=None, **settings):
    return FolderCorpus(path=folder, **settings).load(folder / ".cache", lengths)


def test_formats_mix_at_any_depth_with_equal_stems_spaces_and_accents(tmp_path):
    add_recordings(tmp_path, ["anna/talk"], "textgrid")
    add_recordings(tmp_path, ["bob/day 1/talk"], "eaf")
    add_recordings(tmp_path, ["carl/talk.v2"], "csv")
    add_audio(tmp_path, "zoe\u0308/cafe\u0301", ".FLAC")
    annotate(tmp_path, "zoe\u0308/Café", "audacity")
    (tmp_path / "anna/._talk.TextGrid").write_bytes(b"\0")
    (tmp_path / "anna/loop").symlink_to(tmp_path)
    recordings = by_name(load(tmp_path, speaker="file"))
    assert list(recordings) == ["anna/talk", "bob/day 1/talk", "carl/talk.v2", "zoë/café"]
    assert all(list(recording.events) == SAMPLES for recording in recordings.values())


def test_annotations_may_lie_in_folders_of_their_own(tmp_path):
    for number, speaker in enumerate("abc"):
        add_audio(tmp_path, f"{speaker}/wav/1")
        annotate(tmp_path, f"{speaker}/grids/1", events=[*EVENTS, (3 + number / 2, 4.5, "filler")])
    assert [r.events[2].onset_sample for r in load(tmp_path).recordings] == [48000, 56000, 64000]


def test_files_without_a_partner_are_reported_and_never_paired_across_speakers(tmp_path):
    add_recordings(tmp_path)
    add_audio(tmp_path, "anna/2")
    annotate(tmp_path, "bob/2")
    corpus = load(tmp_path)
    assert len(corpus.recordings) == 3
    assert "without an annotation file is left out (1): anna/2" in corpus.notes[0]
    assert "bob/2.TextGrid" in corpus.notes[1]


def test_annotation_is_not_given_to_another_speakers_audio(tmp_path):
    add_recordings(tmp_path)
    add_audio(tmp_path, "dora/wav/1")
    annotate(tmp_path, "emil/grids/1")
    assert len(load(tmp_path).recordings) == 3


def test_label_file_beside_a_textgrid_is_read_too(tmp_path):
    add_recordings(tmp_path)
    (tmp_path / "anna/1.txt").write_text("1\t2\tso I said")
    assert "1.TextGrid and 1.txt" in load(tmp_path).notes[0]


def test_an_aligners_transcripts_are_no_annotations(tmp_path):
    for name in ("anna/1", "bob/1", "carl/1", "dora/1"):
        add_audio(tmp_path, f"corpus/{name}").with_suffix(".txt").write_text("so, I had 2", "utf-16")
        if "dora" not in name:
            annotate(tmp_path, f"aligned/{name}")
    corpus = load(tmp_path)
    assert [list(recording.events) for recording in corpus.recordings] == [SAMPLES] * 3
    assert "without an annotation file is left out (1): corpus/dora/1" in corpus.notes[0]


def test_a_corpus_without_any_audio_is_one_problem(tmp_path):
    for name in "abc":
        annotate(tmp_path, name)
    with pytest.raises(InputError, match=r"^\S+ found no audio for any of its 3 recordings"):
        load(tmp_path)


def test_labels_map_whatever_their_case_spaces_or_punctuation(tmp_path):
    add_recordings(tmp_path, events=[(0.5, 1, "<Laugh>"), (1.5, 2, " Um, "), (3, 4, "???"), (4, 5, "cough")])
    corpus = load(tmp_path, labels={"laughter": ["<laugh>"], "filler": ["um"]}, unscored=["???"])
    assert list(corpus.recordings[0].events) == SAMPLES
    assert corpus.recordings[0].unscored == ((48000, 64000, ""),)
    assert any("cough" in note for note in corpus.notes)


def test_two_tiers_of_one_name_are_both_read_and_others_are_not(tmp_path):
    add_recordings(tmp_path, one=EVENTS[:1], two=EVENTS[1:], phones=[(3, 4, "filler")])
    for path in tmp_path.glob("*/*.TextGrid"):
        path.write_text(path.read_text().replace('"one"', '"Ev [A]"').replace('"two"', '"Ev [A]"'))
    for tier in ("ev [a]", ["Ev [*"]):
        assert list(load(tmp_path, tier=tier).recordings[0].events) == SAMPLES


def test_all_problems_come_at_once(tmp_path):
    add_recordings(tmp_path)
    add_recordings(tmp_path, ["dora/1"], words=EVENTS)
    add_recordings(tmp_path, ["emil/1"], events=[(50, 60, "filler")])
    add_audio(tmp_path, "finn/1").with_suffix(".eaf").write_text("<")
    with pytest.raises(InputError) as caught:
        load(tmp_path, tier=["events", "evnts"])
    for cause in (
        "(it has: words)",
        "not well-formed",
        'No file has the tier "evnts"',
        "interval 2: the filler",
    ):
        assert cause in str(caught.value)
    assert len(load(tmp_path, tier="events", exclude=["dora/1", "emil/*", "finn/*"]).recordings) == 3


def test_tier_that_few_files_lack_is_missed(tmp_path):
    add_recordings(tmp_path, laughs=EVENTS[:1], words=EVENTS[1:])
    add_recordings(tmp_path, ["dora/1"], words=EVENTS[1:])
    settings = {"tier": ["laughs", "words"], "speaker": "folder"}
    with pytest.raises(InputError, match=r'"laughs" is missing from \S+dora/1'):
        load(tmp_path, **settings)
    assert len(load(tmp_path, complete="dora/1", **settings).recordings) == 4


def test_tag_in_an_utterance_is_neither_an_event_nor_garbage(tmp_path):
    add_recordings(tmp_path, events=EVENTS, text=[(0, 1.2, "no [laughter] way"), (3, 4, "so <laughter> yes")])
    corpus = load(tmp_path)
    assert list(corpus.recordings[0].events) == SAMPLES
    assert corpus.recordings[0].unscored == ((48000, 64000, "laughter"),)
    assert any("inside longer text give no event times: 3 for laughter" in note for note in corpus.notes)


def test_class_with_only_points_is_refused_with_the_cause(tmp_path):
    add_recordings(tmp_path, kind="audacity", events=[(1, 1, "laughter"), EVENTS[1]])
    with pytest.raises(InputError, match="Points give no event times: 3 for laughter"):
        load(tmp_path)


def test_imported_posteriors_need_no_audio(tmp_path):
    for name in "abc":
        annotate(tmp_path, name)
    (tmp_path / "README.txt").write_text("About this corpus")
    assert [r.n_samples for r in load(tmp_path, dict.fromkeys("abc", 300)).recordings] == [48000] * 3
