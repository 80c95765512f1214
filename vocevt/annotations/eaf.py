"""ELAN's annotation files (EAF 2 and 3)."""

import os
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path, PureWindowsPath
from typing import TYPE_CHECKING
from urllib.parse import unquote
from xml.parsers import expat

from vocevt.annotations.text import fold, quote, read_text
from vocevt.annotations.tiers import Annotation, Tier, new_span, without_overlaps
from vocevt.errors import InputError
from vocevt.store.atomic import write_text

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element

LIMIT_DEPTH = 100
"""Of elements within elements, which ELAN nests five deep, and of references to references."""

_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_MIME_TYPES = {".wav": "audio/x-wav", ".mp4": "video/mp4", ".webm": "video/*"}


@dataclass(slots=True)
class _Entry:
    """An annotation: between two time slots, or a reference to its parent."""

    attributes: dict[str, str]
    line: int
    text: list[str]
    times_ms: tuple[float, float, bool] | None = None
    """Onset, offset, and whether they are its own and not only bounds."""
    shares_parent: bool = False


def read(path: Path, audio: Path | None = None) -> Annotation:
    """Times are those of `audio`: the offset that the file gives that medium is added."""
    document = _Document(path)
    for _, entries in document.tiers:
        document.align(entries)
    origin_ms = document.origin_ms(audio or path)
    tiers = []
    for attributes, entries in document.tiers:
        spans = []
        for entry in entries:
            if (label := "".join(entry.text)).strip():
                onset_ms, offset_ms, aligned = entry.times_ms or document.inherit(entry)
                onset_s, offset_s = (onset_ms + origin_ms) / 1000, (offset_ms + origin_ms) / 1000
                spans.append(new_span((onset_s, offset_s, label, None, f"line {entry.line}", aligned)))
        tiers.append(Tier(attributes.get("TIER_ID", ""), spans, None, attributes.get("PARTICIPANT", "")))
    return Annotation(tiers, audio=audio)


