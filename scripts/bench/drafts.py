"""What `init` drafts, run unedited: on real calls, on ten minutes of them, and on a long file with few labels.

`drafts` runs everything; `drafts.calls`, `drafts.forest`, `drafts.ten_minutes` and `drafts.long_file` run one part.
The variable CALLS names the folder that build_calls.py wrote.
"""

import runpy
import shutil
from pathlib import Path

import numpy as np
import soundfile

import vocevt
from scripts.bench.harness import CALLS, DATA, VOCEVT, Bench, has, run_process, show, timed
from vocevt import audio
from vocevt.corpus.manifest import Recording
from vocevt.experiment.config import load_config
from vocevt.experiment.plan import Experiment
from vocevt.experiment.variants import expand
from vocevt.frames import SAMPLE_RATE
from vocevt.report.results import read_table
from vocevt.store.tables import read_csv, write_csv

_N_FOLDS = 5
_N_DRAWS = 5
_FEW_S = 600
_LONG_HOURS = 40
_N_STRETCHES = 5


def run(bench: Bench) -> None:
    if not has(CALLS, DATA / "calls"):
        return
    for part in (calls, forest, ten_minutes, long_file):
        part(bench)


def calls(bench: Bench) -> None:
    _cross_validate_draft(bench, None, least_f1=0.8)


def forest(bench: Bench) -> None:
    _cross_validate_draft(bench, "forest", least_f1=None)


def _cross_validate_draft(bench: Bench, method: str | None, least_f1: float | None) -> None:
    name = f"draft-{method or 'default'}"
    config, overrides = _draft(bench, name, CALLS, method)
    cross_validate(method or "the draft", config, overrides, bench.work / name / "found", least_f1)


def cross_validate(
    name: str, config: Path, overrides: dict, found: Path, least_f1: float | None = None
) -> None:
    """Run a config on the calls over folds by speaker, and detect each excerpt with the fold that tested on it."""
    overrides = overrides | {"corpus.folds": _N_FOLDS}
    _, cost = timed(vocevt.run, config, overrides)
    aucs = []
    for fold in expand(load_config(config, overrides)):
        _detect(fold.output, Experiment(fold).corpus.split("test"), found)
        rows = read_table(fold.output / "reports" / "metrics.csv")
        aucs += [row["uaauc"] for row in rows if (row["split"], row["filter"]) == ("test", "raw")]
    figures, what = _score(found), f"Calls, {_N_FOLDS} folds, {name}:"
    bounds = f"95% interval {figures['f1_low']:.3f} to {figures['f1_high']:.3f}"
    show(f"{what} filler F1 ({bounds})", figures["f1"], at_least=least_f1)
    for figure in ("precision", "recall"):
        show(f"{what} {figure}", figures[figure])
    show(f"{what} raw frame AUC", np.mean(aucs))
    show(f"{what} CPU seconds of all folds", cost.cpu_s)


def ten_minutes(bench: Bench) -> None:
    """For each fold, draw ten minutes of the other speakers' excerpts, and make of them a corpus of its own.

    The draft divides those ten minutes into train, dev and test, and its model detects the fold's excerpts.
    """
    config, overrides = _draft(bench, "draft-folds", CALLS)
    folds = expand(load_config(config, {**overrides, "corpus.folds": _N_FOLDS}))
    corpora = [Experiment(fold).corpus for fold in folds]
    f1s = []
    for draw in range(_N_DRAWS):
        found = bench.work / f"draft-draw{draw}-found"
        for fold, corpus in enumerate(corpora):
            others = [recording for recording in corpus.recordings if recording.split != "test"]
            drawn = [others[at] for at in np.random.default_rng([draw, fold]).permutation(len(others))]
            n_kept = np.cumsum([recording.n_samples for recording in drawn]).searchsorted(
                _FEW_S * SAMPLE_RATE
            )
            name = f"draft-draw{draw}-fold{fold}"
            _copy_calls(drawn[:n_kept], bench.work / f"{name}-corpus")
            config, overrides = _draft(bench, name, bench.work / f"{name}-corpus")
            vocevt.run(config, overrides)
            _detect(overrides["output"], corpus.split("test"), found)
        figures = _score(found)
        f1s.append(figures["f1"])
        what = f"precision {figures['precision']:.3f}, recall {figures['recall']:.3f}"
        show(f"Ten minutes of the calls, draw {draw}: filler F1 ({what})", figures["f1"])
    show(f"Ten minutes of the calls: mean filler F1 of {_N_DRAWS} draws", np.mean(f1s), at_least=0.75)


