"""Files whose names show that they are sides of one conversation, such as `sw02001-A` and `sw02001-B`."""

import re
from collections.abc import Sequence

from vocevt.corpus.entries import CorpusEntry

_SIDE = re.compile(
    r"(.+)[-_. /](a|b|l|r|left|right|caller|callee|agent|(?:ch|chan|channel|headset|lapel)[-_ ]?\d+|chan[a-f])",
    re.IGNORECASE,
)


def group_sides(entries: Sequence[CorpusEntry]) -> None:
    """Give one group to entries whose names differ only in the side, unless the endings stand for the speakers."""
    sides = [
        (entry, match) for entry in entries if not entry.group and (match := _SIDE.fullmatch(entry.name))
    ]
    speakers: dict[str, set[str]] = {}
    members: dict[str, list[CorpusEntry]] = {}
    for entry, match in sides:
        speakers.setdefault(match[2].casefold(), set()).add(entry.speaker)
        members.setdefault(match[1], []).append(entry)
    if all(len(found) == 1 for found in speakers.values()):
        return
    for conversation, together in members.items():
        if len(together) > 1:
            for entry in together:
                entry.group = conversation
