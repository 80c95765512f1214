"""Who speaks in a user's recordings, and which split they were put in."""

import re
from collections.abc import Iterable, Sequence
from typing import Annotated, ClassVar

from pydantic import AfterValidator, BeforeValidator, Field

from vocevt.annotations.table import EventRow
from vocevt.annotations.tiers import Span, Tier
from vocevt.corpus.base import CorpusFormat
from vocevt.corpus.entries import CorpusEntry, ListedSpan, Listing
from vocevt.corpus.manifest import SPLIT_NAMES
from vocevt.corpus.settings import Label
from vocevt.corpus.speakers.linking import join_speakers
from vocevt.corpus.speakers.names import People, check_rule, find_people, split_parts, splits_in_folders
from vocevt.corpus.speakers.readings import Reading, read_names
from vocevt.corpus.speakers.sides import group_sides
from vocevt.errors import InputError
from vocevt.text.strings import escape, list_some, normalise, quote

_AROUND_POINT_S = 1.0
_WHOLE_NUMBER = re.compile(r"0*([0-9]+)(?:\.0)?")
_MISSING = {"NA", "N/A", "n/a", "#N/A", "NaN", "NULL"}
"""What R, spreadsheets and databases write for an empty cell."""
_BY_PARTICIPANTS = "by the participants"
_SHARED = "People who share a recording count as one speaker, and stay in one split."


def _check_conversation(rule: str) -> str:
    if rule in ("auto", "participant"):
        raise ValueError('give "folder", a rule like "word 1", or a regular expression')
    return check_rule(rule)


