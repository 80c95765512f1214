import random
import shutil
from collections import Counter

import pytest

from tests.corpus.layouts import NAMES
from tests.corpus.making import add_recordings
from vocevt.corpus.entries import CorpusEntry, ListedSpan
from vocevt.corpus.formats.arff import Arff
from vocevt.corpus.formats.folder import FolderCorpus
from vocevt.corpus.splits import assign_splits
from vocevt.errors import InputError

CLASSES = ("laughter", "filler")


def recording(speaker, take=0, labels=CLASSES, people=None):
    spans = [ListedSpan(0, 1, label, "") for label in labels]
    return CorpusEntry(f"{speaker}/{take}", None, speaker, "", spans=spans, people=people or (speaker,))


def assign(entries, cache, notes=None, **settings):
    problems, corpus = [], FolderCorpus(path="corpus", **settings)
    split = assign_splits(entries, corpus, {}, problems, [] if notes is None else notes, cache)
    assert not problems
    return {entry.speaker: entry.split for entry in split}


@pytest.mark.parametrize("settings", [{}, {"test_share": 0}, {"folds": 5, "fold": 2}])
@pytest.mark.parametrize("seed", range(5))
def test_a_growing_corpus_moves_nobody_and_stays_even(tmp_path, seed, settings):
    rng = random.Random(seed)
    names = rng.sample(NAMES, 25)
    entries, before = list(map(recording, names[:5])), {}
    for take, name in enumerate(names[5:], 1):
        entries.append(recording(name, labels=rng.choices(CLASSES, k=rng.randrange(30))))
        entries.append(recording(rng.choice(entries).speaker, take, rng.choices(CLASSES, k=50)))
        after = assign(entries, tmp_path, **settings)
        assert after.items() >= before.items()
        before = after
    assert 3 <= Counter(after.values())["dev"] <= 7


@pytest.mark.parametrize("seed", range(5))
def test_more_events_move_nobody_even_without_the_record(tmp_path, seed):
    rng = random.Random(seed)
    first, second = (
        assign(
            [recording(name, labels=CLASSES * rng.randint(1, 40)) for name in NAMES[:10]], tmp_path / cache
        )
        for cache in "ab"
    )
    assert first == second
    assert Counter(first.values()) == {"train": 6, "dev": 2, "test": 2}


@pytest.mark.parametrize("seed", range(40))
def test_every_split_gets_each_class_where_that_is_possible(tmp_path, seed):
    rng = random.Random(seed)
    names = rng.sample(NAMES, rng.randint(3, 10))
    having = {label: rng.sample(names, 3) for label in CLASSES}
    entries = [
        recording(name, labels=[label for label in CLASSES if name in having[label]]) for name in names
    ]
    split_of = assign(entries, tmp_path)
    assert all(len({split_of[name] for name in having[label]}) == 3 for label in CLASSES)


def test_folds_are_even_and_test_each_speaker_once(tmp_path):
    entries = list(map(recording, NAMES[:13]))
    folds = [assign(entries, tmp_path, folds=5, fold=fold) for fold in range(5)]
    tested = [[name for name in fold if fold[name] == "test"] for fold in folds]
    assert sorted(name for names in tested for name in names) == sorted(NAMES[:13])
    assert sorted(map(len, tested)) == [2, 2, 3, 3, 3]


def test_a_speaker_with_most_recordings_trains(tmp_path):
    entries = [*(recording("anna", take) for take in range(20)), *map(recording, NAMES[1:6])]
    assert {assign(entries, tmp_path, split_seed=seed)["anna"] for seed in range(10)} == {"train"}


def test_speakers_whom_a_new_rule_renames_stay_put(tmp_path):
    entries = list(map(recording, NAMES[:10]))
    before = assign(entries, tmp_path)
    for entry in entries:
        entry.speaker += "_1"
        entry.people = (entry.speaker,)
    assert list(assign(entries, tmp_path).values()) == list(before.values())


def test_one_who_must_move_to_join_another_is_named(tmp_path):
    before, notes = assign(list(map(recording, NAMES[:10])), tmp_path), []
    pair = tuple(next(name for name in before if before[name] == split) for split in ("train", "test"))
    entries = [recording("pair", people=pair), *(recording(name) for name in before if name not in pair)]
    after = assign(entries, tmp_path, notes)
    assert after.pop("pair") == "train"
    assert after.items() <= before.items()
    assert f"each split every class: {pair[1]}." in notes[-1]


@pytest.mark.parametrize("content", ["", "[]", '{"format_version": 1, "people": {"a": 7}, "recordings": {}}'])
def test_a_damaged_record_is_named(tmp_path, content):
    entries = list(map(recording, NAMES[:3]))
    assign(entries, tmp_path)
    next(tmp_path.glob("splits/*.json")).write_text(content)
    with pytest.raises(InputError, match=r"is damaged\. Delete it"):
        assign(entries, tmp_path)


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (
            ["train/anna", "dev/ben", "test/carl"],
            r"same audio is in two splits.*test/carl \(test\) and train/anna",
        ),
        (["anna", "ben", "carl"], "same audio count as one: anna and carl"),
    ],
)
def test_copies_of_audio_are_never_in_two_splits(tmp_path, names, message):
    add_recordings(tmp_path, names)
    shutil.copy(tmp_path / f"{names[0]}.wav", tmp_path / f"{names[2]}.wav")
    with pytest.raises(InputError, match=message):
        FolderCorpus(path=tmp_path).load(tmp_path / ".cache")


def test_clips_of_unknown_speakers_are_not_divided_into_folds(tmp_path):
    entries, problems = [CorpusEntry(name, None, name, "", "train") for name in ("S1", "S2", "S3")], []
    assign_splits(entries, Arff(path="corpus", folds=3), {}, problems, [], tmp_path)
    assert "names no speakers" in problems[0]
