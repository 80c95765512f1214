"""Rebuild the starter detectors in vocevt/starter/, as docs/starter.md describes.

python scripts/build_starter.py DATA
"""

import argparse
import logging
import shutil
import sys
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[1]
sys.path.insert(0, str(ROOT))

import vocevt  # noqa: E402
from scripts.starter.material import write_table  # noqa: E402
from scripts.starter.thresholds import set_thresholds  # noqa: E402
from vocevt.detection.detector import STARTER  # noqa: E402

CONFIG = ROOT / "configs" / "starter.yaml"
_TABLES = ("sounds/sounds.csv", "distractors/files.csv", "spontaneous/files.csv")


class Recipe(NamedTuple):
    folder: Path
    changes: dict[str, object]
    """To the config."""
    filler_threshold: float
    """Chosen on real telephone calls, from a flat stretch of F1."""


RECIPES = {
    "base": Recipe(STARTER, {}, 0.61),
    "large": Recipe(
        STARTER / "large",
        {
            "corpus.hours": 1.8,
            "features.weights": "openai/whisper-small",
            "features.layer": 10,
            "features.earlier_layers": [6],
            "model.classes.filler.penalty": 0.7,
        },
        0.46,
    ),
}


def build(name: str, data: Path, work: Path) -> None:
    recipe, run = RECIPES[name], work / name
    paths = {"corpus.path": write_table(data, work), "cache": work / "cache", "output": run}
    vocevt.run(CONFIG, recipe.changes | paths, force=True)
    for part in ("model", "filters"):
        shutil.rmtree(recipe.folder / part, ignore_errors=True)
        shutil.copytree(run / part, recipe.folder / part)
    set_thresholds(recipe.folder, data, recipe.filler_threshold)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path, help=f"a folder with {', '.join(_TABLES)}")
    parser.add_argument("--only", choices=RECIPES, help="build one of the two")
    parser.add_argument(
        "--work", type=Path, default=ROOT / "data" / "starter", help="for scenes and features"
    )
    parser.add_argument("--jobs", type=int)
    arguments = parser.parse_args()
    for table in _TABLES:
        if not (arguments.data / table).is_file():
            parser.error(f"{arguments.data} holds no {table}")
    logging.basicConfig(format="%(message)s")
    logging.getLogger("vocevt").setLevel(logging.INFO)
    with vocevt.workers(arguments.jobs):
        for name in [arguments.only] if arguments.only else RECIPES:
            build(name, arguments.data, arguments.work)


if __name__ == "__main__":
    main()
