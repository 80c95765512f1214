"""The settings in which configs differ."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from vocevt.errors import VocevtError
from vocevt.experiment.config import Config, load_config
from vocevt.text.strings import list_some

_PLACES = {"output", "cache"}


def differing_settings(configs: Sequence[Mapping[str, Any]]) -> dict[str, list[Any]]:
    """Give each dotted key at which the dumped configs differ, with its value in each. Folders do not count."""
    return _differing([{key: config[key] for key in config if key not in _PLACES} for config in configs], "")


def _differing(sections: Sequence[Mapping[str, Any]], prefix: str) -> dict[str, list[Any]]:
    for tag in ("type", "format"):
        # Among the filters, either may be a filter's name, and then holds a section.
        kinds = [section.get(tag) for section in sections]
        if all(isinstance(kind, str) for kind in kinds) and len(set(kinds)) > 1:
            return _differing_kinds(sections, prefix, tag)
    found: dict[str, list[Any]] = {}
    for name in dict.fromkeys(name for section in sections for name in section):
        values: list[Any] = [section.get(name) for section in sections]
        if all(isinstance(value, dict) for value in values):
            found |= _differing(values, f"{prefix}{name}.")
        elif values.count(values[0]) < len(values):
            found[prefix + name] = values
    return found


def _differing_kinds(sections: Sequence[Mapping[str, Any]], prefix: str, tag: str) -> dict[str, list[Any]]:
    """Compare sections only with those of their kind, since other kinds have other keys. Those get None."""
    kinds = [section.get(tag) for section in sections]
    found = {prefix + tag: kinds}
    for kind in dict.fromkeys(kinds):
        places = [at for at, other in enumerate(kinds) if other == kind]
        for key, values in _differing([sections[at] for at in places], prefix).items():
            column = found.setdefault(key, [None] * len(sections))
            for at, value in zip(places, values, strict=True):
                column[at] = value
    return found


def describe_change(config: Config, saved: Path) -> str:
    """Say why a run's results are out of date, given the config that was `saved` with them."""
    try:
        changed = differing_settings([one.model_dump(mode="json") for one in (load_config(saved), config)])
    except VocevtError:
        return "the settings or the data have changed"
    if changed:
        return f"the config differs from the run's {saved.name} in {list_some(changed)}"
    return "the data, or the way that vocevt computes it, has changed"
