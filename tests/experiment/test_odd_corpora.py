"""Every stage and the report, on corpora at the edges of what is allowed."""

import re
from itertools import cycle
from pathlib import Path

import numpy as np
import pytest
import soundfile

import vocevt
from vocevt.experiment import plots
from vocevt.store.atomic import write_bytes

NAMES = ["1", "=a,b", 'say "é"', "auc_x", "*"]


def one_class():
    return {"corpus.classes": ["filler"]}


def five_classes_with_odd_names():
    tags, labels = cycle("abcde"), Path("corpus/labels.txt")
    labels.write_text(re.sub("laughter|filler", lambda _: next(tags), labels.read_text()))
    return {
        "corpus.classes": NAMES,
        "corpus.labels": {name: [tag] for name, tag in zip(NAMES, "abcde", strict=True)},
    }


def recordings_without_frames():
    for split in ("train", "devel", "test"):
        name = Path(f"corpus/lab/{split}.lst").read_text().split()[-1]
        soundfile.write(f"corpus/data/{name}.wav", np.zeros(100), 16_000)
        labels = Path("corpus/labels.txt")
        labels.write_text(re.sub(rf"({name}(,[^,\n]*){{3}}).*", r"\1", labels.read_text()))
    return {}


def withheld_test_labels():
    gone = Path("corpus/lab/test.lst").read_text().split()
    lines = Path("corpus/labels.txt").read_text().splitlines()
    Path("corpus/labels.txt").write_text("\n".join(line for line in lines if line.split(",")[0] not in gone))
    return {}


def no_test_split():
    withheld_test_labels()
    for name in Path("corpus/lab/test.lst").read_text().split():
        Path(f"corpus/data/{name}.wav").unlink()
    Path("corpus/lab/test.lst").unlink()
    return {}


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize(
    "change",
    [one_class, five_classes_with_odd_names, recordings_without_frames, withheld_test_labels, no_test_split],
)
def test_every_stage_gives_finite_figures(here, change, monkeypatch):
    for name in ("draw_curves", "draw_importance", "draw_search", "draw_training", "draw_weights"):  # slow
        monkeypatch.setattr(plots, name, lambda *args: [write_bytes(path, b"") for path in args[-1]])
    filters = {name: {"type": name} for name in ("median", "probabilistic", "best")}
    settings = {**change(), "model.trees": 2, "filters": filters, "select.top": 2, "output": "odd"}
    [outcome] = vocevt.run("my.yaml", settings, jobs=1)
    assert all(0 < row["uaauc"] <= 1 for row in outcome.tables["selection"])
    assert len(vocevt.compare(["odd", "odd/selected"])) == 2 * len(outcome.metrics)
    assert vocevt.write_report("odd", audio=False).exists()
    assert not [
        path for path in Path("odd").rglob("*.csv") if re.search(rb"\b(nan|inf)\b", path.read_bytes())
    ]
    found = vocevt.Detector.load("odd/selected").detect("corpus/data/S0001.wav")
    assert np.isfinite(found.posteriors).all()
