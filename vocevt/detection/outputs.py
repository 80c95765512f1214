"""Writing the files of `detect` for one recording, without replacing any that a person made or edited."""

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
"""The findings by channel, if each is analysed separately; otherwise under the one key None."""

_RECEIPTS = ".vocevt-written"
_POSTERIORS_SIGNATURE = b"recording,frame,garbage,"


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
        signatures = {WRITERS[key].suffix: WRITERS[key].signature for key in self.formats}
        if self.posteriors:
            signatures[f"{POSTERIORS_ENDING}.csv"] = _POSTERIORS_SIGNATURE
        for ending, signature in signatures.items():
            path = self.folder / (name + ending)
            if path.exists() and not self._is_earlier_output(path, source, signature):
                raise InputError(
                    f"{path} was not written by vocevt, or was edited since, so it is not replaced. "
                    "Move it, or choose another folder for the output."
                )

    def write(self, name: str, source: Path, rules: Rules, found: ByChannel) -> Annotation:
        """Write all outputs of one recording, and return its events."""
        annotation = _annotation(source, tuple(rules), found)
        self._write_events(name, source, annotation)
        if self.posteriors:
            self._write_posteriors(name, tuple(rules), found)
        if self.clips:
            folder = self.folder / (name + CLIPS_ENDING)
            written = [write_clips(folder, source, each.channel, each.events) for each in found.values()]
            remove_other_clips(folder, chain(*written))
        if self.draw_timeline:
            for channel, findings in found.items():
                ending = ".timeline.png" if channel is None else f".timeline.ch{channel + 1}.png"
                path, title = self.folder / (name + ending), _with_channel(name, channel)
                self.draw_timeline(path, title, findings.posteriors, findings.events, rules)
        return annotation

    def _write_events(self, name: str, source: Path, annotation: Annotation) -> None:
        for key in self.formats:
            path = self.folder / (name + WRITERS[key].suffix)
            original = textgrid.beside(source) if self.add_tiers and key == "textgrid" else None
            # A TextGrid at the output's path has passed `refuse_to_replace`, so it is an earlier output.
            if original and not (path.exists() and path.samefile(original)):
                textgrid.add_tiers(original, path, annotation)
            else:
                WRITERS[key].write(path, annotation)
            if WRITERS[key].signature is None or _is_beside(path, source):
                write_bytes(self._receipt(path), b"")

    def _is_earlier_output(self, path: Path, source: Path, signature: bytes | None) -> bool:
        if signature is None or _is_beside(path, source):
            return self._receipt(path).exists()
        with path.open("rb") as file:
            return file.read(len(signature)) == signature

    def _receipt(self, path: Path) -> Path:
        """Name the empty file that records that vocevt wrote this content. Jobs need no lock to add one."""
        return self.folder / _RECEIPTS / digest_file(path)

    def _write_posteriors(self, name: str, classes: tuple[str, ...], found: ByChannel) -> None:
        parts = [findings.posteriors for findings in found.values()]
        names = [_with_channel(name, channel) for channel in found]
        starts = np.cumsum([0, *map(len, parts)])
        path = self.folder / f"{name}{POSTERIORS_ENDING}.csv"
        write_posteriors(path, classes, names, starts, np.concatenate(parts))


def _is_beside(output: Path, source: Path) -> bool:
    """Whether the output stands beside the audio as its annotation, where people correct it in place."""
    sidecar = source.with_suffix(output.suffix)
    return sidecar.exists() and sidecar.samefile(output)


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
