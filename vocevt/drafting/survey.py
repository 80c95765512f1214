"""A look at a folder: how it is laid out, which tiers and labels it has, and what they probably mean."""

from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from vocevt.annotations.lhotse import Supervision, read_manifest
from vocevt.annotations.table import TIER
from vocevt.annotations.tiers import ANNOTATED, Span, Tier, plain_name
from vocevt.corpus import CORPORA
from vocevt.corpus.detections import is_unedited
from vocevt.corpus.files import FilePair, list_folder, may_hold_events, scan_folder
from vocevt.corpus.formats.folder import has_tiers, pair_annotations, read_tiers
from vocevt.corpus.formats.lhotse import LhotseCorpus
from vocevt.corpus.formats.nxt import LABELS, usual_microphone
from vocevt.corpus.formats.table import TABLE_SUFFIXES, find_tables, is_unscored, lists_events, read_events
from vocevt.corpus.marks import split_words
from vocevt.corpus.reviews import find_reviews, folder_of_detected_audio
from vocevt.corpus.settings import RESERVED_CLASSES, UNSCORED_LABEL
from vocevt.corpus.unusable import refuse_unusable
from vocevt.corpus.usual_labels import (
    MOST_EVENT_LABELS,
    USUAL,
    holds_phones,
    is_word_outside_english,
    usual_class,
)
from vocevt.errors import InputError
from vocevt.runtime.progress import track
from vocevt.text.strings import list_some, normalise, quote

_NEVER_CLASSES = ("", ANNOTATED, UNSCORED_LABEL, *RESERVED_CLASSES)
_MOST_PROPOSED_CLASSES = 12


@dataclass
class Survey:
    section: dict[str, Any]
    """The `corpus` section, as far as it is known."""
    intervals: dict[str, Counter[str]] = field(default_factory=dict)
    """For each tier, the normalised labels that have times of their own."""
    untimed: dict[str, Counter[str]] = field(default_factory=dict)
    recordings: dict[str, set[str]] = field(default_factory=dict)
    """The tiers of each recording whose format has tiers."""
    remarks: list[str] = field(default_factory=list)
    speaker_choices: dict[str, str] = field(default_factory=dict)
    """As in `Listing`."""

    def count(self, tier: str, spans: Iterable[Span]) -> None:
        timed, untimed = self.intervals.setdefault(tier, Counter()), self.untimed.setdefault(tier, Counter())
        for span in spans:
            counts = timed if span.aligned and span.onset_s != span.offset_s else untimed
            counts[normalise(span.label)] += 1


def survey_folder(folder: Path) -> Survey:
    """Survey a corpus's folder, or its table of events."""
    if folder.is_file():
        is_table = folder.suffix.lower() in TABLE_SUFFIXES
        if not (is_table and lists_events(folder)) and (release := _survey_release(folder.parent)):
            return release
        if not is_table:
            refuse_unusable(folder.parent, [folder])
            raise InputError(f"{folder} is no table of events. Name the corpus's folder.")
        return _survey_table(folder)
    files = scan_folder(folder)
    pairs, tables = pair_annotations(files), find_tables(folder)
    annotated = [pair for pair in pairs if pair.audio]
    if tables and len(find_reviews(tables)) == len(tables):
        by_people = [pair for pair in annotated if not is_unedited(pair.annotation)]
        if len(by_people) <= len(files.audio) / 2:
            return _survey_reviews(folder, tables, has_audio=bool(files.audio))
    within = [path for path in list_folder(folder) if path.is_dir()]
    # An archive is often unpacked into a folder of its own.
    places = [folder, *within] if len(within) == 1 and not tables else [folder]
    if not annotated and (release := next(filter(None, map(_survey_release, places)), None)):
        return release
    if not tables and not annotated:
        tables = [table for inner in within for table in find_tables(inner)]
    if tables and len(annotated) <= len(files.audio) / 2:
        survey = _survey_table(max(tables, key=lambda path: path.stat().st_size))
        if survey.section["path"].parent != folder:
            survey.section["audio"] = folder
        if len(tables) > 1:
            survey.remarks.append(f"It is the largest of {len(tables)} event tables here.")
        return survey
    tiered = [pair for pair in pairs if has_tiers(pair.annotation)]
    if not annotated and not tiered:
        refuse_unusable(folder, files.others)
        if turns := [
            paths[0]
            for paths in files.annotations.values()
            if paths[0].suffix.lower() == ".rttm" and not may_hold_events(paths[0])
        ]:
            raise InputError(
                f"{turns[0]} says only who speaks when. Laughs and fillers need lines of their own."
            )
    if not files.audio and not tiered:
        raise InputError(f"{folder} holds no audio, annotation files, event table or ready-made features.")
    return _survey_pairs(folder, annotated or tiered)


