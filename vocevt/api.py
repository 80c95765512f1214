"""The whole job from Python. `vocevt` exports these names."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, get_args

from vocevt.annotations import WRITERS
from vocevt.counting.tally import By, count_files
from vocevt.detection.batch import Reading, detect_files, plan_jobs
from vocevt.detection.detector import Detector
from vocevt.detection.outputs import Outputs
from vocevt.drafting.draft import draft_config as _draft_config
from vocevt.drafting.methods import MethodName
from vocevt.editing.batch import cut_files
from vocevt.editing.outputs import Edited
from vocevt.errors import ConfigError, InputError
from vocevt.events.labels import Labels
from vocevt.experiment.commands import Command, Outcome, perform
from vocevt.experiment.compare import compare as _compare
from vocevt.experiment.config import load_config, load_corpus_config
from vocevt.experiment.report import write_report as _write_report
from vocevt.experiment.score import score as _score
from vocevt.report.review.page import write_review
from vocevt.runtime.parallel import workers
from vocevt.store.tables import Row


def draft_config(
    folder: str | os.PathLike[str], *, speaker: str | int | None = None, method: MethodName | None = None
) -> str:
    """Draft the text of a config for the corpus in `folder`, as `vocevt init` prints it.

    `speaker` is a rule for `corpus.speaker`. `method`, "whisper" or "forest", overrides the choice of the learner.
    """
    return _draft_config(Path(folder), None if speaker is None else str(speaker), method)


def run(
    config: str | os.PathLike[str],
    overrides: Mapping[str, Any] | None = None,
    *,
    command: Command = "run",
    jobs: int | None = None,
    scheduler: str | None = None,
    index: int | None = None,
    force: bool = False,
    wait: bool = False,
) -> list[Outcome]:
    """Do what `vocevt run CONFIG` does, or another `command`. `overrides` maps dotted keys to values.

    Returns one outcome, or one for each run of a sweep and each fold.
    """
    if command not in get_args(Command):
        raise ConfigError(f'There is no command "{command}". Choose from: {", ".join(get_args(Command))}.')
    with workers(jobs, scheduler):
        return list(
            perform(command, load_config(Path(config), overrides or {}), index=index, force=force, wait=wait)
        )


def score(
    config: str | os.PathLike[str],
    overrides: Mapping[str, Any] | None = None,
    *,
    out: str | os.PathLike[str],
    model: str | os.PathLike[str] | None = None,
    events: str | os.PathLike[str] | None = None,
    split: str | None = None,
    jobs: int | None = None,
    wait: bool = False,
) -> list[Outcome]:
    """Do what `vocevt score CONFIG` does. Returns one outcome, or one for each run of a sweep and each fold."""
    with workers(jobs):
        return _score(
            load_corpus_config(Path(config), overrides or {}),
            Path(out),
            model=None if model is None else Path(model),
            events=None if events is None else Path(events),
            split=split,
            wait=wait,
        )


def compare(
    runs: str | os.PathLike[str] | Iterable[str | os.PathLike[str]],
    *,
    split: str | None = None,
    filters: Sequence[str] = (),
    baseline: str | os.PathLike[str] | None = None,
    baseline_filter: str | None = None,
    labels: Sequence[str] = (),
    columns: Sequence[str] = (),
    means: bool = False,
    plots: str | os.PathLike[str] | None = None,
    metric: str | None = None,
) -> list[Row]:
    """Return the rows of `vocevt compare --format csv` for these run folders. The options are the command's."""
    folders = [runs] if isinstance(runs, str | os.PathLike) else runs
    return _compare(
        map(Path, folders),
        split,
        _as_names(filters),
        baseline=None if baseline is None else os.fspath(baseline),
        baseline_filter=baseline_filter,
        labels=_as_names(labels),
        columns=_as_names(columns),
        means=means,
        plots=None if plots is None else Path(plots),
        metric=metric,
    )


def _as_names(names: Sequence[str]) -> Sequence[str]:
    return [names] if isinstance(names, str) else names


def _as_paths(paths: str | os.PathLike[str] | Iterable[str | os.PathLike[str]]) -> list[Path]:
    return list(map(Path, [paths] if isinstance(paths, str | os.PathLike) else paths))


