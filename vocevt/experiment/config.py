"""The config: its sections, and how a file and `--set` options become one."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, SerializeAsAny, ValidationError, model_validator

from vocevt.corpus import CORPORA
from vocevt.corpus.base import CorpusFormat, UserPath
from vocevt.errors import ConfigError
from vocevt.experiment.validation import config_error, plug_in
from vocevt.experiment.yaml_text import parse_yaml, read_yaml
from vocevt.features import EXTRACTORS
from vocevt.features.base import Extractor
from vocevt.filters import FILTERS
from vocevt.filters.base import Filter
from vocevt.learners import LEARNERS
from vocevt.learners.base import Learner
from vocevt.runtime.progress import log
from vocevt.settings import STORED, Formerly, Settings

RAW = "raw"

_DEFAULT_FEATURES, _DEFAULT_MODEL = "compare2013", "online-forest"


class ImportedPosteriors(Settings):
    """Another system's posteriors (class probabilities by frame) in place of a model. The corpus needs no audio."""

    type: Literal["imported"] = "imported"
    posteriors: Annotated[
        tuple[UserPath, ...], BeforeValidator(lambda paths: [paths] if isinstance(paths, str) else paths)
    ] = Field(min_length=1)
    """CSV files of `recording,frame,garbage,<classes>` that cover dev and test; or their folder, or a pattern."""


class ImportanceSettings(Settings):
    """Permutation importance on the dev (development) split."""

    repeats: int = Field(1, ge=1, le=100)
    """How often each feature is permuted, unless the model is a forest. Two or more give a standard error."""
    groups: dict[str, tuple[str, ...]] | None = None
    """Columns to permute together, by name or `*` pattern; null groups each descriptor with its derivatives."""


class SelectSettings(Settings):
    """Retraining on the most important features."""

    top: int = Field(10, ge=1)
    """How many features to take from each class's ranking."""


class DetectSettings(Settings):
    """How `detect` uses the run."""

    filter: str | None = None
    """`raw` or one of the filters; null takes the one whose events are best on dev."""
    tuning: Annotated[Literal["cautious", "best-f1"], Formerly("best-f1")] = "cautious"
    """`cautious` trusts few dev events less, and judges filters out of sample; `best-f1` takes the best F1 on dev."""


MODELS: dict[str, type[Settings]] = {**LEARNERS, "imported": ImportedPosteriors}


class Config(Settings):
    """One experiment. Relative paths start at the working directory, and `~` is the home folder."""

    corpus: Annotated[SerializeAsAny[CorpusFormat], plug_in(CORPORA, "format")]
    """The recordings and their labels."""
    features: Annotated[SerializeAsAny[Extractor], plug_in(EXTRACTORS, "type", _DEFAULT_FEATURES)] = Field(
        None, validate_default=True
    )
    """What the model sees; `compare2013` by default."""
    columns: tuple[str, ...] | None = Field(None, min_length=1)
    """The features to use, by name; null uses all."""
    model: Annotated[
        SerializeAsAny[Learner | ImportedPosteriors], plug_in(MODELS, "type", _DEFAULT_MODEL)
    ] = Field(None, validate_default=True)
    """The learner; `online-forest` by default."""
    continue_from: UserPath | None = None
    """A run whose forest goes on learning from this corpus, in place of a new one."""
    speakers_are_new: bool = False
    """With `continue_from`: dev and test speakers are new people, even if named like its training speakers."""
    filters: dict[str, Annotated[SerializeAsAny[Filter], plug_in(FILTERS, "type")]] = Field(
        default_factory=dict
    )
    """Smoothing filters, each under a name of your choice."""
    importance: ImportanceSettings | None = None
    """With this section, even empty, `run` also measures importance."""
    select: SelectSettings | None = None
    """With this section, even empty, `run` also measures importance and retrains on the top features."""
    detect: DetectSettings = Field(default_factory=DetectSettings)
    """Which filter `detect` uses, and how its thresholds are tuned."""
    sweep: dict[str, Annotated[list[Any], Field(min_length=1)]] = Field(default_factory=dict)
    """Dotted keys, each with a list of values. Every combination is a run in `sweep/`."""
    seed: int = Field(0, ge=0, lt=2**32)
    """The seed of every random choice."""
    output: UserPath
    """The run's folder; by default `runs/<the config's file name>`."""
    cache: UserPath = Path(".vocevt-cache")
    """The folder of cached features, which all runs share."""

    @model_validator(mode="before")
    @classmethod
    def _fill_empty_sections(cls, values: dict[str, Any]) -> dict[str, Any]:
        """Read a heading with nothing under it as an empty section, and drop a saved config's `versions`."""
        sections = ("filters", "importance", "select", "detect", "sweep")
        empty: dict[str, Any] = {name: {} for name in sections if name in values and values[name] is None}
        return {name: value for name, value in (values | empty).items() if name != "versions"}

    @model_validator(mode="after")
    def _check_names(self) -> Self:
        lowered = [name.lower() for name in self.filters]
        for name in self.filters:
            if not re.fullmatch(r"[A-Za-z0-9][\w-]{0,63}", name, re.ASCII):
                raise ValueError(
                    f'the filter name "{name}" names files, so use letters, digits, - and _ in it'
                )
            if name.lower() == RAW:
                raise ValueError(
                    f'no filter may be named "{name}", which stands for the unfiltered posteriors'
                )
            if lowered.count(name.lower()) > 1:
                raise ValueError(f'two filters are named "{name}", apart from letter case')
        if self.detect.filter not in (None, RAW, *self.filters):
            names = ", ".join([RAW, *self.filters])
            raise ValueError(f'detect.filter is "{self.detect.filter}", which is none of: {names}')
        if isinstance(self.model, ImportedPosteriors) and (
            self.importance or self.select or self.continue_from
        ):
            raise ValueError(
                "imported posteriors have no model, so importance, select and continue_from cannot apply"
            )
        return self

    def values(self) -> dict[str, Any]:
        """Give the plain values that `parse_config` turns back into this config."""
        return {name: value for name, value in self.model_dump(mode="json").items() if value is not None}


