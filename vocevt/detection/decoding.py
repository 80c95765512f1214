"""From posteriors to events, by rules that are tuned on dev for each class."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np
from pydantic import Field, ValidationError

from vocevt.arrays import Array, Posteriors, Starts
from vocevt.corpus.reference import UNSCORED, Reference
from vocevt.errors import ConfigError
from vocevt.frames import SAMPLE_RATE, to_samples
from vocevt.metrics.events import RECORDING_SAMPLES, Spans, Targets, f1_score, runs_above
from vocevt.metrics.frame import require_scorable
from vocevt.runtime.parallel import gather
from vocevt.settings import Settings
from vocevt.store.bundle import DamagedError, read_bundle, write_bundle

DECODING_VERSION = 1
"""Of the stored format and of the tuning."""

_RULES_FILE = "decoding/rules.json"
_GAPS_S = (0.0, 0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.5)
_DURATIONS_S = (0.0, 0.03, 0.06, 0.1, 0.15, 0.2, 0.3, 0.4)
_LONGEST_SHORT_S = 0.5
"""The even rule bridges and drops a quarter of a usual event's length, up to this."""
_EVEN_TRUST_EVENTS = 20
"""With this many dev events, a cautious rule lies halfway between the even rule and the one with the best F1."""


class Rule(Settings):
    """How one class's posteriors become events."""

    low_threshold: float = Field(ge=0, le=1)
    """An event lasts while its posterior is at least this."""
    threshold: float = Field(ge=0, le=1)
    """An event must reach this somewhere."""
    max_gap_s: float = Field(ge=0, le=3600)
    """Dips below the low threshold that last no longer than this are bridged."""
    min_duration_s: float = Field(ge=0, le=3600)
    """Shorter events are dropped, after gaps are bridged."""

    def decode(self, scores: Array, starts: Starts) -> Spans:
        candidates = runs_above(scores, starts, self.low_threshold).joined(to_samples(self.max_gap_s))
        return _select(candidates, self.threshold, self.min_duration_s)


class Detection(NamedTuple):
    onset_s: float
    offset_s: float
    label: str
    score: float
    """The event's highest posterior."""


@dataclass(frozen=True)
class Decoding:
    rules: Mapping[str, Rule]
    """By class, in the order of the posteriors' columns."""
    dev_f1: float
    """What tuning reached: event F1, averaged over the classes and both matching rules."""

    def decode(self, posteriors: Posteriors, starts: Starts) -> list[Spans]:
        """Find each class's events in recordings laid end to end."""
        return [
            rule.decode(posteriors[:, column], starts) for column, rule in enumerate(self.rules.values(), 1)
        ]

    def events(self, posteriors: Posteriors) -> list[Detection]:
        """Find the events of one recording, in order of onset."""
        return self.events_of_each(posteriors, np.array([0, len(posteriors)]))[0]

    def events_of_each(self, posteriors: Posteriors, starts: Starts) -> list[list[Detection]]:
        """Find the events of each of several recordings laid end to end."""
        events: list[list[Detection]] = [[] for _ in starts[1:]]
        for label, spans in zip(self.rules, self.decode(posteriors, starts), strict=True):
            times_s = (ends % RECORDING_SAMPLES / SAMPLE_RATE for ends in (spans.onsets, spans.offsets))
            columns = (column.tolist() for column in (spans.recordings, *times_s, spans.scores))
            for recording, onset_s, offset_s, score in zip(*columns, strict=True):
                events[recording].append(Detection(onset_s, offset_s, label, score))
        return list(map(sorted, events))

    def require_class(self, label: str) -> None:
        if label not in self.rules:
            raise ConfigError(f'The model has no class "{label}" (it has: {", ".join(self.rules)}).')

    def overridden(self, label: str | None = None, **values: float | None) -> "Decoding":
        """Copy with other values for fields of `Rule`, for one class or for all. None keeps the tuned value."""
        if label is not None:
            self.require_class(label)
        given = {key: value for key, value in values.items() if value is not None}
        rules = dict(self.rules)
        for name in rules if label is None else [label]:
            fields = rules[name].model_dump()
            if "threshold" in given:  # a tuned low threshold above it would leave it without effect
                fields["low_threshold"] = min(fields["low_threshold"], given["threshold"])
            try:
                rules[name] = Rule.model_validate(fields | given)
            except ValidationError as error:
                problem = error.errors()[-1]
                raise ConfigError(f"{problem['loc'][0]} is {problem['input']}. {problem['msg']}.") from None
        return Decoding(rules, self.dev_f1)


