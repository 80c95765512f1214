"""A look at a folder: how it is laid out, which tiers and labels it has, and what they probably mean."""

import re
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from vocevt.annotations.table import TIER
from vocevt.annotations.tiers import Span
from vocevt.corpus.base import RESERVED_CLASSES
from vocevt.corpus.formats.folder import has_tiers, read_tiers
from vocevt.corpus.formats.table import TABLE_SUFFIXES, find_tables, is_unscored, lists_events, read_events
from vocevt.corpus.tree import Pair, pair_files, read_tree
from vocevt.corpus.untimed import bare, words_in
from vocevt.errors import InputError
from vocevt.runtime.progress import track
from vocevt.text.strings import normalise, quote

_KINDS = "speech|speaking|belly|baby|loud|soft|quiet|short|long|voiced|unvoiced|breathy|nervous|social|shared"
_USUAL = {
    "laughter": re.compile(
        rf"(({_KINDS})[ _-]?)?(laugh|giggl|chuckl|snicker)(e|s|es|ed|ing|ter|ters)?([ _:(-]*({_KINDS}|\d+))?"
        r"|(ha){2,}h?|@+"
        r"|lach|lachen|lacht|gelächter|rires?|risas?|risos?|risat[ae]|skratt|śmiech|smích|смех"
        r"|笑い?|笑声|웃음"
    ),
    "filler": re.compile(
        r"fillers?|filled[ _-]?pauses?|fp|hesitations?|hésitations?|hes|u+h+m*|u+m+|e+r+m*|e+h+m*|[äöø]+h+m*"
        r"|h?eu+h+|э+м*|えー+っ?と?|フィラー|呃"
    ),
}
_PHONES = re.compile(r"phon|phn|segment|syllab|\bipa\b|\bmau\b")
_MOST_OWN_CLASSES = 12
_MOST_EVENT_LABELS = 50


@dataclass
class Survey:
    section: dict[str, Any]
    """The `corpus` section, as far as it is known."""
    intervals: dict[str, Counter[str]] = field(default_factory=dict)
    """For each tier, the folded labels that have times of their own."""
    untimed: dict[str, Counter[str]] = field(default_factory=dict)
    recordings: dict[str, set[str]] = field(default_factory=dict)
    """The tiers of each recording whose format has tiers."""
    remarks: list[str] = field(default_factory=list)
    speaker_choices: dict[int, str] = field(default_factory=dict)
    """As in `Listing`."""

    def count(self, tier: str, spans: Iterable[Span]) -> None:
        intervals, untimed = (own.setdefault(tier, Counter()) for own in (self.intervals, self.untimed))
        found = Counter((span.label, span.aligned and span.onset_s != span.offset_s) for span in spans)
        for (label, timed), n_spans in found.items():
            (intervals if timed else untimed)[normalise(label)] += n_spans


def survey_folder(folder: Path) -> Survey:
    """`folder` may also be an event table."""
    if folder.is_file():
        is_table = folder.suffix.lower() in TABLE_SUFFIXES
        if not (is_table and lists_events(folder)) and (release := _survey_release(folder.parent)):
            return release
        if not is_table:
            raise InputError(f"{folder} is no table of events. Name the corpus's folder.")
        return _survey_table(folder)
    tree = read_tree(folder)
    pairs, tables = pair_files(tree), find_tables(folder)
    annotated = [pair for pair in pairs if pair.audio]
    within = [own for own in sorted(folder.glob("[!.]*/")) if own.name != "__MACOSX"]
    # An archive is often unpacked into a folder of its own.
    places = [folder, *within] if len(within) == 1 and not tables else [folder]
    if not annotated and (release := next(filter(None, map(_survey_release, places)), None)):
        return release
    if not tables and not annotated:
        tables = [table for own in within for table in find_tables(own)]
    if tables and len(annotated) <= len(tree.audio) / 2:
        survey = _survey_table(max(tables, key=lambda path: path.stat().st_size))
        if survey.section["path"].parent != folder:
            survey.section["audio"] = folder
        if len(tables) > 1:
            survey.remarks.append(f"It is the largest of {len(tables)} event tables here.")
        return survey
    if not tree.audio and not any(map(has_tiers, pairs)):
        raise InputError(f"{folder} holds no audio, TextGrids, EAF files, event table or ARFF files.")
    return _survey_pairs(folder, annotated or [pair for pair in pairs if has_tiers(pair)])


def _survey_release(folder: Path) -> Survey | None:
    """If the folder is laid out as one of SVC's releases."""
    names = {path.name.lower() for path in folder.iterdir()}
    has_list = "labels.txt" in names and not lists_events(folder / "labels.txt")
    if names & {"data", "wav"} and (has_list or any(folder.glob("lab/*.[mM][lL][fF]"))):
        return Survey({"format": "svc", "path": folder})
    if any(any(own.glob("*.[aA][rR][fF][fF]")) for own in (folder, folder / "arff")):
        return Survey({"format": "arff", "path": folder})
    return None


