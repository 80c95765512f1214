"""The mark by which vocevt knows its own unedited detections, wherever they lie.

The mark is a check number computed from the events, so any change to them voids it. It travels inside the file,
in a place that other programs keep when they save it:

| Format | Place |
|---|---|
| EAF, JSON | A field of its own |
| CSV, RTTM | The 5th to 8th decimals of each score |
| TextGrid, Audacity | The 8th to 11th decimals of the first event's onset, or else of the grid's length |

Where a file has no room for it (a table without rows), or is from release 0.2.0, its receipt is asked.
"""

import re
from collections.abc import Sequence
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

from vocevt.annotations.tiers import Annotation, Span, Tier
from vocevt.store.keys import digest_file, key_of
from vocevt.store.receipts import has_old_receipt, read_receipt
from vocevt.text.files import read_text

MARK_VERSION = 1

_N_CHECKS = 4999
"""Check numbers run from 1 to this, which is too little to change a value once it is rounded again."""
_SCORE_DECIMALS, _TIME_DECIMALS = 4, 7
"""Those that carry the value. The next four carry the check number."""
_IN_SCORES = (".csv", ".rttm")
_IN_TIMES = (".textgrid", ".txt")
_TIERED = (".textgrid", ".eaf")
_HEADER = re.compile(r"onset,offset,label,score(,channel)?$", re.MULTILINE)
_MOST_TIERS = 64
"""Only so many tiers are tried as the first and last of the detections, so that the search stays quick."""


class Unedited(NamedTuple):
    tiers: tuple[int, ...]
    """The indices of the tiers that are vocevt's detections."""
    is_certain: bool = True
    """False if vocevt wrote the file without a mark, so that a correction may have left no trace."""


def marked(annotation: Annotation, suffix: str) -> Annotation:
    """Copy the detections with the mark that suits the format with this suffix."""
    suffix = suffix.lower()
    check = _check(annotation.tiers, suffix)
    tiers = [
        tier._replace(spans=[_with_score(span, check if suffix in _IN_SCORES else 0) for span in tier.spans])
        for tier in annotation.tiers
    ]
    duration_s = annotation.duration_s
    if suffix in _IN_TIMES:
        extra_s = check * 10.0 ** -(_TIME_DECIMALS + 4)
        if first := _first_span(tiers):
            moved = first._replace(onset_s=first.onset_s + extra_s)
            tiers = [
                tier._replace(spans=[moved if span is first else span for span in tier.spans])
                for tier in tiers
            ]
        else:
            duration_s = (duration_s or 0.01) + extra_s  # a grid needs a length
    return annotation._replace(tiers=tiers, duration_s=duration_s, mark=_field(check))


def recognise(path: Path, annotation: Annotation) -> Unedited | None:
    """Find the tiers that are unedited detections, given all that was read from `path`. None if there are none."""
    suffix, tiers = path.suffix.lower(), annotation.tiers
    if found := _find_marked(annotation, suffix):
        return Unedited(tuple(sorted(found)))
    receipt = read_receipt(path)
    if (receipt and receipt.digest == digest_file(path)) or has_old_receipt(path):
        return Unedited(tuple(_added_tiers(tiers) if suffix in _TIERED else range(len(tiers))))
    if not receipt and _may_be_unmarked(path, annotation):
        return Unedited(tuple(range(len(tiers))), is_certain=False)
    return None


def _check(tiers: Sequence[Tier], suffix: str) -> int:
    """Compute the check number. Tiers may be renamed, and all times shifted, without changing it."""
    first = _first_span(tiers)
    origin_s = first.onset_s if first else 0.0

    def describe(span: Span) -> tuple[int, int, str]:
        return (
            round(1000 * (span.onset_s - origin_s)),
            round(1000 * (span.offset_s - origin_s)),
            _bare(span.label),
        )

    groups = [tier.spans for tier in tiers] if suffix in _TIERED else [_spans(tiers)]
    return 1 + int(key_of(MARK_VERSION, [sorted(map(describe, spans)) for spans in groups]), 16) % _N_CHECKS


def _spans(tiers: Sequence[Tier]) -> list[Span]:
    return [span for tier in tiers for span in tier.spans]


def _bare(name: str) -> str:
    """Reduce a label or a tier's name to its class's letters and digits, which every format keeps."""
    return re.sub(r"( ch\d+)?( \(\d+\))?$|\W", "", name)


