"""One corpus as TextGrids, EAF files and a table: the same metrics, and reading's share of a run."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd

from scripts.bench.harness import Bench, Cost, show, timed
from vocevt.annotations import READERS, WRITERS
from vocevt.annotations.table import read_table
from vocevt.annotations.tiers import Annotation, Span, Tier
from vocevt.corpus.formats.svc import Svc
from vocevt.corpus.manifest import Corpus
from vocevt.frames import SAMPLE_RATE
from vocevt.posteriors.imported import read_imported
from vocevt.store.tables import write_csv

FORMATS = {"textgrid": "folder", "eaf": "folder", "table": "table"}


def convert(corpus: Corpus, kind: str, folder: Path) -> tuple[str, ...]:
    """Write the corpus in another format, with links to its audio. Returns the settings that read it."""
    shutil.rmtree(folder, ignore_errors=True)
    rows = []
    for recording in corpus.recordings:
        # Recordings are taken in order of name, which this keeps within each split.
        audio = folder / recording.split / f"{recording.name}@{recording.speaker}.wav"
        audio.parent.mkdir(parents=True, exist_ok=True)
        audio.symlink_to(recording.source)
        spans = [Span(a / SAMPLE_RATE, b / SAMPLE_RATE, label) for a, b, label in recording.events]
        if kind == "table":
            file = {"file": audio.name, "speaker": recording.speaker, "split": recording.split}
            rows += [{**file, "onset": a, "offset": b, "label": label} for a, b, label, *_ in spans] or [file]
        else:
            annotation = Annotation([Tier("events", spans)], recording.n_samples / SAMPLE_RATE, audio)
            WRITERS[kind].write(audio.with_suffix(WRITERS[kind].suffix), annotation)
    if kind == "table":
        write_csv(folder / "events.csv", rows)
    speaker = "auto" if kind == "table" else "'@(.+)'"
    return f"corpus.format={FORMATS[kind]}", f"corpus.path={folder}", f"corpus.speaker={speaker}"


def run(bench: Bench) -> None:
    corpus = Svc(path=bench.corpus).load(bench.work / "cache")
    bench.command("run", "forest")
    original = (bench.work / "forest/reports/metrics.csv").read_bytes()
    for kind in FORMATS:
        settings = convert(corpus, kind, bench.work / f"as-{kind}")
        shutil.rmtree(bench.work / f"forest-{kind}", ignore_errors=True)
        whole_run = bench.command("run", "forest", name=f"forest-{kind}", sets=settings)
        same = (bench.work / f"forest-{kind}/reports/metrics.csv").read_bytes() == original
        show(f"{kind}: metrics.csv is the original's, byte for byte", same, at_least=1)
        time_annotations(kind, bench.work / f"as-{kind}", whole_run)
    time_posteriors(bench.work / "forest/posteriors/raw/test.csv", corpus.classes)


def time_annotations(kind: str, folder: Path, whole_run: Cost) -> None:
    """The run found its features in the cache, so a first run gives reading a smaller share."""
    suffix = WRITERS["csv" if kind == "table" else kind].suffix
    paths = sorted(folder.rglob(f"*{suffix}"))
    reading_s = least_cpu_s(read_table if kind == "table" else READERS[suffix.lower()], paths)
    show(f"{kind}: CPU seconds to read {len(paths)} file(s)", reading_s)
    show(f"{kind}: CPU seconds of a run of forest.yaml", whole_run.cpu_s)
    show(f"{kind}: reading's share of the run", reading_s / whole_run.cpu_s, at_most=1 / 20)


def time_posteriors(path: Path, classes: tuple[str, ...]) -> None:
    def with_pandas(path: Path) -> dict:
        table = pd.read_csv(path).sort_values(["recording", "frame"])
        return {name: rows.iloc[:, 2:].to_numpy(np.float32) for name, rows in table.groupby("recording")}

    ours = least_cpu_s(lambda path: read_imported([path], classes), [path])
    show("imported posteriors of the test split: CPU seconds", ours)
    show("imported posteriors: times as fast as pandas", least_cpu_s(with_pandas, [path]) / ours, at_least=2)


def least_cpu_s(reader, paths: list[Path]) -> float:
    return min(timed(lambda: [reader(path) for path in paths])[1].cpu_s for _ in range(3))