def _survey_release(folder: Path) -> Survey | None:
    """Propose the first corpus format that recognises the folder's layout, if any does."""
    names = (name for name, corpus_format in CORPORA.items() if corpus_format.recognises(folder))
    if (name := next(names, None)) is None:
        return None
    survey = Survey({"format": name, "path": folder})
    with suppress(InputError):  # the draft lists the problems
        if name == "nxt":
            survey.section["microphone"] = usual_microphone(folder)
            survey.section["labels"] = {name: list(labels) for name, labels in LABELS.items()}
        elif name == "lhotse":
            _survey_supervisions(survey, LhotseCorpus(path=folder))
    return survey


def _survey_supervisions(survey: Survey, corpus: LhotseCorpus) -> None:
    for _, path in corpus.find_manifests():
        for place, supervision in read_manifest(path, Supervision):
            survey.count("words", corpus.spans_of(supervision, path, place))
    _choose_classes(survey)


def _survey_reviews(folder: Path, reviews: list[Path], *, has_audio: bool) -> Survey:
    survey = Survey({"format": "table", "path": folder})
    if not has_audio and (audio := folder_of_detected_audio(folder)):
        survey.section["audio"] = audio
    for path in reviews:
        with suppress(InputError):  # the draft lists the problems
            survey.count(TIER, (row.span for row in read_events(path).rows if row.span))
    _choose_classes(survey)
    return survey


def _survey_table(path: Path) -> Survey:
    survey = Survey({"format": "table", "path": path})
    if not lists_events(path):
        read_events(path)  # whose error says why
    with suppress(InputError):  # the draft lists the problems
        survey.count(TIER, (row.span for row in read_events(path).rows if row.span))
    siblings = (other for other in list_folder(path.parent) if is_unscored(other) and other != path)
    if unscored := next(filter(lists_events, siblings), None):
        survey.section["unscored_table"] = unscored
    _choose_classes(survey)
    return survey


def _survey_pairs(folder: Path, pairs: list[FilePair]) -> Survey:
    survey = Survey({"format": "folder", "path": folder})
    for pair in track(pairs, "Reading annotations", len(pairs)):
        with suppress(InputError):  # the draft lists the problems
            tiers = read_tiers(pair)
            for tier in tiers:
                survey.count(tier.name, _labelled_spans(tier))
            if has_tiers(pair.annotation, tiers):
                survey.recordings[pair.name] = {tier.name for tier in tiers}
    chosen = set(_choose_classes(survey)) & set().union(*survey.recordings.values())
    if chosen:
        survey.section["tier"] = sorted(chosen)
        normalised = set(map(normalise, chosen))
        lacking = [
            name for name, tiers in survey.recordings.items() if normalised.isdisjoint(map(normalise, tiers))
        ]
        if lacking:
            survey.section["exclude"] = lacking
    return survey


def _labelled_spans(tier: Tier) -> Sequence[Span]:
    """List the tier's spans. Blank ones count under its name, if that usually means a class."""
    name = plain_name(tier)
    if not _matches(tier.name, [name]):
        return tier.spans
    return [span if span.label else span._replace(label=name) for span in (*tier.spans, *tier.blanks)]


