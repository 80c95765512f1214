"""The commands that take a config through the stages of an experiment."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from vocevt.cli.options import CONFIG_FILE, computes, set_option, wait_option
from vocevt.errors import ConfigError

if TYPE_CHECKING:
    from vocevt.experiment.commands import Command, Outcome

_index_option = click.option(
    "--index", type=click.IntRange(min=0), metavar="N", help="Do only run N, as `vocevt sweep` numbers them."
)
_force_option = click.option("--force", is_flag=True, help="Replace a model trained with other settings.")


def _stage(name: "Command", summary: str) -> click.Command:
    @click.argument("config", type=CONFIG_FILE, nargs=-1 if name == "run" else 1, required=True)
    @set_option
    @_index_option
    @wait_option
    @computes
    def command(
        config: Path | tuple[Path, ...],
        overrides: tuple[str, ...],
        index: int | None,
        wait: bool,
        force: bool = False,
    ) -> None:
        from vocevt.experiment.commands import perform
        from vocevt.experiment.config import load_config

        paths = config if isinstance(config, tuple) else (config,)
        configs = {path.resolve(): load_config(path, overrides) for path in paths}
        by_output: dict[Path, Path] = {}
        for path, loaded in configs.items():
            if (first := by_output.setdefault(loaded.output.resolve(), path)) != path:
                raise ConfigError(f"{first} and {path} both write to {loaded.output}. Change one's `output`.")
        show_outcomes(
            [
                outcome
                for path, loaded in configs.items()
                for outcome in perform(name, loaded, index=index, force=force, wait=wait, sources=[path])
            ]
        )

    return click.command(name, help=summary)(_force_option(command) if name in ("train", "run") else command)


def show_outcomes(outcomes: list["Outcome"]) -> None:
    """Print one table of each kind for all the runs, and the notes once, below the last."""
    if not any(outcome.tables for outcome in outcomes):
        return
    from vocevt.report.tables import print_importance, print_metrics, print_selection

    first, *others = outcomes
    title, tables = f"{first.folder} on {first.corpus}", first.tables
    if others:
        title, tables = f"{len(outcomes)} runs on {', '.join(dict.fromkeys(o.corpus for o in outcomes))}", {}
        for outcome in outcomes:
            for name, rows in outcome.tables.items():
                tables.setdefault(name, []).extend({"run": outcome.folder.as_posix(), **row} for row in rows)
    is_compared = bool(others) and "metrics" in tables
    if "metrics" in tables and not is_compared:
        print_metrics(title, first.speakers, tables["metrics"], with_notes="selection" not in tables)
    if "importance" in tables:
        print_importance(title, tables["importance"])
    if "selection" in tables:
        print_selection(title, tables["selection"], with_notes=not is_compared)
    if is_compared:
        from vocevt.experiment.compare import compare
        from vocevt.report.comparison_table import ComparisonTable

        click.echo(ComparisonTable(compare(outcome.folder for outcome in outcomes)).text(), nl=False)


@click.command()
@click.argument("config", type=CONFIG_FILE)
@set_option
def sweep(config: Path, overrides: tuple[str, ...]) -> None:
    """List the runs of a sweep or of the folds, by index."""
    from vocevt.experiment.config import load_config
    from vocevt.experiment.variants import expand

    for index, run in enumerate(expand(load_config(config, overrides))):
        click.echo(f"{index}\t{run.output}")


COMMANDS = (
    _stage("run", "Run an experiment: every stage that is out of date."),
    _stage("extract", "Turn the corpus's audio into cached features."),
    _stage("train", "Train the model, and write its posteriors for dev and test."),
    _stage("tune-filter", "Tune the filters and the event thresholds on dev."),
    _stage("smooth", "Smooth the posteriors with each filter."),
    _stage("evaluate", "Write the reports, and show the metrics."),
    _stage("importance", "Measure how much the model relies on each feature."),
    _stage("select", "Retrain on the top features, and compare both models."),
    sweep,
)
