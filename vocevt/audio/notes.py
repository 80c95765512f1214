"""Telling users of audio in a folder that was not read."""

import re
from collections.abc import Iterable
from pathlib import Path

_OTHER_MEDIA = re.compile(r"\.(aax?|ape|ds[s2]|dv|gsm|m4p|mpc|msv|pcm|ra|raw|rm|shn|tta|vo[cx]|wv[12])")
_MEDIA_HEAD = re.compile(
    rb"RIFF....(WAVE|AVI )|FORM....AIF|....ftyp(?!hei|avif|mif1)|OggS|fLaC|ID3[\2-\4]|NIST_1A|\x1aE\xdf\xa3",
    re.DOTALL,
)
_N_NAMED = 5


def skipped_note(others: Iterable[Path]) -> str | None:
    """Name the media among the files that a search of a folder passed over. None if there are none."""
    if not (media := [str(path) for path in others if _is_media(path)]):
        return None
    more = f" and {len(media) - _N_NAMED} more" if len(media) > _N_NAMED else ""
    return (
        f"Skipped for an unusual extension, though it seems to be audio or video: {', '.join(media[:_N_NAMED])}"
        f"{more}. Give each its format's usual extension, or convert it to WAV."
    )


def _is_media(path: Path) -> bool:
    if _OTHER_MEDIA.fullmatch(path.suffix.lower()):
        return True
    try:
        if not path.is_file():
            return False
        with path.open("rb") as file:
            return bool(_MEDIA_HEAD.match(file.read(12)))
    except OSError:
        return False