class UserCorpus(CorpusFormat):
    """The base of the formats whose data may or may not say who speaks."""

    speaker: Annotated[str, AfterValidator(check_rule)] = Field(
        "auto", min_length=1, coerce_numbers_to_str=True
    )
    """Who speaks: `auto`, `folder`, `file`, `participant`, a rule like `word 2`, or a regular expression."""
    unscored_speakers: Annotated[
        tuple[Label, ...], BeforeValidator(lambda names: [names] if isinstance(names, str | int) else names)
    ] = ()
    """People whose events and talk are left out of training and scoring, such as an interviewer."""
    conversation: Annotated[str, AfterValidator(_check_conversation)] | None = Field(None, min_length=1)
    """Which files are sides of one conversation, and stay in one split: a rule as for `speaker`, like `folder`."""

    states_speakers: ClassVar[bool] = False
    """Whether the format has a field for the speaker, whose values are then never taken for roles."""

    def take_participants(
        self, entry: CorpusEntry, tiers: Sequence[Tier], chosen: Sequence[Tier]
    ) -> Sequence[Tier]:
        """Note whose tiers were chosen, and return those to read. Any tier tells when an unscored speaker talks."""
        kept = [tier for tier in chosen if not self._unscored_owner(tier)]
        channels = {tier.channel for tier in kept}
        for tier in tiers:
            if person := self._unscored_owner(tier):
                _leave_out(
                    entry, person, (*tier.spans, *tier.blanks) if _is_read(tier.channel, channels) else ()
                )
        _note_participants(entry, {(tier.channel, normalise(tier.person)) for tier in kept})
        return kept

    def take_speaker_column(self, entry: CorpusEntry, rows: Sequence[EventRow]) -> Sequence[EventRow]:
        """Note whom a recording's rows name, and return those to read."""
        unscored = set(map(normalise, self.unscored_speakers))
        kept = [row for row in rows if normalise(row.speaker) not in unscored]
        channels = {row.channel for row in kept}
        for person in unscored.intersection(normalise(row.speaker) for row in rows):
            theirs = (row for row in rows if normalise(row.speaker) == person)
            _leave_out(
                entry, person, (row.span for row in theirs if row.span and _is_read(row.channel, channels))
            )
        _note_participants(entry, {(row.channel, row.speaker) for row in kept if row.speaker not in _MISSING})
        return kept

    def _unscored_owner(self, tier: Tier) -> str | None:
        """Find the unscored speaker who is the tier's participant, or else stands in its name: `maria - words`."""
        for person in map(normalise, self.unscored_speakers):
            if participant := tier.person:
                if normalise(participant) == person:
                    return person
            elif f" {' '.join(split_parts(person))} " in f" {' '.join(split_parts(tier.name))} ":
                return person
        return None

    def name_speakers(self, listing: Listing) -> None:
        """Give each entry its people and its speaker, or add a problem that asks for them."""
        entries = listing.entries
        stated = _spelt_alike([entry.participants for entry in entries])
        is_column = self.states_speakers
        if self.speaker == "auto" and not is_column and _are_roles(stated):
            stated = [()] * len(entries)
        others = _without_those_everywhere(stated)
        if self.speaker == "participant" or (
            self.speaker == "auto" and any(stated) and (is_column or all(others))
        ):
            listing.speaker_rule = "by the speaker column" if self.format == "table" else _BY_PARTICIPANTS
            found = others if all(others) else stated
            lacking = "speaker, although others have (NA counts as none)" if is_column else "participant"
            listing.problems += [
                f"{entry.where}: {entry.name} has no {lacking}."
                for entry, people in zip(entries, found, strict=True)
                if not people
            ]
            _set_speakers(entries, found, stated)
        elif self.speaker == "auto":
            self._read_names(listing, stated, others)
        else:
            self._apply_rule(listing, stated)
        self._report_shared(listing, stated)
        if self.conversation:
            self._find_conversations(listing, self.conversation)
        elif self.speaker != "file":
            group_sides(entries)

    def name_sides(self, listing: Listing) -> None:
        """Give each channel the people who are named on it, once the channels are entries of their own.

        The channels of a file share its group, so they stay in one split. One that names nobody, or only someone
        who is in every recording, keeps the file's speaker.
        """
        entries = listing.entries
        if not any(entry.side_of and entry.channel_participants for entry in entries):
            return
        everywhere = set(map(normalise, _everywhere([entry.people for entry in entries])))
        is_stated = listing.speaker_rule.startswith(("by the speaker column", _BY_PARTICIPANTS))
        spelling = {_identity(person): person for entry in entries for person in entry.people}
        sides, found = [], []
        for entry in entries if is_stated else ():
            if entry.side_of and (named := entry.channel_participants.get(entry.channel or 0)):
                entry.people = tuple(sorted({spelling[_identity(person)] for person in named}))
            if others := [person for person in entry.people if normalise(person) not in everywhere]:
                sides.append(entry)
                found.append(others)
        for entry, speaker in zip(sides, join_speakers(found), strict=True):
            entry.speaker = speaker
        if found and all(len(people) == 1 for people in found) and _SHARED in listing.notes:
            listing.notes.remove(_SHARED)

    def _find_conversations(self, listing: Listing, rule: str) -> None:
        for entry, found in zip(
            listing.entries, find_people(rule, [entry.name for entry in listing.entries]), strict=True
        ):
            entry.group = "+".join(found) or entry.group
            if not found:
                listing.problems.append(
                    f"{entry.where}: corpus.conversation, {quote(rule)}, finds nothing in {entry.name}."
                )

    def _apply_rule(self, listing: Listing, stated: Sequence[People]) -> None:
        entries = listing.entries
        listing.speaker_rule = f"by the rule {quote(self.speaker)}"
        try:
            found = find_people(self.speaker, [entry.name for entry in entries])
        except InputError as error:
            listing.problems += error.problems
            found = [()] * len(entries)
        else:
            listing.problems += [
                f"{entry.where}: corpus.speaker, {quote(self.speaker)}, finds no speaker in {entry.name}."
                for entry, people in zip(entries, found, strict=True)
                if not people
            ]
        unscored = set(map(normalise, self.unscored_speakers))
        found = [tuple(name for name in people if normalise(name) not in unscored) for people in found]
        found = [()] * len(entries) if self.speaker == "file" else _spelt_alike(found)
        _set_speakers(entries, found, stated)

    def _read_names(self, listing: Listing, stated: Sequence[People], others: Sequence[People]) -> None:
        """Take the one reading of the names, joined by any participants that some files state, or ask."""
        entries = listing.entries
        only, readings = read_names([entry.name for entry in entries])
        if only is None:
            _set_speakers(entries, [()] * len(entries), stated)
            listing.speaker_choices = {reading.rule: _describe(reading, entries) for reading in readings}
            choices = (
                f"\n  speaker: {as_yaml(rule)}  # {found}" for rule, found in listing.speaker_choices.items()
            )
            listing.problems.append(
                f"{self.path}: the names do not tell who the speakers are, and one who is in two splits makes the "
                f"scores too high. Set corpus.speaker to the rule that is right, or use a table with a speaker "
                f"column.{''.join(choices)}"
            )
            return
        _set_speakers(
            entries, [(*named, *more) for named, more in zip(only.people, others, strict=True)], stated
        )
        speakers = sorted({entry.speaker for entry in entries})
        listing.speaker_rule = "by the names and participants"
        if len(speakers) == len(entries):
            listing.speaker_rule = "by the names, one for each recording"
            for entry in entries:
                entry.speaker = entry.name
        if entries:
            listing.notes.append(
                f"Going by the names, the speakers are {list_some(speakers)}. If that is wrong, set corpus.speaker."
            )

    def _report_shared(self, listing: Listing, stated: Sequence[People]) -> None:
        entries = listing.entries
        left_out = {person for entry in entries for person in entry.unscored_speakers}
        listing.problems += [
            f"corpus.unscored_speakers names {quote(person)}, who has no tier and no row. The participants are: "
            f"{list_some(sorted({name for people in stated for name in people}), 20) or 'none'}."
            for person in self.unscored_speakers
            if entries and normalise(person) not in left_out
        ]
        if self.unscored_speakers:
            listing.speaker_rule += f", without {list_some(self.unscored_speakers)}"
        if len({entry.speaker for entry in entries}) > 1 and (everywhere := sorted(_everywhere(stated))):
            listing.notes.append(
                f"Every recording names {list_some(everywhere)}. If that is one person, they are in every split, which "
                f"makes the scores too high. To leave out their events and talk, set corpus.unscored_speakers: "
                f"[{as_yaml(everywhere[0])}]."
            )
        if any(len(people) > 1 for people in _without_those_everywhere(stated)):
            listing.notes.append(_SHARED)


