"""Formats of the field that vocevt knows and does not read, and what to do about each."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from vocevt.errors import InputError
from vocevt.text.strings import list_some


class _Format(NamedTuple):
    name: str
    files: str
    """A regular expression for their names."""
    why: str


_ALIGN = "Give each event an interval of its own, in Praat or ELAN or with a forced aligner."
_FORMATS = (
    _Format(
        "CHAT transcripts",
        r".*\.cha",
        f"They give times to whole utterances, and none to the &=laughs and &-uh within. {_ALIGN}",
    ),
    _Format(
        "STM transcripts", r".*\.stm", "They give times to whole utterances. Align the words into a CTM file."
    ),
    _Format("Transcriber files", r".*\.trs", f"Their events are points within an utterance. {_ALIGN}"),
    _Format(
        "ICSI's original transcripts",
        r".*\.mrt",
        "They give no times to words. Add the NXT release of the annotations to this folder.",
    ),
    _Format(
        "Switchboard's NXT terminals",
        r".*\.terminals\.xml",
        "Only AMI's and ICSI's NXT layouts are read. Write the words and their times as a CTM file.",
    ),
    _Format(
        "EXMARaLDA or FOLKER transcripts",
        r".*\.(exb|flk|fln)",
        "They are not read as they are. Export them as TextGrid or ELAN files.",
    ),
    _Format(
        "subtitles",
        r".*\.(srt|vtt)",
        f"Their times say when a text is shown, and not when a sound lasts. {_ALIGN}",
    ),
    _Format(
        "lhotse's cuts",
        r".*cuts.*\.jsonl?(\.gz)?",
        "Cuts may be mixed, padded or changed in speed. Use the manifests of recordings and supervisions, which "
        "`lhotse cut decompose` writes.",
    ),
    _Format(
        "a Kaldi data directory",
        r"wav\.scp",
        "It gives times to whole utterances. Align the words into a CTM file with the recordings' times.",
    ),
)


def refuse_unusable(folder: Path, paths: Iterable[Path]) -> None:
    """Raise an InputError if any of the files is in a known format, saying what was seen and why it is not read."""
    names = [path.name for path in paths]
    problems = [
        f"{folder} holds {known.name} ({list_some(seen, 2)}). {known.why}"
        for known in _FORMATS
        if (seen := [name for name in names if re.fullmatch(known.files, name, re.IGNORECASE)])
    ]
    if problems:
        raise InputError(problems)
