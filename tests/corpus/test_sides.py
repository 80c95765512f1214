"""One channel or file for each speaker."""

import pytest
import yaml

from tests.corpus.making import EVENTS, SAMPLES, add_audio, by_name
from vocevt.corpus.formats.table import TableCorpus
from vocevt.drafting.draft import draft_config
from vocevt.errors import InputError


def load(folder, header, sides, **settings):
    for file in {side[0] for side in sides}:
        add_audio(folder, file, n_channels=2)
    rows = [",".join(map(str, (*side, *event))) for side in sides for event in EVENTS]
    (folder / "events.csv").write_text("\n".join([f"{header},onset,offset,label", *rows]))
    return by_name(TableCorpus(path=folder, **settings).load(folder / ".cache"))


@pytest.mark.parametrize("balance", ["speakers", "events"])
def test_a_channel_is_its_speakers_and_linked_calls_share_a_split(tmp_path, balance):
    calls = [("p1", "p2"), ("p2", "p3"), ("p4", "p5"), ("p6", "p7")]
    sides = [
        (f"call{n}", side, person)
        for n, call in enumerate(calls)
        for side, person in zip("AB", call, strict=True)
    ]
    found = load(tmp_path, "file,channel,speaker", sides, balance=balance)
    assert [(one.speaker, one.people) for one in found.values()] == [(p, (p,)) for *_, p in sides]
    splits = [one.split for one in found.values()]
    assert len(set(splits[:4])) == 1 and splits[::2] == splits[1::2] and len(set(splits)) == 3


def test_an_agent_on_every_call_links_none_and_can_be_left_out(tmp_path):
    sides = [(f"call{n}", side, person) for n in range(3) for side, person in ((1, "agent"), (2, f"p{n}"))]
    found = load(tmp_path, "file,channel,speaker", sides)
    assert (found["call0 ch1"].people, found["call0 ch2"].people) == (("agent",), ("p0",))
    assert len({one.split for one in found.values()}) == 3
    alone = load(tmp_path, "file,channel,speaker", sides, unscored_speakers="agent")["call0"]
    assert (alone.channel, alone.unscored) == (1, ())


@pytest.mark.parametrize(
    ("name", "column", "settings"),
    [
        ("c{n}-{side}", "notes", {}),
        ("{side}x{n}", "conversation", {}),
        ("c{n}/{side}x", "notes", {"conversation": "folder"}),
    ],
)
def test_separate_files_of_a_conversation_share_a_split(tmp_path, name, column, settings):
    sides = [(name.format(n=n, side=side), f"p{n}{side}", f"talk{n}") for n in range(8) for side in "AB"]
    found = load(tmp_path, f"file,speaker,{column}", sides, **settings)
    assert [found[file].speaker for file, *_ in sides] == [person for _, person, _ in sides]
    assert len({(talk, found[file].split) for file, _, talk in sides}) == 8


def test_endings_that_stand_for_the_speakers_are_no_sides(tmp_path):
    sides = [(f"{task}_{person}", person) for task in ("story", "map") for person in "AB"]
    assert {one.split for one in load(tmp_path, "file,speaker", sides, test_share=0).values()} == {
        "train",
        "dev",
    }


def test_given_splits_may_not_divide_a_conversation(tmp_path):
    sides = [("c1-A", "p1", "train"), ("c1-B", "p2", "dev"), ("c2-A", "p3", "dev")]
    with pytest.raises(InputError, match=r"conversation c1 is in train \(c1-A\) and dev \(c1-B\)"):
        load(tmp_path, "file,speaker,split", sides)


@pytest.mark.parametrize("is_one_file", [True, False])
@pytest.mark.parametrize(
    ("suffix", "line"),
    [("ctm", "{0} {1} {2} 0.5 {3}\n"), ("rttm", "LEXEME {0} {1} {2} 0.5 {3} lex <NA> <NA>\n")],
)
def test_init_reads_two_sided_ctm_and_rttm(tmp_path, suffix, line, is_one_file):
    from vocevt.corpus import CORPORA

    for name in ("anna", "bob", "carl"):
        add_audio(tmp_path, name, n_channels=2)
        with (tmp_path / f"{'all' if is_one_file else name}.{suffix}").open("a") as file:
            for side, onset, word in (("A", 0.5, "[laughter]"), ("A", 1.5, "%uh"), ("B", 1.5, "um")):
                file.write(line.format(name, side, onset, word))
    section = yaml.safe_load(draft_config(tmp_path))["corpus"]
    found = by_name(CORPORA[section["format"]](**section).load(tmp_path / ".cache"))
    assert (list(found["bob ch1"].events), list(found["bob ch2"].events)) == (SAMPLES, SAMPLES[1:])
