from itertools import product

import pytest

from tests.corpus.making import EVENTS, SAMPLES, add_audio, add_recordings, annotate, by_name
from vocevt.corpus.formats.folder import FolderCorpus
from vocevt.corpus.speakers.naming import guess_speakers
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
    recordings = by_name(load(tmp_path))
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


def test_label_file_beside_a_textgrid_is_passed_over(tmp_path):
    add_recordings(tmp_path)
    (tmp_path / "anna/1.txt").write_text("1\t2\tso I said")
    assert "1.TextGrid and not 1.txt" in load(tmp_path).notes[0]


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
    add_recordings(tmp_path, ["anna/2"], words=EVENTS[1:])
    assert any('"laughs" is missing from' in note for note in load(tmp_path, tier=["laughs", "words"]).notes)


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


@pytest.mark.parametrize(
    ("names", "speakers"),
    [
        ("data/anna/session1/a data/anna/session2/b data/bob/session1/c", "anna anna bob"),
        ("rec_Anna_1 rec_anna_2 rec_bob_1", "anna anna bob"),
        ("anna1 anna2 bob1 carl1", "anna anna bob carl"),
        ("001_anna 002_bob 003_anna 004_carl", "anna bob anna carl"),
        ("S0001 S0002 S0003", "s0001 s0002 s0003"),
        ("anna/a anna/b solo", "anna anna solo"),
        ("day1/anna day1/bob day2/anna", "anna bob anna"),
        ("Take_1_anna take_2_anna take_2_bob", "anna anna bob"),
        ("reading/p01 reading/p02 story/p01", "p01 p02 p01"),
        ("2021-03-04_anna 2021-03-05_anna 2021-04-04_bob", "anna anna bob"),
        ("001_anna 002_bob 003_anna", "anna bob anna"),
        ("anna1_a anna1_b anna2_a bob1_a", "anna anna anna bob"),
        ("001_laugh 002_filler 003_laugh", "001 002 003"),
        ("F01 F02 M01 M02", "f01 f02 m01 m02"),
        ("01_reading 01_story 02_reading", "01 01 02"),
        ("anna/story anna/reading bob/story bob/reading", "anna anna bob bob"),
        ("spk_1_apples spk_1_pears spk_2_apples spk_2_plums", "spk_1 spk_1 spk_2 spk_2"),
        ("anna_aligned bob_aligned", "anna bob"),
        ("anna/story bob/story", "anna bob"),
        ("anna/1 anna/2 bob/1 bob/2", "anna anna bob bob"),
        ("anna_f_2021-03-04 bob_m_2021-03-04 carl_m_2021-03-05", "anna bob carl"),
        ("anna/apples anna/pears bob/plums", "anna anna bob"),
        ("day1/take1/anna day1/take2/anna day2/take1/anna day2/take1/bob", "anna anna anna bob"),
        ("call1/left call1/right call2/left", "call1 call1 call2"),
    ],
)
def test_speakers_are_guessed_from_the_paths(names, speakers):
    assert list(guess_speakers([name.split("/") for name in names.split()]).values()) == [speakers.split()]


@pytest.mark.parametrize(
    ("names", "positions"),
    [
        ("kitchen/anna kitchen/ben garden/anna garden/ben attic/anna", [1, 2]),
        ("anna/apples anna/pears bob/apples bob/pears", [1, 2]),
        ("kitchen/anna garden/anna attic/anna", [1, 2]),
        ("apples_anna pears_anna plums_ben", [1, 2]),
        ("kitchen/p01 kitchen/p02 garden/p01", [1, 2]),
        ("s01_t1 s01_t2 s02_t1", [1, 2]),
        ("kitchen/104 kitchen/217 garden/104 garden/217", [1, 2]),
        ("reading/01 reading/02 story/01 story/02", [1, 2]),
        ("laugh/anna filler/anna filler/ben", [1, 2]),
        ("day1/kitchen/anna day1/garden/anna day2/garden/anna day2/garden/ben", [2, 3]),
        ("01_kitchen_anna 02_garden_anna 03_garden_ben", [2, 3]),
        ("kitchen/1/anna kitchen/2/ben garden/1/anna", [1, 3]),
    ],
)
def test_every_part_of_the_path_that_may_be_the_speaker_is_offered(names, positions):
    assert list(guess_speakers([name.split("/") for name in names.split()])) == positions


PEOPLE, PLACES = ("anna", "ben", "carl"), ("kitchen", "garden", "attic")


def set_participants(path, *people):
    """One for each of the file's tiers."""
    text = path.read_text()
    for person in people:
        text = text.replace("<TIER L", f'<TIER PARTICIPANT="{person}" L', 1)
    path.write_text(text)


