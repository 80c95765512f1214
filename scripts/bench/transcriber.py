"""The starter's peer: faster-whisper small, prompted so that it writes down fillers.

python -m scripts.bench.transcriber MODEL AUDIO OUT writes a table of fillers for each file, as `detect` does.
"""

import re
import sys
from pathlib import Path

import pandas as pd

from vocevt import audio

_PROMPT = "Um, so, uh, I was like, um, you know, uh, thinking that, umm, we could, uh, maybe... Uh, yeah."
_FILLER = re.compile(r"\W*(u+h+|u+h*m+|e+r+m*)\W*", re.IGNORECASE)
_WIDENING_S = 0.1
"""Whisper's word times are rough, and it scores better with this added to each side."""


def convert(folder: Path) -> None:
    """Write Whisper small in faster-whisper's format, unless it is there."""
    from ctranslate2.converters import TransformersConverter

    if not folder.exists():
        converter = TransformersConverter("openai/whisper-small", copy_files=["tokenizer.json"])
        converter.convert(str(folder), quantization="int8")


def main(model_folder: Path, recordings: Path, out: Path) -> None:
    from faster_whisper import WhisperModel

    model = WhisperModel(str(model_folder), "cpu", compute_type="int8", cpu_threads=1)
    out.mkdir(parents=True, exist_ok=True)
    for path in sorted(recordings.iterdir()):
        segments, _ = model.transcribe(
            audio.read(path),
            language="en",
            beam_size=1,
            temperature=0,
            initial_prompt=_PROMPT,
            word_timestamps=True,
        )
        fillers = [
            (max(0, word.start - _WIDENING_S), word.end + _WIDENING_S, "filler")
            for segment in segments
            for word in segment.words
            if _FILLER.fullmatch(word.word)
        ]
        pd.DataFrame(fillers, columns=["onset", "offset", "label"]).to_csv(
            out / f"{path.stem}.csv", index=False
        )


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