def _select(candidates: Spans, threshold: float, min_duration_s: float) -> Spans:
    long_enough = candidates.offsets - candidates.onsets >= to_samples(min_duration_s)
    return candidates.where(np.flatnonzero(long_enough & (candidates.scores >= threshold)))


def tune_decoding(posteriors: Posteriors, dev: Reference, *, is_cautious: bool = True) -> Decoding:
    """Tune each class's rule. The best F1 on a few events is mostly chance, so caution stays near the even rule."""
    require_scorable(dev)

    def tune(row: int) -> tuple[Rule, float]:
        scores, targets = posteriors[:, 1 + row].copy(), Targets.of(dev, row)
        rule = _best_rule(scores, dev, row, targets)
        if is_cautious:
            n_events = len(targets.events.onsets)
            trust = n_events / (n_events + _EVEN_TRUST_EVENTS)
            rule = _between(_even_rule(scores, dev, row, targets), rule, trust)
        return rule, _f1(targets, rule.decode(scores, dev.starts))

    rules, f1s = zip(*gather(tune, range(len(dev.classes))), strict=True)
    return Decoding(dict(zip(dev.classes, rules, strict=True)), float(np.mean(f1s)))


def _f1(targets: Targets, detected: Spans) -> float:
    _, is_found, is_false = targets.match(detected)
    return float(f1_score(is_found.sum(axis=1), is_false.sum(axis=1), is_found.shape[1]).mean())


def _even_rule(scores: Array, dev: Reference, row: int, targets: Targets) -> Rule:
    """Make the rule that finds as many frames and as many events as were labelled, whether or not they are right."""
    truth = dev.truth[row]
    low = _level_above(scores[truth != UNSCORED], int(np.count_nonzero(truth == 1)), floor=0) or 0.5
    short_s = min(float(np.median(targets.events.lengths)) / SAMPLE_RATE / 4, _LONGEST_SHORT_S)
    rule = Rule(low_threshold=low, threshold=low, max_gap_s=short_s, min_duration_s=short_s)
    peaks = targets.match(rule.decode(scores, dev.starts)).detected.scores
    return rule.model_copy(update={"threshold": _level_above(peaks, len(targets.events.onsets), floor=low)})


def _level_above(values: Array, n_above: int, floor: float) -> float:
    """Find the level halfway between the `n_above` highest values and the rest. Those at the floor stay below it."""
    values = np.append(values[values > floor], floor)
    n_above = min(n_above, len(values) - 1)
    if not n_above:
        return floor
    around = [-n_above - 1, -n_above]
    return min(1.0, float(np.partition(values, around)[around].mean()))


def _between(start: Rule, end: Rule, share: float) -> Rule:
    """Go that share of the way from one rule to another. Thresholds move as log odds, which suit any scale."""
    ends = np.array([[rule.low_threshold, rule.threshold] for rule in (start, end)]).clip(1e-30, 1 - 1e-7)
    odds = (ends / (1 - ends)) ** np.array([[1 - share], [share]])
    low, high = (odds.prod(axis=0) / (1 + odds.prod(axis=0))).tolist()
    return Rule(
        low_threshold=low,
        threshold=high,
        max_gap_s=round(start.max_gap_s + share * (end.max_gap_s - start.max_gap_s), 2),
        min_duration_s=round(start.min_duration_s + share * (end.min_duration_s - start.min_duration_s), 2),
    )


