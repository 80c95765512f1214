"""Who speaks when, from an RTTM file or from tiers, and to whom each event then belongs."""

from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from vocevt.annotations import READERS, TIERED_SUFFIXES, rttm
from vocevt.annotations.table import EventRow, group_into_tiers
from vocevt.annotations.tiers import Tier
from vocevt.corpus.patterns import matcher
from vocevt.counting.intervals import Intervals, overlap_s, union
from vocevt.errors import ConfigError, InputError
from vocevt.events.files import EventFiles
from vocevt.events.recording import Event, Recording
from vocevt.text.strings import list_some, normalise, quote

_NEAR_S = 0.5
"""An event outside all turns goes to the one speaker who talks this near it, as diarisers leave out laughter."""
_MOST_SPEAKERS = 50


class Talk(NamedTuple):
    """All turns of one speaker in one recording."""

    times: Intervals
    channels: frozenset[int | None]


class TurnFinder:
    """Reads turns from `place`, a file or a folder; by default from beside the events or the audio."""

    def __init__(
        self, place: Path | None, tier_patterns: Sequence[str], events: Path | None, *, n_recordings: int
    ) -> None:
        self._is_single = n_recordings == 1
        if place and not place.exists():
            raise ConfigError(f"{place} does not exist. Give --turns an RTTM file, or a folder of them.")
        self._file = place if place and not place.is_dir() else None
        folders = [place] if place else [events if events and events.is_dir() else None, None]
        self._folders = [EventFiles(folder) for folder in dict.fromkeys(folders)]
        self._patterns, self._match = tier_patterns, matcher(tier_patterns)
        self._read_rttm = lru_cache(maxsize=1)(_turns_by_file)  # one file may serve all recordings
        if self._file and self._file.suffix.lower() not in (READERS if tier_patterns else (".rttm",)):
            raise ConfigError(
                f"{place} is no RTTM file. For turns in a TextGrid or EAF file, add --turns-tier NAME."
            )

    def find(self, recording: Recording) -> dict[str, Talk] | None:
        """Return each speaker's talk. None if no file has turns for the recording."""
        paths = [self._file] if self._file else self._paths(recording)
        for path in paths:
            if tiers := self._on_tiers(path, recording) if self._patterns else self._in_rttm(path, recording):
                return _by_speaker(tiers)
        return None

    def missing(self, recording: Recording) -> InputError:
        if self._patterns:
            names = list_some((quote(tier.name) for tier in recording.annotation.tiers), 20)
            return InputError(
                f"{recording.audio} has no file with the tier {list_some(map(quote, self._patterns))} "
                f"({recording.path.name} has: {names}). Check --turns-tier, or give the file's folder with --turns."
            )
        where = f"in {self._file}" if self._file else f"in a file {recording.audio.stem}.rttm"
        return InputError(f"{recording.audio} has no speaker turns {where}. Check --turns.")

    def _paths(self, recording: Recording) -> list[Path]:
        suffixes = TIERED_SUFFIXES if self._patterns else {".rttm"}
        paths = [
            path for folder in self._folders for path in folder.named_for(recording.audio, recording.name)
        ]
        return [path for path in dict.fromkeys([*paths, recording.path]) if path.suffix.lower() in suffixes]

    def _in_rttm(self, path: Path, recording: Recording) -> list[Tier]:
        """Take the lines that name the audio, or all of a file that is about this recording alone."""
        by_file = self._read_rttm(path)
        if len(by_file) == 1 and (self._is_single or not self._file):
            return group_into_tiers(*by_file.values())
        names = map(normalise, (recording.name, recording.audio.name, recording.audio.stem))
        return group_into_tiers(next((by_file[name] for name in names if name in by_file), []))

    def _on_tiers(self, path: Path, recording: Recording) -> list[Tier]:
        """Take each tier for one speaker's talk, or else the labels of a single tier for the speakers' names."""
        annotation = READERS[path.suffix.lower()](path, recording.audio)
        tiers = [tier for tier in annotation.tiers if self._match(tier.name)]
        if len(tiers) != 1 or tiers[0].person:
            return [
                tier._replace(participant=tier.person or tier.name, spans=[*tier.spans, *tier.blanks])
                for tier in tiers
            ]
        [tier] = tiers
        names = dict.fromkeys(span.label.strip() for span in tier.spans)
        if len(names) > _MOST_SPEAKERS:
            raise InputError(
                f"{path}: the tier {quote(tier.name)} has {len(names)} labels, which cannot all be speakers. Give "
                "--turns-tier a tier whose labels are speakers' names, or repeat it for each speaker's own tier."
            )
        return [
            tier._replace(participant=name, spans=[span for span in tier.spans if span.label.strip() == name])
            for name in names
        ]


def _turns_by_file(path: Path) -> dict[str, list[EventRow]]:
    by_file: dict[str, list[EventRow]] = {}
    for row in rttm.read_table(path).rows:
        if row.tier == rttm.TURNS and row.span:
            by_file.setdefault(normalise(row.file), []).append(row._replace(speaker=row.span.label))
    return by_file


def _by_speaker(tiers: Sequence[Tier]) -> dict[str, Talk]:
    grouped: defaultdict[str, list[Tier]] = defaultdict(list)
    for tier in tiers:
        grouped[normalise(tier.participant)].append(tier)
    return {
        same[0].participant: Talk(
            union(span[:2] for tier in same for span in tier.spans), frozenset(tier.channel for tier in same)
        )
        for same in grouped.values()
    }


def speaker_of(event: Event, talks: dict[str, Talk]) -> str | None:
    """Name the speaker whose tier holds the event, or who talks most during it. None if that singles out nobody."""
    for name in talks if event.speaker else ():
        if normalise(name) == normalise(event.speaker):
            return name
    on_channel = {
        name: talk for name, talk in talks.items() if event.channel and event.channel in talk.channels
    }
    for margin_s in (0.001, _NEAR_S):
        start_s, end_s = event.onset_s - margin_s, event.offset_s + margin_s
        overlaps_s = {
            name: round(overlap_s(talk.times, start_s, end_s), 6)
            for name, talk in (on_channel or talks).items()
        }
        if (most_s := max(overlaps_s.values(), default=0.0)) > 0.001:
            first, *rivals = (name for name, seconds in overlaps_s.items() if seconds == most_s)
            return None if rivals else first
    return next(iter(on_channel)) if len(on_channel) == 1 else None
