"""The HTML page of a folder that `score` wrote."""

from pathlib import Path

from vocevt.corpus.reference import Reference
from vocevt.detection.decoding import Decoding, Rule
from vocevt.errors import InputError, VocevtError
from vocevt.experiment.config import parse_config
from vocevt.experiment.plan import METRICS_STAGE
from vocevt.experiment.plots import built_on, plot_curves
from vocevt.experiment.scoring.corpus import load_scored, reference_key, shared_reference
from vocevt.experiment.scoring.folder import ScoreRecord, read_record, read_scored_posteriors
from vocevt.experiment.yaml_text import format_yaml
from vocevt.report.mistakes import cut_sounds, find_mistakes
from vocevt.report.page import PAGE_FILE, Page
from vocevt.report.results import is_synthetic, read_table
from vocevt.runtime.progress import log
from vocevt.store.atomic import write_text
from vocevt.store.run import RunFolder


def write_score_report(path: Path, *, with_audio: bool, n_mistakes: int, wait: bool) -> Path:
    folder, reports = RunFolder(path), path / "reports"
    with folder.in_use(wait=wait):
        record = read_record(path)
        rules = {label: Rule.model_validate(rule) for label, rule in record.rules.items()}
        names = ("metrics", "speakers", "confusion") if rules else ("metrics", "speakers")
        tables = {name: read_table(reports / f"{name}.csv") for name in names}
        mistakes = None
        if rules and (reference := _reference(record, path)):
            mistakes = find_mistakes(read_scored_posteriors(path), reference, Decoding(rules, 0), n_mistakes)
        has_sounds = with_audio and record.config["corpus"]["format"] != "arff"
        page = Page(
            run=str(path if path.name else path.resolve()),
            corpus=record.config["corpus"]["path"],
            speakers=record.about,
            is_synthetic=is_synthetic(reports),
            model=record.system,
            config=format_yaml(record.config),
            split=record.split,
            filter=record.filter,
            classes=record.classes,
            rules=rules,
            tables=tables,
            plots=plot_curves(folder, tables["metrics"]) if rules else {},
            mistakes=mistakes,
            sounds=cut_sounds(mistakes) if mistakes and has_sounds else {},
            is_score=True,
        )
        with folder.making(built_on("report", "", (PAGE_FILE,), METRICS_STAGE)):
            write_text(path / PAGE_FILE, page.html())
    return path / PAGE_FILE


def _reference(record: ScoreRecord, path: Path) -> Reference | None:
    """Read the labels that were scored. If they are gone or have changed, warn and give None."""
    config = parse_config({**record.config, "output": path, "versions": {}}, str(path))
    try:
        corpus = load_scored(config, record.split)
        reference = shared_reference(corpus, config.corpus.margin_s, record.system, record.classes, [])
    except VocevtError as error:
        cause = error.problems[0] if isinstance(error, InputError) else error
        log.warning("report: no mistakes are shown, since the corpus cannot be read or checked: %s", cause)
        return None
    if reference_key(reference) != record.reference_key:
        log.warning("report: no mistakes are shown, since the corpus has changed. Run `vocevt score` again.")
        return None
    return reference
