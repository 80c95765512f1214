"""Short replies such as "yeah" and "mm-hmm", spoken by Piper voices. They are the decoys most like fillers."""

# ruff: noqa: RUF001
import json
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import soxr
from huggingface_hub import hf_hub_download

from vocevt.frames import SAMPLE_RATE

TRAINING_VOICES = ("en/en_US/john/medium/en_US-john-medium", "en/en_US/ljspeech/medium/en_US-ljspeech-medium")
HELD_OUT_VOICE = "en/en_GB/cori/high/en_GB-cori-high"

YEAH = "jˈɛh"
MM_HMM = ("mˈhm", "ˈmːhˈmː", "mhˈmː")
_HUMS = (*MM_HMM, "hˈmː", "ˈmː", "ˈmː", "ʌhˈʌ")
_WORDS = {
    "yeah yeah": "jˈɛh jˈɛh",
    "yeah yeah yeah": "jˈɛh jˈɛh jˈɛh",
    "okay": "oʊkˈeɪ",
    "right": "ɹˈaɪt",
    "yes": "jˈɛs",
    "no": "nˈoʊ",
    "no no no": "nˈoʊ nˈoʊ nˈoʊ",
    "oh": "ˈoʊ",
    "oh okay": "ˈoʊ oʊkˈeɪ",
    "oh right": "ˈoʊ ɹˈaɪt",
    "oh yeah": "ˈoʊ jˈɛh",
    "sure": "ʃˈʊɹ",
    "yep": "jˈɛp",
    "so": "sˈoʊ",
    "and": "ˈænd",
    "but": "bˈʌt",
    "well": "wˈɛl",
    "wow": "wˈaʊ",
    "alright": "ɔːlɹˈaɪt",
    "really": "ɹˈiəli",
    "good": "ɡˈʊd",
    "I": "ˈaɪ",
    "hello": "həlˈoʊ",
    "hi": "hˈaɪ",
    "bye": "bˈaɪ",
    "what": "wˈʌt",
    "or": "ˈɔːɹ",
    "I see": "aɪ sˈiː",
    "true": "tɹˈuː",
    "I know": "aɪ nˈoʊ",
    "aye": "ˈaɪ",
    "now": "nˈaʊ",
}
_STEP_SAMPLES = 256


class Voice:
    def __init__(self, name: str) -> None:
        config, model_file = (
            hf_hub_download("rhasspy/piper-voices", name + end) for end in (".onnx.json", ".onnx")
        )
        self._config = json.loads(Path(config).read_bytes())
        model = onnx.load(model_file)
        _allow_longer_phonemes(model.graph)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        onnxruntime.set_seed(0)
        self._session = onnxruntime.InferenceSession(model.SerializeToString(), options)

    def say(self, phonemes: str, rng: np.random.Generator) -> np.ndarray:
        """Speak at a random pace and with a random tune. A hum is held, as the voices would not hold it."""
        rate, known = self._config["audio"]["sample_rate"], self._config["phoneme_id_map"]
        symbols = "_".join(f"^{phonemes}{rng.choice(list('..,?!'))}$")
        least_steps = np.zeros(len(symbols), np.float32)
        if phonemes in _HUMS:
            n_held = 2 * len(phonemes)
            least_steps[2 : 2 + n_held] = rng.uniform(0.2, 0.45) * rate / _STEP_SAMPLES / n_held
        inputs = {
            "input": np.array([[known[symbol][0] for symbol in symbols]]),
            "input_lengths": np.array([len(symbols)]),
            "scales": np.array([0.667, rng.uniform(0.7, 1.3), 0.9], np.float32),
            "least_steps": least_steps[None, None],
        }
        samples = soxr.resample(self._session.run(None, inputs)[0].ravel(), rate, SAMPLE_RATE)
        return samples / np.abs(samples).max() / 2

    def reply(self, rng: np.random.Generator) -> np.ndarray:
        return self.say(rng.choice(_HUMS if rng.random() < 0.25 else [YEAH] * 3 + list(_WORDS.values())), rng)


def _allow_longer_phonemes(graph: onnx.GraphProto) -> None:
    """Add the input `least_steps`, which sets the least length of each phoneme."""
    at, rounding = next((at, node) for at, node in enumerate(graph.node) if node.op_type == "Ceil")
    longer = onnx.helper.make_node("Max", [rounding.input[0], "least_steps"], ["steps"])
    rounding.input[0] = "steps"
    graph.input.append(onnx.helper.make_tensor_value_info("least_steps", onnx.TensorProto.FLOAT, None))
    graph.node.insert(at, longer)
