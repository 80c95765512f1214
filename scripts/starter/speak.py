"""Conversational sentences with a filler inside, and short replies, spoken by Piper voices.

Needs the dependency group `starter` and the program espeak-ng. Neither is needed to run vocevt.
"""

# ruff: noqa: RUF001
import json
import subprocess
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import soundfile
import soxr
from huggingface_hub import hf_hub_download

from scripts.starter.phrases import HUMS, REPLIES, make_sentence
from vocevt.frames import FRAME_RATE, HOP_SAMPLES, SAMPLE_RATE, count_frames
from vocevt.runtime.progress import track
from vocevt.store.tables import Row

VOICES = (  # the voice, its split and its number of sentences
    ("en/en_US/john/medium/en_US-john-medium", "train", 380),
    ("en/en_US/ljspeech/medium/en_US-ljspeech-medium", "train", 300),
    ("en/en_GB/cori/high/en_GB-cori-high", "dev", 50),
)
_STEP_SAMPLES = 256
_FILLER_VOWELS = ("ˈʌ", "ˈʌ", "ʌ", "ə", "ə", "ɐ", "ˈɜː", "ɜː", "ˈɛ")
_CAN_BE_HELD = set("iɪuʊɔɒaeːnlzvs")

Part = tuple[str, float]
"""Phonemes, and the seconds that they last: 0 leaves that to the voice."""


class Voice:
    def __init__(self, name: str) -> None:
        self._config = json.loads(
            Path(hf_hub_download("rhasspy/piper-voices", f"{name}.onnx.json")).read_bytes()
        )
        model = onnx.load(hf_hub_download("rhasspy/piper-voices", f"{name}.onnx"))
        _expose_durations(model.graph)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        onnxruntime.set_seed(0)
        self._session = onnxruntime.InferenceSession(model.SerializeToString(), options)

    def phonemes(self, text: str) -> list[str]:
        command = ["espeak-ng", "-q", "--ipa", "-v", self._config["espeak"]["voice"], text]
        return subprocess.run(command, check=True, capture_output=True, encoding="utf-8").stdout.split()

    def say(self, parts: list[Part], pace: float) -> tuple[np.ndarray, np.ndarray]:
        """The samples, and the seconds at which each part ends."""
        rate, known = self._config["audio"]["sample_rate"], self._config["phoneme_id_map"]
        ids, steps, stops = [], [], []
        for text, seconds in [("^", 0.0), *parts, ("$", 0.0)]:
            symbols = [known[symbol][0] for phoneme in text for symbol in (phoneme, "_")]
            ids += symbols
            steps += [seconds * rate / _STEP_SAMPLES / max(1, len(symbols))] * len(symbols)
            stops.append(len(ids))
        samples, durations = self._session.run(
            None,
            {
                "input": np.array([ids[:-1]]),
                "input_lengths": np.array([len(ids) - 1]),
                "scales": np.array([0.667, pace, 0.9], np.float32),
                "least_steps": np.array([[steps[:-1]]], np.float32),
            },
        )
        ends_s = np.cumsum(durations)[np.array(stops[1:-1]) - 1] * _STEP_SAMPLES / rate
        return soxr.resample(samples.ravel(), rate, SAMPLE_RATE), ends_s


def _expose_durations(graph: onnx.GraphProto) -> None:
    """Let the caller lengthen phonemes and read how long each came out."""
    at, rounding = next((at, node) for at, node in enumerate(graph.node) if node.op_type == "Ceil")
    longer = onnx.helper.make_node("Max", [rounding.input[0], "least_steps"], ["steps"])
    rounding.input[0] = "steps"
    graph.output.append(onnx.helper.make_tensor_value_info(rounding.output[0], onnx.TensorProto.FLOAT, None))
    graph.input.append(onnx.helper.make_tensor_value_info("least_steps", onnx.TensorProto.FLOAT, None))
    graph.node.insert(at, longer)


def _words(words: list[str], rng: np.random.Generator) -> list[Part]:
    """Now and then a word's end is drawn out, which is hesitation but no filler."""
    parts: list[Part] = []
    for word in words:
        if word[-1] in _CAN_BE_HELD and rng.random() < 0.1:
            parts += [(word[:-2], 0), (word[-2:], rng.uniform(0.2, 0.5)), (rng.choice([" ", ", "]), 0)]
        else:
            parts.append((word + (", " if rng.random() < 0.05 else " "), 0))
    return parts


def _sentence(voice: Voice, rng: np.random.Generator) -> tuple[np.ndarray, Row]:
    words, pace = voice.phonemes(make_sentence(rng)), rng.uniform(0.65, 1.0)
    if rng.random() < 0.25:
        return voice.say([*_words(words[:-1], rng), (words[-1] + rng.choice(list(".?,")), 0)], pace)[0], {}
    at = int(rng.choice([0, 1, rng.integers(len(words)), rng.integers(len(words) + 1)]))
    before = [("", 0), *_words(words[:at], rng)]
    if at and rng.random() < 0.4:
        before[-1:] = [(before[-1][0].rstrip(", ") + ",", 0), (" ", rng.uniform(0, 0.2))]
    filler = [(rng.choice(_FILLER_VOWELS), rng.uniform(0.12, 0.42))]
    if rng.random() < 0.45:
        filler.append(("m", rng.uniform(0.08, 0.3)))
    after = [(rng.choice([" ", " ", ", "]), 0), *_words(words[at:], rng), (".", 0)]
    samples, ends_s = voice.say([*before, *filler, *after], pace)
    span = _audible(samples, ends_s[len(before) - 1], ends_s[len(before) + len(filler) - 1])
    if len(span) < 14:
        return _sentence(voice, rng)
    return samples, {"label": "filler", "onset": span.start / FRAME_RATE, "offset": span.stop / FRAME_RATE}


def _audible(samples: np.ndarray, onset_s: float, offset_s: float) -> range:
    """The frames of a part that sound: the voices start 20 ms early, and may fall silent in a held vowel."""
    power = np.square(samples[: count_frames(len(samples)) * HOP_SAMPLES]).reshape(-1, HOP_SAMPLES).mean(1)
    first, stop = (max(0, round(at * FRAME_RATE) - 2) for at in (onset_s, offset_s))
    loud = first + np.flatnonzero(power[first:stop] > np.percentile(power, 80) / 200)
    return range(loud[0], loud[-1] + 1) if len(loud) else range(0)


def _reply(voice: Voice, rng: np.random.Generator) -> tuple[np.ndarray, Row]:
    if rng.random() < 0.25:
        part = (rng.choice(HUMS), rng.uniform(0.2, 0.45))
    else:
        part = (" ".join(voice.phonemes(rng.choice(REPLIES))), 0)
    return voice.say([part, (rng.choice(list("..,?!")), 0)], rng.uniform(0.7, 1.3))[0], {"kind": "reply"}


def speak(folder: Path) -> Iterator[Row]:
    """Write the clips into `folder`, and yield their rows for a table of sounds."""
    folder.mkdir(parents=True, exist_ok=True)
    for index, (name, split, n_sentences) in enumerate(VOICES):
        voice, speaker, rng = Voice(name), Path(name).name, np.random.default_rng(index)
        makers = [_sentence] * n_sentences + [_reply] * (n_sentences // 2)
        for number, make in enumerate(track(makers, speaker, len(makers))):
            samples, row = make(voice, rng)
            path = folder / f"{speaker}-{number:04d}.flac"
            soundfile.write(path, samples / np.abs(samples).max() / 2, SAMPLE_RATE)
            yield {"file": path.name, "kind": "speech", "speaker": speaker, "split": split, **row}
