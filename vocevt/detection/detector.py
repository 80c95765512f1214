"""A run's model, filter and decoding, applied to new audio of any length."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path

import numpy as np

from vocevt import audio
from vocevt.arrays import Array, Posteriors
from vocevt.detection.decoding import Decoding, Detection, load_decodings
from vocevt.detection.streaming import Heard, Predictor
from vocevt.errors import ConfigError, VocevtError
from vocevt.features.base import Extractor
from vocevt.filters.stored import FittedFilter, load_filter
from vocevt.frames import BLOCK_FRAMES, SAMPLE_RATE
from vocevt.learners.stored import MODEL_FILE, TrainedModel, load_model
from vocevt.store.bundle import DamagedError
from vocevt.store.keys import key_of

STARTER = Path(__file__).parents[1] / "starter"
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
    """The one that was heard, from 0; None for the mix."""


@dataclass(frozen=True)
class Detector:
    """Load it once and use it for any number of recordings, from any number of threads."""

    run: Path
    filter_name: str
    _key: str = field(repr=False)
    decoding: Decoding = field(repr=False)
    _predictor: Predictor = field(repr=False)
    _filter: FittedFilter | None = field(repr=False)

    @classmethod
    def load(cls, run: str | os.PathLike[str] | None = None, filter_name: str | None = None) -> "Detector":
        """From a folder with a run's `model/` and `filters/`, or else the starter detector.

        `filter_name` is `raw` or one of the run's filters; by default the one that `detect.filter` chose.
        """
        folder = STARTER if run is None else _run_folder(Path(run))
        trained = load_model(folder / "model")
        extractor = _own_extractor(trained, folder)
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
        """A cluster's workers read the model from its folder, once each."""
        return _restore, (self.run, self.filter_name, self._key, self.decoding)

    @property
    def classes(self) -> tuple[str, ...]:
        """The event classes, in the order of the posteriors' columns after garbage."""
        return tuple(self.decoding.rules)

    def overridden(self, label: str | None = None, **values: float | None) -> "Detector":
        """With another `threshold`, `low_threshold`, `max_gap_s` or `min_duration_s`, for a class or all."""
        return replace(self, decoding=self.decoding.overridden(label, **values))

    def detect(
        self,
        source: str | os.PathLike[str] | Array,
        rate: int | None = None,
        *,
        channel: int | None = None,
        block_frames: int = BLOCK_FRAMES,
    ) -> Findings:
        """The events in an audio file, or in an array of (n_samples[, n_channels]) at `rate` Hz.

        `channel` counts from 0; by default the channels are mixed. `block_frames` changes no result.
        """
        if isinstance(source, np.ndarray) != (rate is not None):
            raise ConfigError("Give the sample rate with an array, and none with a file.")
        if block_frames < 1:
            raise ConfigError("block_frames must be at least 1.")
        if isinstance(source, np.ndarray):
            blocks = audio.convert(source, int(rate or 0), channel)
        else:
            blocks = audio.stream(Path(source), channel)
        return self._conclude([(channel, self._predictor.hear(blocks, block_frames))])[0]

    def detect_each(self, sources: Iterable[tuple[Path, int | None]]) -> list[Findings | VocevtError]:
        """What `detect` returns or raises, for each of some dozen files and channels.

        Short files take less time together, but their features are all held at once.
        """
        heard: dict[int, tuple[int | None, Heard]] = {}
        results: dict[int, Findings | VocevtError] = {}
        for index, (path, channel) in enumerate(sources):
            try:
                heard[index] = channel, self._predictor.hear(audio.stream(path, channel), BLOCK_FRAMES)
            except VocevtError as error:
                results[index] = error
        results.update(zip(heard, self._conclude(list(heard.values())), strict=True))
        return [results[index] for index in range(len(results))]

    def _conclude(self, recordings: Sequence[tuple[int | None, Heard]]) -> list[Findings]:
        """Each comes with its channel."""
        posteriors = self._predictor.finish([own for _, own in recordings])
        starts = np.cumsum([0, *(len(own.rows) for _, own in recordings)])
        if self._filter and len(posteriors):
            posteriors = self._filter.apply(posteriors, starts)
        events = self.decoding.events_of_each(posteriors, starts)
        return [
            Findings(
                events[at], posteriors[starts[at] : starts[at + 1]], own.n_samples / SAMPLE_RATE, channel
            )
            for at, (channel, own) in enumerate(recordings)
        ]


def _run_folder(folder: Path) -> Path:
    if (folder / MODEL_FILE).exists():
        return folder.resolve().parent
    within = (
        model.parents[1] for own in ("folds", "sweep") for model in folder.glob(f"{own}/**/{MODEL_FILE}")
    )
    if not (folder / "model").exists() and (first := min(within, default=None)):
        advice = (
            ", or run its config again with --set corpus.folds=null" if first.parent.name == "folds" else ""
        )
        raise ConfigError(
            f"{folder} holds several runs and no model of its own. Name one of them, such as {first}{advice}."
        )
    return folder


def _own_extractor(trained: TrainedModel, folder: Path) -> Extractor:
    if trained.extractor is None:
        raise VocevtError(
            f"The model in {folder} was trained on ready-made ARFF features, which vocevt cannot make from "
            "audio. Train one on the corpus's audio."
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
