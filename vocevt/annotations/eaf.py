"""ELAN's annotation files (EAF 2 and 3)."""

import os
import re
from collections import Counter
from collections.abc import Iterable
from functools import cached_property
from itertools import accumulate
from pathlib import Path, PureWindowsPath
from typing import TYPE_CHECKING, TypeAlias
from urllib.parse import unquote

from vocevt.annotations.tiers import Annotation, Tier, new_span, without_overlaps
from vocevt.errors import InputError
from vocevt.store.atomic import write_text
from vocevt.text.files import read_text
from vocevt.text.strings import normalise, quote

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element

    from turbohtml import Element as Node

LIMIT_DEPTH = 100
"""Of elements within elements, which ELAN nests five deep, and of references to references."""

_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_CDATA = re.compile(r"<!\[CDATA\[(.*?)(?:\]\]>|\Z)", re.DOTALL)
_MIME_TYPES = {".wav": "audio/x-wav", ".mp4": "video/mp4", ".webm": "video/*"}


_Times: TypeAlias = tuple[float, float, bool]
"""Onset and offset in milliseconds, and whether they are an annotation's own and not only bounds."""


def read(path: Path, audio: Path | None = None) -> Annotation:
    """Times are those of `audio`: the offset that the file gives that medium is added."""
    document = _Document(path)
    origin_ms, tiers = document.origin_ms(audio or path), []
    for tier, elements, times in document.tiers:
        name, spans = tier.attr("TIER_ID") or "", []
        place = f"tier {quote(name)}, annotation"
        for number, element in enumerate(elements, 1):
            value = element.find("ANNOTATION_VALUE")
            if value is not None and (label := value.text) and not label.isspace():
                onset_ms, offset_ms, aligned = times[number - 1] or document.inherit(element)
                onset_s, offset_s = (onset_ms + origin_ms) / 1000, (offset_ms + origin_ms) / 1000
                spans.append(new_span((onset_s, offset_s, label, None, f"{place} {number}", aligned)))
        tiers.append(Tier(name, spans, None, tier.attr("PARTICIPANT") or ""))
    return Annotation(tiers, 0.0, audio)


