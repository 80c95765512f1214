"""Small recordings and videos to cut."""

from fractions import Fraction

import av
import numpy as np
from click.testing import CliRunner

from tests.audio.files import bursts
from vocevt.audio.muxing import encode
from vocevt.cli import cli


def vocevt(*words):
    return CliRunner().invoke(cli, list(map(str, words)), catch_exceptions=False)


def label(audio, *spans):
    """Write Audacity labels beside the audio. A span without a label is a filler."""
    lines = ("\t".join(map(str, (*span, "filler")[:3])) + "\n" for span in spans)
    audio.with_suffix(".txt").write_text("".join(lines), encoding="utf-8")
    return audio


def add_sound(container, codec, rate, length_s=4, bit_rate=128_000):
    """Add a stereo track, and return a function that muxes tones at 0.5, 1.5 and 3 s into it."""
    track = container.add_stream(codec, rate, layout="stereo")
    track.codec_context.bit_rate = bit_rate
    samples = np.tile(bursts([0.5, 1.5, 3], length_s, rate)[:, None], 2)
    return lambda: container.mux(list(encode(track, [samples])))


def video(path, frame_rate, length_s=4, timecode=None):
    with av.open(str(path), "w") as container:
        pictures = container.add_stream("mpeg4", Fraction(frame_rate), width=16, height=16)
        if timecode:
            pictures.metadata["timecode"] = timecode
        mux_sound = add_sound(container, "aac", 48_000, length_s)
        for number in range(round(length_s * frame_rate)):
            picture = av.VideoFrame.from_ndarray(np.full((16, 16, 3), number % 256, np.uint8), "rgb24")
            picture.pts = number
            container.mux(pictures.encode(picture))
        container.mux(pictures.encode())
        mux_sound()
    return path
