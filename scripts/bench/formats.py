"""One corpus as TextGrids, EAF files and a table: the same metrics, and how fast each is read."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pympi
from praatio import textgrid as praatio

from scripts.bench.harness import Bench, show, timed
from vocevt.annotations import READERS, WRITERS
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
        bench.command("run", "forest", name=f"forest-{kind}", sets=settings)
        same = (bench.work / f"forest-{kind}/reports/metrics.csv").read_bytes() == original
        show(f"{kind}: metrics.csv is the original's, byte for byte", same, at_least=1)
    time_annotations(bench.work)
    time_posteriors(bench.work / "forest/posteriors/raw/test.csv", corpus.classes)


def time_annotations(work: Path) -> None:
    peers = {
        "textgrid": {
            "praatio": lambda path: praatio.openTextgrid(str(path), includeEmptyIntervals=False),
            "pympi": lambda path: pympi.TextGrid(str(path)),
        },
        "eaf": {"pympi": read_eaf_with_pympi},
    }
    words = [Span(k * 0.36, k * 0.36 + 0.3, f"word{k % 997}") for k in range(10_000)]
    for kind, readers in peers.items():
        suffix = WRITERS[kind].suffix
        WRITERS[kind].write(long := work / f"words{suffix}", Annotation([Tier("words", words)], 3600))
        clips = sorted((work / f"as-{kind}").rglob(f"*{suffix}"))
        for what, paths in (("the corpus's files", clips), ("an hour of words", [long])):
            ours = least_cpu_s(READERS[suffix.lower()], paths)
            show(f"{kind}, {what}: CPU seconds", ours)
            for name, reader in readers.items():
                show(
                    f"{kind}, {what}: times as fast as {name}", least_cpu_s(reader, paths) / ours, at_least=2
                )


def read_eaf_with_pympi(path: Path) -> list:
    document = pympi.Eaf(str(path), suppress_version_warning=True)
    return [document.get_annotation_data_for_tier(tier) for tier in document.get_tier_names()]


def time_posteriors(path: Path, classes: tuple[str, ...]) -> None:
    def with_pandas(path: Path) -> dict:
        table = pd.read_csv(path).sort_values(["recording", "frame"])
        return {name: own.iloc[:, 2:].to_numpy(np.float32) for name, own in table.groupby("recording")}

    ours = least_cpu_s(lambda path: read_imported([path], classes), [path])
    show("imported posteriors of the test split: CPU seconds", ours)
    show("imported posteriors: times as fast as pandas", least_cpu_s(with_pandas, [path]) / ours, at_least=2)


def least_cpu_s(reader, paths: list[Path]) -> float:
    return min(timed(lambda: [reader(path) for path in paths])[1].cpu_s for _ in range(3))
