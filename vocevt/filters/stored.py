"""A fitted filter in `filters/` of a run: `<name>.json`, its arrays, and tables as `<name>.<table>.csv`."""

from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError

from vocevt.arrays import Arrays, Posteriors, Starts
from vocevt.errors import VocevtError
from vocevt.filters import FILTERS
from vocevt.filters.base import Filter
from vocevt.settings import STORED
from vocevt.store.bundle import read_bundle, refuse_newer, write_bundle
from vocevt.store.tables import Row, write_csv

_FORMAT_VERSION = 1
_TABLES = ("weights", "fitness", "parameters")


@dataclass(frozen=True)
class FittedFilter:
    settings: Filter
    arrays: Arrays
    classes: tuple[str, ...]
    key: str
    """Stands for all that it was fitted from."""

    def apply(self, posteriors: Posteriors, starts: Starts) -> Posteriors:
        return self.settings.apply(self.arrays, posteriors, starts)

    def tables(self) -> dict[str, list[Row]]:
        return self.settings.tables(self.arrays, self.classes)


def save_filter(folder: Path, name: str, fitted: FittedFilter) -> None:
    tables = fitted.tables()
    for table in _TABLES:
        path = folder / f"{name}.{table}.csv"
        if tables.get(table):
            write_csv(path, tables[table])
        else:
            path.unlink(missing_ok=True)
    description = {
        "key": fitted.key,
        "classes": fitted.classes,
        "settings": fitted.settings.model_dump(mode="json"),
        "filter_version": fitted.settings.version,
    }
    write_bundle(folder / f"{name}.json", _FORMAT_VERSION, description, fitted.arrays)


def load_filter(folder: Path, name: str) -> FittedFilter:
    """Raises DamagedError if the filter is missing or changed."""
    path = folder / f"{name}.json"
    description, arrays = read_bundle(path, _FORMAT_VERSION)
    try:
        values = description["settings"]
        settings = FILTERS[values["type"]].model_validate(values, context=STORED)
        refuse_newer(path, settings.type, description["filter_version"], settings.version)
        return FittedFilter(settings, arrays, tuple(description["classes"]), description["key"])
    except (KeyError, TypeError, ValidationError):
        raise VocevtError(
            f"{path} uses a filter or settings that this vocevt lacks. Upgrade vocevt."
        ) from None
