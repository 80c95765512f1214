"""One run: its inputs, and each stage's key and files."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, partial
from operator import attrgetter

from vocevt.arrays import Posteriors
from vocevt.corpus.excerpts import scored_excerpts
from vocevt.corpus.manifest import SPLITS, Corpus, Recording, Split
from vocevt.corpus.reference import Reference
from vocevt.corpus.split_record import restore_record
from vocevt.detection.decoding import DECODING_VERSION
from vocevt.errors import ConfigError, VocevtError
from vocevt.experiment.config import RAW, Config, ImportanceSettings, ImportedPosteriors, SelectSettings
from vocevt.experiment.differences import describe_change
from vocevt.features.cache import FeatureCache
from vocevt.features.frameset import FrameSet
from vocevt.importance import IMPORTANCE_VERSION
from vocevt.learners.base import Learner
from vocevt.learners.stored import TrainedModel, load_model
from vocevt.metrics.scoring import METRICS_VERSION
from vocevt.posteriors.files import read_posteriors, write_posteriors
from vocevt.posteriors.finding import find_posterior_files
from vocevt.posteriors.imported import Imported, read_imported
from vocevt.report.results import RESULTS_VERSION
from vocevt.store.keys import digest_file, key_of
from vocevt.store.run import RunFolder, Stage

METRICS_STAGE = "metrics"
CONFIG_FILE = "config.yaml"
SELECTED_FOLDER = "selected"
REPORT_FILES = (
    *(f"reports/{name}.csv" for name in ("metrics", "confusion", "speakers", "curves")),
    "reports/tallies.*",
)


@dataclass(frozen=True)
class Experiment:
    config: Config
    _raw: dict[Split, Posteriors] = field(default_factory=dict, repr=False)

    @cached_property
    def folder(self) -> RunFolder:
        return RunFolder(
            self.config.output, partial(describe_change, self.config, self.config.output / CONFIG_FILE)
        )

    @cached_property
    def imported(self) -> Imported | None:
        if not isinstance(self.config.model, ImportedPosteriors):
            return None
        return read_imported(self.config.model.posteriors, self.config.corpus.classes)

    @cached_property
    def corpus(self) -> Corpus:
        restore_record(self.config.corpus, self.config.cache, self.config.output)
        corpus = self.config.corpus.load(self.config.cache, self.imported.lengths if self.imported else None)
        if self.imported:
            self.imported.take_names_of(corpus.recordings)
        return corpus

    @cached_property
    def excerpts(self) -> tuple[Recording, ...]:
        """The corpus's recordings, cut down to what is scored and its context. Imported posteriors stay whole."""
        return scored_excerpts(self.corpus, None if self.imported else self.config.corpus.margin_s)

    @cached_property
    def references(self) -> dict[Split, Reference]:
        """The frame labels of each split that the corpus has."""
        splits = {split: tuple(r for r in self.excerpts if r.split == split) for split in SPLITS}
        return {
            split: Reference(self.corpus.classes, recordings)
            for split, recordings in splits.items()
            if recordings
        }

    @property
    def predicted_splits(self) -> list[Split]:
        return [split for split in self.references if split != "train"]

    @property
    def learner(self) -> Learner:
        if not isinstance(self.config.model, Learner):
            raise ConfigError("Imported posteriors have no model and no features, which this command needs.")
        return self.config.model

    @cached_property
    def cache(self) -> FeatureCache:
        return FeatureCache.of(self.config.cache, self.corpus, self.config.features)

    @cached_property
    def earlier_model(self) -> TrainedModel | None:
        """The model that this run continues, if any."""
        return load_model(self.config.continue_from / "model") if self.config.continue_from else None

    @cached_property
    def columns(self) -> tuple[str, ...]:
        earlier = self.earlier_model
        columns = self.config.columns or (earlier.feature_names if earlier else self.cache.names)
        if unknown := sorted(set(columns) - set(self.cache.names)):
            raise ConfigError(
                f"The features have no column {unknown[0]}. Their names are like {self.cache.names[0]}."
            )
        return columns

    def frames(self, split: Split) -> FrameSet:
        reference = self.references[split]
        if missing := self.cache.missing(reference.recordings):
            raise VocevtError(
                f"The features of {len(missing)} {split} recordings, such as {missing[0].name}, are missing from "
                f"{self.config.cache} or cut short. Run `vocevt extract` first."
            )
        return self.cache.frameset(reference, self.columns)

    def read_posteriors(self, name: str, split: Split) -> Posteriors:
        stage = self.posteriors_stage(name, split)
        self.folder.require(stage)
        if name == RAW and split in self._raw:
            return self._raw[split]
        n_frames, n_classes = self.references[split].n_frames, len(self.corpus.classes) + 1
        posteriors = read_posteriors(self.folder.path / stage.files[0], n_frames, n_classes)
        return self._raw.setdefault(split, posteriors) if name == RAW else posteriors

    def write_posteriors(self, name: str, split: Split, posteriors: Posteriors) -> None:
        stage, reference = self.posteriors_stage(name, split), self.references[split]
        names = [recording.name for recording in reference.recordings]
        path = self.folder.path / stage.files[0]
        with self.folder.making(stage):
            write_posteriors(
                path, reference.classes, names, reference.starts, posteriors, reference.first_frames
            )
        if name == RAW:
            self._raw[split] = posteriors

    @cached_property
    def _audio_keys(self) -> dict[Split, str]:
        return self._split_keys(attrgetter("name", "content_key", "n_samples"))

    @cached_property
    def _label_keys(self) -> dict[Split, str]:
        return self._split_keys(attrgetter("speaker", "events", "unscored", "labelled"))

    def _split_keys(self, fields: Callable[[Recording], object]) -> dict[Split, str]:
        return {
            split: key_of(list(map(fields, reference.recordings)))
            for split, reference in self.references.items()
        }

    @cached_property
    def model_stage(self) -> Stage:
        if isinstance(self.config.model, ImportedPosteriors):
            files = find_posterior_files(self.config.model.posteriors)
            key = key_of(self.corpus.classes, sorted(map(digest_file, files)))
            return Stage("model", key, "train", ("model/imported.json",))
        learner, earlier = self.learner, self.earlier_model
        seen: list[Split] = ["train", "dev"] if learner.reads_dev else ["train"]
        key = key_of(
            [learner.identity(), learner.version, self.config.seed, earlier and earlier.key],
            [self.cache.identity, self.columns, self.corpus.classes],
            [(self._audio_keys.get(split), self._label_keys.get(split)) for split in seen],
        )
        return Stage(
            "model", key, "train", ("model/model.json", "model/model.safetensors", "reports/training.csv")
        )

    def filter_stage(self, name: str) -> Stage:
        settings, raw = self.config.filters[name], self.posteriors_stage(RAW, "dev")
        labels = settings.learns_from_dev and self._label_keys["dev"]
        key = key_of(settings.identity(), settings.version, self.config.seed, raw.key, labels)
        files = (f"filters/{name}.json", f"filters/{name}.safetensors", f"filters/{name}.*.csv")
        return Stage(f"filter-{name}", key, "tune-filter", files, (raw,))

    def posteriors_stage(self, name: str, split: Split) -> Stage:
        inputs: tuple[Stage, ...] = (self.model_stage,)
        command = "train"
        if name != RAW:
            inputs, command = (self.posteriors_stage(RAW, split), self.filter_stage(name)), "smooth"
        key = key_of([stage.key for stage in inputs], self._audio_keys[split])
        return Stage(f"posteriors-{split}-{name}", key, command, (f"posteriors/{name}/{split}.csv",), inputs)

    @property
    def decoding_stage(self) -> Stage:
        inputs = (self.posteriors_stage(RAW, "dev"), *map(self.filter_stage, self.config.filters))
        choice: list[object] = [list(self.config.filters), self.config.detect.filter]
        if self.config.detect.tuning != "best-f1":
            choice.append(self.config.detect.tuning)
        key = key_of(DECODING_VERSION, [stage.key for stage in inputs], self._label_keys["dev"], choice)
        return Stage("decoding", key, "tune-filter", ("filters/decoding/rules.*",), inputs)

    @property
    def metrics_stage(self) -> Stage:
        """The stage of `evaluate`. Its key is `<data>-<version>`."""
        splits, names = self.predicted_splits, [RAW, *self.config.filters]
        posteriors = [self.posteriors_stage(name, split) for name in names for split in splits]
        inputs = (*posteriors, self.decoding_stage)
        labels = [self._label_keys[split] for split in splits]
        data = key_of(RESULTS_VERSION, [stage.key for stage in inputs], labels, self.config.seed)
        return Stage(METRICS_STAGE, f"{data}-{METRICS_VERSION}", "evaluate", REPORT_FILES, inputs)

    @property
    def importance_stage(self) -> Stage:
        """The stage of `importance`. Its key, like the selection's, is `<data>-<settings>`."""
        settings = (self.config.importance or ImportanceSettings()).identity()
        dev = [self._audio_keys["dev"], self._label_keys["dev"]]
        key = f"{key_of(IMPORTANCE_VERSION, self.model_stage.key, dev)}-{key_of(settings)}"
        files = ("reports/importance.csv", "reports/importance_groups.csv")
        return Stage("importance", key, "importance", files, (self.model_stage,))

    @property
    def selection_stage(self) -> Stage:
        importance, metrics = self.importance_stage, self.metrics_stage
        key = f"{metrics.key}-{key_of((self.config.select or SelectSettings()).top, importance.key)}"
        return Stage("selection", key, "select", ("reports/selection.csv",), (importance, metrics))
