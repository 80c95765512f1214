"""The features and learner that `init` drafts, why it chose them, and what they will cost."""

import os
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any, Literal, TypeAlias

import yaml

from vocevt.drafting.size import Size
from vocevt.errors import VocevtError
from vocevt.features.whisper_weights import PINNED_REVISIONS, WEIGHTS_VARIABLE, find_checkpoint

MethodName: TypeAlias = Literal["whisper", "forest"]

_PACKAGE = Path(__file__).parents[1]
CONFIGS = _PACKAGE / "configs" if (_PACKAGE / "configs").is_dir() else _PACKAGE.parent / "configs"
"""The example configs. A wheel carries them in the package; a checkout has them beside it."""

_WEIGHTS = "openai/whisper-base"
_DOWNLOAD_MB = 290
_LEAST_SCORED_S = 120
_MOST_CACHE_GB = 30
_LONG_EVENT_S = 0.6
_MANY_EVENTS = 500
"""With fewer, a hidden layer has too little to learn from."""

# For an hour of audio: the cache, and the CPU time of a whole run.
WHISPER_LAYER_GB = 0.74
FOREST_GB = 0.07
_WHISPER_CPU_S = 25
_FOREST_CPU_S = 10
_START_CPU_S = 5


@dataclass(frozen=True)
class Method:
    title: str
    sections: dict[str, Any]
    cache_gb: float
    cpu_s: float
    download: str

    @property
    def cost(self) -> str:
        cache = f"{self.cache_gb:.1f} GB" if self.cache_gb >= 1 else f"{max(1, 1000 * self.cache_gb):.0f} MB"
        return f"about {in_words(self.cpu_s)} on one core, {cache} of cached features, and {self.download}"


@dataclass(frozen=True)
class Choice:
    chosen: Method
    reason: str
    other: Method


def choose_method(size: Size, is_synthetic: bool, wanted: MethodName | None = None) -> Choice:
    """Choose Whisper's states, which are far better on real speech, unless something speaks against them."""
    whisper, forest = _whisper(size), _forest(size)
    if wanted:
        chosen, other = (whisper, forest) if wanted == "whisper" else (forest, whisper)
        return Choice(chosen, "as was asked for", other)
    if is_synthetic:
        objection = "the corpus is synthetic, and what Whisper knows is real speech"
    elif size.scored_s < _LEAST_SCORED_S:
        objection = "so little can only try out the setup. With more labels, Whisper is far more accurate"
    elif whisper.cache_gb > _MOST_CACHE_GB:
        objection = f"Whisper's features would take over {_MOST_CACHE_GB} GB. They are more accurate, if you have room"
    elif _are_weights_out_of_reach():
        objection = (
            f"Whisper is far more accurate, but its weights are not here, and {WEIGHTS_VARIABLE} or "
            "HF_HUB_OFFLINE rules out a download"
        )
    else:
        reason = (
            "since on real conversation this is far more accurate than the forest, even from a few minutes"
        )
        return Choice(whisper, reason, forest)
    return Choice(forest, f"since {objection}", whisper)


def forest_sections() -> dict[str, Any]:
    """Give the features and the model of configs/forest-tuned.yaml, and a filter that suits any corpus."""
    tuned = yaml.safe_load((CONFIGS / "forest-tuned.yaml").read_bytes())
    features = {"type": tuned["features"]["type"]}
    return {"features": features, "model": tuned["model"], "filters": {"best": {"type": "best"}}}


def in_words(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} minutes" if seconds < 7200 else f"{seconds / 3600:.1f} hours"


def _forest(size: Size) -> Method:
    hours = size.extracted_s / 3600
    cpu_s = _START_CPU_S + _FOREST_CPU_S * hours
    return Method("the online forest", forest_sections(), FOREST_GB * hours, cpu_s, "no download")


def _whisper(size: Size) -> Method:
    """Fillers are told best by the last layer alone. Other sounds want a middle layer too."""
    features: dict[str, Any] = {"type": "whisper", "layer": 6, "bandwidth_hz": 3600, "halve_after": 2}
    model: dict[str, Any] = {"type": "probe"}
    n_layers = 1
    if set(size.event_lengths_s) != {"filler"}:
        features["earlier_layers"], n_layers = [3], 2
        model["classes"] = {name: _head(name, lengths_s) for name, lengths_s in size.event_lengths_s.items()}
    hours = size.extracted_s / 3600
    return Method(
        "a probe on Whisper's encoder",
        {"features": features, "model": model},
        WHISPER_LAYER_GB * n_layers * hours,
        _START_CPU_S + _WHISPER_CPU_S * hours,
        f"a download of {_DOWNLOAD_MB} MB the first time (`detect` uses the same one)",
    )


def _head(name: str, lengths_s: list[float]) -> dict[str, Any]:
    if name == "filler":
        return {"columns": "whisper*"}
    is_long = bool(lengths_s) and median(lengths_s) >= _LONG_EVENT_S
    head: dict[str, Any] = {"context_frames": 25 if is_long else 12}
    if len(lengths_s) >= _MANY_EVENTS:
        head |= {"penalty": 0.1, "units": 128}
    return head


def _are_weights_out_of_reach() -> bool:
    """Whether the environment forbids a download that would be needed. The network itself is not tried."""
    if os.environ.get(WEIGHTS_VARIABLE):
        try:
            find_checkpoint(_WEIGHTS)
        except VocevtError:
            return True
    elif os.environ.get("HF_HUB_OFFLINE", "").upper() in ("1", "ON", "YES", "TRUE"):
        from huggingface_hub import try_to_load_from_cache

        cached = try_to_load_from_cache(_WEIGHTS, "model.safetensors", revision=PINNED_REVISIONS[_WEIGHTS])
        return not isinstance(cached, str)
    return False