def _survey_table(path: Path) -> Survey:
    survey = Survey({"format": "table", "path": path})
    if not lists_events(path):
        read_events(path)  # whose error says why
    with suppress(InputError):  # the draft lists the problems
        survey.count(TIER, (row.span for row in read_events(path).rows if row.span))
    siblings = (own for own in sorted(path.parent.glob("[!.]*")) if is_unscored(own) and own != path)
    if unscored := next(filter(lists_events, siblings), None):
        survey.section["unscored_table"] = unscored
    _choose_classes(survey)
    return survey


def _survey_pairs(folder: Path, pairs: list[Pair]) -> Survey:
    survey = Survey({"format": "folder", "path": folder})
    for pair in track(pairs, "Reading annotations", len(pairs)):
        with suppress(InputError):  # the draft lists the problems
            tiers = read_tiers(pair)
            for tier in tiers:
                survey.count(tier.name, tier.spans)
            if has_tiers(pair):
                survey.recordings[pair.name] = {tier.name for tier in tiers}
    chosen = set(_choose_classes(survey)) & set().union(*survey.recordings.values())
    if chosen:
        survey.section["tier"] = sorted(chosen)
        folded = set(map(normalise, chosen))
        lacking = [
            name for name, tiers in survey.recordings.items() if folded.isdisjoint(map(normalise, tiers))
        ]
        if lacking:
            survey.section["exclude"] = lacking
    return survey


def _usual_class(label: str) -> str | None:
    return next((name for name, usual in _USUAL.items() if usual.fullmatch(bare(label) or label)), None)


def _holds_phones(tier: str, labels: Iterable[str]) -> bool:
    """There `uh` and `er` are sounds of words. A tier "segments" of long labels is no such tier."""
    lengths = [len(label) for label in labels] or [1]
    return bool(_PHONES.search(normalise(tier))) and (min(lengths) == 1 or max(lengths) <= 3)


def _choose_classes(survey: Survey) -> list[str]:
    """Fill in `classes` and `labels`, and return the tiers that hold them."""
    tiers = [tier for tier, labels in survey.intervals.items() if not _holds_phones(tier, labels)]
    timed = _usual_intervals(survey, tiers)
    marks = [
        (tier, word, name)
        for tier in tiers
        for label in (*survey.intervals[tier], *survey.untimed[tier])
        for word, name in _usual(words_in(label) or [label] * (label in survey.untimed[tier]))
    ]
    for name in sorted({name for *_, name in marks} - {name for *_, name in timed}):
        survey.remarks.append(
            f"The class {name} is marked only by points, or by tags inside the text of utterances, which "
            "give no event times. To train on it, give each event an interval of its own. If a label "
            "above names one whole event, list it under labels."
        )
    # A tag beside the timed events is mapped too, so that its utterance does not pass for garbage.
    held = {(tier, name) for tier, _, name in timed}
    found = (timed + [own for own in marks if (own[0], own[2]) in held and not own[1].isalpha()]) or marks
    if not found:
        return _own_classes(survey, tiers)
    survey.section["classes"] = classes = [name for name in _USUAL if any(own[2] == name for own in found)]
    labels = {name: sorted({own[1] for own in found if own[2] == name} - {name}) for name in classes}
    survey.section["labels"] = {name: own for name, own in labels.items() if own}
    return [tier for tier, *_ in found]


def _usual_intervals(survey: Survey, tiers: list[str]) -> list[tuple[str, str, str]]:
    """Tier, label and class. Among many words, a plain "laugh" may well be the verb."""
    usual = [(tier, label, name) for tier in tiers for label, name in _usual(survey.intervals[tier])]
    wordy = {tier for tier in tiers if len(survey.intervals[tier]) > _MOST_EVENT_LABELS}
    laughs = [own for own in usual if own[2] == "laughter"]
    verbs = [own for own in laughs if own[0] in wordy and own[1].isalpha()]
    kept = [own for own in usual if own not in verbs] if len(verbs) < len(laughs) else usual
    for tier, label, _ in verbs:
        if any(own[0] == tier for own in kept) and any(own[1] == label for own in kept):
            survey.remarks.append(
                f"Check that {quote(label)} on the tier {quote(tier)} is not the spoken word."
            )
    return kept


def _usual(labels: Iterable[str]) -> list[tuple[str, str]]:
    return [(label, name) for label in labels if (name := _usual_class(label))]


def _own_classes(survey: Survey, tiers: list[str]) -> list[str]:
    """Where no label is a usual one, the tier with the fewest labels most likely holds events."""
    if survey.intervals:
        survey.remarks.append(
            "No label looks like laughter or a filler. Choose the classes and their labels."
        )
    tier = min(
        (t for t in tiers if survey.intervals[t]), key=lambda t: len(survey.intervals[t]), default=None
    )
    if tier is None or len(survey.intervals[tier]) > _MOST_OWN_CLASSES:
        return []
    labels = [
        label for label, _ in survey.intervals[tier].most_common() if label not in ("", *RESERVED_CLASSES)
    ]
    if classes := [label for label in labels if label.isprintable() and len(label) <= 30]:
        survey.section["classes"] = classes
    return [tier]
