"""Importance as ranked tables, for single features and for groups."""

from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase

import numpy as np

from vocevt.arrays import Array
from vocevt.errors import ConfigError
from vocevt.features.frameset import FrameSet
from vocevt.importance.any_model import model_losses
from vocevt.importance.trees import tree_losses
from vocevt.learners.forest.stacking import first_forest
from vocevt.learners.predicting import StoredModel
from vocevt.metrics.frame import require_scorable
from vocevt.store.scratch import Scratch
from vocevt.store.tables import Row


def choose_groups(
    names: Sequence[str], usual: Mapping[str, str], given: Mapping[str, Sequence[str]] | None
) -> dict[str, list[int]]:
    """Each group's columns: from the config's patterns, or else the extractor's groups if it has any."""
    groups: dict[str, list[int]] = {}
    if given is None:
        for column, name in enumerate(names):
            groups.setdefault(usual[name], []).append(column)
        return groups if len(groups) < len(names) else {}
    owners: dict[int, str] = {}
    for group, patterns in given.items():
        groups[group] = [
            at for at, name in enumerate(names) if any(name == p or fnmatchcase(name, p) for p in patterns)
        ]
        if not groups[group]:
            raise ConfigError(
                f"importance.groups.{group} matches no feature. Their names are like {names[0]}."
            )
        for column in groups[group]:
            if owners.setdefault(column, group) != group:
                raise ConfigError(
                    f"importance.groups has {names[column]} in both {owners[column]} and {group}."
                )
    return groups


def rank_features(
    stored: StoredModel,
    dev: FrameSet,
    groups: Mapping[str, list[int]],
    repeats: int,
    seed: int,
    scratch: Scratch,
) -> tuple[list[Row], list[Row]]:
    """Measure importance, and return the rows for single features and those for groups."""
    require_scorable(dev.reference)
    partitions = [[[column] for column in range(dev.n_features)], list(groups.values())]
    if first_forest(stored.model):
        losses = tree_losses(stored, dev, partitions, seed, scratch)
    else:
        losses = model_losses(stored, dev, [*partitions[0], *partitions[1]], repeats, seed, scratch)
    classes = dev.reference.classes
    return (
        _rank(losses[:, : dev.n_features], "feature", dev.names, classes),
        _rank(losses[:, dev.n_features :], "group", list(groups), classes),
    )


def _rank(losses: Array, kind: str, names: Sequence[str], classes: Sequence[str]) -> list[Row]:
    """Rank the names for each class. `losses` is (n_trees or n_repeats, n_names, n_event_classes)."""
    means = losses.mean(axis=0)
    errors = losses.std(axis=0, ddof=1) / np.sqrt(len(losses)) if len(losses) > 1 else None
    return [
        {
            "class": label,
            kind: names[at],
            "importance": float(means[at, row]),
            "rank": rank,
            "standard_error": None if errors is None else float(errors[at, row]),
        }
        for row, label in enumerate(classes)
        for rank, at in enumerate(np.argsort(-means[:, row], kind="stable"), 1)
    ]
