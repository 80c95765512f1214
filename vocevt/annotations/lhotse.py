"""lhotse's manifests of recordings and supervisions: JSON Lines or a JSON list, gzipped or not."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, NamedTuple, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from vocevt.errors import InputError
from vocevt.text.files import read_text

LIMIT_BYTES = 500_000_000
"""Unpacked: about a thousand hours of aligned words."""

_Seconds = Annotated[float, Field(allow_inf_nan=False)]
_Duration = Annotated[_Seconds, Field(ge=0)]
_Channels = Annotated[
    tuple[Annotated[int, Field(ge=0)], ...],
    BeforeValidator(lambda channels: channels if isinstance(channels, list) else [channels]),
    Field(min_length=1),
]


class _Record(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)


class Source(_Record):
    type: str
    """Only a `file` is ever opened. lhotse also has `command`, `url`, `memory` and `shar`."""
    channels: _Channels
    """The recording's numbers for its channels."""
    source: str


class Transform(_Record):
    name: str


class Recording(_Record):
    id: str = Field(min_length=1)
    sources: list[Source] = Field(min_length=1)
    duration: _Duration
    transforms: list[Transform] | None = None


class Aligned(NamedTuple):
    symbol: str
    start: _Seconds
    """From the start of the recording."""
    duration: _Duration
    score: float | None = None


class Supervision(_Record):
    recording_id: str
    start: _Seconds
    duration: _Duration
    channel: _Channels = (0,)
    text: str | None = None
    speaker: str | None = None
    alignment: dict[str, list[Aligned]] | None = None


_Kind = TypeVar("_Kind", Recording, Supervision)


def read_manifest(path: Path, kind: type[_Kind]) -> Iterator[tuple[str, _Kind]]:
    """Yield each record with its place in the file, such as "line 7"."""
    text = read_text(path, LIMIT_BYTES)
    if not text or text.isspace():
        raise InputError(f"{path} is empty. Write the manifest again, or remove it.")
    for place, fields in _parse(text, path):
        try:
            yield place, kind.model_validate(fields)
        except ValidationError as error:
            first = error.errors()[0]
            field = ".".join(map(str, first["loc"])) or "the whole"
            raise InputError(
                f"{path}, {place}: it is no {kind.__name__.lower()} of lhotse ({field}: {first['msg'].lower()}). "
                "Correct it, or write the manifest again."
            ) from None


def _parse(text: str, path: Path) -> Iterator[tuple[str, Any]]:
    if ".jsonl" not in path.name and text.lstrip().startswith("["):
        yield from ((f"item {number}", item) for number, item in enumerate(_loads(text, path, 1), 1))
        return
    for number, line in enumerate(text.split("\n"), 1):
        if line.strip():
            yield f"line {number}", _loads(line, path, number)


def _loads(text: str, path: Path, first_line: int) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        line, cause = first_line + error.lineno - 1, error.msg
    except (RecursionError, ValueError):
        line, cause = first_line, "it is nested too deeply, or a number is too long"
    raise InputError(f"{path}, line {line}: it is not valid JSON ({cause}). Give each record one line.")
