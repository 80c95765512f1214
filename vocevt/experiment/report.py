"""A finished run's plots and its HTML page."""

from pathlib import Path

from vocevt.arrays import Samples
from vocevt.corpus.manifest import Split
from vocevt.detection.decoding import Decoding, load_decodings
from vocevt.errors import InputError, VocevtError
from vocevt.experiment.as_scored import may_have_guessed_speakers, split_as_scored
from vocevt.experiment.config import RAW, load_config
from vocevt.experiment.finished import inner_runs, require_results
from vocevt.experiment.overview import write_overview
from vocevt.experiment.plan import CONFIG_FILE, METRICS_STAGE, Experiment
from vocevt.experiment.plots import built_on, plot_curves, plot_filter, plot_importance, plot_training
from vocevt.experiment.results import read_metrics, read_speakers
from vocevt.experiment.scoring.folder import is_score
from vocevt.experiment.scoring.report import write_score_report
from vocevt.report.mistakes import Mistake, cut_sounds, find_mistakes
from vocevt.report.page import PAGE_FILE, Page
from vocevt.report.results import is_synthetic, read_table
from vocevt.runtime.progress import log
from vocevt.store.atomic import write_text
from vocevt.store.run import RunFolder
from vocevt.store.tables import Row


def write_report(run: Path, *, with_audio: bool = True, n_mistakes: int = 4, wait: bool = False) -> Path:
    """Write the page, and return its path. It shows `n_mistakes` misses and false alarms of each class.

    A folder that only holds a sweep or folds gets a page across its runs.
    """
    if not RunFolder(run).is_finished(METRICS_STAGE) and inner_runs(run):
        return write_overview(run, wait=wait)
    require_results(run)
    if is_score(run):
        return write_score_report(run, with_audio=with_audio, n_mistakes=n_mistakes, wait=wait)
    experiment = Experiment(load_config(run / CONFIG_FILE, {"output": run}))
    folder, config, reports = experiment.folder, experiment.config, run / "reports"
    with folder.in_use(wait=wait):
        tables = {name: read_table(reports / f"{name}.csv") for name in ("confusion", "speakers")}
        for name in filter(folder.is_finished, (METRICS_STAGE, "selection")):
            tables[name] = read_metrics(reports / f"{name}.csv", config)
        split: Split = "test" if any(row["split"] == "test" for row in tables["metrics"]) else "dev"
        decodings = load_decodings(run / "filters")
        name, decoding = decodings.detect_filter, decodings.by_filter[decodings.detect_filter]
        mistakes, sounds = _mistakes(experiment, split, name, decoding, n_mistakes, with_audio)
        is_corpus_read = mistakes is not None and not may_have_guessed_speakers(config)
        page = Page(
            run=str(run if run.name else run.resolve()),
            corpus=str(config.corpus.path),
            speakers=experiment.corpus.speaker_summary if is_corpus_read else read_speakers(run),
            is_synthetic=is_synthetic(reports),
            model=config.model.type,
            config=(run / CONFIG_FILE).read_text("utf-8", "replace"),
            split=split,
            filter=name,
            classes=list(decoding.rules),
            rules=decoding.rules,
            tables=tables,
            plots=_plots(
                experiment, tables["metrics"], [name for name in decodings.by_filter if name != RAW]
            ),
            mistakes=mistakes,
            sounds=sounds,
        )
        with folder.making(built_on("report", "", (PAGE_FILE,), METRICS_STAGE, "importance", "selection")):
            write_text(run / PAGE_FILE, page.html())
    return run / PAGE_FILE


def _plots(experiment: Experiment, metrics: list[Row], filters: list[str]) -> dict[str, Path]:
    folder = experiment.folder
    log.info("report: drawing the plots")
    plots = plot_curves(folder, metrics) | plot_training(folder)
    for name in filters:
        plots |= plot_filter(folder, name)
    return plots | (plot_importance(folder, experiment.config) if folder.is_finished("importance") else {})


def _mistakes(
    experiment: Experiment, split: Split, name: str, decoding: Decoding, n_each: int, with_audio: bool
) -> tuple[list[Mistake] | None, dict[int, Samples]]:
    """Find the mistakes and their sounds. Without the corpus, or the run that was continued, warn and give None."""
    if may_have_guessed_speakers(experiment.config) and (scored := split_as_scored(experiment, split, name)):
        reference, posteriors = scored
        mistakes = find_mistakes(posteriors, reference, decoding, n_each)
        return mistakes, cut_sounds(mistakes) if with_audio else {}
    try:
        corpus, stage = experiment.corpus, experiment.metrics_stage
    except VocevtError as error:
        cause = error.problems[0] if isinstance(error, InputError) else error
        log.warning("report: no mistakes are shown, since the corpus cannot be read or checked: %s", cause)
        path = experiment.config.corpus.path
        if not path.is_absolute() and not path.exists():
            log.warning(
                "The corpus's path is relative. Call `report` from the folder in which the config was run."
            )
        return None, {}
    if not experiment.folder.recorded_key(stage.name).startswith(
        stage.data_key
    ):  # any version's figures will do
        experiment.folder.require(stage)
    posteriors = experiment.read_posteriors(name, split)
    mistakes = find_mistakes(posteriors, experiment.references[split], decoding, n_each)
    return mistakes, cut_sounds(mistakes) if with_audio and corpus.feature_names is None else {}
