"""What every registered corpus format must do. A new format fails here until it has a sample."""

import shutil
from typing import Literal

import numpy as np
import pytest

from tests.corpus.making import EVENTS, add_audio, add_recordings
from tests.corpus.releases import write_ami, write_calls
from tests.corpus.test_arff import HEADER, rows
from tests.synthesis.test_mix import write_sounds
from vocevt.corpus import CORPORA
from vocevt.corpus.base import CorpusFormat
from vocevt.corpus.entries import CorpusEntry, ListedSpan, Listing
from vocevt.corpus.manifest import GivenFeatures
from vocevt.corpus.reference import Reference
from vocevt.drafting.draft import draft_config
from vocevt.errors import InputError
from vocevt.features.cache import FeatureCache
from vocevt.features.log_mel import LogMel
from vocevt.frames import count_frames
from vocevt.synthesis.demo import write_demo_corpus


def write_arff(folder):
    for number, split in enumerate(("train", "devel")):
        (folder / f"{split}.arff").write_text(HEADER + rows(f"S{number}", "GLLGF"))


def write_table(folder):
    files = [add_audio(folder, name).name for name in ("anna", "bob", "carl")]
    lines = [f"{file},{onset_s},{offset_s},{label}" for file in files for onset_s, offset_s, label in EVENTS]
    (folder / "events.csv").write_text("\n".join(["file,onset,offset,label", *lines]))


SAMPLES = {
    "svc": (lambda folder: write_demo_corpus(folder, 3), {}),
    "arff": (write_arff, {}),
    "folder": (add_recordings, {}),
    "table": (write_table, {}),
    "nxt": (write_ami, {}),
    "lhotse": (write_calls, {}),
    "mix": (write_sounds, {"hours": 0.01, "test_share": 0, "dev_share": 0.4}),
}
"""For each format, what writes a small corpus into a folder, and the settings that it needs."""


@pytest.fixture(scope="module", params=CORPORA)
def sample(request, tmp_path_factory):
    assert request.param in SAMPLES, f"Add a sample of the format {request.param} to SAMPLES."
    write, settings = SAMPLES[request.param]
    folder, cache = tmp_path_factory.mktemp("corpus"), tmp_path_factory.mktemp("cache")
    write(folder)
    section = CORPORA[request.param](path=folder, **settings)
    assert section.format == request.param
    return section, cache, section.load(cache)


def test_train_and_dev_have_every_class_and_share_no_speaker(sample):
    *_, corpus = sample
    train, dev = (Reference(corpus.classes, corpus.split(split)) for split in ("train", "dev"))
    assert set(train.labels) >= {0, 1, 2} and set(dev.labels) >= {0, 1, 2}
    assert {r.speaker for r in train.recordings}.isdisjoint(r.speaker for r in dev.recordings)


def test_a_second_reading_and_a_moved_copy_give_the_same_recordings(sample, tmp_path):
    section, cache, corpus = sample
    assert section.load(cache) == corpus
    moved = section.model_copy(update={"path": shutil.copytree(section.path, tmp_path / "moved")}).load(cache)
    before, after = ([(r.name, r.split, r.digest, r.events) for r in c.recordings] for c in (corpus, moved))
    assert before == after


def test_a_preview_counts_the_recordings_and_writes_no_audio(sample, tmp_path):
    section, _, corpus = sample
    preview = section.preview(tmp_path)
    assert not preview.problems and not list(tmp_path.rglob("*.wav"))
    assert {row["split"]: row["recordings"] for row in preview.rows} == {
        recording.split: len(corpus.split(recording.split)) for recording in corpus.recordings
    }


def test_every_frame_gets_features(sample):
    _, cache, corpus = sample
    features = FeatureCache.of(cache, corpus, LogMel())
    features.fill(corpus.recordings)
    frames = features.frameset(Reference(corpus.classes, corpus.recordings))
    for index, recording in enumerate(corpus.recordings):
        assert frames.features(index).shape == (count_frames(recording.n_samples), len(features.names))


@pytest.mark.parametrize("name", CORPORA)
@pytest.mark.parametrize("place", ["", "gone"])
def test_an_empty_or_missing_folder_is_named(name, place, tmp_path):
    (tmp_path / "corpus").mkdir()
    with pytest.raises(InputError, match=str(tmp_path / "corpus")):
        CORPORA[name](path=tmp_path / "corpus" / place).load(tmp_path / "cache")


class Npy(CorpusFormat):
    format: Literal["npy"] = "npy"

    @classmethod
    def recognises(cls, folder):
        return any(folder.glob("*.npy"))

    def list_entries(self, cache):
        spans = [ListedSpan(*event, "") for event in EVENTS]
        entries = [
            CorpusEntry(p.stem, p, p.stem, str(p), p.stem, spans, length_and_digest=(48_000, p.stem))
            for p in sorted(self.path.glob("*.npy"))
        ]
        return Listing(entries, features=GivenFeatures("npy", ("x",), lambda p: [(p.stem, np.load(p))]))


def test_a_format_with_features_needs_only_a_line_in_the_registry(tmp_path, monkeypatch):
    monkeypatch.setitem(CORPORA, "npy", Npy)
    values = np.arange(300.0)[:, None]
    for split in ("train", "dev"):
        np.save(tmp_path / split, values)
    assert "format: npy" in draft_config(tmp_path)
    corpus = Npy(path=tmp_path).load(tmp_path / "cache")
    cache = FeatureCache.of(tmp_path / "cache", corpus, LogMel())
    cache.fill(corpus.recordings)
    assert np.array_equal(cache.frameset(Reference(corpus.classes, corpus.recordings)).features(1), values)
