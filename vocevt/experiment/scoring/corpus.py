"""The part of a corpus that is scored, and its labels for the classes that the system has too."""

from collections.abc import Collection
from dataclasses import replace

from vocevt.corpus.base import CorpusFormat
from vocevt.corpus.checks import check_listing
from vocevt.corpus.entries import CorpusEntry
from vocevt.corpus.excerpts import scored_excerpts
from vocevt.corpus.manifest import Corpus, Event, Recording
from vocevt.corpus.reference import Reference
from vocevt.errors import ConfigError, InputError
from vocevt.experiment.config import Config
from vocevt.store.keys import key_of
from vocevt.text.strings import list_some, normalise

ALL = "all"


def load_scored(config: Config, split: str) -> Corpus:
    """Read the labelled recordings of a split, or of `all`. Splits are made only if the one asked for must be."""
    settings = config.corpus
    if split != ALL and settings.folds and settings.fold is None:
        raise ConfigError(f"Each fold has its own {split} split. Choose one, as in --set corpus.fold=0.")
    listing = settings.list_entries(config.cache)
    if split == ALL or _is_given(split, listing.entries, settings):
        if listing.speaker_choices:
            listing = settings.model_copy(update={"speaker": "file"}).list_entries(config.cache)
        chosen = [entry for entry in listing.entries if entry.labelled and split in (ALL, entry.split)]
        if listing.entries and not chosen:
            raise InputError(listing.problems or _no_labels(settings, split))
        corpus, problems = check_listing(
            replace(listing, entries=[replace(entry, split="test") for entry in chosen], may_be_svc=False),
            settings.model_copy(update={"folds": None, "fold": None, "split_by": "speaker"}),
            config.cache,
            None,
            for_training=False,
        )
        recordings = corpus.recordings
    else:
        corpus, problems = check_listing(listing, settings, config.cache, None, for_training=False)
        recordings = tuple(r for r in corpus.recordings if r.labelled and r.split == split)
    if problems or not recordings:
        raise InputError(problems or _no_labels(settings, split))
    return replace(corpus, recordings=recordings)


def _is_given(split: str, entries: list[CorpusEntry], settings: CorpusFormat) -> bool:
    """Whether the corpus itself says what is in the split. Without a dev split, train would lose one."""
    given = {entry.split for entry in entries}
    if settings.folds or settings.split_by == "time" or None in given:
        return False
    return split == "test" or "dev" in given or "train" not in given


def _no_labels(settings: CorpusFormat, split: str) -> str:
    where = "" if split == ALL else f" in a {split} split"
    return f"{settings.path} has no labelled recordings{where}, so there is nothing to score."


def shared_reference(
    corpus: Corpus, margin_s: float | None, system: str, classes: Collection[str], notes: list[str]
) -> Reference:
    """Keep the classes that have events here and are among the system's `classes`. The others count as garbage.

    The recordings are cut down to `margin_s` around what is scored, as in a run.
    """
    whole = Reference(corpus.classes, scored_excerpts(corpus, margin_s))
    present = [label for label, truth in zip(whole.classes, whole.truth, strict=True) if (truth == 1).any()]
    shared = tuple(label for label in present if normalise(label) in map(normalise, classes))
    if not shared:
        raise InputError(
            f"There is no class to score: the corpus has events of {list_some(present) or 'no class'}, and {system} "
            f"has {list_some(classes) or 'none'}. Give the same names in corpus.classes, and map the corpus's labels "
            "to them in corpus.labels."
        )
    if lacking := [label for label in present if label not in shared]:
        notes.append(f"not scored, since {system} has no such class: {list_some(lacking)}")
    if unlabelled := [label for label in classes if normalise(label) not in map(normalise, shared)]:
        notes.append(f"not scored, since the corpus has no such events: {list_some(unlabelled)}")
    if shared == whole.classes:
        return whole

    def kept(spans: tuple[Event, ...]) -> tuple[Event, ...]:
        return tuple(span for span in spans if span.label in ("", *shared))

    recordings = (replace(r, events=kept(r.events), unscored=kept(r.unscored)) for r in whole.recordings)
    return Reference(shared, tuple(recordings))


def describe_speakers(corpus: Corpus, split: str) -> str:
    """Say who the speakers are, and so what the intervals resample."""
    if corpus.is_split_by_time:
        return corpus.speaker_summary
    if (n_recordings := len(corpus.recordings)) == 1:
        return "1 recording, which gives no intervals"
    if any(recording.known_people for recording in corpus.recordings):
        return corpus.speaker_summary if split == ALL else f"{split} has {corpus.speaker_summary}"
    return (
        f"{n_recordings} recordings without known speakers, so intervals resample recordings, and are too narrow "
        "if someone speaks in several"
    )


def reference_key(reference: Reference) -> str:
    """Digest all of a reference that figures depend on."""
    return key_of(reference.classes, list(map(_content, reference.recordings)))


def _content(recording: Recording) -> list[object]:
    return [recording.name, recording.content_key, recording.speaker, recording.events, recording.unscored]