def load_config(path: Path, overrides: Iterable[str] | Mapping[str, Any] = ()) -> Config:
    """Read a config file. `overrides` are `KEY=VALUE` with dotted keys and YAML values, or a mapping of the same."""
    return parse_config(_read_values(path, overrides), str(path))


def load_corpus_config(path: Path, overrides: Iterable[str] | Mapping[str, Any] = ()) -> Config:
    """Read a config file's `corpus` and `cache` alone. The other sections get their defaults."""
    unread = Config.model_fields.keys() - {"corpus", "cache", "output"}
    values = _read_values(path, overrides)
    return parse_config({key: value for key, value in values.items() if key not in unread}, str(path))


def _read_values(path: Path, overrides: Iterable[str] | Mapping[str, Any]) -> dict[str, Any]:
    values = read_yaml(path)
    if not isinstance(values, dict):
        raise ConfigError(
            f"{path} holds no settings. A config begins with `corpus:`; `vocevt init FOLDER` drafts one."
        )
    changes = overrides.items() if isinstance(overrides, Mapping) else map(_parse_override, overrides)
    notes: list[str] = []
    values = with_changes(values, changes, notes)
    for note in notes:
        log.warning("%s: %s", path, note)
    return {"output": f"runs/{path.stem}", **values}


def parse_config(values: dict[str, Any], where: str) -> Config:
    """Check plain values. Those with `versions` are a run's `config.yaml`, perhaps of an earlier release."""
    try:
        return Config.model_validate(values, context=STORED if "versions" in values else None)
    except ValidationError as error:
        raise config_error(error, Config, where) from None


def with_changes(
    values: dict[str, Any], changes: Iterable[tuple[str, Any]], notes: list[str]
) -> dict[str, Any]:
    """Set dotted keys. A section that gets another `type` loses the keys that only its old one has, with a note."""
    values, changes = dict(values), list(changes)
    for key, value in changes:
        *parents, last = key.split(".", 1 if key.startswith("sweep.") else -1)
        section = values
        for depth, name in enumerate(parents, 1):
            if not isinstance(section.get(name) or {}, dict):
                raise ConfigError(
                    f"Cannot set {key}: {'.'.join(parents[:depth])} is a value and not a section."
                )
            # A copy, since YAML aliases share sections.
            section[name] = section = dict(section.get(name) or {})
        if last == "type" and (stale := _stale_keys(parents, section, value, [name for name, _ in changes])):
            dropped = ", ".join(".".join([*parents, name]) for name in stale)
            notes.append(f"dropped {dropped}, which {value} does not take.")
            for name in stale:
                del section[name]
        section[last] = value
    return values


def _stale_keys(place: list[str], section: dict[str, Any], new_type: object, changed: list[str]) -> list[str]:
    """List the section's keys that its type takes and the new type does not, unless they are being set too."""
    kinds: Mapping[str, type[Settings]]
    match place:
        case ["model"]:
            kinds, default = MODELS, _DEFAULT_MODEL
        case ["features"]:
            kinds, default = EXTRACTORS, _DEFAULT_FEATURES
        case ["filters", _]:
            kinds, default = FILTERS, ""
        case _:
            return []
    old, new = (kinds.get(str(name).lower()) for name in (section.get("type", default), new_type))
    if not (old and new):
        return []
    stale = old.model_fields.keys() - new.model_fields.keys()
    return [name for name in section if name in stale and ".".join([*place, name]) not in changed]


def _parse_override(override: str) -> tuple[str, Any]:
    key, equals, value = override.partition("=")
    if not equals or not key.strip():
        raise ConfigError(f'--set takes KEY=VALUE, such as model.trees=50, and got "{override}".')
    return key.strip(), parse_yaml(value, f"--set {key}")
