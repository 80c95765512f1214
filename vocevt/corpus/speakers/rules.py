"""Who speaks in a user's recordings, and which split they were put in."""

import re
from collections.abc import Collection, Mapping, Sequence

from pydantic import Field, field_validator

from vocevt.annotations.table import EventRow
from vocevt.annotations.tiers import Tier
from vocevt.corpus.base import CorpusFormat
from vocevt.corpus.entries import CorpusEntry, Listing
from vocevt.corpus.manifest import SPLIT_NAMES
from vocevt.corpus.speakers.guessing import read_speakers
from vocevt.corpus.speakers.naming import recurring, split_levels
from vocevt.corpus.splits import join_names, name_components
from vocevt.text.strings import list_some, normalise, quote

_RULES = ("auto", "folder", "file", "participant")


class UserCorpus(CorpusFormat):
    """The base of the formats that find each recording's speaker by a rule."""

    speaker: str = Field("auto", min_length=1, max_length=200, coerce_numbers_to_str=True)
    """Who speaks: `auto`, `folder`, `file`, `participant`, a position in the path, or a regular expression."""

    @field_validator("speaker")
    @classmethod
    def _check_speaker(cls, rule: str) -> str:
        if normalise(rule) in _RULES or re.fullmatch("[1-9][0-9]?", rule):
            return normalise(rule)
        try:
            if re.compile(rule).groups:
                return rule
        except (re.error, OverflowError) as error:
            raise ValueError(f"{quote(rule)} is not a regular expression: {error}") from None
        raise ValueError(
            'it must be auto, folder, file, participant, a position from 1, or a regular expression like "^(...)_"'
        )

    def take_participants(
        self, entry: CorpusEntry, tiers: Sequence[Tier], chosen: Sequence[Tier]
    ) -> Sequence[Tier]:
        """Note whose tiers were chosen, and return those to read."""
        entry.tiers = tuple(tier.name for tier in tiers)
        people = ((tier.participant or tier.name.partition("@")[2]).strip() for tier in chosen)
        entry.participants = tuple(filter(None, people))
        return chosen

    def take_speaker_column(self, entry: CorpusEntry, rows: Sequence[EventRow]) -> Sequence[EventRow]:
        """Note whom a recording's rows name, and return those to read."""
        entry.participants = tuple(sorted({row.speaker for row in rows} - {""}))
        return rows

    def name_speakers(self, listing: Listing) -> None:
        """Give each entry its speaker, by the rule."""
        if self.format == "table" and self.speaker == "auto" and any(e.participants for e in listing.entries):
            _take_speakers(listing)
            return
        if self.speaker == "auto":
            self._guess_speakers(listing)
            return
        for entry, speaker in zip(listing.entries, self._by_rule(listing.entries), strict=True):
            entry.speaker = speaker or entry.name
            if not speaker:
                listing.problems.append(
                    f"{entry.where}: corpus.speaker, {quote(self.speaker)}, finds no speaker in {entry.name}."
                )

    def _by_rule(self, entries: Sequence[CorpusEntry]) -> Sequence[str | None]:
        if self.speaker == "file":
            return [entry.name for entry in entries]
        if self.speaker == "folder":
            return ["/".join(_parts(entry)[:-1]) or entry.name.rpartition("/")[0] or "." for entry in entries]
        if self.speaker == "participant":
            joined = join_speakers(
                {
                    entry.name: set(map(normalise, entry.participants))
                    for entry in entries
                    if entry.participants
                }
            )
            return [joined.get(entry.name) for entry in entries]
        if self.speaker.isdigit():
            levels = split_levels([_parts(entry) for entry in entries])[int(self.speaker) - 1 :]
            return levels[0] if levels else [None] * len(entries)
        return [match[1] if (match := re.search(self.speaker, entry.name)) else None for entry in entries]

    def _guess_speakers(self, listing: Listing) -> None:
        entries = listing.entries
        readings = read_speakers(entries, [_parts(entry) for entry in entries])
        in_doubt = len(readings) > 1 and (self.folds or all(entry.split != "dev" for entry in entries))
        if in_doubt:  # the largest set raises no further problems
            speakers = max(readings.values(), key=lambda reading: len(set(reading)))
        else:  # given splits were presumably made by speaker
            speakers = min(readings.values(), key=lambda reading: bool(_in_two_splits(reading, entries)))
        for entry, speaker in zip(entries, speakers, strict=True):
            entry.speaker = speaker
        if not in_doubt:
            self._report_guess(listing)
            return
        listing.speaker_choices = {at: list_some(sorted(set(reading)), 3) for at, reading in readings.items()}
        choices = (f"to {at} if they are {names}" for at, names in listing.speaker_choices.items())
        listing.problems.append(
            f"{self.path}: the paths do not tell who the speakers are, and one who is in two splits "
            f"makes the scores too high. Set corpus.speaker {', or '.join(choices)}."
        )

    def _report_guess(self, listing: Listing) -> None:
        """Say who the speakers are: as a note, or as a problem if the guess keeps the corpus from being split."""
        entries = listing.entries
        speakers = [entry.speaker for entry in entries]
        names = sorted(set(speakers))
        if len({(entry.speaker, entry.split) for entry in entries}) == len(entries):
            for entry in entries:
                entry.speaker = entry.name
            if entries:
                listing.notes.append(
                    "Each recording counts as a speaker of its own. If someone speaks in several, set "
                    "corpus.speaker, or the scores will be too high."
                )
            return
        n_splits = 3 if self.test_share else 2
        n_needed = self.folds or (0 if entries[0].split else n_splits)
        in_the_way = len(names) < n_needed or (_in_two_splits(speakers, entries) and not self.folds)
        clues, rules = "the paths", "folder, file"
        if any(entry.participants for entry in entries):
            clues, rules = "the paths and participants", "participant, folder, file"
        (listing.problems if in_the_way else listing.notes).append(
            f"Going by {clues}, the speakers are {list_some(names)}. "
            f"If that is wrong, set corpus.speaker to {rules}, a position in the path or a regular expression."
        )


