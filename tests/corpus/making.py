"""Tiny corpora as users have them."""

import zlib

import numpy as np
import soundfile

from vocevt.annotations import READERS, WRITERS
from vocevt.annotations.tiers import Annotation, Span, Tier
from vocevt.corpus.formats.folder import FolderCorpus

EVENTS = [(0.5, 1.0, "laughter"), (1.5, 2.0, "filler")]
SAMPLES = [(8000, 16000, "laughter"), (24000, 32000, "filler")]
READABLE = [name for name, writer in WRITERS.items() if writer.suffix.lower() in READERS]


def add_audio(folder, name, suffix=".wav", length_s=5, n_channels=1):
    path = folder / f"{name}{suffix}"
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(
        path,
        np.random.default_rng(zlib.crc32(name.encode())).uniform(-0.1, 0.1, (8000 * length_s, n_channels)),
        8000,
    )
    return path


def annotate(folder, name, kind="textgrid", **tiers):
    tiers = [
        Tier(tier, [Span(*span) for span in spans]) for tier, spans in (tiers or {"events": EVENTS}).items()
    ]
    path = folder / f"{name}{WRITERS[kind].suffix}"
    WRITERS[kind].write(path, Annotation(tiers, 5.0))
    return path


def add_recordings(folder, names=("anna/1", "bob/1", "carl/1"), kind="textgrid", **tiers):
    for name in names:
        add_audio(folder, name)
        annotate(folder, name, kind, **tiers)


def load_folder(folder, **settings):
    return FolderCorpus(path=folder, speaker="file", **settings).load(folder / ".cache")


def by_name(corpus):
    return {recording.name: recording for recording in corpus.recordings}