class _Match(NamedTuple):
    """A label that usually means a class."""

    tier: str
    label: str
    name: str


def _matches(tier: str, labels: Iterable[str]) -> list[_Match]:
    return [_Match(tier, label, name) for label in labels if (name := usual_class(label))]


def _is_ordinary_word(survey: Survey, match: _Match) -> bool:
    return is_word_outside_english(match.label, survey.intervals[match.tier])


def _choose_classes(survey: Survey) -> list[str]:
    """Fill in `classes` and `labels`, and return the tiers that hold them."""
    tiers = [tier for tier, labels in survey.intervals.items() if not holds_phones(tier, labels)]
    timed, marks = _timed_matches(survey, tiers), []
    for tier in tiers:
        marks += _matches(tier, (word for label in survey.intervals[tier] for word in split_words(label)))
        marks += _matches(
            tier, (word for label in survey.untimed[tier] for word in split_words(label) or [label])
        )
    marks = [mark for mark in marks if not _is_ordinary_word(survey, mark)]
    for name in sorted({mark.name for mark in marks} - {match.name for match in timed}):
        survey.remarks.append(
            f"The class {name} is marked only by points, or by tags inside the text of utterances, which "
            "give no event times. To train on it, give each event an interval of its own. If a label "
            "above names one whole event, list it under labels."
        )
    # A tag beside the timed events is mapped too, so that its utterance does not pass for garbage.
    held = {(match.tier, match.name) for match in timed}
    tags = [mark for mark in marks if (mark.tier, mark.name) in held and not mark.label.isalpha()]
    if not (found := (timed + tags) or marks):
        return _classes_from_labels(survey, tiers)
    labels = {name: {match.label for match in found if match.name == name} for name in USUAL}
    survey.section["classes"] = [name for name in labels if labels[name]]
    survey.section["labels"] = {name: sorted(others) for name in labels if (others := labels[name] - {name})}
    return [match.tier for match in found]


def _timed_matches(survey: Survey, tiers: list[str]) -> list[_Match]:
    """Match the labels of intervals. Among many words, a plain "laugh" may well be the verb."""
    usual = [match for tier in tiers for match in _matches(tier, survey.intervals[tier])]
    if words := [match for match in usual if _is_ordinary_word(survey, match)]:
        usual = [match for match in usual if match not in words]
        quoted = list_some(sorted({quote(match.label) for match in words}))
        survey.remarks.append(f"Taken for ordinary words, since the transcript is not English: {quoted}.")
    wordy = {tier for tier in tiers if len(survey.intervals[tier]) > MOST_EVENT_LABELS}
    laughs = [match for match in usual if match.name == "laughter"]
    verbs = [match for match in laughs if match.tier in wordy and match.label.isalpha()]
    kept = [match for match in usual if match not in verbs] if len(verbs) < len(laughs) else usual
    survey.remarks += [
        f"Check that {quote(label)} on the tier {quote(tier)} is not the spoken word."
        for tier, label, _ in verbs
        if any(match.tier == tier for match in kept) and any(match.label == label for match in kept)
    ]
    return kept


def _classes_from_labels(survey: Survey, tiers: list[str]) -> list[str]:
    """Propose as classes the labels of the tier with the fewest, which most likely holds events."""
    if survey.intervals:
        survey.remarks.append(
            "No label looks like laughter or a filler. Choose the classes and their labels."
        )
    tier = min(
        (t for t in tiers if survey.intervals[t]), key=lambda t: len(survey.intervals[t]), default=None
    )
    if tier is None or len(survey.intervals[tier]) > _MOST_PROPOSED_CLASSES:
        return []
    labels = [label for label, _ in survey.intervals[tier].most_common() if label not in _NEVER_CLASSES]
    if classes := [label for label in labels if label.isprintable() and len(label) <= 30]:
        survey.section["classes"] = classes
    return [tier]
