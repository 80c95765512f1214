"""ELAN's annotation files (EAF 2 and 3)."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import accumulate
from pathlib import Path, PurePath, PureWindowsPath
from typing import NamedTuple
from urllib.parse import unquote
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement
from xml.parsers import expat

from vocevt.annotations.tiers import Annotation, Span, Tier, split_channel, split_scores, without_overlaps
from vocevt.errors import InputError
from vocevt.store.atomic import write_text
from vocevt.text.files import read_text
from vocevt.text.strings import normalise, quote

LIMIT_DEPTH = 100
"""Of elements within elements, which ELAN nests five deep, and of references to references."""

MARK_PROPERTY = "vocevt.mark"
LAST_ID = "lastUsedAnnotationId"
_DATE = "1970-01-01T00:00:00Z"
"""Fixed, so that the same events give the same file."""
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_MIME_TYPES = {
    ".wav": "audio/x-wav",
    **dict.fromkeys((".mp4", ".m4v"), "video/mp4"),
    **dict.fromkeys((".mpg", ".mpeg"), "video/mpeg"),
    **dict.fromkeys((".mov", ".qt"), "video/quicktime"),
    **dict.fromkeys(
        (
            ".webm",
            ".mkv",
            ".avi",
            ".wmv",
            ".flv",
            ".ogv",
            ".3gp",
            ".3g2",
            ".asf",
            ".ts",
            ".mts",
            ".m2ts",
            ".mxf",
            ".vob",
        ),
        "video/*",
    ),
}
"""ELAN shows a picture only for a type that begins with "video". Any other file is "audio/*"."""


def read(path: Path, audio: Path | None = None) -> Annotation:
    """Read every tier in the times of `audio`, by adding the offset that the file gives that medium."""
    with explaining(path):
        root = parse(read_text(path))
        origin_ms, timing = find_origin_ms(root, path, audio or path), _Timing(root)
        tiers = [_read_tier(tier, timing, origin_ms) for tier in root.iter("TIER")]
        return Annotation(tiers, audio=audio, mark=_read_mark(root))


@contextmanager
def explaining(path: Path) -> Iterator[None]:
    """Turn what is wrong with the file into an InputError."""
    try:
        yield
        return
    except ElementTree.ParseError as error:
        cause = "invalid token" if "invalid token" in error.msg else expat.ErrorString(error.code)
        problem = f", line {error.position[0]}: it is not well-formed XML ({cause})"
    except _InvalidEafError as error:
        problem = f": {error}"
    raise InputError(f"{path}{problem}. Save the file again from ELAN.")


class _InvalidEafError(Exception):
    """Says what is wrong with a file. `explaining` adds the path and the advice."""


class _TreeWithoutDoctype(ElementTree.TreeBuilder):
    def doctype(self, *_: object) -> None:
        raise _InvalidEafError("it has a DOCTYPE, which EAF does not use: entities are never expanded")


def parse(text: str, *, with_comments: bool = False) -> Element:
    builder = _TreeWithoutDoctype(insert_comments=with_comments, insert_pis=with_comments)
    root = ElementTree.fromstring(text.lstrip(" \n"), ElementTree.XMLParser(target=builder))
    for element in root.iter():
        if isinstance(element.tag, str):  # which a comment's is not
            element.tag = element.tag.rpartition("}")[2]  # without any namespace
    if root.tag != "ANNOTATION_DOCUMENT":
        raise _InvalidEafError(f"it is not EAF: its root is {quote(root.tag)}")
    if text.count("<") > LIMIT_DEPTH and root.find("." + "/*" * LIMIT_DEPTH) is not None:
        raise _InvalidEafError(f"elements nest past the limit of {LIMIT_DEPTH}")
    for header in root.findall("HEADER"):
        if (unit := header.get("TIME_UNITS", "milliseconds")) != "milliseconds":
            raise _InvalidEafError(f"times count in {quote(unit)}, not milliseconds")
    return root


def _read_mark(root: Element) -> str:
    """Read the mark. It is "unmarked" in a file that release 0.2.0 wrote and ELAN, which adds a URN, never saved."""
    properties = {element.get("NAME"): element.text or "" for element in root.iter("PROPERTY")}
    is_as_written = (root.get("AUTHOR"), root.get("DATE")) == ("vocevt", _DATE) and "URN" not in properties
    return properties.get(MARK_PROPERTY, "unmarked" if is_as_written else "")


def _read_tier(tier: Element, timing: "_Timing", origin_ms: float) -> Tier:
    name, spans = tier.get("TIER_ID", ""), []
    for number, element in enumerate(_annotations(tier), 1):
        label = element.findtext("ANNOTATION_VALUE", "")
        # ELAN fills a dependent tier with empty references, which mark nothing.
        if label.strip() or element.tag == "ALIGNABLE_ANNOTATION":
            onset_ms, offset_ms, aligned = timing.times_ms(element)
            onset_s, offset_s = (onset_ms + origin_ms) / 1000, (offset_ms + origin_ms) / 1000
            place = f"tier {quote(name)}, annotation {number}"
            spans.append(Span(onset_s, offset_s, label, place=place, aligned=aligned))
    labelled = [span for span in spans if span.label.strip()]
    blanks = [span for span in spans if not span.label.strip()]
    return Tier(name, split_scores(labelled), split_channel(name)[1], tier.get("PARTICIPANT", ""), blanks)


def _annotations(parent: Element) -> list[Element]:
    return [element for element in parent.iter() if element.tag in ("ALIGNABLE_ANNOTATION", "REF_ANNOTATION")]


class _Timing:
    """Finds the times of annotations, which point to time slots or to a parent annotation."""

    def __init__(self, root: Element) -> None:
        self._slots_ms = {
            slot.get("TIME_SLOT_ID"): _milliseconds(value) if (value := slot.get("TIME_VALUE")) else None
            for slot in root.iter("TIME_SLOT")
        }
        self._by_id = {element.get("ANNOTATION_ID"): element for element in _annotations(root)}
        self._slot_times: dict[Element, tuple[float, float, bool]] = {}
        self._sharing_a_parent: set[Element] = set()
        for tier in root.iter("TIER"):
            self._align(list(tier.iter("ALIGNABLE_ANNOTATION")))
            parents = {element: element.get("ANNOTATION_REF") for element in tier.iter("REF_ANNOTATION")}
            n_children = Counter(parents.values())
            self._sharing_a_parent.update(child for child in parents if n_children[parents[child]] > 1)

    def _align(self, elements: list[Element]) -> None:
        """Time one tier. A slot without a time lies between the tier's nearest slots that have one."""
        ends_ms: list[float | None] = []
        for element in elements:
            try:
                ends_ms += [self._slots_ms[element.get(f"TIME_SLOT_REF{end}", "")] for end in (1, 2)]
            except KeyError:
                raise _invalid(element, "refers to a time slot that is missing") from None
        onsets_ms, offsets_ms = _carry_forward(ends_ms)[::2], _carry_forward(reversed(ends_ms))[::-1][1::2]
        for index, (element, onset_ms, offset_ms) in enumerate(
            zip(elements, onsets_ms, offsets_ms, strict=True)
        ):
            aligned = None not in ends_ms[2 * index : 2 * index + 2]
            self._slot_times[element] = onset_ms, offset_ms if aligned else max(onset_ms, offset_ms), aligned

    def times_ms(self, element: Element) -> tuple[float, float, bool]:
        """Return the onset, the offset, and whether they are exact.

        A reference has its parent's times. Where several divide one parent, those are only bounds.
        """
        ancestor, is_whole = element, True
        for _ in range(LIMIT_DEPTH + 1):
            if ancestor in self._slot_times:
                onset_ms, offset_ms, aligned = self._slot_times[ancestor]
                return onset_ms, offset_ms, aligned and is_whole
            if (parent := self._by_id.get(ancestor.get("ANNOTATION_REF", ""))) is None:
                raise _invalid(ancestor, "refers to another that is missing")
            ancestor, is_whole = parent, is_whole and ancestor not in self._sharing_a_parent
        raise _invalid(element, f"leads into a circle of references, or past the limit of {LIMIT_DEPTH}")


