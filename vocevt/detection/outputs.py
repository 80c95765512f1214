"""The files that `detect` writes for one recording."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from vocevt.annotations import READERS, WRITERS, eaf_copy, provenance, textgrid
from vocevt.annotations.tiers import Annotation, Span, Tier, join_scores
from vocevt.arrays import Posteriors
from vocevt.detection.clips import list_clips, write_clips
from vocevt.detection.decoding import Detection, Rule
from vocevt.detection.detector import Findings
from vocevt.detection.inputs import POSTERIORS_ENDING
from vocevt.detection.replacing import Drafts, has_valid_receipt
from vocevt.errors import InputError, VocevtError
from vocevt.posteriors.files import write_posteriors
from vocevt.store.receipts import CLIPS_ENDING, Candidate, Search

Rules = Mapping[str, Rule]
ByChannel = Mapping[int | None, Findings]
"""The findings by channel, if each is analysed separately; otherwise under the one key None."""

_TIER_ADDERS = {"textgrid": textgrid.add_tiers, "eaf": eaf_copy.add_tiers}


class Written(NamedTuple):
    annotation: Annotation
    paths: list[Path]
    """Of the files, and of the folder of clips."""


@dataclass(frozen=True)
class Outputs:
    folder: Path
    formats: tuple[str, ...] = ("csv",)
    """Keys of `annotations.WRITERS`."""
    add_tiers: bool = False
    """Whether the TextGrid and the EAF file beside the audio are copied, with the events as further tiers."""
    posteriors: bool = False
    clips: bool = False
    draw_timeline: Callable[[Path, str, Posteriors, list[Detection], Rules], None] | None = None
    """`report.timeline.draw_timeline`, for a picture of each recording."""
    labels: tuple[str, ...] = ()
    """The classes whose events are written; all if it is empty."""
    scores: bool = False
    """Whether the labels in TextGrid and EAF files end with their scores."""
    clip_margin_s: float = 0.0

    def wanted(self, classes: Sequence[str]) -> list[str]:
        return [label for label in classes if label in self.labels or not self.labels]

    def refuse_to_replace(self, name: str, source: Path) -> None:
        """Raise InputError if it is plain before any analysis that the recording's events cannot be written."""
        for key, path in self._event_files(name, source).items():
            if path.exists():
                has_valid_receipt(path, source)
                if key in _TIER_ADDERS and not _users_file(source, path):
                    _refuse_users_tiers(path)

    def _event_files(self, name: str, source: Path) -> dict[str, Path]:
        """Name the recording's files of events, by format."""
        paths = {key: self.folder / (name + WRITERS[key].suffix) for key in self.formats}
        if self.add_tiers and _beside(source, ".eaf"):
            paths["eaf"] = self.folder / f"{name}.eaf"
        return paths

    def write(self, name: str, source: Path, rules: Rules, found: ByChannel) -> Written:
        """Write all outputs of one recording, or none if one of them must not be replaced."""
        labels = self.wanted(tuple(rules))
        found = {channel: _only(labels, findings) for channel, findings in found.items()}
        search = _search({label: rules[label].threshold for label in labels}, found)
        annotation, drafts = _annotation(source, labels, found), Drafts(source)
        try:
            event_files = self._event_files(name, source)
            for key, path in event_files.items():
                self._draft_events(drafts, key, path, annotation, search)
            paths = list(event_files.values())
            if self.posteriors:
                paths.append(self._draft_posteriors(drafts, name, tuple(rules), found))
            paths += self._draft_timelines(drafts, name, rules, found)
            earlier_clips = []
            if self.clips:
                folder = self.folder / (name + CLIPS_ENDING)
                earlier_clips = list_clips(folder)  # which would pass for events of this call
                for findings in found.values():
                    write_clips(source, findings, lambda clip: drafts.add(folder / clip), self.clip_margin_s)
                paths += [folder] if folder.exists() else []
            drafts.publish(earlier_clips)
        except OSError as error:
            raise VocevtError(
                f"Cannot write {error.filename2 or error.filename}: {error.strerror}."
            ) from None
        finally:
            drafts.discard()
        return Written(annotation, paths)

    def _draft_events(
        self, drafts: Drafts, key: str, path: Path, annotation: Annotation, search: Search
    ) -> None:
        write = WRITERS[key].write
        if self.add_tiers and key in _TIER_ADDERS and (original := _users_file(drafts.audio, path)):
            write = partial(_TIER_ADDERS[key], original)
            if key == "eaf":
                annotation = eaf_copy.fit(original, annotation)
        marked = provenance.marked(annotation, path.suffix)
        draft = drafts.add_events(path, search, lambda unmarked: write(unmarked, annotation))
        write(draft, join_scores(marked) if self.scores and key in _TIER_ADDERS else marked)

    def _draft_posteriors(self, drafts: Drafts, name: str, classes: Sequence[str], found: ByChannel) -> Path:
        parts = [findings.posteriors for findings in found.values()]
        names = [_with_channel(name, channel) for channel in found]
        starts = np.cumsum([0, *map(len, parts)])
        path = self.folder / f"{name}{POSTERIORS_ENDING}.csv"
        write_posteriors(drafts.add(path), classes, names, starts, np.concatenate(parts))
        return path

    def _draft_timelines(self, drafts: Drafts, name: str, rules: Rules, found: ByChannel) -> list[Path]:
        if self.draw_timeline is None:
            return []
        shown = {label: rules[label] for label in self.wanted(tuple(rules))}
        columns = [0, *(column for column, label in enumerate(rules, 1) if label in shown)]
        paths = []
        for channel, findings in found.items():
            ending = ".timeline.png" if channel is None else f".timeline.ch{channel + 1}.png"
            paths.append(self.folder / (name + ending))
            title, posteriors = _with_channel(name, channel), findings.posteriors[:, columns]
            self.draw_timeline(drafts.add(paths[-1]), title, posteriors, findings.events, shown)
        return paths


