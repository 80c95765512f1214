"""The AMI and ICSI meeting corpora, as their NXT releases have them."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, ClassVar, Literal, NamedTuple

from pydantic import Field, model_validator

from vocevt.annotations import nxt
from vocevt.annotations.tiers import Span, Tier
from vocevt.corpus.entries import CorpusEntry, Listing
from vocevt.corpus.files import scan_folder
from vocevt.corpus.formats.annotated import AnnotatedCorpus, TierCollector
from vocevt.corpus.patterns import matcher
from vocevt.corpus.settings import UserPath
from vocevt.corpus.speakers.rules import take_splits_from_folders
from vocevt.errors import InputError
from vocevt.runtime.progress import track
from vocevt.text.elements import Element, read_elements
from vocevt.text.strings import list_some, normalise, quote

LAUGH = "<laugh>"
LABELS = {"laughter": (LAUGH, "<breath-laugh>", "<laugh-breath>"), "filler": ("uh", "um")}

_CODING = re.compile(r"([^.]+)\.([^.]*)\.(words|segments|segs)\.xml")
_MIXES = ("mix-headset", "interaction")
_ABOUT_LAUGHTER = re.compile("laugh|chuckl|giggl", re.IGNORECASE)


class _Seat(NamedTuple):
    speaker: str
    channel: str
    """AMI's number of the headset, or ICSI's name such as chan0. Empty for someone without one."""


class Release:
    """The annotation files under a folder, and who wore which microphone."""

    def __init__(self, folder: Path) -> None:
        self.words: dict[str, dict[str, Path]] = {}
        """By meeting and agent."""
        self.segments: dict[str, dict[str, Path]] = {}
        self._folder = folder
        self._seats: dict[str, dict[str, _Seat]] = {}
        """By meeting, and by AMI's agent or ICSI's participant."""
        for path in scan_folder(folder).others:
            if coding := _CODING.fullmatch(path.name):
                agents = (self.words if coding[3] == "words" else self.segments).setdefault(coding[1], {})
                if (first := agents.setdefault(coding[2], path)) != path:
                    raise InputError(f"{first} is there twice: see {path}. Set corpus.path to one release.")
            elif path.name in ("meetings.xml", "preambles.mrt"):
                self._read_seats(path)
        if not self.words:
            raise InputError(f"{folder} holds no files like ES2002a.A.words.xml. Check corpus.path.")

    def _read_seats(self, path: Path) -> None:
        def required(element: Element, name: str) -> str:
            if not (value := element.attributes.get(name, "").strip()):
                raise InputError(f"{path}, line {element.line}: {element.tag} has no {name}. Add it.")
            return value

        seats: dict[str, _Seat] = {}
        for element in read_elements(path):
            if element.tag in ("meeting", "Meeting"):
                meeting = required(element, "observation" if element.tag == "meeting" else "Session")
                seats = self._seats.setdefault(meeting, {})
            elif element.tag == "speaker":
                seat = _Seat(required(element, "global_name"), required(element, "channel"))
                seats[required(element, "nxt_agent")] = seat
            elif element.tag == "Participant":
                speaker = required(element, "Name")
                seats[speaker] = _Seat(speaker, element.attributes.get("Channel", ""))

    def seats(self, meeting: str) -> dict[str, _Seat]:
        return self._seats.get(meeting, {})

    def items(self, meeting: str, *, needs_channels: bool) -> Iterator[tuple[_Seat, Path, list[nxt.Item]]]:
        """Yield what each person says in each of the meeting's word files."""
        seats = self.seats(meeting)
        for agent, path in self.words[meeting].items():
            items = nxt.read_items(path, self.segments.get(meeting, {}).get(agent))
            usual = next((item.participant for item in items if item.participant), "")
            by_participant: dict[str, list[nxt.Item]] = {} if items or agent not in seats else {"": []}
            for item in items:
                by_participant.setdefault(item.participant or usual, []).append(item)
            for participant, spoken in by_participant.items():
                seat = seats.get(participant or agent)
                if seat is None and (needs_channels or not participant):
                    raise InputError(
                        f"{self._folder} does not say who speaks in {meeting} on which channel. For AMI it must "
                        "hold corpusResources/meetings.xml; for ICSI the folder Segments, and preambles.mrt "
                        "of the original transcripts."
                    )
                yield seat or _Seat(participant, ""), path, spoken


