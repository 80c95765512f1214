"""Small references and frame sets for tests."""

from itertools import groupby

import numpy as np

from vocevt.corpus.manifest import Event, Recording
from vocevt.corpus.reference import Reference
from vocevt.features.frameset import FrameSet
from vocevt.store.mapped import MappedArray


def make_reference(labels, classes=("laughter", "filler"), speakers=None, split="dev"):
    """`labels` has one sequence for each recording: 0 garbage, k the k-th class, -1 unscored."""
    recordings = []
    for index, frame_labels in enumerate(labels):
        events, unscored, at = [], [], 0
        for label, run in groupby(frame_labels):
            stop = at + 160 * len(list(run))
            if label > 0:
                events.append(Event(at, stop, classes[label - 1]))
            elif label < 0:
                unscored.append(Event(at, stop, ""))
            at = stop
        name, speaker = f"{split}{index}", speakers[index] if speakers else f"speaker{index}"
        recordings.append(
            Recording(name, speaker, split, at, None, name, None, tuple(events), tuple(unscored))
        )
    return Reference(tuple(classes), tuple(recordings))


def make_frameset(folder, features, labels, classes=("laughter", "filler"), split="train"):
    folder.mkdir(parents=True, exist_ok=True)
    entries = []
    for index, values in enumerate(features):
        path = folder / f"{split}{index}.f32"
        np.asarray(values, np.float32).tofile(path)
        entries.append(MappedArray(str(path), values.shape, np.dtype(np.float32)))
    names = tuple(f"x{column}" for column in range(features[0].shape[1]))
    return FrameSet(make_reference(labels, classes, split=split), tuple(entries), names)


def planted(folder, split, *, n_event_classes=2, n_recordings=20, n_frames=300, n_features=12, seed=0):
    """Noise, in which column k is raised during the 25-frame events of class k + 1."""
    rng = np.random.default_rng([seed, len(split)])
    labels = np.zeros((n_recordings, n_frames), int)
    for frame_labels in labels:
        for label, slot in enumerate(rng.permutation(n_frames // 30)[:n_event_classes], 1):
            frame_labels[30 * slot : 30 * slot + 25] = label
    features = rng.normal(size=(n_recordings, n_frames, n_features))
    for column in range(n_event_classes):
        features[..., column] += 2.5 * (labels == column + 1)
    classes = tuple(f"class{k}" for k in range(n_event_classes))
    return make_frameset(folder, features, labels, classes, split)