def _beside(source: Path, suffix: str) -> Path | None:
    """Find the file that has the audio's folder and stem, and this suffix in any of its usual spellings."""
    candidates = map(source.with_suffix, (suffix, suffix.lower(), suffix.title(), suffix.upper()))
    return next((path for path in candidates if path.is_file()), None)


def _users_file(source: Path, output: Path) -> Path | None:
    """Find the file of the output's format beside the audio, unless it is the output itself."""
    found = _beside(source, output.suffix)
    return None if found and output.exists() and output.samefile(found) else found


def _refuse_users_tiers(path: Path) -> None:
    """Keep a file that holds the user's tiers: a copy by `--add-tiers` may have outlived its original."""
    try:
        annotation = READERS[path.suffix.lower()](path)
    except InputError:  # it is no output, and so is kept anyway
        return
    unedited = provenance.recognise(path, annotation)
    if unedited is None or len(unedited.tiers) < len(annotation.tiers):
        raise InputError(
            f"{path} was not written by vocevt alone, or was edited since, so it is not replaced. "
            "Move it, or choose another folder with --out."
        )


def _only(labels: Sequence[str], findings: Findings) -> Findings:
    return replace(
        findings,
        events=[event for event in findings.events if event.label in labels],
        near_misses=[event for event in findings.near_misses if event.label in labels],
    )


def _search(thresholds: dict[str, float], found: ByChannel) -> Search:
    events, near_misses = [], []
    for channel, findings in found.items():
        number = None if channel is None else channel + 1
        events += [Candidate(*event[:3], round(event.score, 4), number) for event in findings.events]
        near_misses += [
            Candidate(*event[:3], round(event.score, 4), number) for event in findings.near_misses
        ]
    only_channel = None if channel is not None or findings.channel is None else findings.channel + 1
    return Search(thresholds, events, near_misses, findings.track, only_channel)


def _with_channel(name: str, channel: int | None) -> str:
    return name if channel is None else f"{name} ch{channel + 1}"


def _annotation(source: Path, classes: Sequence[str], found: ByChannel) -> Annotation:
    tiers = [
        Tier(
            _with_channel(label, channel),
            [Span(*event[:3], round(event.score, 4)) for event in findings.events if event.label == label],
            None if channel is None else channel + 1,
        )
        for channel, findings in found.items()
        for label in classes
    ]
    return Annotation(tiers, max(findings.duration_s for findings in found.values()), source)