def as_yaml(text: str) -> str:
    """Quote text for a config, so that a regular expression's backslashes stay as they are."""
    return "'" + escape(text).replace("'", "''") + "'"


def take_splits_from_folders(entries: Sequence[CorpusEntry]) -> None:
    """Set splits from folders' names, if one is `train`."""
    for entry, folder in zip(entries, splits_in_folders([entry.name for entry in entries]), strict=True):
        if folder:
            entry.split = SPLIT_NAMES[folder.casefold()]


def _note_participants(entry: CorpusEntry, named: set[tuple[int | None, str]]) -> None:
    """Note who is named, given pairs of a channel from 1 and a person."""
    entry.participants = tuple(sorted({person for _, person in named} - {""}))
    for channel, person in sorted((channel, person) for channel, person in named if channel and person):
        entry.channel_participants[channel - 1] = (*entry.channel_participants.get(channel - 1, ()), person)


def _is_read(channel: int | None, channels: set[int | None]) -> bool:
    """Whether what is said on the channel is part of the audio that is read."""
    return channel is None or channel in channels or channels <= {None}


def _leave_out(entry: CorpusEntry, person: str, spans: Iterable[Span]) -> None:
    entry.unscored_speakers += (person,)
    for span in spans:
        margin_s = _AROUND_POINT_S if span.onset_s == span.offset_s else 0.0
        where = f"{entry.where}, {span.place}"
        entry.unscored.append(ListedSpan(span.onset_s - margin_s, span.offset_s + margin_s, "", where))


def _identity(name: str) -> str:
    """Reduce a name to what its spellings share. Spreadsheets turn `01` into `1` or `1.0`."""
    number = _WHOLE_NUMBER.fullmatch(name)
    return number[1] if number else normalise(name)


def _spelt_alike(stated: Sequence[People]) -> list[People]:
    """Give each person the first of their spellings."""
    spellings: dict[str, str] = {}
    return [
        tuple({spellings.setdefault(_identity(name), name): None for name in people}) for people in stated
    ]


def _are_roles(stated: Sequence[People]) -> bool:
    """Whether the participants are single characters, such as A and B, which mean others in each file."""
    return all(len(name) == 1 for people in stated for name in people)


def _everywhere(stated: Sequence[People]) -> set[str]:
    return set(stated[0]).intersection(*stated) if stated else set()


def _without_those_everywhere(stated: Sequence[People]) -> list[People]:
    everywhere = _everywhere(stated)
    return [tuple(name for name in people if name not in everywhere) for people in stated]


def _set_speakers(entries: Sequence[CorpusEntry], found: Sequence[People], stated: Sequence[People]) -> None:
    """Join those who were `found` into speakers. A recording in which nobody was found is a speaker itself."""
    speakers = join_speakers([people or (entry.name,) for entry, people in zip(entries, found, strict=True)])
    for entry, speaker, people, more in zip(entries, speakers, found, stated, strict=True):
        entry.speaker, entry.people = speaker, tuple(sorted({*people, *more}))


def _describe(reading: Reading, entries: Sequence[CorpusEntry]) -> str:
    """Count and sample a reading's people, and name those whom it finds in two given splits."""
    if reading.rule == "file":
        return f"{len(entries)} speakers, if nobody speaks in two recordings"
    splits_of: dict[str, set[str | None]] = {}
    for entry, people in zip(entries, reading.people, strict=True):
        for person in people:
            splits_of.setdefault(person, set()).add(entry.split)
    n_speakers = len(set(join_speakers(reading.people)))
    count = f"{n_speakers} speakers"
    if n_speakers < len(splits_of):
        count = f"{len(splits_of)} people, whom shared recordings join into {n_speakers}"
    text = f"{count}: {list_some(sorted(splits_of), 4)}"
    if shared := sorted(person for person, splits in splits_of.items() if len(splits) > 1):
        text += f"; but then the given splits share {list_some(shared, 4)}"
    return escape(text)