def long_file(bench: Bench) -> None:
    """Repeat the calls to fill one file of 40 hours, and label five stretches of two minutes, spread over it."""
    folder = bench.work / "long-corpus"
    folder.mkdir(exist_ok=True)
    config, overrides = _draft(bench, "draft-folds", CALLS)
    recordings = Experiment(load_config(config, overrides)).corpus.recordings
    samples = np.concatenate([audio.read(recording.source) for recording in recordings])
    n_rounds = -(-_LONG_HOURS * 3600 * SAMPLE_RATE // len(samples))
    with soundfile.SoundFile(folder / "talk.w64", "w", SAMPLE_RATE, 1, "PCM_16") as sound:
        integers = (samples * 32768).clip(-32768, 32767).astype(np.int16)
        for _ in range(n_rounds):
            sound.write(integers)
    origins = np.cumsum([0, *(recording.n_samples for recording in recordings[:-1])])
    fillers = np.array(
        [
            origin + event[:2]
            for origin, recording in zip(origins, recordings, strict=True)
            for event in recording.events
        ]
    )
    length, lines = _FEW_S // _N_STRETCHES * SAMPLE_RATE, []
    for at, in_round in enumerate(np.linspace(0, n_rounds - 1, _N_STRETCHES).astype(int)):
        within = fillers[(fillers // length == at).all(axis=1)]
        spans = [(np.array([at, at + 1]) * length, "annotated"), *((filler, "filler") for filler in within)]
        for ends, label in spans:
            onset_s, offset_s = (ends + in_round * len(samples)) / SAMPLE_RATE
            lines.append(f"{onset_s:.3f}\t{offset_s:.3f}\t{label}\n")
    (folder / "talk.txt").write_text("".join(lines))
    what, cache = f"Ten labelled minutes in {_LONG_HOURS} hours:", bench.work / "long-cache"
    shutil.rmtree(cache, ignore_errors=True)
    show(f"{what} CPU seconds of init", run_process([VOCEVT, "init", str(folder)]).cpu_s)
    config, overrides = _draft(bench, "draft-long", folder)
    sets = ["--set", f"output={overrides['output']}", "--set", f"cache={cache}"]
    cost = run_process([VOCEVT, "run", str(config), "--quiet", "--jobs", "1", *sets])
    show(f"{what} CPU seconds of run", cost.cpu_s)
    show(f"{what} peak MB", cost.peak_mb)
    show(f"{what} MB of cache", sum(path.stat().st_size for path in cache.rglob("*.f32")) / 1e6, at_most=300)
    (folder / "talk.w64").unlink()


def _draft(bench: Bench, name: str, corpus: Path, method: str | None = None) -> tuple[Path, dict]:
    """Save the draft in an empty folder. Returns it, and the settings that only say where its files go."""
    folder = bench.work / name
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    (folder / "my.yaml").write_text(vocevt.draft_config(corpus, method=method), "utf-8")
    return folder / "my.yaml", {"output": str(folder / "run"), "cache": str(bench.work / "cache")}


def _copy_calls(recordings: list[Recording], folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    (folder / "audio").mkdir(parents=True)
    for recording in recordings:
        shutil.copyfile(recording.source, folder / "audio" / recording.source.name)
    files = {recording.source.name for recording in recordings}
    for table in ("events.csv", "unscored.csv"):
        write_csv(folder / table, [row for row in read_csv(CALLS / table) if row["file"] in files])


def _detect(run: Path | str, recordings: tuple[Recording, ...], found: Path) -> None:
    detector = vocevt.Detector.load(run)
    for recording in recordings:
        events = detector.detect(recording.source).events
        rows = [{"onset": event.onset_s, "offset": event.offset_s, "label": event.label} for event in events]
        write_csv(found / f"{recording.source.stem}.csv", rows, ["onset", "offset", "label"])


def _score(found: Path) -> dict[str, float]:
    return runpy.run_path(str(DATA / "score_fillers.py"))["score"](DATA / "calls", found)
