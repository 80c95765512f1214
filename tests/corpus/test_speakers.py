import re
from itertools import product

import pytest
from pydantic import ValidationError

from tests.corpus.making import EVENTS, SAMPLES, add_audio, add_recordings
from vocevt.corpus.formats.folder import FolderCorpus
from vocevt.corpus.formats.table import TableCorpus
from vocevt.corpus.speakers.linking import join_speakers
from vocevt.corpus.speakers.names import check_rule, find_people
from vocevt.corpus.speakers.readings import read_names
from vocevt.errors import InputError

PEOPLE = ("anna", "ben", "carl")


def load(folder, **settings):
    return FolderCorpus(path=folder, **settings).load(folder / ".cache")


def speakers(folder, **settings):
    return [recording.speaker for recording in load(folder, **settings).recordings]


def question(folder):
    """What each offered rule is said to find."""
    with pytest.raises(InputError, match="do not tell who the speakers are") as caught:
        load(folder)
    return dict(re.findall(r"speaker: '(.*)'  # (.*)", str(caught.value)))


def add_dialogue(folder, name, *people):
    add_recordings(folder, [name], "eaf", **{f"events@{person}": EVENTS for person in people})


@pytest.mark.parametrize(
    ("rule", "names", "people"),
    [
        ("folder", "day1/anna/a day2/anna/a b", "day1/anna day2/anna ."),
        ("folder", "train/anna/a dev/b", "anna dev"),
        ("file", "anna/a b", "anna/a b"),
        ("2", "kitchen/Anna_3 garden/ben solo", "anna ben solo"),
        ("1", "anna1 anna2 bob1", "anna anna bob"),
        ("1", "F01 F02 M01", "f01 f02 m01"),
        ("2", "2021-03-04_anna rec_01", "anna 01"),
        ("1", "train/anna/1 test/ben/1", "anna ben"),
        ("Word 1", "anna1_a val/b", "anna1 val"),
        ("word -1", "take_3_anna ben", "anna ben"),
        ("word 2+3+4", "d1_P01_P02 d2_P01_P02_P03", "p01,p02 p01,p02,p03"),
        ("part 1", "AnnaInterview JKStory JKb ZoëÉcole", "anna jk jk zoë"),
        ("part 1..2", "P01T1 p_01_T2", "p01 p01"),
        ("part 1..2", "1_11_a 11_1_a", "1_11 11_1"),
        (r"(\w+)-(a|b)", "Anna-a", "Anna"),
        (r"(?P<speaker1>\w+)-(?P<speaker2>\w+)?", "anna-ben carl-", "anna,ben carl"),
    ],
)
def test_a_rule_finds_people_in_names_alone(rule, names, people):
    assert list(map(",".join, find_people(check_rule(rule), names.split()))) == people.split()


def test_a_position_that_can_be_counted_in_two_ways_is_refused():
    with pytest.raises(InputError, match=r'take 2 may count as one word or two\. Write it like "word 2"'):
        find_people("2", ["take_2_anna"])


@pytest.mark.parametrize("rule", ["word 0", "words", "(", "0"])
def test_what_is_no_rule_is_refused(tmp_path, rule):
    with pytest.raises(ValidationError):
        FolderCorpus(path=tmp_path, speaker=rule)


def test_a_rule_that_finds_nobody_is_a_problem(tmp_path):
    add_recordings(tmp_path)
    for rule in ("3", "word 3", "(x)"):
        with pytest.raises(InputError, match="finds no speaker in anna/1"):
            load(tmp_path, speaker=rule)


@pytest.mark.parametrize(
    "names",
    [
        "anna_f ben_m carl_m dora_f",
        "anna_de ben_fr carl_it dora_de",
        "P1_x P01_y P2_z P3_w",
        "anna interview_anna ben carl",
        "anna_1 anna_2 anna_3",
        "s0101 s0102 s0201 s0301",
        "annafrog annamap benstory bentalk carl",
        "alena blena aolga bolga",
        "annastory annamap benstory benmap",
    ],
)
def test_names_that_leave_a_doubt_give_no_reading(names):
    assert read_names(names.split())[0] is None


def test_session_folders_are_asked_about(tmp_path):
    add_recordings(tmp_path, [f"session{session}/0{n}" for session, n in product("123", "1234")])
    assert question(tmp_path) == {
        "word 1": "3 speakers: session1, session2, session3",
        "word 2": "4 speakers: 01, 02, 03, 04",
        "file": "12 speakers, if nobody speaks in two recordings",
    }
    corpus = load(tmp_path, speaker="word 2")
    assert len({(recording.name[-2:], recording.split) for recording in corpus.recordings}) == 4
    assert corpus.speaker_summary == '4 speakers by the rule "word 2"'