def detect(
    audio: str | os.PathLike[str] | Iterable[str | os.PathLike[str]],
    *,
    out: str | os.PathLike[str] = "found",
    model: str | os.PathLike[str] | Detector | None = None,
    formats: Sequence[str] = ("csv",),
    labels: Sequence[str] = (),
    jobs: int | None = None,
) -> list[Path]:
    """Do what `vocevt detect` does with files and folders, and return the paths that it wrote.

    If some recordings fail, the others are written, and an InputError names them.
    """
    if unknown := [name for name in _as_names(formats) if name not in WRITERS]:
        raise ConfigError(f'There is no format "{unknown[0]}". Choose from: {", ".join(WRITERS)}.')
    outputs = Outputs(Path(out).resolve(), tuple(_as_names(formats)), labels=tuple(_as_names(labels)))
    problems: list[str] = []
    with workers(jobs):
        if not (planned := plan_jobs(_as_paths(audio), outputs, problems)):
            raise InputError(problems or "No recording was given.")
        detector = model if isinstance(model, Detector) else Detector.load(model)
        done = detect_files(detector, planned, outputs, Reading())
    if problems := problems + done.problems:
        raise InputError(problems)
    return sorted(done.paths)


def count(
    audio: str | os.PathLike[str] | Iterable[str | os.PathLike[str]],
    events: str | os.PathLike[str] | None = None,
    *,
    by: By | None = None,
    labels: Sequence[str] = (),
    tiers: Sequence[str] = (),
    speaker: str | None = None,
    turns: str | os.PathLike[str] | None = None,
    turns_tiers: Sequence[str] = (),
) -> list[Row]:
    """Return the rows of `vocevt count --status`, or raise an InputError that names each recording which fails."""
    problems: list[str] = []
    counts = count_files(
        _as_paths(audio),
        None if events is None else Path(events),
        problems,
        by=by,
        labels=_as_names(labels),
        tiers=_as_names(tiers),
        speaker=speaker,
        turns=None if turns is None else Path(turns),
        turns_tiers=_as_names(turns_tiers),
    )
    if problems:
        raise InputError(problems)
    return counts.rows


def cut(
    audio: str | os.PathLike[str] | Iterable[str | os.PathLike[str]],
    events: str | os.PathLike[str] | None = None,
    *,
    out: str | os.PathLike[str],
    labels: Sequence[str] = (),
    mute: bool = False,
    checked_only: bool = False,
    tiers: Sequence[str] = (),
    track: int | None = None,
    jobs: int | None = None,
) -> list[Edited]:
    """Do what `vocevt cut` does, and say for each recording what was written.

    If some recordings fail, the others are written, and an InputError names them.
    """
    problems: list[str] = []
    with workers(jobs):
        results = cut_files(
            _as_paths(audio),
            None if events is None else Path(events),
            Path(out),
            problems,
            labels=_as_names(labels),
            tiers=_as_names(tiers),
            mute=mute,
            checked_only=checked_only,
            track=track,
        )
    if problems:
        raise InputError(problems)
    return results


def review(
    audio: str | os.PathLike[str] | Iterable[str | os.PathLike[str]],
    events: str | os.PathLike[str] | None = None,
    *,
    out: str | os.PathLike[str] = "review.html",
    labels: Sequence[str] = (),
    tiers: Sequence[str] = (),
    limit: int = 500,
    jobs: int | None = None,
) -> Path:
    """Write the page of `vocevt review`, and return its path.

    If some recordings cannot be read, the page has the others, and an InputError names them.
    """
    wanted = Labels(_as_names(labels), _as_names(tiers))
    with workers(jobs):
        page = write_review(
            _as_paths(audio), None if events is None else Path(events), Path(out), wanted, limit
        )
    if page.problems:
        raise InputError(page.problems)
    return page.path


def write_report(run: str | os.PathLike[str], *, audio: bool = True) -> Path:
    """Write the `report.html` of a run, a sweep or folds, and its plots, and return the page's path."""
    with workers():
        return _write_report(Path(run), with_audio=audio)
