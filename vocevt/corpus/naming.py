"""Which of a corpus's recordings a name from elsewhere means. `detect` leaves off the folders that it can."""

from collections.abc import Collection, Iterable
from pathlib import Path

from vocevt.corpus.files import recording_name
from vocevt.text.strings import normalise


def match_names(
    names: Collection[str], recordings: Iterable[tuple[str, Path | None, int | None]]
) -> dict[str, str]:
    """Map each name that means just one recording to the corpus's name for it.

    `recordings` has each one's name, audio and channel from 0. A name means the recording of that name, or else
    the one whose name or audio's path ends with it, with or without " ch2" for its channel.
    """
    exact, by_ending = {}, dict[str, set[str]]()
    for name, audio, channel in recordings:
        if name in names:
            exact[name] = name
        paths = [name]
        if audio:
            path = recording_name(audio.as_posix())
            paths += [path] if channel is None else [path, f"{path} ch{channel + 1}"]
        for parts in (normalise(path).split("/") for path in paths):
            for first in range(len(parts)):
                by_ending.setdefault("/".join(parts[first:]), set()).add(name)
    claims: dict[str, list[str]] = {}
    for name in names:
        fitting = by_ending.get(normalise(name), set())
        if name not in exact and len(fitting) == 1 and (found := min(fitting)) not in exact:
            claims.setdefault(found, []).append(name)
    return exact | {claimants[0]: found for found, claimants in claims.items() if len(claimants) == 1}