def _invalid(element: Element, problem: str) -> _InvalidEafError:
    return _InvalidEafError(f"the annotation {quote(element.get('ANNOTATION_ID', ''))} {problem}")


def _milliseconds(value: str) -> float:
    with suppress(ValueError):
        if abs(number := float(value)) < 1e15:
            return number
    raise _InvalidEafError(f"{quote(value)} is not a time in milliseconds")


def find_origin_ms(root: Element, path: Path, audio: Path) -> float:
    """Find the time offset of the medium that is most like `audio`: by name, by stem, or by being sound."""
    media = root.iter("MEDIA_DESCRIPTOR")
    origins_ms = {medium: _milliseconds(medium.get("TIME_ORIGIN") or "0") for medium in media}
    if not any(origins_ms.values()):
        return 0.0
    best = max(_likeness(medium, audio) for medium in origins_ms)
    candidates = {origins_ms[medium] for medium in origins_ms if _likeness(medium, audio) == best}
    if len(candidates) > 1:
        raise InputError(
            f"{path} links media with different time offsets, and their names do not tell which "
            f"is {audio.name}. In ELAN, link that file under its present name."
        )
    return candidates.pop()


def _likeness(medium: Element, audio: Path) -> tuple[bool, bool, bool]:
    linked = PureWindowsPath(normalise(unquote(medium.get("MEDIA_URL", ""))))  # takes either kind of slash
    is_sound = medium.get("MIME_TYPE", "").startswith("audio")
    return linked.name == normalise(audio.name), linked.stem == normalise(audio.stem), is_sound


