"""What each part of the tuned forest adds, on the corpus's dev split and on the real calls."""

import shutil

import vocevt
from scripts.bench.drafts import cross_validate
from scripts.bench.harness import CALLS, DATA, ROOT, Bench, has, show
from vocevt.features.long_context import LongContext
from vocevt.features.tracing import MODULATIONS

_CONFIG = ROOT / "configs" / "forest-tuned.yaml"
_FROM_HARMONICS = ("periodicity", "ripple", "steadiness", "pitch")


def _without(*parts: str) -> dict:
    return {"columns": [name for name in LongContext().names if not any(part in name for part in parts)]}


VARIANTS = {
    "whole": {},
    "without the second forest": {"model.second_trees": 0},
    "without harmonics and pitch": _without(*_FROM_HARMONICS),
    "without weighted windows": _without("_loud_", "_voiced_"),
    "without bands, flux and modulation": _without("band", "flux", *MODULATIONS),
    "40 trees on compare2013": {
        "features.type": "compare2013",
        "model.trees": 40,
        "model.frame_step": 1,
        "model.second_trees": 0,
    },
}


def run(bench: Bench) -> None:
    work, has_calls = bench.work / "ablation", has(CALLS, DATA / "calls")
    calls = {
        "corpus.format": "table",
        "corpus.path": CALLS / "events.csv",
        "corpus.unscored_table": CALLS / "unscored.csv",
        "corpus.classes": ["filler"],
    }
    for name, variant in VARIANTS.items():
        shutil.rmtree(work, ignore_errors=True)
        changes = variant | {"cache": bench.work / "cache"}
        (outcome,) = vocevt.run(_CONFIG, changes | {"corpus.path": bench.corpus, "output": work / "run"})
        dev = next(row for row in outcome.metrics if (row["split"], row["filter"]) == ("dev", "raw"))
        show(f"{name}: raw dev UAAUC", dev["uaauc"])
        if has_calls:
            cross_validate(name, _CONFIG, changes | calls | {"output": work / "folds"}, work / "found")