class _Document:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._root = root = self._parse(read_text(path).lstrip(" \n"))
        self._slots_ms = {
            slot.attr("TIME_SLOT_ID"): self._milliseconds(value)
            if (value := slot.attr("TIME_VALUE"))
            else None
            for slot in root.select("TIME_SLOT")
        }
        self.tiers: list[tuple[Node, list[Node], list[_Times | None]]] = []
        """Each with its annotations, and their times unless they are references."""
        for tier in root.select("TIER"):
            elements = tier.select("ALIGNABLE_ANNOTATION, REF_ANNOTATION")
            self.tiers.append((tier, elements, self._align(elements)))

    def _parse(self, text: str) -> "Node":
        import turbohtml

        if "<!DOCTYPE" in text[: text.find("<ANNOTATION_DOCUMENT")]:
            raise self._problem("it has a DOCTYPE, which EAF does not use: entities are never expanded")
        if "<![CDATA[" in text:  # which `Element.text` would leave out
            text = _CDATA.sub(lambda section: turbohtml.escape(section[1]), text)
        try:
            root = turbohtml.parse_xml(text).root
        except turbohtml.HTMLParseError as error:
            cause = error.error.code.removeprefix("xml-").replace("-", " ")
            raise self._problem(
                f"it is not well-formed XML ({cause})", f", line {error.error.line}"
            ) from None
        assert root is not None
        if root.tag != "ANNOTATION_DOCUMENT":
            raise self._problem(f"it is not EAF: its root is {quote(root.tag)}")
        if text.count("<") > LIMIT_DEPTH and root.xpath("/*" * (LIMIT_DEPTH + 1)):
            raise self._problem(f"elements nest past the limit of {LIMIT_DEPTH}")
        header = root.find("HEADER")
        if header is not None and (unit := header.attr("TIME_UNITS")) not in (None, "milliseconds"):
            raise self._problem(f"times count in {quote(unit or '')}, not milliseconds")
        return root

    def _problem(self, found: str, where: str = "") -> InputError:
        return InputError(f"{self._path}{where}: {found}. Save the file again from ELAN.")

    def _problem_with(self, element: "Node", found: str) -> InputError:
        return self._problem(f"the annotation {quote(element.attr('ANNOTATION_ID') or '')} {found}")

    def _milliseconds(self, value: str) -> float:
        try:
            if -1e15 < (number := float(value)) < 1e15:
                return number
        except ValueError:
            pass
        raise self._problem(f"{quote(value)} is no time in milliseconds")

    def origin_ms(self, audio: Path) -> float:
        """The offset of the medium that is most like `audio`: by name, by stem, or by being sound."""
        media = self._root.select("MEDIA_DESCRIPTOR")
        origins = [self._milliseconds(medium.attr("TIME_ORIGIN") or "0") for medium in media]
        if len(set(origins)) > 1:
            likenesses = [_likeness(medium, audio) for medium in media]
            best = max(likenesses)
            origins = [own for own, likeness in zip(origins, likenesses, strict=True) if likeness == best]
            if len(set(origins)) > 1:
                raise InputError(
                    f"{self._path} links media with different time offsets, and their names do not tell which "
                    f"is {audio.name}. In ELAN, link that file under its present name."
                )
        return origins[0] if origins else 0.0

    def _align(self, elements: list["Node"]) -> list[_Times | None]:
        """Time one tier. A slot without a time lies between the tier's nearest slots that have one."""
        slots_ms = self._slots_ms
        ends_ms: list[float | None] = []
        times: list[_Times | None] = []
        for element in elements:
            onset_ms = offset_ms = None
            if element.tag != "REF_ANNOTATION":
                try:
                    onset_ms = slots_ms[element.attr("TIME_SLOT_REF1") or ""]
                    offset_ms = slots_ms[element.attr("TIME_SLOT_REF2") or ""]
                except KeyError:
                    raise self._problem_with(element, "refers to a time slot that is missing") from None
            ends_ms += onset_ms, offset_ms
            times.append(None if onset_ms is None or offset_ms is None else (onset_ms, offset_ms, True))
        if None in times:
            earliest, latest = _carry_forward(ends_ms)[::2], _carry_forward(reversed(ends_ms))[-2::-2]
            for at, element in enumerate(elements):
                if times[at] is None and element.tag != "REF_ANNOTATION":
                    times[at] = earliest[at], max(earliest[at], latest[at]), False
        return times

    @cached_property
    def _by_id(self) -> dict[str | None, tuple["Node", _Times | None, bool]]:
        """Each annotation, its times, and whether others of its tier have the same parent."""
        found = {}
        for _, elements, times in self.tiers:
            n_children = Counter(element.attr("ANNOTATION_REF") for element in elements)
            for element, own in zip(elements, times, strict=True):
                found[element.attr("ANNOTATION_ID")] = (
                    element,
                    own,
                    n_children[element.attr("ANNOTATION_REF")] > 1,
                )
        return found

    def inherit(self, element: "Node") -> _Times:
        """A reference has its parent's times. Where several divide one parent, those are only bounds."""
        at, whole = element, not self._by_id[element.attr("ANNOTATION_ID")][2]
        for _ in range(LIMIT_DEPTH):
            if (parent := self._by_id.get(at.attr("ANNOTATION_REF") or "")) is None:
                raise self._problem_with(at, "refers to another that is missing")
            at, times, shares_parent = parent
            if times is not None:
                return times[0], times[1], whole and times[2]
            whole = whole and not shares_parent
        raise self._problem_with(
            element, f"leads into a circle of references, or past the limit of {LIMIT_DEPTH}"
        )


def _likeness(medium: "Node", audio: Path) -> tuple[bool, bool, bool]:
    url, mime_type = medium.attr("MEDIA_URL") or "", medium.attr("MIME_TYPE") or ""
    linked = PureWindowsPath(normalise(unquote(url)))  # splits at slashes of either kind
    return (
        linked.name == normalise(audio.name),
        linked.stem == normalise(audio.stem),
        mime_type.startswith("audio"),
    )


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