def test_given_splits_settle_nothing_and_their_shared_speakers_are_named(tmp_path):
    splits = ("train", "dev", "test")
    add_recordings(tmp_path, [f"{split}/P0{n}_task{k}" for k, split in enumerate(splits) for n in "12"])
    assert question(tmp_path)["word 1"].endswith("the given splits share p01, p02")
    with pytest.raises(InputError, match=r"The speaker p01 is in train \(train/P01_task0\) and dev"):
        load(tmp_path, speaker="word 1")
    assert [r.split for r in load(tmp_path, speaker="file").recordings[::2]] == sorted(splits)


def test_both_people_of_a_dialogue_are_offered_and_never_one(tmp_path):
    add_recordings(tmp_path, ["anna_ben", "carl_anna", "dora_emil", "finn_gus"])
    assert list(question(tmp_path)) == ["word 1+2", "file"]
    assert speakers(tmp_path, speaker="word 1+2") == ["anna+ben+carl"] * 2 + ["dora+emil", "finn+gus"]


def test_no_piece_of_one_side_of_a_dialogue_is_offered():
    pairs = [(first + a, first + b) for first in (1, 4, 7, 10, 13) for a, b in ((0, 1), (1, 2), (0, 2))]
    names = [f"dyad{n:02}_P{a:02}_P{b:02}" for n, (a, b) in enumerate(pairs, 1)]
    assert [reading.rule for reading in read_names(names)[1]] == ["word 2+3", "file"]


def test_people_linked_by_shared_recordings_count_as_one():
    assert join_speakers(["ab", "cd", "bc", "e"]) == ["a+b+c+..."] * 3 + ["e"]


def test_a_recording_keeps_all_its_people(tmp_path):
    for name, people in (("x", "al bo cy di ed"), ("y", "fay"), ("z", "gus")):
        add_dialogue(tmp_path, name, *people.split())
    assert load(tmp_path).recordings[0].people == ("al", "bo", "cy", "di", "ed")


def test_participants_need_no_question_and_roles_name_nobody(tmp_path):
    for person, take in product(PEOPLE, "12"):
        add_dialogue(tmp_path / "named", f"{person}_{take}", person.title())
        add_dialogue(tmp_path / "roles", f"{person}_{take}", "ABC"[(len(person) + int(take)) % 3])
    assert speakers(tmp_path / "named") == sorted(PEOPLE * 2)
    assert "word 1" in question(tmp_path / "roles")


def test_a_participant_of_some_files_joins_them(tmp_path):
    add_recordings(tmp_path, PEOPLE)
    for name in ("dora", "emil"):
        add_dialogue(tmp_path, name, "maria")
    assert speakers(tmp_path) == [*PEOPLE, "dora+emil+maria", "dora+emil+maria"]


def test_an_interviewer_is_named_beside_the_figures_and_one_key_leaves_her_out(tmp_path):
    tiers = {"events@Maria": [(3, 3.5, "laughter")], "maria - words": [(4, 4.5, "so")]}
    for person in PEOPLE:
        add_recordings(tmp_path, [person], "eaf", **{f"events@{person}": EVENTS}, **tiers)
    corpus = load(tmp_path, tier="events@*")
    assert corpus.speaker_summary == "3 speakers by the participants; in every split: maria"
    assert any("corpus.unscored_speakers: ['maria']" in note for note in corpus.notes)
    corpus = load(tmp_path, tier="events@*", unscored_speakers="Maria")
    assert corpus.speaker_summary == "3 speakers by the participants, without Maria"
    assert list(corpus.recordings[0].events) == SAMPLES
    assert corpus.recordings[0].unscored == ((48000, 56000, ""), (64000, 72000, ""))
    with pytest.raises(InputError, match='"marie", who has no tier and no row'):
        load(tmp_path, unscored_speakers=["marie"])


def test_an_interviewer_in_a_table_is_treated_alike(tmp_path):
    rows = ["file,onset,offset,label,speaker"]
    for person in PEOPLE:
        add_audio(tmp_path, person)
        rows += [f"{person},{onset},{offset},{label},{person}" for onset, offset, label in EVENTS]
        rows.append(f"{person},3,4,filler,Maria")
    (tmp_path / "events.csv").write_text("\n".join(rows))
    corpus = TableCorpus(path=tmp_path).load(tmp_path / ".cache")
    assert corpus.speaker_summary == "3 speakers by the speaker column; in every split: Maria"
    recording = (
        TableCorpus(path=tmp_path, unscored_speakers=["maria"]).load(tmp_path / ".cache").recordings[0]
    )
    assert (list(recording.events), recording.unscored) == (SAMPLES, ((48000, 64000, ""),))


def test_one_who_joins_nearly_all_recordings_is_named(tmp_path):
    for person in PEOPLE:
        add_dialogue(tmp_path, person, person, "maria")
    add_dialogue(tmp_path, "dora", "dora")
    with pytest.raises(
        InputError, match=r"maria is in 3 of 4\. List an interviewer in corpus\.unscored_speakers"
    ):
        load(tmp_path)
    assert speakers(tmp_path, unscored_speakers=["maria"]) == [*PEOPLE, "dora"]
