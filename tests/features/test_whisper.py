import os
import re
import shutil
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
from pydantic import ValidationError
from scipy.special import erf, softmax

from vocevt.errors import VocevtError
from vocevt.features.whisper import Whisper
from vocevt.features.whisper_spectrum import mel_bands
from vocevt.features.whisper_weights import PINNED_REVISIONS, WEIGHTS_VARIABLE
from vocevt.frames import Excerpt, cut_excerpts

WIDTH = 128


def write_weights(folder, seed=0, n_layers=3):
    shapes = {"conv1": (WIDTH, 80, 3), "conv2": (WIDTH, WIDTH, 3), "embed_positions": (1500, WIDTH)}
    for layer in (f"layers.{index}" for index in range(n_layers)):
        shapes |= {f"{layer}.self_attn.{part}_proj": (WIDTH, WIDTH) for part in ("q", "k", "v", "out")}
        shapes |= {f"{layer}.fc1": (2 * WIDTH, WIDTH), f"{layer}.fc2": (WIDTH, 2 * WIDTH)}
        shapes |= {f"{layer}.{part}_layer_norm": (WIDTH,) for part in ("self_attn", "final")}
    rng, weights = np.random.default_rng(seed), {}
    for name, shape in shapes.items():
        weights[f"{name}.weight"] = rng.normal(size=shape) / np.sqrt(np.prod(shape[1:]))
        if not name.endswith(("k_proj", "positions")):
            weights[f"{name}.bias"] = rng.normal(size=shape[0]) / 4
    folder.mkdir(parents=True, exist_ok=True)
    stored = {f"model.encoder.{name}": array.astype(np.float32) for name, array in weights.items()}
    safetensors.numpy.save_file(stored, folder / "model.safetensors")
    return weights


@pytest.fixture(autouse=True)
def no_weights_variable(monkeypatch):
    monkeypatch.delenv(WEIGHTS_VARIABLE, raising=False)


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    folder = tmp_path_factory.mktemp("weights") / "whisper-test"
    return Whisper(weights=str(folder), layer=2), write_weights(folder)


def sound(n_samples):
    rng, at = np.random.default_rng(0), np.arange(n_samples)
    return (rng.normal(size=n_samples) * np.sin(at / 900) ** 4 / 20 + np.sin(at**1.2 / 40) / 9).astype("f4")