class _Document:
    """What a file says about time and tiers, gathered as it streams by."""

    def __init__(self, path: Path) -> None:
        self.tiers: list[tuple[dict[str, str], list[_Entry]]] = []
        self._path, self._depth = path, 0
        self._slots_ms: dict[str | None, float | None] = {}
        self._entries: dict[str | None, _Entry] = {}
        self._media: list[tuple[str, str, float]] = []
        self._parser = parser = expat.ParserCreate()
        parser.StartElementHandler, parser.EndElementHandler = self._start_root, self._end
        parser.StartDoctypeDeclHandler = self._refuse_doctype
        try:
            parser.Parse(read_text(path).lstrip(" \n"), True)
        except expat.ExpatError as error:
            cause = expat.ErrorString(error.code)
            raise self._problem(error.lineno, f"it is not well-formed XML ({cause})") from None

    def _problem(self, line: int, found: str) -> InputError:
        return InputError(f"{self._path}, line {line}: {found}. Save the file again from ELAN.")

    def _refuse_doctype(self, *_: object) -> None:
        found = "it has a DOCTYPE, which EAF does not use: entities are never expanded"
        raise self._problem(self._parser.CurrentLineNumber, found)

    def _start_root(self, tag: str, _: dict[str, str]) -> None:
        if tag != "ANNOTATION_DOCUMENT":
            raise self._problem(self._parser.CurrentLineNumber, f"it is not EAF: its root is {quote(tag)}")
        self._parser.StartElementHandler, self._depth = self._start, 1

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        self._depth += 1
        parser = self._parser
        if self._depth > LIMIT_DEPTH:
            raise self._problem(parser.CurrentLineNumber, f"elements nest past the limit of {LIMIT_DEPTH}")
        if tag == "TIME_SLOT":
            value = attributes.get("TIME_VALUE")
            self._slots_ms[attributes.get("TIME_SLOT_ID")] = self._milliseconds(value) if value else None
        elif tag in ("ALIGNABLE_ANNOTATION", "REF_ANNOTATION") and self.tiers:
            entry = _Entry(attributes, parser.CurrentLineNumber, [])
            self._entries[attributes.get("ANNOTATION_ID")] = entry
            self.tiers[-1][1].append(entry)
        elif tag == "ANNOTATION_VALUE" and self.tiers and self.tiers[-1][1]:
            parser.CharacterDataHandler = self.tiers[-1][1][-1].text.append
        elif tag == "TIER":
            self.tiers.append((attributes, []))
        elif tag == "MEDIA_DESCRIPTOR":
            origin_ms = self._milliseconds(attributes.get("TIME_ORIGIN") or "0")
            self._media.append((attributes.get("MEDIA_URL", ""), attributes.get("MIME_TYPE", ""), origin_ms))
        elif tag == "HEADER" and (unit := attributes.get("TIME_UNITS", "milliseconds")) != "milliseconds":
            raise self._problem(parser.CurrentLineNumber, f"times count in {quote(unit)}, not milliseconds")

    def _end(self, tag: str) -> None:
        self._depth -= 1
        if tag == "ANNOTATION_VALUE":
            self._parser.CharacterDataHandler = None

    def _milliseconds(self, value: str) -> float:
        try:
            if abs(number := float(value)) < 1e15:
                return number
        except ValueError:
            pass
        raise self._problem(self._parser.CurrentLineNumber, f"{quote(value)} is no time in milliseconds")

    def origin_ms(self, audio: Path) -> float:
        """The offset of the medium that is most like `audio`: by name, by stem, or by being sound."""
        origins = {origin_ms for *_, origin_ms in self._media}
        if len(origins) > 1:
            likeness = [(_likeness(url, mime_type, audio), ms) for url, mime_type, ms in self._media]
            best = max(likeness)[0]
            origins = {origin_ms for like, origin_ms in likeness if like == best}
        if len(origins) > 1:
            raise InputError(
                f"{self._path} links media with different time offsets, and their names do not tell which is "
                f"{audio.name}. In ELAN, link that file under its present name."
            )
        return origins.pop() if origins else 0.0

    def align(self, entries: list[_Entry]) -> None:
        """Time one tier. A slot without a time lies between the tier's nearest slots that have one."""
        own = [entry for entry in entries if "ANNOTATION_REF" not in entry.attributes]
        if len(own) < len(entries):
            n_children = Counter(entry.attributes.get("ANNOTATION_REF") for entry in entries)
            for entry in entries:
                entry.shares_parent = n_children[entry.attributes.get("ANNOTATION_REF")] > 1
        times: list[float | None] = []
        for entry in own:
            try:
                onset_ms = self._slots_ms[entry.attributes["TIME_SLOT_REF1"]]
                offset_ms = self._slots_ms[entry.attributes["TIME_SLOT_REF2"]]
            except KeyError:
                raise self._problem(entry.line, "it refers to a time slot that is missing") from None
            times += onset_ms, offset_ms
            if onset_ms is not None and offset_ms is not None:
                entry.times_ms = onset_ms, offset_ms, True
        if None in times:
            earliest, latest = _carry_forward(times)[::2], _carry_forward(reversed(times))[-2::-2]
            for entry, first_ms, last_ms in zip(own, earliest, latest, strict=True):
                entry.times_ms = entry.times_ms or (first_ms, max(first_ms, last_ms), False)

    def inherit(self, entry: _Entry) -> tuple[float, float, bool]:
        """A reference has its parent's times. Where several divide one parent, those are only bounds."""
        at, whole = entry, True
        for _ in range(LIMIT_DEPTH):
            if at.times_ms is not None:
                return at.times_ms[0], at.times_ms[1], whole and at.times_ms[2]
            whole = whole and not at.shares_parent
            parent = self._entries.get(at.attributes["ANNOTATION_REF"])
            if parent is None:
                raise self._problem(at.line, "the annotation refers to another that is missing")
            at = parent
        raise self._problem(entry.line, f"references form a circle or nest past the limit of {LIMIT_DEPTH}")


