"""The runs within a config: one for each combination of its sweep, and one for each fold."""

import json
import math
import re
from itertools import product
from pathlib import Path
from typing import Any

from vocevt.errors import ConfigError
from vocevt.experiment.config import Config, parse_config, with_changes
from vocevt.runtime.progress import log
from vocevt.store.keys import key_of

LIMIT_RUNS = 10_000
_NAME_CHARACTERS = 100


def expand(config: Config, index: int | None = None) -> list[Config]:
    """List the config's single runs in a fixed order, or only the one at `index`."""
    runs = [run for swept in _sweep(config) for run in _folds(swept)]
    if index is None:
        return runs
    if index >= len(runs):
        raise ConfigError(f"--index is {index}, and the config's runs are numbered 0 to {len(runs) - 1}.")
    return [runs[index]]


def _sweep(config: Config) -> list[Config]:
    if not config.sweep:
        return [config]
    if (n_runs := math.prod(map(len, config.sweep.values()))) > LIMIT_RUNS:
        raise ConfigError(f"The sweep has {n_runs} runs, and the limit is {LIMIT_RUNS}.")
    if refused := [key for key in config.sweep if key.partition(".")[0] in ("output", "sweep")]:
        raise ConfigError(f"A sweep cannot vary {refused[0]}.")
    # Without the defaults of one learner or filter in it, a sweep can go on to another.
    base = config.model_dump(mode="json", exclude_unset=True, exclude={"sweep"})
    runs: dict[str, Config] = {}
    notes: list[str] = []
    for values in product(*config.sweep.values()):
        changes = list(zip(config.sweep, values, strict=True))
        name = _name(changes, config.output)
        if name.lower() in runs:
            raise ConfigError(f"The sweep holds {name} twice.")
        changed = with_changes(base, [*changes, ("output", config.output / "sweep" / name)], notes)
        runs[name.lower()] = parse_config(changed, f"sweep {name}")
    for note in dict.fromkeys(notes):
        log.warning("sweep: %s", note)
    return list(runs.values())


def _name(changes: list[tuple[str, Any]], output: Path) -> str:
    """Name a run, as in `model.trees-10+seed-1`, since Make takes no target with `=` in it.

    A run that 0.2.0 began, as `model.trees=10,seed=1`, keeps its folder.
    """
    earlier = _joined(changes, "=", ",", "=,")
    return earlier if (output / "sweep" / earlier).is_dir() else _joined(changes, "-", "+", "")


def _joined(changes: list[tuple[str, Any]], equals: str, separator: str, also_safe: str) -> str:
    """Join the keys and values. A name that had to be made safe for a file ends in a digest."""
    whole = separator.join(
        f"{key}{equals}{value if isinstance(value, str) else json.dumps(value)}" for key, value in changes
    )
    safe = re.sub(rf"[^\w.{also_safe}+-]+", "_", whole, flags=re.ASCII)[:_NAME_CHARACTERS]
    return safe if safe == whole else f"{safe}-{key_of(whole)[:8]}"


def _folds(config: Config) -> list[Config]:
    if config.corpus.folds is None or config.corpus.fold is not None:
        return [config]
    runs = []
    for fold in range(config.corpus.folds):
        corpus = config.corpus.model_copy(update={"fold": fold})
        runs.append(
            config.model_copy(update={"corpus": corpus, "output": config.output / "folds" / str(fold)})
        )
    return runs
