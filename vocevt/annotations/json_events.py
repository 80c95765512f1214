"""Events as JSON, for programs."""

import json
import math
from pathlib import Path
from typing import Any, TypeGuard

from vocevt.annotations.table import EventRow, event_records, group_into_tiers
from vocevt.annotations.tiers import TIER, Annotation, Span, Tier, exact
from vocevt.errors import InputError
from vocevt.store.atomic import write_text
from vocevt.text.files import read_text

FORMAT_VERSION = 1


def read(path: Path, audio: Path | None = None) -> Annotation:
    """Read what `write` wrote, edited or not."""
    try:
        document = json.loads(read_text(path), parse_int=float)
    except json.JSONDecodeError as error:
        raise InputError(f"{path}, line {error.lineno}: it is not valid JSON ({error.msg}).") from None
    except RecursionError:
        document = None
    if not isinstance(document, dict) or not isinstance(document.get("events"), list):
        raise InputError(f'{path} has no list "events". Write it as `vocevt detect --format json` does.')
    if document.get("format_version", FORMAT_VERSION) != FORMAT_VERSION:
        raise InputError(f"{path} has another format_version than {FORMAT_VERSION}. Upgrade vocevt.")
    rows = [_read_event(event, number, path) for number, event in enumerate(document["events"], 1)]
    mark = str(document.get("mark", ""))
    duration_s = document["duration"] if _is_number(document.get("duration")) else 0.0
    return Annotation(group_into_tiers(rows) or [Tier(TIER, [])], duration_s, audio, mark=mark)


def _read_event(event: Any, number: int, path: Path) -> EventRow:
    fields = event if isinstance(event, dict) else {}
    onset_s, offset_s, label, channel = (fields.get(key) for key in ("onset", "offset", "label", "channel"))
    if not (_is_number(onset_s) and _is_number(offset_s) and isinstance(label, str)):
        raise InputError(
            f'{path}, event {number}: it needs an "onset" and "offset" in seconds, and a "label".'
        )
    if channel is not None and not (_is_number(channel) and channel >= 1 and channel.is_integer()):
        raise InputError(f'{path}, event {number}: its "channel" must be a whole number from 1.')
    score = fields["score"] if _is_number(fields.get("score")) else None
    span = Span(onset_s, offset_s, label, score, f"event {number}")
    return EventRow(number, "", "", "", span, channel=None if channel is None else int(channel))


def _is_number(value: object) -> TypeGuard[float]:
    return isinstance(value, float) and math.isfinite(value)


def write(path: Path, annotation: Annotation) -> None:
    document = {
        "format_version": FORMAT_VERSION,
        "audio": None if annotation.audio is None else str(annotation.audio),
        "duration": exact(annotation.duration_s),
        "events": event_records(annotation),
    }
    if annotation.mark:
        document["mark"] = annotation.mark
    write_text(path, json.dumps(document, indent=1) + "\n")
