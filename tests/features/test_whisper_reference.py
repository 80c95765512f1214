"""The encoder against Hugging Face's implementation of Whisper, on the real weights."""

import huggingface_hub
import numpy as np
import pytest

from vocevt import audio
from vocevt.features.whisper import Whisper
from vocevt.frames import Excerpt

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")

from tests.stored.make import CLIP, FOLDER  # noqa: E402
from vocevt.features import whisper_encoder  # noqa: E402


@pytest.fixture(scope="module")
def reference():
    """The clip, and the normalised states after each layer."""
    clip = audio.read(FOLDER / "0.2.0" / CLIP)
    samples = np.pad(clip - clip.mean(), 640)  # the two pad their spectra differently, but not of silence
    config = transformers.WhisperConfig.from_pretrained("openai/whisper-base")
    encoder = transformers.WhisperModel.from_pretrained("openai/whisper-base").encoder
    # The reference insists on 30 s, so it is told that its window is as long as the clip.
    n_states = len(samples) // 320
    encoder.config.max_source_positions = n_states
    encoder.embed_positions = torch.nn.Embedding.from_pretrained(encoder.embed_positions.weight[:n_states])
    encoder.layer_norm = torch.nn.Identity()
    # vocevt brings speech to a fixed level, and centres its spectra one hop later.
    spectra = torch.stft(torch.tensor(samples), 400, 160, window=torch.hann_window(400), return_complex=True)
    scaled = np.pad(samples[160:], (0, 160)) * np.sqrt(0.2 / float(spectra[:, 1:].abs().square().mean()))
    extractor = transformers.WhisperFeatureExtractor(config.num_mel_bins)
    log_mel = extractor(scaled, sampling_rate=16_000, max_length=len(scaled), return_tensors="pt")
    states = []
    for layer in encoder.layers:
        layer.register_forward_hook(lambda _layer, _inputs, output: states.append(output.squeeze()))
    with torch.inference_mode():
        encoder(log_mel.input_features)
    return samples, [torch.nn.functional.layer_norm(layer, layer.shape[1:]).numpy() for layer in states]


@pytest.mark.parametrize("layer", [1, 4, 6])
def test_features_are_those_of_the_reference_but_for_rounding(reference, layer):
    samples, states = reference
    features = Whisper(layer=layer).extract(Excerpt.whole(samples))[::2]
    distances = [np.sqrt(np.mean(np.square(features - expected))) for expected in states]
    # Rounding to 8 bits adds up over the layers.
    assert distances.pop(layer - 1) < 0.04 + 0.02 * layer and min(distances) > 0.5


def test_without_rounding_they_are_the_same(reference, monkeypatch):
    def exact_linear(graph, rows, weight, bias):
        return graph.apply("Add", graph.apply("MatMul", rows, weight.T), bias)

    monkeypatch.setattr(whisper_encoder, "_linear", exact_linear)
    samples, states = reference
    path = huggingface_hub.hf_hub_download("openai/whisper-base", "model.safetensors")
    features = whisper_encoder.Encoder(path, [6], 8000).encode(samples)
    np.testing.assert_allclose(features, states[5], rtol=0, atol=0.01)
