"""A second model on each class's most important features, beside the first (the forest paper's Table III)."""

from vocevt.experiment.config import Config, SelectSettings
from vocevt.experiment.evaluate import evaluate
from vocevt.experiment.plan import SELECTED_FOLDER, Experiment
from vocevt.experiment.resolved_config import save_config
from vocevt.experiment.results import read_metrics
from vocevt.experiment.smooth import smooth
from vocevt.experiment.timing import training_seconds
from vocevt.experiment.train import train
from vocevt.experiment.tune import tune_filters
from vocevt.learners.forest.learner import OnlineForest
from vocevt.report.results import read_table
from vocevt.runtime.progress import log
from vocevt.store.tables import Row, write_csv


def select_features(experiment: Experiment) -> list[Row]:
    """Retrain on the top features, and return the rows of `reports/selection.csv`."""
    folder, stage = experiment.folder, experiment.selection_stage
    folder.require(*stage.inputs)
    top = (experiment.config.select or SelectSettings()).top
    chosen = {
        row["feature"] for row in read_table(folder.path / "reports" / "importance.csv") if row["rank"] <= top
    }
    selected = Experiment(_narrowed(experiment, tuple(name for name in experiment.columns if name in chosen)))
    log.info("select: %d features: %s", len(chosen), ", ".join(selected.config.columns or ()))
    with selected.folder.in_use():
        train(selected, force=True)
        save_config(selected)
        tune_filters(selected)
        smooth(selected)
        evaluate(selected)
    if not folder.is_current(stage):
        with folder.making(stage):
            write_csv(folder.path / stage.files[0], [*_rows("all", experiment), *_rows("selected", selected)])
    return read_metrics(folder.path / stage.files[0], experiment.config)


def _narrowed(experiment: Experiment, columns: tuple[str, ...]) -> Config:
    model, config = experiment.learner, experiment.config
    if isinstance(model, OnlineForest) and model.features_per_split:
        same_share = round(model.features_per_split * len(columns) / len(experiment.columns))
        model = model.model_copy(update={"features_per_split": max(1, same_share)})
    plain = {"importance": None, "select": None, "continue_from": None}
    return config.model_copy(
        update={"columns": columns, "model": model, "output": config.output / SELECTED_FOLDER, **plain}
    )


def _rows(features: str, experiment: Experiment) -> list[Row]:
    run = experiment.folder.path
    return [
        {"features": features, "n_features": len(experiment.columns), **row, "train_s": training_seconds(run)}
        for row in read_metrics(run / "reports" / "metrics.csv", experiment.config)
    ]