class NxtCorpus(AnnotatedCorpus):
    """The word files of AMI or ICSI, with the audio of each headset or of the whole meeting."""

    format: Literal["nxt"] = "nxt"
    path: UserPath
    """A folder that holds the unpacked annotations, at any depth."""
    audio: UserPath | None = None
    """A folder that holds the audio, at any depth. By default `path`."""
    microphone: str = Field("headset", min_length=1)
    """`headset` or `lapel` for a recording per speaker; `mix`, or a signal like `Array1-01`, for one per meeting."""

    states_speakers: ClassVar[bool] = True
    marks_repeat_events: ClassVar[bool] = False

    @model_validator(mode="before")
    @classmethod
    def _add_usual_labels(cls, section: Any) -> Any:
        if not isinstance(section, dict) or "labels" in section:
            return section
        classes = section.get("classes", list(LABELS))
        if not isinstance(classes, list | tuple):
            return section
        return {**section, "labels": {name: labels for name, labels in LABELS.items() if name in classes}}

    @classmethod
    def recognises(cls, folder: Path) -> bool:
        return any(_CODING.fullmatch(path.name) for path in scan_folder(folder).others)

    @property
    def _is_per_speaker(self) -> bool:
        return normalise(self.microphone) in ("headset", "lapel")

    def list_entries(self, cache: Path) -> Listing:
        listing, release = Listing(), Release(self.path)
        signals = find_signals(self.audio or self.path, release)
        collector, excluded = TierCollector(self, listing), matcher(self.exclude)
        meetings = [meeting for meeting in release.words if not excluded(meeting)]
        # Imported posteriors need no audio.
        unheard = [meeting for meeting in meetings if signals and meeting not in signals]
        meetings = sorted(set(meetings) - set(unheard))
        for meeting in track(meetings, "Reading annotations", len(meetings)):
            try:
                for signal, tiers in self._tiers_by_signal(
                    release, meeting, signals.get(meeting, {})
                ).items():
                    name, audio = signals.get(meeting, {}).get(
                        normalise(signal), (f"{meeting}.{signal}", None)
                    )
                    if not signal or (signals and audio is None):
                        unheard += [f"{tier.participant} in {meeting}" for tier in tiers]
                    elif not excluded(name):
                        folder = next(iter(release.words[meeting].values())).parent
                        entry = CorpusEntry(name, audio, "", str(folder), group=meeting)
                        chosen = collector.choose(entry, tiers, name)
                        collector.add(
                            entry, folder, self.take_participants(entry, tiers, chosen), is_stated=True
                        )
            except InputError as error:
                listing.problems += error.problems
        if unheard and not listing.entries and not listing.problems:
            present = sorted({signal for found in signals.values() for signal in found})
            raise InputError(
                f"{self.audio or self.path} has no audio for the microphone {quote(self.microphone)} (it has: "
                f"{list_some(present, 20)}). Set corpus.microphone to mix, or to one of those."
            )
        if unheard := list(dict.fromkeys(unheard)):
            listing.notes.append(
                f"Left out, for lack of {self.microphone} audio ({len(unheard)}): {list_some(unheard)}."
            )
        take_splits_from_folders(listing.entries)
        collector.finish()
        return listing

    def _tiers_by_signal(
        self, release: Release, meeting: str, present: dict[str, tuple[str, Path]]
    ) -> dict[str, list[Tier]]:
        """Make each person's tier, under the name of the signal that they are heard on; empty if there is none."""
        by_signal: dict[str, list[Tier]] = {}
        for seat, path, items in release.items(meeting, needs_channels=self._is_per_speaker):
            if self._is_per_speaker:
                is_ami = seat.channel.isdigit()
                signal = f"{self.microphone.strip().title()}-{seat.channel}" if is_ami else seat.channel
            elif normalise(self.microphone) == "mix":
                signal = next((name for name in _MIXES if name in present), "Mix-Headset")
            else:
                signal = self.microphone
            spans = [span._replace(place=f"{path.name}, {span.place}") for span in self._spans(items)]
            by_signal.setdefault(signal, []).append(Tier("words", spans, participant=seat.speaker))
        return by_signal

    def _spans(self, items: Sequence[nxt.Item]) -> Iterator[Span]:
        """Yield the sounds, and the words that the config lists: the word "laughter" is no laugh.

        A rare kind of laugh, or a comment like "while laughing", marks a laugh without times.
        """
        meanings = self.meanings()
        listed = {normalise(label) for labels in (*self.labels.values(), self.unscored) for label in labels}
        for kind, span, _ in items:
            label = normalise(span.label)
            if kind == nxt.WORD:
                if label in listed:
                    yield span
                elif self.unscored_speakers:  # whose talk is left out
                    yield span._replace(label="<word>")
            elif label not in meanings and meanings.get(LAUGH) and _ABOUT_LAUGHTER.search(label):
                yield span._replace(label=LAUGH, aligned=False)
            elif kind == nxt.SOUND:
                yield span


def find_signals(folder: Path, release: Release) -> dict[str, dict[str, tuple[str, Path]]]:
    """Find each recording's name and audio by its meeting and normalised signal.

    AMI's files are like `ES2002a.Headset-0.wav`, and ICSI's like `Bed003/chan0.sph` or `Bed003.interaction.wav`.
    """
    signals: dict[str, dict[str, tuple[str, Path]]] = {}
    for name, (path, *_) in scan_folder(folder).audio.items():
        meeting, _, signal = path.stem.partition(".")
        if not signal:
            meeting, signal = path.parent.name, meeting
        if meeting in release.words:
            first, _ = signals.setdefault(meeting, {}).setdefault(normalise(signal), (name, path))
            if first != name:
                raise InputError(f"{folder} holds both {first} and {name}. Set corpus.audio to one copy.")
    return signals


def usual_microphone(folder: Path) -> str:
    """Propose `headset`, unless the folder has only audio of whole meetings."""
    present = {signal for found in find_signals(folder, Release(folder)).values() for signal in found}
    if not present or any(re.fullmatch(r"headset-\d|chan[0-589ab]", signal) for signal in present):
        return "headset"
    if any(signal.startswith("lapel-") for signal in present):
        return "lapel"
    return "mix" if present.intersection(_MIXES) else min(present)
