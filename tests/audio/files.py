"""Audio files with sounds at known times."""

import av
import numpy as np
from av.stream import Disposition


def bursts(times_s, length_s, rate):
    """Silence, with a tone of 0.2 s from each of the times."""
    samples = np.zeros(length_s * rate, np.float32)
    tone = 0.5 * np.cos(2 * np.pi * 700 * np.arange(rate // 5) / rate)
    for at_s in times_s:
        samples[round(at_s * rate) :][: len(tone)] = tone
    return samples


def onsets_s(samples):
    loud = np.flatnonzero(np.abs(samples) > 0.25)
    return (loud[np.diff(loud, prepend=-(10**6)) > 4000] / 16_000).tolist()


def encode(path, samples, rate, codec):
    with av.open(str(path), "w") as container:
        track = container.add_stream(codec, rate, layout="mono")
        frame = av.AudioFrame.from_ndarray(samples[None], "flt", "mono")
        frame.sample_rate, frame.pts = rate, 0
        container.mux([*track.encode(frame), *track.encode()])


def packet_by_packet(path):
    """(n_samples, n_channels), decoded and converted by FFmpeg in the plainest way."""
    with av.open(str(path)) as container:
        to_floats = av.AudioResampler("flt")
        frames = [piece for frame in container.decode(audio=0) for piece in to_floats.resample(frame)]
        return np.concatenate([piece.to_ndarray().reshape(piece.samples, -1) for piece in frames])


def set_mp3_length(path, factor):
    """Scale the count of frames in the Xing header."""
    content = bytearray(path.read_bytes())
    at = content.index(b"Xing") + 8
    content[at : at + 4] = int(factor * int.from_bytes(content[at : at + 4])).to_bytes(4)
    path.write_bytes(content)


def two_tracks(path, sounds, rate, default=1):
    """A file with a track for each of the sounds. `default` counts from 1."""
    with av.open(str(path), "w") as container:
        tracks = [container.add_stream("aac", rate, layout="mono") for _ in sounds]
        for number, track in enumerate(tracks, 1):
            track.disposition = Disposition.default.value if number == default else 0
        for track, samples in zip(tracks, sounds, strict=True):
            frame = av.AudioFrame.from_ndarray(samples[None], "flt", "mono")
            frame.sample_rate, frame.pts = rate, 0
            container.mux([*track.encode(frame), *track.encode()])
    return path