def obvious_encoder(weights, samples, n_layers, halve_after=None):
    def gelu(x):
        return x * (1 + erf(x / np.sqrt(2))) / 2

    def normal(x):
        return (x - x.mean(1, keepdims=True)) / np.sqrt(x.var(1, keepdims=True) + 1e-5)

    def linear(name, x):
        return x @ weights[f"{name}.weight"].T + weights.get(f"{name}.bias", 0)

    def norm(name, x):
        return normal(x) * weights[f"{name}_layer_norm.weight"] + weights[f"{name}_layer_norm.bias"]

    padded = np.pad(samples - samples.mean(), 200)
    frames = [padded[160 * (t + 1) :][:400] * np.hanning(401)[:400] for t in range(len(samples) // 160)]
    power = np.abs(np.fft.rfft(frames)) ** 2
    x = np.log10(power * 0.2 / power.mean() @ mel_bands(80).T)
    x = (np.maximum(x, x.max() - 8) + 4) / 4
    for stride in (1, 2):
        wide = np.pad(x, ((1, 1), (0, 0)))
        taps = [wide[tap : tap + len(x)] @ weights[f"conv{stride}.weight"][..., tap].T for tap in range(3)]
        x = gelu(sum(taps) + weights[f"conv{stride}.bias"])[::stride]
    x += weights["embed_positions.weight"][: len(x)]
    for layer in (f"layers.{index}" for index in range(n_layers)):
        if layer == f"layers.{halve_after}":
            x = np.array([x[at : at + 2].mean(0) for at in range(0, len(x), 2)])
        q, k, v = (linear(f"{layer}.self_attn.{p}_proj", norm(f"{layer}.self_attn", x)) for p in "qkv")
        heads = [softmax(q[:, h] @ k[:, h].T / 8, axis=1) @ v[:, h] for h in (slice(64), slice(64, 128))]
        x = x + linear(f"{layer}.self_attn.out_proj", np.hstack(heads))
        x = x + linear(f"{layer}.fc2", gelu(linear(f"{layer}.fc1", norm(f"{layer}.final", x))))
    return normal(x).repeat(2 if halve_after is None else 4, axis=0)[: len(frames)]


def distance(a, b):
    return np.sqrt(np.mean(np.square(a - b)))


def test_features_are_the_obvious_encoders_but_for_rounding(tiny):
    extractor, weights = tiny
    features = extractor.extract(Excerpt.whole(sound(32_000)))
    assert features.shape == (200, WIDTH) == (200, len(extractor.names))
    assert distance(features, obvious_encoder(weights, sound(32_000), 2)) < 0.04
    assert distance(features, obvious_encoder(weights, sound(32_000), 3)) > 0.3


@pytest.mark.parametrize(("halve_after", "n_frames"), [(0, 200), (1, 201), (1, 1)])
def test_halved_states_are_the_obvious_encoders(tiny, halve_after, n_frames):
    extractor, samples = tiny[0].model_copy(update={"halve_after": halve_after}), sound(160 * n_frames)
    expected = obvious_encoder(tiny[1], samples, 2, halve_after)
    assert distance(extractor.extract(Excerpt.whole(samples)), expected) < 0.04
    assert extractor.identity() != tiny[0].identity()


def test_halving_after_the_last_layer_is_refused():
    with pytest.raises(ValidationError, match="below layer"):
        Whisper(layer=2, halve_after=2)


def test_settings_that_are_null_are_no_part_of_the_identity(tiny):
    """Stored models hold these five, and refuse features with others."""
    assert tiny[0].identity().keys() == {"type", "weights", "layer", "bandwidth_hz", "version"}


def test_mel_bands_are_slaneys():
    bands = mel_bands(80)
    # From Whisper's own filterbank: its first value, and the bins at which three bands peak.
    assert bands[0, 1] == pytest.approx(0.02486259, rel=1e-5)
    assert bands[[0, 26, 79]].argmax(1).tolist() == [1, 25, 192]


def test_earlier_layers_are_put_before_the_last(tiny):
    excerpt, weights = Excerpt.whole(sound(16_000)), tiny[0].weights
    both = Whisper(weights=weights, layer=3, earlier_layers=[1])
    each = [Whisper(weights=weights, layer=layer).extract(excerpt) for layer in (1, 3)]
    assert np.array_equal(both.extract(excerpt), np.hstack(each))
    assert (both.names[0], both.names[WIDTH]) == ("layer1_whisper0", "whisper0")


@pytest.mark.parametrize("earlier_layers", [[0], [4], [2, 1], [2, 2]])
def test_earlier_layers_that_are_not_earlier_are_refused(earlier_layers):
    with pytest.raises(ValidationError, match="earlier_layers must rise"):
        Whisper(layer=4, earlier_layers=earlier_layers)


def test_features_are_made_without_pytorch(tiny):
    code = f"""
import sys
sys.modules["torch"] = None
import numpy as np
from vocevt.features.whisper import Whisper
from vocevt.frames import Excerpt
print(Whisper(weights={tiny[0].weights!r}, layer=2).extract(Excerpt.whole(np.ones(1600, "f4"))).shape)
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == f"(10, {WIDTH})\n"


@pytest.mark.parametrize("n_frames", [1, 801, 1649, 2451])
@pytest.mark.parametrize("halve_after", [None, 1])
def test_excerpts_change_no_value(tiny, n_frames, halve_after):
    extractor, samples = tiny[0].model_copy(update={"halve_after": halve_after}), sound(160 * n_frames + 77)
    parts = map(extractor.extract, cut_excerpts([samples], extractor.context_frames, block_frames=533))
    assert np.array_equal(np.concatenate(list(parts)), extractor.extract(Excerpt.whole(samples)))


@pytest.mark.parametrize("gain", [1e-6, 0.1, 30_000])
def test_gain_does_not_matter(tiny, gain):
    loud, other = (tiny[0].extract(Excerpt.whole(sound(16_000) * np.float32(g))) for g in (1, gain))
    assert distance(loud, other) < 0.02


@pytest.mark.parametrize("samples", [np.zeros(0), np.zeros(159), np.zeros(5000), np.ones(5000)])
def test_silence_gives_finite_features(tiny, samples):
    features = tiny[0].extract(Excerpt.whole(samples.astype(np.float32)))
    assert features.shape == (len(samples) // 160, WIDTH) and np.isfinite(features).all()


def test_sound_above_the_bandwidth_is_ignored(tiny):
    whistle = (np.sin(np.arange(16_000) * 2.5) * np.hanning(16_000) / 5).astype(np.float32)

    def change(bandwidth_hz):
        extractor = tiny[0].model_copy(update={"bandwidth_hz": bandwidth_hz})
        return distance(*(extractor.extract(Excerpt.whole(sound(16_000) + more)) for more in (0, whistle)))

    assert change(3600) < 0.02 < 0.1 < change(8000)


def test_identity_follows_the_weights_and_not_their_path(tiny, tmp_path):
    copy = Whisper(weights=str(shutil.copytree(tiny[0].weights, tmp_path / "copy")), layer=2)
    assert copy.identity() == tiny[0].identity()
    write_weights(tmp_path / "copy", seed=1)
    assert copy.identity() != tiny[0].identity()


def test_a_relative_folder_is_still_found_from_another_directory(tiny, tmp_path, monkeypatch):
    monkeypatch.chdir(f"{tiny[0].weights}/..")
    relative = Whisper(weights="whisper-test", layer=2)
    monkeypatch.chdir(tmp_path)
    assert relative.identity() == tiny[0].identity()


def test_a_name_is_found_under_the_variable_without_a_network(tiny, tmp_path, monkeypatch):
    shutil.copytree(tiny[0].weights, tmp_path / "whisper-base")
    monkeypatch.setenv(WEIGHTS_VARIABLE, str(tmp_path))
    assert Whisper(layer=2).identity() == tiny[0].identity()
    with pytest.raises(VocevtError, match=r"no .*whisper-small/model\.safetensors"):
        Whisper(weights="openai/whisper-small").identity()


@pytest.fixture
def hub(tiny, tmp_path):
    """Serve the tiny weights as the hub would, and return a function that fetches a name in a new process."""
    content, asked = Path(tiny[0].weights, "model.safetensors").read_bytes(), []

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            asked.append(self.path)
            self.send_response(403 if "forbidden" in self.path else 200)
            for header, value in {
                "Content-Length": len(content),
                "ETag": "1",
                "X-Repo-Commit": "a" * 40,
            }.items():
                self.send_header(header, value)
            self.end_headers()

        def do_GET(self):
            self.do_HEAD()
            self.wfile.write(content)

        def log_message(self, *_):
            pass

    def fetch(name, level="INFO", **variables):
        code = f"""
import logging
from vocevt.features.whisper_weights import find_checkpoint
logging.getLogger("vocevt").setLevel("{level}")
find_checkpoint("{name}")
"""
        environment = {key: value for key, value in os.environ.items() if not key.startswith("HF_")}
        environment |= {
            "HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}",
            "HF_HOME": str(tmp_path / "hub"),
        }
        environment |= {"NO_PROXY": "127.0.0.1", **variables}
        return subprocess.run(
            [sys.executable, "-c", code], env=environment, capture_output=True, text=True
        ), asked

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield fetch
        server.shutdown()


def test_a_known_model_is_downloaded_at_its_pinned_revision_with_progress(hub):
    process, asked = hub("openai/whisper-base")
    assert process.returncode == 0 and "openai/whisper-base: 100%" in process.stderr
    assert (
        f"/openai/whisper-base/resolve/{PINNED_REVISIONS['openai/whisper-base']}/model.safetensors" in asked
    )


def test_a_given_revision_is_downloaded_once_and_quietly_if_wished(hub):
    process, asked = hub(f"some/model@{'a' * 40}", "WARNING")
    assert (process.returncode, process.stderr) == (0, "") and "a" * 40 in asked[-1]
    asked.clear()
    assert hub(f"some/model@{'a' * 40}")[0].returncode == 0 and not asked


@pytest.mark.parametrize(
    ("name", "variables", "cause"),
    [
        ("some/forbidden", {}, "403"),
        ("some/model", {"HF_HUB_OFFLINE": "1"}, "(?i)offline|disabled"),
        ("some/model", {"HF_HOME": f"{__file__}/hub"}, "Not a directory"),
    ],
)
def test_a_failed_download_gives_its_cause_and_a_way_round(hub, name, variables, cause):
    message = hub(name, **variables)[0].stderr.splitlines()[-1]
    assert "VocevtError" in message and re.search(cause, message) and WEIGHTS_VARIABLE in message


def test_wrong_weights_and_layers_are_refused(tiny, tmp_path):
    with pytest.raises(VocevtError, match="has 3 layers"):
        Whisper(weights=tiny[0].weights, layer=4).identity()
    for content in (b"cut short", safetensors.numpy.save({"other": np.zeros(3)})):
        (tmp_path / "model.safetensors").write_bytes(content)
        with pytest.raises(VocevtError, match="as the weights of a Whisper model"):
            Whisper(weights=str(tmp_path)).identity()
