"""A run's `config.yaml`, which must be true of every result beside it."""

import platform
from importlib.metadata import version

from vocevt.corpus.split_record import keep_record
from vocevt.errors import ConfigError
from vocevt.experiment.config import RAW
from vocevt.experiment.plan import CONFIG_FILE, SELECTED_FOLDER, Experiment
from vocevt.experiment.results import save_speakers
from vocevt.experiment.scoring.folder import is_score
from vocevt.experiment.yaml_text import format_yaml
from vocevt.store.atomic import write_text
from vocevt.store.run import RunFolder, Stage
from vocevt.version import __version__


def refuse_foreign_config(experiment: Experiment) -> None:
    """Refuse to overwrite a `config.yaml` that the user wrote, and that names its folder as the output.

    Refuse the folder of a score too.
    """
    folder, path = experiment.folder, experiment.folder.path / CONFIG_FILE
    if is_score(folder.path):
        raise ConfigError(
            f"{folder.path} holds what `vocevt score` wrote. Remove it, or choose another output."
        )
    if path.is_file() and not folder.recorded_key("model") and b"\nversions:" not in path.read_bytes():
        raise ConfigError(
            f"{path} would be overwritten by the run's resolved config. Rename it, or choose another output."
        )


def save_config(experiment: Experiment) -> None:
    """Save the config, after removing the results that it and its data would not give."""
    folder = experiment.folder
    folder.discard(*_outdated(experiment))
    selected = RunFolder(folder.path / SELECTED_FOLDER)
    if selected.recorded_key(experiment.metrics_stage.name) and not folder.is_finished("selection"):
        with selected.in_use():
            selected.discard(experiment.metrics_stage, why="the selection that they came of is out of date")
    save_speakers(experiment)
    keep_record(experiment.config.corpus, experiment.config.cache, folder.path)
    versions = {"vocevt": __version__, "python": platform.python_version()}
    versions |= {package: version(package) for package in ("numpy", "numba")}
    write_text(folder.path / CONFIG_FILE, format_yaml({**experiment.config.values(), "versions": versions}))


def _outdated(experiment: Experiment) -> list[Stage]:
    folder, config, splits = experiment.folder, experiment.config, experiment.predicted_splits
    stages = [
        *(experiment.posteriors_stage(name, split) for name in (RAW, *config.filters) for split in splits),
        *map(experiment.filter_stage, config.filters),
        experiment.decoding_stage,
    ]
    wanted = {stage: stage.key for stage in stages}
    # An earlier release's metrics are still true, and stay until `evaluate` adds to them.
    wanted[experiment.metrics_stage] = experiment.metrics_stage.data_key
    # These two also run without a section in the config. Then any settings will do, on the right data.
    importance, selection = experiment.importance_stage, experiment.selection_stage
    wanted[importance] = importance.key if config.importance or config.select else importance.data_key
    wanted[selection] = selection.key if config.select else selection.data_key
    return [stage for stage, key in wanted.items() if not folder.recorded_key(stage.name).startswith(key)]