def _likeness(url: str, mime_type: str, audio: Path) -> tuple[bool, bool, bool]:
    linked = PureWindowsPath(fold(unquote(url)))  # splits at slashes of either kind
    return linked.name == fold(audio.name), linked.stem == fold(audio.stem), mime_type.startswith("audio")


def _carry_forward(times: Iterable[float | None]) -> list[float]:
    return list(accumulate(times, lambda known, time: known if time is None else time, initial=0.0))[1:]


def write(path: Path, annotation: Annotation) -> None:
    from xml.etree.ElementTree import Element, indent, tostring

    # A fixed date, so that the same events give the same file.
    root = Element("ANNOTATION_DOCUMENT", AUTHOR="vocevt", DATE="1970-01-01T00:00:00Z", FORMAT="3.0")
    root.set("VERSION", "3.0")
    root.set("xmlns:xsi", "http://www.w3.org/2001/XMLSchema-instance")
    root.set("xsi:noNamespaceSchemaLocation", "http://www.mpi.nl/tools/elan/EAFv3.0.xsd")
    header = _add(root, "HEADER", MEDIA_FILE="", TIME_UNITS="milliseconds")
    if annotation.audio is not None:
        audio = annotation.audio.absolute()
        relative = Path(os.path.relpath(audio, path.absolute().parent)).as_posix()
        mime_type = _MIME_TYPES.get(audio.suffix.lower(), "audio/*")
        medium = _add(header, "MEDIA_DESCRIPTOR", MEDIA_URL=f"file://{audio.as_posix()}", MIME_TYPE=mime_type)
        medium.set("RELATIVE_MEDIA_URL", relative if relative.startswith("../") else f"./{relative}")
    n_annotations = _add_tiers(root, list(without_overlaps(annotation.tiers)))
    _add(header, "PROPERTY", NAME="lastUsedAnnotationId").text = str(n_annotations)
    _add(root, "LINGUISTIC_TYPE", LINGUISTIC_TYPE_ID="event", TIME_ALIGNABLE="true")
    indent(root, "    ")
    text = _NOT_XML.sub("\ufffd", tostring(root, encoding="unicode")).replace("\r", "&#13;")
    write_text(path, f'<?xml version="1.0" encoding="UTF-8"?>\n{text}\n')


def _add_tiers(root: "Element", tiers: list[Tier]) -> int:
    """Returns the number of annotations. ELAN expects the slots in order of time."""
    times_ms = [round(1000 * float(time)) for tier in tiers for span in tier.spans for time in span[:2]]
    time_order, slots = _add(root, "TIME_ORDER"), [""] * len(times_ms)
    for rank, index in enumerate(sorted(range(len(times_ms)), key=times_ms.__getitem__), 1):
        slots[index] = f"ts{rank}"
        _add(time_order, "TIME_SLOT", TIME_SLOT_ID=slots[index], TIME_VALUE=str(times_ms[index]))
    n_added = 0
    for tier in tiers:
        parent = _add(root, "TIER", LINGUISTIC_TYPE_REF="event", TIER_ID=tier.name)
        for span in tier.spans:
            ends = {"TIME_SLOT_REF1": slots[2 * n_added], "TIME_SLOT_REF2": slots[2 * n_added + 1]}
            n_added += 1
            entry = _add(
                _add(parent, "ANNOTATION"), "ALIGNABLE_ANNOTATION", ANNOTATION_ID=f"a{n_added}", **ends
            )
            _add(entry, "ANNOTATION_VALUE").text = span.label
    return n_added


def _add(parent: "Element", tag: str, **attributes: str) -> "Element":
    parent.append(child := parent.makeelement(tag, attributes))
    return child
