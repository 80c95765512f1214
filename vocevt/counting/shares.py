"""Dividing a recording's events and time among its speakers."""

import math
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from vocevt import audio
from vocevt.corpus.speakers.names import People, check_rule, find_people
from vocevt.corpus.speakers.readings import read_names
from vocevt.counting.intervals import Intervals
from vocevt.counting.turns import TurnFinder, speaker_of
from vocevt.errors import ConfigError, InputError
from vocevt.events.recording import Event, Recording
from vocevt.text.strings import list_some, normalise, quote

UNKNOWN = "(unknown)"
WHOLE: Intervals = [(0.0, math.inf)]

_ROLE = re.compile(r"(speaker|spkr?|sp?|ch|channel)?[ _-]?(\d{1,2}|[a-z])")
"""A name such as A or SPEAKER_00, which means someone else in each recording."""


class Share(NamedTuple):
    """The part of a recording that is one speaker's."""

    name: str
    events: Sequence[Event]
    times: Intervals = WHOLE


class Speakers:
    """Applies `--speaker` and `--turns`. Without either, it takes what all the files agree on, or asks."""

    def __init__(
        self, recordings: Sequence[Recording], rule: str, turns: TurnFinder, *, has_turns_option: bool
    ) -> None:
        self._turns, self._is_single = turns, len(recordings) == 1
        try:
            rule = "channel" if normalise(rule) in ("channel", "channels") else check_rule(rule)
        except ValueError as error:
            raise ConfigError(f"--speaker {quote(rule)}: {error}. The rule may also be channel.") from None
        if has_turns_option and rule != "auto":
            raise ConfigError("Give --speaker or turns, not both.")
        names = _paths_within_folder(recordings)
        self.rule = (
            "turns" if has_turns_option else self._choose(recordings, names) if rule == "auto" else rule
        )
        self._people: dict[Path, People] = {}
        if self.rule not in ("turns", "channel", "participant"):
            found = find_people(self.rule, names)
            self._people = {one.audio: people for one, people in zip(recordings, found, strict=True)}

    def _choose(self, recordings: Sequence[Recording], names: Sequence[str]) -> str:
        events = [event for recording in recordings for event in recording.events]
        if any(self._turns.find(recording) for recording in recordings):
            return "turns"
        if events and all(event.speaker for event in events):
            return "participant"
        if events and all(event.channel for event in events):
            return "channel"
        only, readings = read_names(names)
        if only and not self._is_single:
            return only.rule
        choices = "".join(
            f"\n  --speaker {quote(reading.rule, 200)}  # {list_some(sorted({'+'.join(p) for p in reading.people}), 4)}"
            for reading in readings
        )
        raise ConfigError(
            f"The files do not say who speaks. Give one of:{choices}\n  --speaker channel  # after detect "
            "--each-channel\n  --turns FILE.rttm\n  --turns-tier NAME"
        )

    def divide(self, recording: Recording) -> list[Share]:
        """Give each of the recording's speakers a share, whether or not they have events."""
        if self.rule == "turns":
            if (talks := self._turns.find(recording)) is None:
                raise self._turns.missing(recording)
            owners = [speaker_of(event, talks) for event in recording.events]
            return self._shares(recording, {name: talk.times for name, talk in talks.items()}, owners)
        if self.rule == "participant":
            if not (
                people := dict.fromkeys(
                    (tier.person for tier in recording.annotation.tiers if tier.person), WHOLE
                )
            ):
                raise InputError(
                    f"{recording.path} names no participant or speaker. Choose another --speaker."
                )
            return self._shares(recording, people, [event.speaker or None for event in recording.events])
        if self.rule == "channel":
            names = [
                f"ch{number + 1}" for number in range(audio.count_channels(recording.audio, recording.track))
            ]
            return self._shares(recording, dict.fromkeys(names, WHOLE), _by_channel(recording, names))
        if not (named := self._people[recording.audio]):
            raise InputError(
                f"--speaker {quote(self.rule)} finds no speaker in the name of {recording.audio}."
            )
        if (
            len(named) > 1
            and len(named) == audio.count_channels(recording.audio, recording.track)
            and _has_channels(recording)
        ):
            return _split(recording, dict.fromkeys(named, WHOLE), _by_channel(recording, named))
        return [Share("+".join(named), recording.events)]

    def _shares(
        self, recording: Recording, times: dict[str, Intervals], owners: Sequence[str | None]
    ) -> list[Share]:
        """Split the recording, and put its name before each name that is only a role in it."""
        return [
            share._replace(name=f"{recording.name} {share.name}")
            if not self._is_single and _ROLE.fullmatch(normalise(share.name))
            else share
            for share in _split(recording, times, owners)
        ]


def _split(recording: Recording, times: dict[str, Intervals], owners: Sequence[str | None]) -> list[Share]:
    owned = list(zip(recording.events, owners, strict=True))
    shares = [Share(name, [event for event, owner in owned if owner == name], times[name]) for name in times]
    if left := [event for event, owner in owned if owner is None]:
        shares.append(Share(UNKNOWN, left, []))
    return shares


def _has_channels(recording: Recording) -> bool:
    return all(event.channel for event in recording.events)


def _by_channel(recording: Recording, names: Sequence[str]) -> list[str]:
    recording.require_channels(len(names))
    if len(names) > 1 and not _has_channels(recording):
        raise InputError(
            f"{recording.path} does not give each event's channel. Find the events with detect --each-channel."
        )
    return [names[(event.channel or 1) - 1] for event in recording.events]


def _paths_within_folder(recordings: Sequence[Recording]) -> list[str]:
    """Name the recordings as a corpus would: by their paths below the folder that holds them all, without suffix."""
    paths = [(*recording.audio.parts[:-1], recording.audio.stem) for recording in recordings]
    n_shared = 0
    while paths and all(len(path) > n_shared + 1 and path[n_shared] == paths[0][n_shared] for path in paths):
        n_shared += 1
    return ["/".join(path[n_shared:]) for path in paths]
