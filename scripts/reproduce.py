"""python -m scripts.reproduce CORPUS [CONFIG]...

Runs the experiments of the two papers, and prints our figures beside the published ones.
"""

import logging
import sys
from pathlib import Path

import vocevt
from vocevt.experiment.config import load_config
from vocevt.report.tables import print_table
from vocevt.store.tables import write_csv

CONFIGS = Path(__file__).parents[1] / "configs"
OUTPUT = Path("runs/reproduce")
MEASURES = ("auc_laughter", "auc_filler", "uaauc", "uar")

# System, config, features, filter, and the published figures in percent for dev and for test.
PUBLISHED = {
    "Abou-Zleikha et al. (2014), Tables II and III": [
        ("Linear SVM", "svm", "all", "raw", (86.2, 89.0, 87.6), (82.9, 83.6, 83.3)),
        ("Forest", "forest", "all", "raw", (88.2, 89.6, 88.9, 75.2), (86.2, 85.8, 86.0)),
        ("Forest, smoothed", "forest", "all", "mean13", (90.4, 90.7, 90.6, 77.4), (88.1, 86.8, 87.5)),
        ("Selected forest", "forest", "selected", "raw", (88.3, 89.0, 88.7, 74.8), (86.7, 84.7, 85.7)),
        ("Selected forest, smoothed", "forest", "selected", "mean13", (90.0, 90.7, 90.4, 76.9), ()),
    ],
    "Gosztolya, all results": [
        ("AdaBoost", "adaboost", "all", "raw", (94.0, 94.9, 94.5), (91.9, 87.9, 89.9)),
        ("AdaBoost, random", "adaboost", "all", "random", (97.7, 94.2, 95.9), (94.6, 87.5, 91.0)),
        ("AdaBoost, constant", "adaboost", "all", "constant", (97.8, 94.1, 95.9), (94.7, 87.6, 91.2)),
        ("AdaBoost, genetic", "adaboost", "all", "genetic", (98.0, 96.4, 97.2), (95.0, 89.5, 92.2)),
        ("DNN", "dnn", "all", "raw", (92.9, 95.5, 94.2), (91.3, 87.9, 89.6)),
        ("DNN, random", "dnn", "all", "random", (96.7, 94.4, 95.5), (94.2, 86.9, 90.5)),
        ("DNN, constant", "dnn", "all", "constant", (96.9, 94.3, 95.6), (94.4, 86.9, 90.7)),
        ("DNN, genetic", "dnn", "all", "genetic", (96.7, 96.5, 96.6), (94.3, 88.8, 91.6)),
        ("DNN, probabilistic", "dnn", "all", "probabilistic", (95.1, 94.7, 94.9), (93.3, 89.7, 91.5)),
        ("DNN + DNN", "dnn", "all", "stacked", (98.1, 96.5, 97.3), (94.9, 89.9, 92.4)),
        ("Linear SVM", "svm", "all", "raw", (86.2, 89.0, 87.6), (82.9, 83.6, 83.3)),
    ],
}


def measure(config: str, corpus: Path) -> dict[tuple[str, str, str], dict]:
    """Rows by features, filter and split."""
    changes = {"corpus.path": corpus, "output": OUTPUT / config} | (
        {"select.top": 10} if config == "forest" else {}
    )
    [outcome] = vocevt.run(CONFIGS / f"{config}.yaml", changes, force=True)
    rows = outcome.tables.get("selection", outcome.metrics)
    return {(row.get("features", "all"), row["filter"], row["split"]): row for row in rows}


def beside(systems: list[tuple], ours: dict[str, dict]) -> list[dict]:
    rows = []
    for system, config, features, filter_name, *published in systems:
        for split, figures in zip(("dev", "test"), published, strict=True) if config in ours else ():
            measured = ours[config].get((features, filter_name, split), {})
            row = {"system": system, "split": f"{split}*" if measured.get("fitted_on_dev") else split}
            for at, name in enumerate(MEASURES):
                row[name] = 100 * measured[name] if measured else None
                row[f"published {name.removeprefix('auc_')}"] = figures[at] if at < len(figures) else None
            rows.append(row)
    return rows


def main(path: str, *only: str) -> None:
    logging.basicConfig(format="%(message)s")
    logging.getLogger("vocevt").setLevel(logging.INFO)
    settings = load_config(CONFIGS / "forest.yaml", {"corpus.path": path})
    corpus = settings.corpus.load(settings.cache)
    ours = {config: measure(config, Path(path)) for config in only or ("svm", "forest", "adaboost", "dnn")}
    name = "SVC" if corpus.is_svc else f"{path}{' (synthetic)' if corpus.is_synthetic else ''}"
    caveat = "* Optimistic, since dev itself chose the filter or the model."
    if not corpus.is_svc:
        caveat += f"\n{name} is not SVC, so its figures are not comparable with the published ones."
    everything = []
    for title, systems in PUBLISHED.items():
        if rows := beside(systems, ours):
            print_table(
                f"{title}: ours on {name} and published on SVC, in percent", rows, digits=1, note=caveat
            )
            everything += [{"table": title, "corpus": name, **row} for row in rows]
    write_csv(OUTPUT / "tables.csv", everything)


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    except vocevt.VocevtError as error:
        sys.exit(f"Error: {error}")
