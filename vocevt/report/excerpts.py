"""A few seconds of a recording as a sound and a picture, for the cards of a page."""

import io
from typing import TYPE_CHECKING

import numpy as np

from vocevt.arrays import Samples
from vocevt.frames import HOP_SAMPLES, SAMPLE_RATE

if TYPE_CHECKING:
    from PIL.Image import Image

_WINDOW_SAMPLES = 400
_TOP_HZ = 5000
_RANGE_DB = 65
_WIDEST_PIXELS = 2000


def as_flac(samples: Samples) -> bytes:
    import soundfile

    content = io.BytesIO()
    soundfile.write(content, _audible(samples), SAMPLE_RATE, format="FLAC")
    return content.getvalue()


def as_mp3(samples: Samples) -> bytes:
    """Encode in a third of FLAC's size."""
    from vocevt.audio.mp3 import preview_mp3

    return preview_mp3(_audible(samples))


def _audible(samples: Samples) -> Samples:
    """Scale to a fixed peak level, so that a quiet excerpt can be heard."""
    return samples * np.float32(0.7 / max(np.abs(samples).max(), 0.01))


def spectrogram_png(samples: Samples) -> bytes:
    content = io.BytesIO()
    _spectrogram(samples).save(content, "png")
    return content.getvalue()


def spectrogram_jpeg(samples: Samples) -> bytes:
    """Draw the spectrogram in a third of a PNG's size."""
    content, image = io.BytesIO(), _spectrogram(samples)
    image.resize((min(image.width, _WIDEST_PIXELS), image.height)).save(
        content, "jpeg", quality=65, optimize=True
    )
    return content.getvalue()


def _spectrogram(samples: Samples) -> "Image":
    """Draw a spectrogram with a column for each frame, from 0 Hz at the bottom."""
    from PIL import Image

    emphasised = np.append(0, samples[1:] - 0.97 * samples[:-1])
    padded = np.pad(emphasised, (_WINDOW_SAMPLES - HOP_SAMPLES) // 2)
    windows = np.lib.stride_tricks.sliding_window_view(padded, _WINDOW_SAMPLES)[::HOP_SAMPLES]
    spectra = np.abs(np.fft.rfft(windows * np.hanning(_WINDOW_SAMPLES)))
    decibels = 20 * np.log10(spectra[:, : _TOP_HZ * _WINDOW_SAMPLES // SAMPLE_RATE].T + 1e-6)
    top = max(decibels.max(), -40)
    lightness = (top - decibels[::-1].round()).clip(0, _RANGE_DB) * (255 / _RANGE_DB)
    return Image.fromarray(lightness.astype(np.uint8))
