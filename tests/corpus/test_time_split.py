import shutil

import numpy as np
import pytest

from tests.corpus.making import add_audio, annotate, load_folder
from vocevt.corpus.formats.folder import FolderCorpus
from vocevt.corpus.formats.table import TableCorpus
from vocevt.corpus.manifest import SPLITS
from vocevt.corpus.reference import Reference
from vocevt.errors import InputError


def label(folder, until_s, name="talk", every_s=7):
    events = [(at, at + 1.5, "filler") for at in range(2, until_s - 2, every_s)]
    annotate(folder, name, "audacity", events=[(0, until_s, "annotated"), *events])


def truth_by_split(corpus):
    return {split: Reference(corpus.classes, corpus.split(split)).truth[0] for split in SPLITS}


def load(folder, **settings):
    return load_folder(folder, classes=["filler"], **settings)


@pytest.mark.parametrize(("length_s", "guard_frames"), [(600, 200), (50, 200), (24, 100)])
def test_one_recording_is_split_with_guards_and_its_labels_intact(tmp_path, length_s, guard_frames):
    add_audio(tmp_path, "talk", length_s=length_s)
    label(tmp_path, length_s, every_s=7 if length_s > 30 else 5)
    corpus = load(tmp_path)
    assert "split by time" in corpus.speaker_summary
    truth = np.array(list(truth_by_split(corpus).values()))
    assert (truth == 1).any(axis=1).all()
    splits, frames = np.nonzero(truth >= 0)
    order = frames.argsort()
    assert np.diff(frames[order])[np.diff(splits[order]) != 0].min() > guard_frames
    onsets = np.arange(2, length_s - 2, 7 if length_s > 30 else 5) * 100
    assert (truth[splits, frames] == np.isin(frames, onsets[:, None] + np.arange(150))).all()


def test_shares_are_kept_and_more_labels_move_nothing(tmp_path):
    add_audio(tmp_path, "talk", length_s=900)
    label(tmp_path, 300)
    before = truth_by_split(load(tmp_path))
    label(tmp_path, 900)
    after = truth_by_split(load(tmp_path))
    for split, share in zip(SPLITS, (0.6, 0.2, 0.2), strict=True):
        assert (after[split][before[split] >= 0] >= 0).all()
        assert (after[split] >= 0).mean() == pytest.approx(share, abs=0.05)


def test_folds_test_on_each_stretch_once(tmp_path):
    add_audio(tmp_path, "talk", length_s=300)
    label(tmp_path, 300)
    n_tests = sum(truth_by_split(load(tmp_path, folds=5, fold=fold))["test"] >= 0 for fold in range(5))
    assert n_tests.max() == 1 and n_tests.mean() > 0.9


def test_one_speaker_is_split_by_time_and_a_copy_goes_with_its_original(tmp_path):
    for name in ("anna/1", "anna/2"):
        add_audio(tmp_path, name, length_s=150)
    shutil.copy(tmp_path / "anna/1.wav", tmp_path / "anna/copy.wav")
    for name in ("anna/1", "anna/2", "anna/copy"):
        label(tmp_path, 150, name)
    corpus = FolderCorpus(path=tmp_path, speaker="folder", classes=["filler"]).load(tmp_path / ".cache")
    original, copy = (
        {r.split: r.unscored for r in corpus.recordings if r.name == n} for n in ("anna/1", "anna/copy")
    )
    assert corpus.is_split_by_time and original == copy


def test_several_speakers_are_split_by_time_only_when_asked(tmp_path):
    for name in ("anna", "bob", "carl"):
        add_audio(tmp_path, name, length_s=60)
        label(tmp_path, 60, name)
    assert not load(tmp_path).is_split_by_time
    assert load(tmp_path, split_by="time").is_split_by_time


def test_too_few_events_are_refused_and_so_is_one_speaker_under_split_by_speaker(tmp_path):
    add_audio(tmp_path, "talk", length_s=100)
    label(tmp_path, 100, every_s=50)
    with pytest.raises(InputError, match='class "filler" in as many stretches of 5 s, and 2 have any'):
        load(tmp_path)
    with pytest.raises(InputError, match=r"set corpus\.split_by to time"):
        load(tmp_path, split_by="speaker")


def test_the_headsets_of_one_conversation_are_cut_alike(tmp_path):
    rows = ["file,onset,offset,label,speaker,conversation"]
    for name in ("anna", "bob"):
        add_audio(tmp_path, name, length_s=300)
        rows += [f"{name}.wav,{at},{at + 1},filler,{name},meeting" for at in range(5, 300, 10)]
    (tmp_path / "events.csv").write_text("\n".join(rows))
    corpus = TableCorpus(path=tmp_path / "events.csv", classes=["filler"]).load(tmp_path / ".cache")
    anna, bob = (
        {r.split: r.unscored for r in corpus.recordings if r.name == name} for name in ("anna", "bob")
    )
    assert corpus.is_split_by_time and len(anna) == 3 and anna == bob