def _in_two_splits(speakers: Sequence[str], entries: Sequence[CorpusEntry]) -> set[str]:
    return recurring(speakers, [entry.split or "" for entry in entries])


def _parts(entry: CorpusEntry) -> list[str]:
    """Split its name into folders and stem, without a folder that names its split."""
    *folders, stem = entry.name.split("/")
    return [*(f for f in folders if not entry.split or SPLIT_NAMES.get(f.casefold()) != entry.split), stem]


def take_splits_from_folders(entries: Sequence[CorpusEntry]) -> None:
    """Set splits from folders' names, if one is `train`. Without it, `dev` or `val` may be someone's name."""
    splits = [
        next(filter(None, map(SPLIT_NAMES.get, entry.name.casefold().split("/")[:-1])), None)
        for entry in entries
    ]
    if "train" in splits:
        for entry, split in zip(entries, splits, strict=True):
            entry.split = split


def join_speakers(speakers: Mapping[str, Collection[str]]) -> dict[str, str]:
    """One name for each recording. People who share a recording count as one, such as "anna+bob"."""
    names = name_components(list(speakers.values()), join_names)
    return dict(zip(speakers, names, strict=True))


def _take_speakers(listing: Listing) -> None:
    spellings: dict[str, str] = {}
    speakers = {}
    for entry in listing.entries:
        given = entry.participants
        if not given:
            listing.problems.append(f"{entry.where}: {entry.name} has no speaker, although others have.")
        speakers[entry.name] = {spellings.setdefault(normalise(name), name) for name in given or [entry.name]}
    joined = join_speakers(speakers)
    for entry in listing.entries:
        entry.speaker = joined[entry.name]
    if any(len(names) > 1 for names in speakers.values()):
        listing.notes.append("People who share a recording count as one speaker, and stay in one split.")
