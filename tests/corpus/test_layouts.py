"""No generated layout leaks under defaults, and where vocevt asks, one of its rules is right."""

import random
from pathlib import Path

import pytest

from tests.corpus import layouts
from vocevt.corpus.entries import CorpusEntry, Listing
from vocevt.corpus.formats.folder import FolderCorpus
from vocevt.corpus.formats.table import TableCorpus
from vocevt.corpus.speakers.linking import join_speakers

SEEDS = range(4)
HABITS = [(layouts.ONE_PERSON, layouts.TWO_PEOPLE), (layouts.LATER_ONE_PERSON, layouts.LATER_TWO_PEOPLE)]


def listed(layout, rule="auto"):
    listing = Listing()
    for name, people in layout.people.items():
        stated = tuple(layouts.NAMES[person] for person in people) if layout.stated_by else ()
        listing.entries.append(CorpusEntry(name, None, "", name, participants=stated))
    corpus_format = TableCorpus if layout.stated_by == "column" else FolderCorpus
    corpus_format(path=Path("corpus"), speaker=rule).name_speakers(listing)
    return listing


def groups(layout, speakers):
    pairs = list(zip(layout.people, speakers, strict=True))
    return {frozenset(name for name, other in pairs if other == speaker) for speaker in set(speakers)}


def is_right(layout, listing):
    """Whether it found just the true speakers. Splits never divide a speaker, so then nobody can leak."""
    truth = join_speakers([set(map(str, people)) for people in layout.people.values()])
    found = [entry.speaker for entry in listing.entries]
    return not listing.problems and groups(layout, found) == groups(layout, truth)


def test_there_are_enough_layouts():
    assert sum(len(layouts.named_layouts(seed, *habits)) for seed in SEEDS for habits in HABITS) >= 200


@pytest.mark.parametrize("seed", SEEDS)
def test_plain_layouts_need_no_question(seed):
    assert [
        layout.habit for layout in layouts.plain_layouts(seed) if not is_right(layout, listed(layout))
    ] == []


@pytest.mark.parametrize("habits", HABITS)
@pytest.mark.parametrize("seed", SEEDS)
def test_the_speakers_are_right_or_a_right_rule_is_offered(seed, habits):
    wrong, unanswerable = [], []
    for layout in layouts.named_layouts(seed, *habits):
        listing = listed(layout)
        answers = [listed(layout, rule) for rule in listing.speaker_choices]
        assert bool(answers) == bool(listing.problems)
        assert not any(answer.problems for answer in answers)
        if not answers and not is_right(layout, listing):
            wrong.append(layout.habit)
        if answers and not any(is_right(layout, answer) for answer in answers):
            unanswerable.append(layout.habit)
    assert wrong == []
    assert set(unanswerable) <= {layouts.AMI}


def test_a_person_named_by_team_and_seat_is_kept_whole_by_the_team():
    layout = layouts.one_person(layouts.AMI, random.Random(0), n_takes=4)
    assert "part 1..2" in listed(layout).speaker_choices
    assert all(entry.speaker == entry.name[:6].lower() for entry in listed(layout, "part 1..2").entries)


@pytest.mark.parametrize("seed", SEEDS)
def test_serial_numbers_and_dates_are_not_taken_for_speakers(seed):
    assert all("file" in listed(layout).speaker_choices for layout in layouts.unnamed_layouts(seed))
