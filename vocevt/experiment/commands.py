"""Each command as a call on a config: its runs in turn, each under its folder's lock."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Literal, TypeAlias

from vocevt.experiment.compiling import load_for_extracting, preparing_to_train
from vocevt.experiment.config import RAW, Config
from vocevt.experiment.evaluate import evaluate
from vocevt.experiment.extract import extract
from vocevt.experiment.importance import measure_importance
from vocevt.experiment.make import newest_input, refresh
from vocevt.experiment.overview import remove_outdated_overviews
from vocevt.experiment.plan import CONFIG_FILE, Experiment
from vocevt.experiment.resolved_config import refuse_foreign_config, save_config
from vocevt.experiment.selection import select_features
from vocevt.experiment.smooth import smooth
from vocevt.experiment.train import train
from vocevt.experiment.tune import tune_filters
from vocevt.experiment.variants import expand
from vocevt.report.tables import mark_synthetic
from vocevt.runtime.processes import meanwhile
from vocevt.runtime.progress import log
from vocevt.store.checksummed import ChecksumError
from vocevt.store.run import Stage
from vocevt.store.tables import Row

Command: TypeAlias = Literal[
    "extract", "train", "tune-filter", "smooth", "evaluate", "importance", "select", "run"
]
_Stage: TypeAlias = Callable[[Experiment], list[Row] | None]


@dataclass(frozen=True)
class Outcome:
    """What a command left in one run's folder."""

    folder: Path
    corpus: str
    """A name for the corpus to show beside figures."""
    speakers: str
    """The speaker rule, the number of speakers, and anyone who is in every split."""
    tables: dict[str, list[Row]] = field(default_factory=dict)
    """The rows of `metrics`, `importance` and `selection`, as far as the command covers them."""

    @property
    def metrics(self) -> list[Row]:
        """The rows of `reports/metrics.csv`."""
        return self.tables["metrics"]


def perform(
    command: Command,
    config: Config,
    *,
    index: int | None = None,
    force: bool = False,
    wait: bool = False,
    sources: Sequence[Path] = (),
) -> Iterator[Outcome]:
    """Do the command in each run. `sources` are files besides the corpus that its results must not be older than."""
    runs, noted = expand(config, index), set[str]()
    # A run's own config.yaml is written anew by each command, so it is always newer than the results.
    sources = [path for path in sources if path.resolve() != (config.output / CONFIG_FILE).resolve()]
    corpora = set() if command == "extract" else {run.corpus.path for run in runs}
    newest = {path: newest_input([*sources, path]) for path in corpora}
    for run in runs:
        if len(runs) > 1:
            log.info("%s", run.output)
        experiment = Experiment(run)
        with meanwhile(partial(load_for_extracting, run.features)):  # new audio is read by children
            corpus = experiment.corpus
        outcome = Outcome(
            run.output, mark_synthetic(str(run.corpus.path), corpus.is_synthetic), corpus.speaker_summary
        )
        if command in ("extract", "run"):
            for note in corpus.notes:
                if note not in noted:
                    log.info("Note: %s", note)
            noted.update(corpus.notes)
        if command == "extract":  # it writes to the cache alone, which jobs share
            extract(experiment)
        else:
            with experiment.folder.in_use(wait=wait):
                try:
                    outcome.tables.update(_perform_stages(command, experiment, force))
                    _satisfy_make(_stages_of(command, run), experiment, newest[run.corpus.path])
                finally:
                    remove_outdated_overviews(run.output)
        yield outcome


def _stages_of(command: Command, config: Config) -> list[Command]:
    """List the stages that write to the run's folder."""
    if command != "run":
        return [command]
    stages: list[Command] = ["train", "tune-filter", "smooth", "evaluate"]
    if config.importance or config.select:
        stages.append("importance")
    return [*stages, "select"] if config.select else stages


def _perform_stages(command: Command, experiment: Experiment, force: bool) -> dict[str, list[Row]]:
    """Run the command's stages in turn, and return their tables by name."""
    stages = _stages_of(command, experiment.config)
    work: dict[Command, tuple[_Stage, str]] = {
        "train": (partial(train, force=force), ""),
        "tune-filter": (tune_filters, ""),
        "smooth": (smooth, ""),
        "evaluate": (evaluate, "metrics"),
        "importance": (measure_importance, "importance"),
        "select": (select_features, "selection"),
    }
    refuse_foreign_config(experiment)
    if "select" in stages:
        experiment.learner.check_selection(experiment.cache.extractor)
    with ExitStack() as stack:
        if "train" in stages and _needs_training(experiment):
            stack.enter_context(preparing_to_train(experiment.cache.extractor, experiment.learner))
        if command == "run":
            extract(experiment)
    tables = {}
    for stage in stages:
        function, table = work[stage]
        if (rows := _repairing_cache(function, experiment)) is not None:
            tables[table] = rows
        if stage == stages[0]:  # it has shown that the model is this config's
            save_config(experiment)
    return tables


def _needs_training(experiment: Experiment) -> bool:
    return not experiment.imported and not experiment.folder.is_current(experiment.model_stage)


def _satisfy_make(done: list[Command], experiment: Experiment, newest_ns: int) -> None:
    """Leave the files of the commands that were done no older than the inputs and the files of earlier calls."""
    filters, splits = experiment.config.filters, experiment.predicted_splits
    made_by: dict[Command, list[Stage]] = {
        "train": [experiment.model_stage, *(experiment.posteriors_stage(RAW, split) for split in splits)],
        "tune-filter": [*map(experiment.filter_stage, filters), experiment.decoding_stage],
        "smooth": [experiment.posteriors_stage(name, split) for name in filters for split in splits],
        "evaluate": [experiment.metrics_stage],
        "importance": [experiment.importance_stage],
        "select": [experiment.selection_stage],
    }
    for command, stages in made_by.items():
        files = experiment.folder.files_of(stages)
        if command in done:
            refresh(files, newest_ns)
        else:
            newest_ns = max([newest_ns, *(path.stat().st_mtime_ns for path in files)])


def _repairing_cache(stage: _Stage, experiment: Experiment) -> list[Row] | None:
    """Run a stage. If it reads damaged features, repair the cache and resume it."""
    try:
        return stage(experiment)
    except ChecksumError as error:
        log.warning("%s The corpus's cached features are checked, and made again where needed.", error)
    experiment.cache.fill(experiment.excerpts)
    return stage(experiment)