def _best_rule(scores: Array, dev: Reference, row: int, targets: Targets) -> Rule:
    """Maximise one class's event F1 by grid searches over one or two of the rule's values at a time."""
    runs = lru_cache(1)(lambda low: runs_above(scores, dev.starts, low))
    candidates = lru_cache(1)(lambda low, gap_s: runs(low).joined(to_samples(gap_s)))

    @lru_cache(None)
    def f1(low: float, gap_s: float, high: float, duration_s: float) -> float:
        return _f1(targets, _select(candidates(low, gap_s), high, duration_s))

    # Quantiles follow posteriors of any scale; the even steps fill the gap between well-parted classes.
    quantiles = np.quantile(scores[dev.truth[row] == 1], np.linspace(0.02, 0.98, 25), method="lower")
    levels = np.union1d(quantiles[quantiles > 0], np.arange(1, 20) / 20).tolist()
    low, gap_s, high, duration_s = _best(f1, levels[::3], [0.05], levels[::3], [0.06])
    for _ in range(2):
        low, gap_s, high, duration_s = _best(f1, [low], _GAPS_S, [high], _DURATIONS_S)
        near = levels[max(0, levels.index(low) - 3) : levels.index(low) + 4]
        low, gap_s, high, duration_s = _best(f1, near, [gap_s], [high], [duration_s])
        low, gap_s, high, duration_s = _best(f1, [low], [gap_s], levels, [duration_s])
    return Rule(low_threshold=low, threshold=high, max_gap_s=gap_s, min_duration_s=duration_s)


def _best(f1: Callable[..., float], *axes: Sequence[float]) -> list[float]:
    """Find the grid's best point. Among equals take the middle one, since it is the safest on new data."""
    grid = [point for point in product(*axes) if point[0] <= point[2]]
    values = np.array([f1(*point) for point in grid])
    best = np.array(grid)[values == values.max()]
    middle = (best.min(axis=0) + best.max(axis=0)) / 2
    return list(best[np.abs(best - middle).sum(axis=1).argmin()].tolist())


@dataclass(frozen=True)
class Decodings:
    """What a run keeps in `filters/decoding/`."""

    by_filter: Mapping[str, Decoding]
    """For `raw` and each filter."""
    detect_filter: str
    key: str
    model_key: str
    """The key of the model whose posteriors they were tuned on."""


def best_filter(by_filter: Mapping[str, Decoding]) -> str:
    """Name the filter whose events are best on dev. A tie goes to the later one, so never to `raw`."""
    return max(reversed(list(by_filter)), key=lambda name: by_filter[name].dev_f1)


def save_decodings(folder: Path, decodings: Decodings) -> None:
    filters = {}
    for name, decoding in decodings.by_filter.items():
        rules = [[label, rule.model_dump()] for label, rule in decoding.rules.items()]
        filters[name] = {"dev_f1": decoding.dev_f1, "rules": rules}
    keys = {"key": decodings.key, "model_key": decodings.model_key, "detect_filter": decodings.detect_filter}
    write_bundle(folder / _RULES_FILE, DECODING_VERSION, keys | {"filters": filters}, {})


def load_decodings(folder: Path) -> Decodings:
    """Read the decodings in a run's `filters/`. Raises DamagedError if they are missing or changed."""
    stored, _ = read_bundle(folder / _RULES_FILE, DECODING_VERSION)
    try:
        by_filter = {}
        for name, decoding in stored["filters"].items():
            rules = {label: Rule.model_validate(rule) for label, rule in decoding["rules"]}
            by_filter[name] = Decoding(rules, decoding["dev_f1"])
        return Decodings(by_filter, stored["detect_filter"], stored["key"], stored["model_key"])
    except (KeyError, TypeError, ValueError):
        raise DamagedError(f"{folder / _RULES_FILE} is damaged: it is not as vocevt wrote it.") from None
