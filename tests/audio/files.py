"""Audio files with sounds at known times."""

import av
import numpy as np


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
