"""A run's model, filter and decoding, applied to new audio of any length."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path

import numpy as np

from vocevt import audio
from vocevt.arrays import Array, Posteriors
from vocevt.detection.decoding import Decoding, Detection, load_decodings
from vocevt.detection.near_misses import find_near_misses
from vocevt.detection.streaming import Predictor, Processed
from vocevt.errors import ConfigError, VocevtError
from vocevt.features.base import Extractor
from vocevt.filters.stored import FittedFilter, load_filter
from vocevt.frames import BLOCK_FRAMES, SAMPLE_RATE
from vocevt.learners.stored import MODEL_FILE, TrainedModel, load_model
from vocevt.store.bundle import DamagedError
from vocevt.store.keys import key_of

STARTER = Path(__file__).parents[1] / "starter"
LARGE = "large"
"""In place of a run's folder, it names the starter on a larger encoder."""
_RAW = "raw"


@dataclass(frozen=True)
class Findings:
    """What a detector found in one recording."""

    events: list[Detection]
    """In order of onset."""
    posteriors: Posteriors = field(repr=False)
    """After the filter: a row for each 10 ms, and a column for garbage and then for each class."""
    duration_s: float
    channel: int | None
    """The channel that was analysed, from 0; None for the mix of all."""
    track: int | None = None
    """The audio track that was asked for, from 1; None for the file's default."""
    near_misses: list[Detection] = field(default_factory=list, repr=False)
    """What would be an event too with half the threshold, and overlaps none."""


@dataclass(frozen=True)
class Detector:
    """Finds events in audio. Load it once, and use it for any number of recordings and threads."""

    run: Path
    filter_name: str
    _key: str = field(repr=False)
    decoding: Decoding = field(repr=False)
    _predictor: Predictor = field(repr=False)
    _filter: FittedFilter | None = field(repr=False)

    @classmethod
    def load(cls, run: str | os.PathLike[str] | None = None, filter_name: str | None = None) -> "Detector":
        """Load the detector in a folder with a run's `model/` and `filters/`, or else the starter detector.

        "large" is the larger starter, unless a run's folder has that name.
        `filter_name` is `raw` or one of the run's filters; by default the one that `detect.filter` chose.
        """
        folder = STARTER if run is None else _run_folder(Path(run))
        trained = load_model(folder / "model")
        extractor = _checked_extractor(trained, folder)
        try:
            decodings = load_decodings(folder / "filters")
        except DamagedError as error:
            raise DamagedError(f"{error} Run `vocevt run` on the config of {folder} to finish it.") from None
        if decodings.model_key != trained.key:
            raise VocevtError(
                f"{folder / 'filters'} was tuned for another model. Run `vocevt run` on its config."
            )
        name = filter_name or decodings.detect_filter
        if name not in decodings.by_filter:
            raise ConfigError(f'{folder} has no filter "{name}" (it has: {", ".join(decodings.by_filter)}).')
        names = extractor.names
        columns = None if names == trained.feature_names else list(map(names.index, trained.feature_names))
        fitted = None if name == _RAW else load_filter(folder / "filters", name)
        predictor = Predictor(extractor, columns, trained.model, 1 + len(trained.classes))
        return cls(folder.absolute(), name, decodings.key, decodings.by_filter[name], predictor, fitted)

    def __reduce__(self) -> tuple[object, tuple[object, ...]]:
        """Pickle as a path, so that each of a cluster's workers reads the model once from its folder."""
        return _restore, (self.run, self.filter_name, self._key, self.decoding)

    @property
    def classes(self) -> tuple[str, ...]:
        """The event classes, in the order of the posteriors' columns after garbage."""
        return tuple(self.decoding.rules)

    def overridden(self, label: str | None = None, **values: float | None) -> "Detector":
        """Copy with another `threshold`, `low_threshold`, `max_gap_s` or `min_duration_s` for `label` or all."""
        return replace(self, decoding=self.decoding.overridden(label, **values))

    def detect(
        self,
        source: str | os.PathLike[str] | Array,
        rate: int | None = None,
        *,
        channel: int | None = None,
        track: int | None = None,
        block_frames: int = BLOCK_FRAMES,
    ) -> Findings:
        """Find the events in an audio file, or in an array of (n_samples[, n_channels]) at `rate` Hz.

        `channel` counts from 0; by default the channels are mixed. `track` picks one of a file's audio tracks
        and counts from 1, as players do; by default the one that a player plays. `block_frames` changes no result.
        """
        if isinstance(source, np.ndarray) != (rate is not None):
            raise ConfigError("Give the sample rate with an array, and none with a file.")
        if isinstance(source, np.ndarray) and track is not None:
            raise ConfigError("An array has no tracks. Give `track` only with a file.")
        if block_frames < 1:
            raise ConfigError("block_frames must be at least 1.")
        if isinstance(source, np.ndarray):
            blocks = audio.convert(source, int(rate or 0), channel)
        else:
            blocks = audio.stream(Path(source), channel, track)
        return next(self._find_events([(channel, self._predictor.process(blocks, block_frames))], track))

    def detect_each(
        self, sources: Iterable[tuple[Path, int | None]], track: int | None = None
    ) -> list[Findings | VocevtError]:
        """Detect in some dozen files and channels, giving for each what `detect` returns or raises.

        Short files take less time together, but their features are all held at once.
        """
        recordings, errors = [], []
        for index, (path, channel) in enumerate(sources):
            try:
                recordings.append(
                    (channel, self._predictor.process(audio.stream(path, channel, track), BLOCK_FRAMES))
                )
            except VocevtError as error:
                errors.append((index, error))
        results: list[Findings | VocevtError] = list(self._find_events(recordings, track))
        for index, failure in errors:
            results.insert(index, failure)
        return results

    def _find_events(
        self, recordings: Sequence[tuple[int | None, Processed]], track: int | None
    ) -> Iterator[Findings]:
        """Filter and decode recordings together. Each comes with its channel."""
        posteriors = self._predictor.posteriors([recording for _, recording in recordings])
        starts = np.cumsum([0, *(len(recording.rows) for _, recording in recordings)])
        if self._filter and len(posteriors):
            posteriors = self._filter.apply(posteriors, starts)
        events = self.decoding.events_of_each(posteriors, starts)
        near_misses = find_near_misses(self.decoding, posteriors, starts, events)
        for index, (channel, recording) in enumerate(recordings):
            rows = posteriors[starts[index] : starts[index + 1]]
            duration_s = recording.n_samples / SAMPLE_RATE
            yield Findings(events[index], rows, duration_s, channel, track, near_misses[index])


