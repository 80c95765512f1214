"""The command `score`: each model of a run, or a folder of events, on a corpus."""

from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from vocevt.corpus.manifest import SPLITS, Corpus
from vocevt.corpus.split_record import restore_record
from vocevt.detection.detector import LARGE, STARTER, names_large_starter
from vocevt.errors import ConfigError
from vocevt.experiment.commands import Outcome
from vocevt.experiment.config import Config
from vocevt.experiment.finished import inner_runs
from vocevt.experiment.make import newest_input, refresh
from vocevt.experiment.overview import remove_outdated_overviews
from vocevt.experiment.plan import CONFIG_FILE, METRICS_STAGE
from vocevt.experiment.scoring.corpus import ALL, describe_speakers, load_scored, reference_key
from vocevt.experiment.scoring.folder import ScoreRecord, is_score, score_stage, write_record
from vocevt.experiment.scoring.model import FinishedModel
from vocevt.experiment.scoring.system import System
from vocevt.learners.stored import MODEL_FILE
from vocevt.metrics.scoring import METRICS_VERSION
from vocevt.report.results import RESULTS_VERSION, read_table, write_results
from vocevt.report.tables import mark_synthetic
from vocevt.runtime.progress import log
from vocevt.store.keys import key_of
from vocevt.store.run import RunFolder


def score(
    config: Config,
    out: Path,
    *,
    model: Path | None = None,
    events: Path | None = None,
    split: str | None = None,
    wait: bool = False,
    sources: Sequence[Path] = (),
) -> list[Outcome]:
    """Score the events, or else the model, or else the starter. A sweep or folds gives a folder for each run.

    `sources` are files besides the corpus and the system that the reports must not be older than.
    """
    split = split or ALL
    if model and events:
        raise ConfigError("Give either a model or events to score, and not both.")
    if split not in (ALL, *SPLITS):
        raise ConfigError(f'There is no split "{split}". Choose from: {", ".join([ALL, *SPLITS])}.')
    if model and names_large_starter(model):
        model = STARTER / LARGE
    if model and not model.is_dir():
        raise ConfigError(f"There is no run folder {model}. Name a run, or {LARGE} for the larger starter.")
    newest_ns = newest_input([*sources, config.corpus.path, *filter(None, [model, events])])
    if events:
        from vocevt.experiment.scoring.events import events_on

        _refuse_to_replace(out, [out])
        corpus = _load(config, split)
        return [_write(events_on(corpus, config, events), corpus, config, split, out, wait, newest_ns)]
    return list(_score_models(config, _places(model or STARTER, out), split, wait, newest_ns))


def _places(model: Path, out: Path) -> dict[Path, Path]:
    """Map the folder of each run that `model` stands for to that of its score."""
    if (model / MODEL_FILE).exists():
        model = model.resolve().parent
    runs = [model] if (model / "model").is_dir() else inner_runs(model) or [model]
    root = model.parent if model.name in ("sweep", "folds") and runs != [model] else model
    places = {run: out / run.relative_to(root) for run in runs}
    _refuse_to_replace(out, places.values())
    return places


def _refuse_to_replace(out: Path, places: Collection[Path]) -> None:
    """Refuse a folder that holds more than the scores which this call makes again."""
    for folder in (out, *inner_runs(out)):
        is_run = any((folder / name).exists() for name in ("model", "filters", "posteriors"))
        has_reports = any(folder.glob("reports/*.csv"))
        is_ours = is_score(folder) or (
            RunFolder(folder).recorded_key(METRICS_STAGE) and not (folder / CONFIG_FILE).exists()
        )
        if is_run or (has_reports and not is_ours):
            raise ConfigError(
                f"{folder} holds a run, whose files `score` would replace. Choose another --out."
            )
        if is_score(folder) and folder not in places:
            raise ConfigError(
                f"{folder} holds the score of another run, which `compare` would take for one of these. "
                "Remove it, or choose another --out."
            )


def _score_models(
    config: Config, places: dict[Path, Path], split: str, wait: bool, newest_ns: int
) -> Iterator[Outcome]:
    corpora: dict[int | None, Corpus] = {}
    for run, out in places.items():
        if len(places) > 1:
            log.info("%s", out)
        finished, fitting = FinishedModel.load(run), config
        if split != ALL and config.corpus.folds and config.corpus.fold is None:
            settings = config.corpus.model_copy(update={"fold": finished.fold})
            fitting = config.model_copy(update={"corpus": settings})
        if (fold := fitting.corpus.fold) not in corpora:
            restore_record(fitting.corpus, fitting.cache, run)
            corpora[fold] = _load(fitting, split)
        system = finished.on(corpora[fold], fitting, split)
        yield _write(system, corpora[fold], fitting, split, out, wait, newest_ns)


def _load(config: Config, split: str) -> Corpus:
    corpus = load_scored(config, split)
    for note in corpus.notes:
        log.info("Note: %s", note)
    return corpus


def _write(
    system: System, corpus: Corpus, config: Config, split: str, out: Path, wait: bool, newest_ns: int
) -> Outcome:
    """Score the system, unless `out` already holds that score."""
    record = ScoreRecord(
        system.name,
        system.settings,
        system.seed,
        system.fold,
        config.model_dump(mode="json", include={"corpus", "cache"}),
        split,
        list(system.reference.classes),
        reference_key(system.reference),
        "; ".join([describe_speakers(corpus, split), *system.notes]),
        system.filter,
        {label: rule.model_dump() for label, rule in system.rules.items()},
    )
    stage = score_stage(f"{key_of(RESULTS_VERSION, system.key, vars(record))}-{METRICS_VERSION}")
    folder = RunFolder(out, lambda: "it held another score")
    with folder.in_use(wait=wait):
        if folder.is_current(stage):
            log.info("score: up to date")
            refresh(folder.files_of([stage]), newest_ns)
        else:
            scored = system.score()
            scores = {(split, name): result for name, result in scored.by_filter.items()}
            dev_split = split if system.is_tuned_here else None
            with folder.making(stage):
                write_record(out, record, scored.posteriors)
                write_results(out / "reports", scores, system.fitted, corpus, dev_split)
            remove_outdated_overviews(out)
        rows = read_table(out / "reports" / "metrics.csv")
    name = mark_synthetic(str(config.corpus.path), corpus.is_synthetic)
    return Outcome(out, name, record.about, {"metrics": rows})
