"""A copy of a user's EAF file with tiers added. All that the file holds is kept, whether vocevt reads it or not."""

import math
import os
import posixpath
import re
from collections.abc import Iterable
from itertools import chain, count
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement

from vocevt.annotations import eaf
from vocevt.annotations.tiers import Annotation, without_overlaps
from vocevt.errors import InputError
from vocevt.text.files import read_text

_PROLOG = re.compile(r"(?:\s*<\?xml\s.*?\?>)?((?:\s*(?:<\?.*?\?>|<!--.*?-->))*)", re.DOTALL)
"""Its group is what stands between the declaration and the root, and so is not in the tree."""
_RELATIVE_LINKS = ("RELATIVE_MEDIA_URL", "RELATIVE_LINK_URL")


def fit(original: Path, annotation: Annotation) -> Annotation:
    """Cut the events to the file's timeline, which a media offset lets begin within the audio."""
    with eaf.explaining(original):
        origin_ms = eaf.find_origin_ms(eaf.parse(read_text(original)), original, annotation.audio or original)
    first_s = math.ceil(origin_ms / 10) / 100  # on a frame, as all detections are
    tiers = []
    for tier in annotation.tiers:
        spans = (span._replace(onset_s=max(span.onset_s, first_s)) for span in tier.spans)
        tiers.append(tier._replace(spans=[span for span in spans if span.offset_s > first_s]))
    return annotation._replace(tiers=tiers)


def add_tiers(original: Path, target: Path, annotation: Annotation) -> None:
    """Write a copy of the user's file with the annotation's tiers below theirs. They must `fit` it."""
    if target.exists() and target.samefile(original):
        raise InputError(f"The copy of {original} would replace it. Choose another folder for the output.")
    text = read_text(original)
    with eaf.explaining(original):
        root = eaf.parse(text, with_comments=True)
        origin_ms = eaf.find_origin_ms(root, original, annotation.audio or original)
    header, time_order = _child(root, "HEADER", 0), _child(root, "TIME_ORDER", len(root))
    last_used = _property(header, eaf.LAST_ID)
    last_id = _highest([last_used.text or "", *_values(root, "ANNOTATION_ID")])
    types = set(_values(root, "LINGUISTIC_TYPE_ID"))
    kind = next(name for name in chain(["event"], (f"event {n}" for n in count(2))) if name not in types)
    tiers = list(without_overlaps(annotation.tiers, _values(root, "TIER_ID")))
    numbering = eaf.Numbering(_highest(_values(root, "TIME_SLOT_ID")), last_id)
    slots, elements = eaf.build_tiers(tiers, kind, numbering, origin_ms)
    time_order.extend(slots)
    after = max(index for index, child in enumerate(root) if child.tag in ("TIME_ORDER", "TIER")) + 1
    root[after:after] = elements
    last_used.text = str(last_id + sum(len(tier.spans) for tier in tiers))
    if annotation.mark:
        mark = _property(header, eaf.MARK_PROPERTY)
        mark.text = f"{mark.text or ''} {annotation.mark}".strip()  # earlier detections stay known as such
    _relink(header, original.parent, target.parent)
    prolog = _PROLOG.match(text)
    eaf.save(target, root, f"{prolog[1].strip()}\n".lstrip() if prolog else "")


def _values(root: Element, attribute: str) -> list[str]:
    return [element.attrib[attribute] for element in root.iter() if attribute in element.attrib]


def _highest(ids: Iterable[str]) -> int:
    """Find the highest number in IDs such as `a12`."""
    return max((int(digits) for one in ids for digits in re.findall(r"[0-9]{1,18}", one)), default=0)


def _child(root: Element, tag: str, index: int) -> Element:
    """Find the element, or insert it at `index`."""
    if (child := root.find(tag)) is None:
        root.insert(index, child := Element(tag))
    return child


def _property(header: Element, name: str) -> Element:
    found = header.find(f"PROPERTY[@NAME='{name}']")
    return SubElement(header, "PROPERTY", NAME=name) if found is None else found


def _relink(header: Element, old_folder: Path, new_folder: Path) -> None:
    """Make the relative links to media lead to the same files from the copy's folder."""
    if old_folder.absolute().anchor != new_folder.absolute().anchor:  # another drive, to which none leads
        return
    way_back = Path(os.path.relpath(old_folder, new_folder)).as_posix()
    for element in header:
        for attribute in _RELATIVE_LINKS:
            if link := element.get(attribute):
                moved = posixpath.normpath(f"{way_back}/{link.removeprefix('file:')}")
                element.set(attribute, moved if moved.startswith("../") else f"./{moved}")