def names_large_starter(folder: Path) -> bool:
    """Whether a model given as `folder` means the large starter. A user's run of that name comes first."""
    return folder == Path(LARGE) and not any(folder.glob(f"**/{MODEL_FILE}"))


def _run_folder(folder: Path) -> Path:
    """Accept a run's folder or its `model/` or "large", and refuse a folder of folds or a sweep."""
    if names_large_starter(folder):
        return STARTER / LARGE
    if (folder / MODEL_FILE).exists():
        return folder.resolve().parent
    models = [*folder.glob(f"folds/**/{MODEL_FILE}"), *folder.glob(f"sweep/**/{MODEL_FILE}")]
    if models and not (folder / "model").exists():
        first = min(models).parents[1]
        advice = f"Name one of them, such as {first}"
        if first.parent.name == "folds":
            advice += ", or run its config again with --set corpus.folds=null"
        raise ConfigError(f"{folder} holds several runs, each with a model. {advice}.")
    return folder


def _checked_extractor(trained: TrainedModel, folder: Path) -> Extractor:
    """Return the model's extractor, if it still makes the features that the model was trained on."""
    if trained.extractor is None:
        raise VocevtError(
            f"The model in {folder} was trained on features that came with its corpus (as in ARFF files), "
            "which vocevt cannot make from audio. Train one on the corpus's audio."
        )
    now, then = trained.extractor.identity(), trained.feature_identity
    if changed := sorted(key for key in now | then if key_of(now.get(key)) != key_of(then.get(key))):
        raise VocevtError(
            f"The model in {folder} was trained on features of another {' and '.join(changed)} than those "
            "that this installation makes. Train it again, or use the installation that trained it."
        )
    return trained.extractor


@lru_cache(maxsize=1)
def _load_once(run: Path, filter_name: str, key: str) -> Detector:
    detector = Detector.load(run, filter_name)
    if detector._key != key:
        raise VocevtError(f"{run} was trained or tuned again while in use. Run the command again.")
    return detector


def _restore(run: Path, filter_name: str, key: str, decoding: Decoding) -> Detector:
    return replace(_load_once(run, filter_name, key), decoding=decoding)