def speakers(folder, **settings):
    return [recording.speaker for recording in load(folder, **settings).recordings]


@pytest.mark.parametrize("layout", ["{place}/{person}", "{person}/{place}"])
@pytest.mark.parametrize("tier", ["{}", "{} - words", "laughs@{}", "events"])
def test_tiers_or_participants_settle_which_part_is_the_speaker(tmp_path, layout, tier):
    for (number, person), place in product(enumerate(PEOPLE), PLACES):
        name = layout.format(place=place, person=person)
        add_recordings(tmp_path, [name], "eaf", **{tier.format(person.title()): EVENTS})
        if tier == "events":
            set_participants(tmp_path / f"{name}.eaf", f"Informant {number}")
    assert sorted(speakers(tmp_path)) == sorted(PEOPLE * 3)


def test_tiers_that_every_file_has_settle_nothing(tmp_path):
    names = [f"{place}/{person}" for place, person in product(PLACES, PEOPLE)]
    add_recordings(tmp_path, names, **dict.fromkeys(PLACES, EVENTS))
    with pytest.raises(InputError, match="do not tell who the speakers are"):
        load(tmp_path)


def test_recordings_that_share_a_participant_stay_together_and_roles_link_none(tmp_path):
    for name, person in zip("abcd", ("Anna", "Ben", "anna ", "Carl"), strict=True):
        add_recordings(tmp_path, [name], "eaf", one=EVENTS, two=[], three=[])
        set_participants(tmp_path / f"{name}.eaf", person, "Template", "Interviewer" * (name < "c"))
    assert speakers(tmp_path) == ["a+c", "b", "a+c", "d"]
    assert speakers(tmp_path, speaker="participant", tier="one") == ["anna", "ben", "anna", "carl"]


def test_a_name_in_anothers_path_links_them(tmp_path):
    add_recordings(tmp_path, ["anna_ben", "carl_anna", "dora_emil", "finn_gus"])
    assert speakers(tmp_path) == ["anna+carl", "anna+carl", "dora", "finn"]


def test_given_splits_show_which_part_is_the_speaker(tmp_path):
    splits = zip(("train", "dev", "test"), PEOPLE, strict=True)
    add_recordings(tmp_path, [f"{split}/{place}/{person}" for split, person in splits for place in PLACES])
    assert set(speakers(tmp_path)) == set(PEOPLE)


@pytest.mark.parametrize(
    "firsts", [("session1", "session2", "session3"), "1234", ("apples", "pears"), PLACES]
)
def test_paths_that_fit_two_sets_of_speakers_are_not_guessed_at(tmp_path, firsts):
    add_recordings(tmp_path, [f"{first}/{name}" for first in firsts for name in ("anna", "bob", "carl")])
    with pytest.raises(InputError, match="or to 2 if they are anna, bob, carl"):
        load(tmp_path)
    assert {recording.speaker for recording in load(tmp_path, speaker=2).recordings} == {
        "anna",
        "bob",
        "carl",
    }
    with pytest.raises(InputError, match="finds no speaker"):
        load(tmp_path, speaker=3)


@pytest.mark.parametrize(
    ("names", "rule"),
    [
        ("{s}/{n}", "auto"),
        ("{s}-{n}", "auto"),
        ("day{n}/{s}", "auto"),
        ("x/{s}/{n}", "folder"),
        ("{n}_{s}", "_(.+)"),
    ],
)
def test_no_speaker_is_in_two_splits(tmp_path, names, rule):
    add_recordings(tmp_path, [names.format(s=s, n=n) for s in ("anna", "bob", "carl") for n in range(3)])
    recordings = load(tmp_path, speaker=rule).recordings
    assert {recording.split for recording in recordings} == {"train", "dev", "test"}
    assert all(len({r.split for r in recordings if s in r.name}) == 1 for s in ("anna", "bob", "carl"))


def test_folders_give_the_splits_and_a_shared_speaker_is_refused(tmp_path):
    add_recordings(tmp_path, ["Train/anna_1", "Train/anna_2", "val/bob_1", "test/carl_1"])
    assert [r.split for r in load(tmp_path).recordings] == ["train", "train", "test", "dev"]
    add_recordings(tmp_path, ["test/anna_3"])
    with pytest.raises(InputError, match=r"(?s)set corpus\.speaker.*anna is in train"):
        load(tmp_path)
    assert len(load(tmp_path, speaker="file").recordings) == 5


def test_imported_posteriors_need_no_audio(tmp_path):
    for name in "abc":
        annotate(tmp_path, name)
    (tmp_path / "README.txt").write_text("About this corpus")
    assert [r.n_samples for r in load(tmp_path, dict.fromkeys("abc", 300)).recordings] == [48000] * 3
