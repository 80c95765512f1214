"""The files that `detect` writes for one recording, and the care that they replace nobody's work."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import numpy as np

from vocevt.annotations import WRITERS, textgrid
from vocevt.annotations.tiers import Annotation, Span, Tier
from vocevt.arrays import Posteriors
from vocevt.detection.clips import remove_other_clips, write_clips
from vocevt.detection.decoding import Detection, Rule
from vocevt.detection.detector import Findings
from vocevt.detection.inputs import CLIPS_ENDING, POSTERIORS_ENDING
from vocevt.errors import InputError
from vocevt.posteriors.files import write_posteriors
from vocevt.store.atomic import write_bytes
from vocevt.store.keys import digest_file

Rules = Mapping[str, Rule]
ByChannel = Mapping[int | None, Findings]
"""The findings of each channel where they are treated apart; else of the one key None."""

_RECEIPTS = ".vocevt-written"
_EDITORS_SUFFIXES = (".TextGrid", ".eaf", ".txt")
# How the other outputs begin.
_OWN_BEGINNINGS = (b"onset,offset,label,score", b"recording,frame,garbage,", b'{\n "format_version"')


@dataclass(frozen=True)
class Outputs:
    folder: Path
    formats: tuple[str, ...] = ("csv",)
    """Keys of `annotations.WRITERS`."""
    add_tiers: bool = False
    """Whether a TextGrid is a copy of the one beside the audio, where there is one, with tiers added."""
    posteriors: bool = False
    clips: bool = False
    draw_timeline: Callable[[Path, str, Posteriors, list[Detection], Rules], None] | None = None
    """`report.timeline.draw_timeline`, for a picture of each recording."""

    def refuse_to_replace(self, name: str, source: Path) -> None:
        """Raise InputError if an output of this name would replace a file that a person made or edited."""
        endings = [WRITERS[key].suffix for key in self.formats]
        for ending in endings + [f"{POSTERIORS_ENDING}.csv"] * self.posteriors:
            path = self.folder / (name + ending)
            if path.exists() and not self._is_own(path, source):
                raise InputError(
                    f"{path} was not written by vocevt, or was edited since, so it is not replaced. "
                    "Move it, or choose another folder for the output."
                )

    def write(self, name: str, source: Path, rules: Rules, found: ByChannel) -> None:
        self._write_events(name, source, _annotation(source, tuple(rules), found))
        if self.posteriors:
            self._write_posteriors(name, tuple(rules), found)
        if self.clips:
            folder = self.folder / (name + CLIPS_ENDING)
            written = [write_clips(folder, source, own.channel, own.events) for own in found.values()]
            remove_other_clips(folder, chain(*written))
        if self.draw_timeline:
            for channel, own in found.items():
                ending = ".timeline.png" if channel is None else f".timeline.ch{channel + 1}.png"
                title = _with_channel(name, channel)
                self.draw_timeline(self.folder / (name + ending), title, own.posteriors, own.events, rules)

    def _write_events(self, name: str, source: Path, annotation: Annotation) -> None:
        for key in self.formats:
            path = self.folder / (name + WRITERS[key].suffix)
            original = textgrid.beside(source) if self.add_tiers and key == "textgrid" else None
            # A TextGrid in the output's own place has passed `refuse_to_replace`, so it is an earlier output.
            if original and not (path.exists() and path.samefile(original)):
                textgrid.add_tiers(original, path, annotation)
            else:
                WRITERS[key].write(path, annotation)
            if _may_be_corrected(path, source):
                write_bytes(self._receipt(path), b"")

    def _is_own(self, path: Path, source: Path) -> bool:
        if _may_be_corrected(path, source):
            return self._receipt(path).exists()
        with path.open("rb") as file:
            return file.read(32).startswith(_OWN_BEGINNINGS)

    def _receipt(self, path: Path) -> Path:
        """An empty file that says vocevt wrote this content. Any number of jobs can leave them at once."""
        return self.folder / _RECEIPTS / digest_file(path)

    def _write_posteriors(self, name: str, classes: tuple[str, ...], found: ByChannel) -> None:
        parts = [findings.posteriors for findings in found.values()]
        names = [_with_channel(name, channel) for channel in found]
        starts = np.cumsum([0, *map(len, parts)])
        path = self.folder / f"{name}{POSTERIORS_ENDING}.csv"
        write_posteriors(path, classes, names, starts, np.concatenate(parts))


def _may_be_corrected(output: Path, source: Path) -> bool:
    """People correct in place what an editor opens, and what stands beside the audio as its annotation."""
    sidecar = source.with_suffix(output.suffix)
    return output.suffix in _EDITORS_SUFFIXES or (sidecar.exists() and sidecar.samefile(output))


def _with_channel(name: str, channel: int | None) -> str:
    return name if channel is None else f"{name} ch{channel + 1}"


def _annotation(source: Path, classes: tuple[str, ...], found: ByChannel) -> Annotation:
    tiers = [
        Tier(
            _with_channel(label, channel),
            [Span(*event) for event in findings.events if event.label == label],
            None if channel is None else channel + 1,
        )
        for channel, findings in found.items()
        for label in classes
    ]
    return Annotation(tiers, max(findings.duration_s for findings in found.values()), source)
