"""The reports on every labelled split under every filter."""

from vocevt.corpus.manifest import Split
from vocevt.detection.decoding import load_decodings
from vocevt.experiment.config import RAW
from vocevt.experiment.plan import Experiment
from vocevt.experiment.results import is_chosen_on_dev, read_metrics
from vocevt.experiment.tune import tune_decodings
from vocevt.metrics.scoring import Scores, score_split
from vocevt.report.results import write_results
from vocevt.runtime.parallel import parallel_map
from vocevt.store.tables import Row


def evaluate(experiment: Experiment) -> list[Row]:
    """Score whatever is out of date, and return the rows of `reports/metrics.csv`."""
    folder, stage, filters = experiment.folder, experiment.metrics_stage, experiment.config.filters
    folder.require(*stage.inputs[:-1])
    tune_decodings(experiment)
    if not folder.is_current(stage):
        decodings = load_decodings(folder.path / "filters").by_filter
        labelled = {recording.split for recording in experiment.corpus.recordings if recording.labelled}
        splits = [split for split in experiment.predicted_splits if split in labelled]
        cases = [(split, name) for split in splits for name in (RAW, *filters)]

        def score(case: tuple[Split, str]) -> Scores:
            split, name = case
            posteriors, reference = experiment.read_posteriors(name, split), experiment.references[split]
            events = decodings[name].decode(posteriors, reference.starts)
            return score_split(posteriors, reference, events, experiment.config.seed)

        # The last cases are the slowest, since smoothed posteriors must be read, so they are begun first.
        scored = list(parallel_map(score, cases[::-1], "Scoring", local=True))
        scores: dict[tuple[str, str], Scores] = dict(zip(cases, reversed(scored), strict=True))
        fitted = {name for name in filters if filters[name].learns_from_dev}
        if is_chosen_on_dev(experiment.config):
            fitted = {RAW, *filters}
        with folder.making(stage):
            write_results(folder.path / "reports", scores, fitted, experiment.corpus)
    return read_metrics(folder.path / "reports" / "metrics.csv", experiment.config)