def _field(check: int) -> str:
    return f"{MARK_VERSION}:{check}"


def _first_span(tiers: Sequence[Tier]) -> Span | None:
    return min(
        _spans(tiers),
        key=lambda span: (round(span.onset_s, 3), round(span.offset_s, 3), span.label),
        default=None,
    )


def _with_score(span: Span, check: int) -> Span:
    """Round the score, and move it by the check number towards 0.5, so that it stays between 0 and 1."""
    if span.score is None:
        return span
    score = round(span.score, _SCORE_DECIMALS)
    step = check * 10.0 ** -(_SCORE_DECIMALS + 4)
    return span._replace(score=score - step if score >= 0.5 else score + step)


def _hidden_in(number: float, n_decimals: int) -> int:
    return round(abs(number - round(number, n_decimals)) * 10.0 ** (n_decimals + 4))


def _find_marked(annotation: Annotation, suffix: str) -> set[int]:
    """Find the tiers whose events fit a mark. Users' tiers, or other detections, may lie before and after them."""
    tiers = annotation.tiers
    if suffix not in _TIERED:
        return set(range(len(tiers))) if is_marked(annotation, suffix) else set()
    found: set[int] = set()
    fitting = [index for index, tier in enumerate(tiers) if _looks_detected(tier)][-_MOST_TIERS:]
    for first, last in [*combinations(fitting, 2), *zip(fitting, fitting, strict=True)]:
        run = set(range(first, last + 1))
        is_open = run <= set(fitting) - found
        if is_open and is_marked(annotation._replace(tiers=tiers[first : last + 1]), suffix):
            found |= run
    return found


def is_marked(annotation: Annotation, suffix: str) -> bool:
    """Whether all of the tiers are just the events that the mark was made for. `suffix` is in lower case."""
    spans = _spans(annotation.tiers)
    if not all(map(_is_on_frames, spans)):
        return False
    if suffix in _IN_TIMES:
        first = _first_span(annotation.tiers)  # its duration shows the digits even on a grid that is shifted
        hidden = _hidden_in(
            first.offset_s - first.onset_s if first else annotation.duration_s, _TIME_DECIMALS
        )
        return hidden > 0 and hidden == _check(annotation.tiers, suffix)
    if annotation.mark:
        return _field(_check(annotation.tiers, suffix)) in annotation.mark.split()
    return _in_scores(spans) == {_check(annotation.tiers, suffix)}


def _in_scores(spans: Sequence[Span]) -> set[int | None]:
    return {None if span.score is None else _hidden_in(span.score, _SCORE_DECIMALS) for span in spans}


def _is_on_frames(span: Span) -> bool:
    """Whether it lasts a whole number of 10 ms frames, as detections do and spans drawn by hand do not."""
    duration_s = span.offset_s - span.onset_s
    return abs(duration_s - round(duration_s, 2)) < 1e-6


def _looks_detected(tier: Tier) -> bool:
    return len({span.label for span in tier.spans}) <= 1 and all(map(_is_on_frames, tier.spans))


def _added_tiers(tiers: Sequence[Tier]) -> range:
    """Find the detections at the end of an untouched file, where `--add-tiers` puts a tier for each class."""
    first, names = len(tiers), set()
    for tier in reversed(tiers):
        name = re.sub(r" \(\d+\)$", "", tier.name)
        is_named_for_class = all(_bare(span.label) == _bare(name) for span in tier.spans)
        if name in names or not (is_named_for_class and _looks_detected(tier)):
            break
        names.add(name)
        first -= 1
    return range(first, len(tiers))


def _may_be_unmarked(path: Path, annotation: Annotation) -> bool:
    """Whether the file is just as vocevt writes one without a mark."""
    if annotation.mark != "unmarked" and path.suffix.lower() not in (".csv", ".json", ".srt", ".vtt"):
        return False
    spans = _spans(annotation.tiers)
    if not all(map(_is_on_frames, spans)):
        return False
    if path.suffix.lower() == ".csv":
        return _in_scores(spans) <= {0} and bool(_HEADER.match(read_text(path)))
    if path.suffix.lower() == ".json":
        return not annotation.mark and _in_scores(spans) <= {0}
    return True