def _carry_forward(times: Iterable[float | None]) -> list[float]:
    """Replace each None by the last time before it, or by 0."""
    return list(accumulate(times, lambda known, time: known if time is None else time, initial=0.0))[1:]


def write(path: Path, annotation: Annotation) -> None:
    root = Element(
        "ANNOTATION_DOCUMENT", AUTHOR="vocevt" if annotation.mark else "", DATE=_DATE, FORMAT="3.0"
    )
    root.set("VERSION", "3.0")
    root.set("xmlns:xsi", "http://www.w3.org/2001/XMLSchema-instance")
    root.set("xsi:noNamespaceSchemaLocation", "http://www.mpi.nl/tools/elan/EAFv3.0.xsd")
    header = SubElement(root, "HEADER", MEDIA_FILE="", TIME_UNITS="milliseconds")
    if annotation.audio is not None:
        audio, folder = (Path(os.path.abspath(place)) for place in (annotation.audio, path.parent))  # noqa: PTH100
        SubElement(header, "MEDIA_DESCRIPTOR", describe_medium(audio, folder))
    slots, tiers = build_tiers(list(without_overlaps(annotation.tiers)), "event", Numbering())
    SubElement(root, "TIME_ORDER").extend(slots)
    root.extend(tiers)
    SubElement(header, "PROPERTY", NAME=LAST_ID).text = str(len(slots) // 2)
    if annotation.mark:
        SubElement(header, "PROPERTY", NAME=MARK_PROPERTY).text = annotation.mark
    save(path, root)


def save(path: Path, root: Element, prolog: str = "") -> None:
    ElementTree.indent(root, "    ")
    text = _NOT_XML.sub("\ufffd", ElementTree.tostring(root, encoding="unicode")).replace("\r", "&#13;")
    write_text(path, f'<?xml version="1.0" encoding="UTF-8"?>\n{prolog}{text}\n')


def describe_medium(audio: PurePath, folder: PurePath) -> dict[str, str]:
    """Link the audio from a file in `folder`, as ELAN does: without escapes. Both paths are absolute."""
    location = audio.as_posix()
    is_on_a_server = location.startswith("//")
    attributes = {
        "MEDIA_URL": f"file:{location}" if is_on_a_server else f"file:///{location.removeprefix('/')}",
        "MIME_TYPE": _MIME_TYPES.get(audio.suffix.lower(), "audio/*"),
    }
    for n_up, ancestor in enumerate((folder, *folder.parents)):
        if audio.is_relative_to(ancestor):  # which it never is on another drive
            way_up = "../" * n_up or "./"
            return attributes | {"RELATIVE_MEDIA_URL": way_up + audio.relative_to(ancestor).as_posix()}
    return attributes


class Numbering(NamedTuple):
    """The highest numbers that a file's IDs have so far."""

    slot: int = 0
    annotation: int = 0


def build_tiers(
    tiers: Sequence[Tier], kind: str, after: Numbering, origin_ms: float = 0.0
) -> tuple[list[Element], list[Element]]:
    """Build the time slots, which ELAN expects in order, and the tiers followed by their linguistic type."""
    times_s = (time for tier in tiers for span in tier.spans for time in span[:2])
    times_ms = [round(1000 * float(time) - origin_ms) for time in times_s]
    slots, ids = [], [""] * len(times_ms)
    for rank, index in enumerate(sorted(range(len(times_ms)), key=times_ms.__getitem__), after.slot + 1):
        ids[index] = f"ts{rank}"
        slots.append(Element("TIME_SLOT", TIME_SLOT_ID=ids[index], TIME_VALUE=str(times_ms[index])))
    elements, n_added = [], 0
    for tier in tiers:
        elements.append(Element("TIER", LINGUISTIC_TYPE_REF=kind, TIER_ID=tier.name))
        for span in tier.spans:
            entry = SubElement(SubElement(elements[-1], "ANNOTATION"), "ALIGNABLE_ANNOTATION")
            entry.set("ANNOTATION_ID", f"a{after.annotation + n_added + 1}")
            entry.set("TIME_SLOT_REF1", ids[2 * n_added])
            entry.set("TIME_SLOT_REF2", ids[2 * n_added + 1])
            SubElement(entry, "ANNOTATION_VALUE").text = span.label
            n_added += 1
    return slots, [*elements, Element("LINGUISTIC_TYPE", LINGUISTIC_TYPE_ID=kind, TIME_ALIGNABLE="true")]
