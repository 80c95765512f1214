"""Finished runs side by side, as rows and as plots."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from vocevt.errors import ConfigError
from vocevt.experiment.differences import differing_settings
from vocevt.experiment.finished import Finished, finished_runs, inner_runs
from vocevt.report.compare import Baseline, compare_runs, describe_settings, families, group_name
from vocevt.report.comparison_plots import Compared, draw_comparison
from vocevt.report.comparison_table import choose_columns, require_metric
from vocevt.report.estimates import Run
from vocevt.report.results import read_table
from vocevt.store.tables import Row
from vocevt.text.strings import list_some

_REPEATS = ("seed", "corpus.fold", "trained_on.fold")


def compare(
    folders: Iterable[Path],
    split: str | None = None,
    filters: Sequence[str] = (),
    *,
    baseline: str | None = None,
    baseline_filter: str | None = None,
    labels: Sequence[str] = (),
    columns: Sequence[str] = (),
    means: bool = False,
    plots: Path | None = None,
    metric: str | None = None,
) -> list[Row]:
    """Give the rows of a comparison, and draw its plots if `plots` names a folder. See `vocevt compare`."""
    comparison = Comparison.read(list(folders), labels, baseline)
    rows = comparison.rows(split, filters, baseline, baseline_filter, means=means)
    shown_metric = require_metric(rows, metric, columns)
    if plots:
        comparison.draw(plots, split, filters, shown_metric)
    return choose_columns(rows, [*columns, shown_metric]) if columns else rows


@dataclass(frozen=True)
class Comparison:
    folders: dict[Run, Path]
    configs: dict[Run, Mapping[str, Any]]
    labels: dict[Run, str]

    @classmethod
    def read(
        cls, folders: Sequence[Path], labels: Sequence[str] = (), baseline: str | None = None
    ) -> "Comparison":
        """Read the runs for which the folders stand. A `baseline` folder that is not among them comes first."""
        if not folders:
            raise ConfigError("Name at least one run to compare.")
        if labels and (len(labels) != len(folders) or len({*labels} - {""}) < len(labels)):
            raise ConfigError(
                f"Give a label of its own to each of the {len(folders)} folders, in their order. "
                f"The labels are: {', '.join(labels)}."
            )
        named = list(zip(folders, labels or [""] * len(folders), strict=True))
        if baseline and baseline not in labels and _is_another_folder(Path(baseline), folders):
            named.insert(0, (Path(baseline), ""))
        comparison, seen = cls({}, {}, {}), set()
        for folder, label in named:
            finished = list(map(Finished.read, finished_runs(folder)))
            for one, settings in zip(finished, _swept([one.settings for one in finished]), strict=True):
                if (path := one.folder).resolve() not in seen:
                    seen.add(path.resolve())
                    run = one.as_run(*_names(path, folder, label, settings))
                    comparison.folders[run], comparison.configs[run] = path, one.settings
                    comparison.labels[run] = label
        return comparison

    @property
    def runs(self) -> list[Run]:
        return list(self.folders)

    @property
    def main_split(self) -> str:
        splits = {split for run in self.runs for split, _ in run.metrics}
        return min(splits, key=("test", "all", "dev", "train").index)

    def rows(
        self,
        split: str | None = None,
        filters: Sequence[str] = (),
        baseline: str | None = None,
        baseline_filter: str | None = None,
        *,
        means: bool = False,
    ) -> list[Row]:
        runs, candidates = self.runs, self._named(baseline) if baseline else []
        _require("No run has the split", [split] if split else [], runs, 0)
        _require("No run has the filter", filters, runs, 1)
        if baseline_filter:
            _require("The baseline has no filter", [baseline_filter], candidates or runs[:1], 1)
        splits = [split] if split else list(dict.fromkeys(name for run in runs for name, _ in run.metrics))
        if not (
            rows := compare_runs(runs, splits, filters, Baseline(candidates, baseline_filter), means=means)
        ):
            raise ConfigError(f"No run has both the split {split} and one of these filters.")
        return rows

    def draw(self, folder: Path, split: str | None, filters: Sequence[str], metric: str) -> dict[str, Path]:
        """Draw the plots across the runs, and return the SVG files by name."""
        groups = families(self.runs)
        if len(groups) == 1:  # seeds or folds alone, each of which is then worth a line
            groups = [[run] for run in self.runs]
        swept = _swept([self.configs[group[0]] for group in groups])
        compared = [
            Compared(group, settings, self._curves(group))
            for group, settings in zip(groups, swept, strict=True)
        ]
        return draw_comparison(folder, compared, split or self.main_split, filters, metric)

    def _curves(self, runs: Sequence[Run]) -> list[list[Row]]:
        """Read each run's curves. Events that were scored without posteriors have none."""
        return [
            read_table(path) for run in runs if (path := self.folders[run] / "reports/curves.csv").exists()
        ]

    def _named(self, baseline: str) -> list[Run]:
        """Find the runs that a label, a row's name or a folder stands for."""
        runs, place = self.runs, Path(baseline).resolve()
        for found in (
            [run for run in runs if baseline in (run.name, self.labels[run])],
            [run for family in families(runs) if group_name(family) == baseline for run in family],
            [run for run in runs if self.folders[run].resolve().is_relative_to(place)],
        ):
            if found:
                return found
        names = list_some(dict.fromkeys(self.labels[run] or run.name for run in runs))
        raise ConfigError(f'The baseline "{baseline}" is neither a run\'s folder nor one of: {names}.')


def _is_another_folder(baseline: Path, folders: Sequence[Path]) -> bool:
    runs = (run.resolve() for folder in folders for run in (folder, *inner_runs(folder)))
    return baseline.is_dir() and not any(baseline.resolve() in (run, *run.parents) for run in runs)


def _names(run: Path, folder: Path, label: str, settings: Mapping[str, Any]) -> tuple[str, str]:
    """Name a run, and its mean with its repeats, by the label of the folder that holds it."""
    if not label:
        return run.as_posix(), ""
    within = run.relative_to(folder).as_posix().removeprefix("sweep/")
    swept = describe_settings(settings)
    return label if run == folder else f"{label}, {within}", f"{label}, {swept}" if swept else label


def _swept(configs: Sequence[Mapping[str, Any]]) -> list[dict[str, Any]]:
    """Give each config's values of the settings in which they differ, apart from the seed and the fold."""
    differing = {key: values for key, values in differing_settings(configs).items() if key not in _REPEATS}
    return [{key: values[at] for key, values in differing.items()} for at in range(len(configs))]


def _require(complaint: str, wanted: Sequence[str], runs: Sequence[Run], part: int) -> None:
    """Refuse a split (`part` 0 of a case) or a filter (`part` 1) that none of the runs has."""
    found = list(dict.fromkeys(case[part] for run in runs for case in run.metrics))
    if missing := [name for name in wanted if name not in found]:
        raise ConfigError(f'{complaint} "{missing[0]}" (they have: {", ".join(found)}).')
