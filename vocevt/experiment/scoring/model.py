"""A finished model on a corpus, with its own filters and thresholds."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

from vocevt.arrays import Posteriors
from vocevt.corpus.manifest import Corpus, Recording
from vocevt.corpus.reference import Reference
from vocevt.detection.decoding import Decodings, load_decodings
from vocevt.detection.detector import LARGE, STARTER
from vocevt.errors import InputError, VocevtError
from vocevt.experiment.config import RAW, Config, load_config
from vocevt.experiment.fingerprints import fingerprints, known_recordings, known_speakers
from vocevt.experiment.plan import CONFIG_FILE, Experiment
from vocevt.experiment.results import is_chosen_on_dev, is_tuned_learner, read_dev_fingerprints
from vocevt.experiment.scoring.corpus import ALL, shared_reference
from vocevt.experiment.scoring.system import Scored, System
from vocevt.features.cache import FeatureCache
from vocevt.features.usage import record_use
from vocevt.filters.stored import FittedFilter, load_filter
from vocevt.learners.predicting import StoredModel, predict_frames
from vocevt.learners.stored import TrainedModel, load_model
from vocevt.metrics.scoring import Scores, score_split
from vocevt.runtime.parallel import parallel_map
from vocevt.store.bundle import DamagedError
from vocevt.store.keys import digest_file, key_of
from vocevt.text.strings import list_some, normalise

_STARTER_NAMES = {STARTER: "the starter", STARTER / LARGE: "the large starter"}
_N_MIXED_CHANNELS = 8
"""How many channels of a mix are looked for among the recordings that a model has seen."""


@dataclass(frozen=True)
class FinishedModel:
    folder: Path
    trained: TrainedModel
    decodings: Decodings
    filters: dict[str, FittedFilter]
    config: Config | None
    """None if only `model/` and `filters/` were copied, as for the starter."""

    @classmethod
    def load(cls, folder: Path) -> "FinishedModel":
        trained = load_model(folder / "model")
        advice = f"Run `vocevt run` on the config of {folder} to finish it."
        try:
            decodings = load_decodings(folder / "filters")
            filters = {
                name: load_filter(folder / "filters", name) for name in decodings.by_filter if name != RAW
            }
        except DamagedError as error:
            raise DamagedError(f"{error} {advice}") from None
        if decodings.model_key != trained.key:
            raise VocevtError(f"{folder / 'filters'} was tuned for another model. {advice}")
        path = folder / CONFIG_FILE
        config = load_config(path, {"output": folder}) if path.is_file() else None
        return cls(folder, trained, decodings, filters, config)

    @property
    def name(self) -> str:
        return _STARTER_NAMES.get(self.folder, self.folder.as_posix())

    @property
    def seed(self) -> int:
        return self.config.seed if self.config else 0

    @property
    def fold(self) -> int | None:
        return self.config.corpus.fold if self.config else None

    def on(self, corpus: Corpus, config: Config, split: str) -> System:
        """Check that the model may be scored on these recordings, and can be."""
        notes: list[str] = []
        if corpus.is_split_by_time and split != "train" and self._was_trained_with(config):
            is_tuned_here = split == "dev"
        else:
            is_tuned_here = self._check_overlap(corpus, config, split, notes)
        reference = shared_reference(corpus, config.corpus.margin_s, "the model", self.trained.classes, notes)
        is_chosen = is_chosen_on_dev(self.config) if self.config else is_tuned_learner(self.trained.learner)
        fitted = [name for name, fitted in self.filters.items() if fitted.settings.learns_from_dev]
        rules = list(self.decodings.by_filter[self.decodings.detect_filter].rules.values())
        return System(
            self.name,
            key_of(self.trained.key, self.decodings.key),
            self._settings(),
            reference,
            notes,
            partial(self._score, self._feature_cache(corpus, config), reference, config.corpus.path),
            self.seed,
            self.fold,
            self.decodings.detect_filter,
            {label: rules[row] for label, row in zip(reference.classes, self._rows(reference), strict=True)},
            is_tuned_here,
            [RAW, *self.filters] if is_chosen else fitted,
        )

    def _settings(self) -> dict[str, Any]:
        if not self.config:
            return {"model": self.name}
        settings = self.config.model_dump(mode="json")
        return {"trained_on": settings.pop("corpus"), **settings}

    def _was_trained_with(self, config: Config) -> bool:
        """Whether the model learnt from exactly this corpus's train split, so that its other splits are held out."""
        if not self.config:
            return False
        here = self.config.model_copy(update={"corpus": config.corpus, "cache": config.cache})
        return Experiment(here).model_stage.key == self.trained.key

    def _check_overlap(self, corpus: Corpus, config: Config, split: str, notes: list[str]) -> bool:
        """Refuse training recordings, and note dev recordings and known names. Return whether dev is among them."""
        heard = [variant for recording in corpus.recordings for variant in _with_mixes(recording)]
        trained_on = set(self.trained.trained_on.tolist())
        if known := known_recordings(heard, trained_on):
            advice = "Take them out of the corpus."
            if split == ALL:
                advice = "Add --split test, or take them out of the corpus."
            elif split != "train" and self.config and self.config.corpus.path == config.corpus.path:
                advice = f"For the splits that it was trained with, score {self.folder / CONFIG_FILE} as the config."
            raise InputError(
                f"{self.name} was trained on {len(known)} of these recordings, so its figures would be too high: "
                f"{list_some(known)}. {advice}"
            )
        if people := known_speakers(corpus.recordings, trained_on):
            notes.append(f"named like speakers that the model was trained on: {list_some(people)}")
        if self._tuned_on is None:
            notes.append("not checked against the model's dev split, which is not known here")
            return False
        if tuned := known_recordings(heard, self._tuned_on):
            notes.append(f"in the model's dev split, on which it was tuned: {list_some(tuned)}")
        elif people := known_speakers(corpus.recordings, self._tuned_on):
            notes.append(f"named like speakers that the model was tuned on: {list_some(people)}")
        return bool(tuned)

    @cached_property
    def _tuned_on(self) -> set[int] | None:
        """The fingerprints of its dev split. A run of 0.2.0 keeps none, so its corpus is read. None if unknown."""
        if self.folder in _STARTER_NAMES:  # its dev split is mixed anew, and so is nobody's corpus
            return set()
        if (stored := read_dev_fingerprints(self.folder)) is not None or not self.config:
            return stored
        try:
            return set(fingerprints(Experiment(self.config).corpus.split("dev")).tolist())
        except VocevtError:
            return None

    def _feature_cache(self, corpus: Corpus, config: Config) -> FeatureCache:
        cache = FeatureCache.of(config.cache, corpus, self.trained.extractor or config.features)
        now, then = cache.identity, self.trained.feature_identity
        if now["type"] != then["type"]:
            raise VocevtError(
                f"{self.name} takes {then['type']} features, and {config.corpus.path} "
                f"{'brings features of its own' if corpus.features else 'has audio, from which they cannot be made'}."
            )
        if changed := sorted(key for key in now | then if key_of(now.get(key)) != key_of(then.get(key))):
            raise VocevtError(
                f"{self.name} was trained on features of another {' and '.join(changed)} than those here. "
                "Train it again, or use the installation that trained it."
            )
        return cache

    def _rows(self, reference: Reference) -> list[int]:
        """Give the place of each of the reference's classes among the model's."""
        classes = list(map(normalise, self.trained.classes))
        return [classes.index(normalise(label)) for label in reference.classes]

    def _score(self, cache: FeatureCache, reference: Reference, corpus_path: Path) -> Scored:
        record_use(cache, reference.recordings, corpus_path)
        cache.fill(reference.recordings)
        frames = cache.frameset(
            Reference(self.trained.classes, reference.recordings), self.trained.feature_names
        )
        raw = predict_frames(StoredModel(self.folder / "model", self.trained.key), frames, "Predicting")
        rows, names = self._rows(reference), list(self.decodings.by_filter)

        def score(name: str) -> tuple[Scores, Posteriors | None]:
            smoothed = raw if name == RAW else self.filters[name].apply(raw, reference.starts)
            events = self.decodings.by_filter[name].decode(smoothed, reference.starts)
            posteriors = _of_classes(smoothed, rows)
            scores = score_split(posteriors, reference, [events[row] for row in rows], self.seed)
            return scores, posteriors if name == self.decodings.detect_filter else None

        results = dict(zip(names, parallel_map(score, names, "Scoring", local=True), strict=True))
        return Scored({name: results[name][0] for name in names}, results[self.decodings.detect_filter][1])


def _of_classes(posteriors: Posteriors, rows: list[int]) -> Posteriors:
    """Keep garbage and these classes. The posteriors of the others go to garbage, as their events do."""
    columns = [1 + row for row in rows]
    return np.column_stack([np.delete(posteriors, columns, axis=1).sum(axis=1), posteriors[:, columns]])


def _with_mixes(recording: Recording) -> Iterator[Recording]:
    """Yield the recording, and those that hold the same sound: each channel of a mix, or the mix of a channel."""
    yield recording
    if recording.channel is None:
        for channel in range(_N_MIXED_CHANNELS):
            yield replace(recording, digest=key_of(recording.digest, channel))
    elif recording.source:
        yield replace(recording, digest=digest_file(recording.source))
