"""Rebuild vocevt/starter/ from a folder of sounds with a sounds.csv, as docs/starter.md describes.

python scripts/build_starter.py SOUNDS
"""

import argparse
import csv
import logging
import shutil
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]
sys.path.insert(0, str(ROOT))

import vocevt  # noqa: E402
from scripts.starter.thresholds import set_thresholds  # noqa: E402
from vocevt.detection.detector import STARTER  # noqa: E402
from vocevt.store.tables import read_csv, write_csv  # noqa: E402


def write_table(sounds: Path, work: Path) -> Path:
    """The train and dev rows of the sounds, and the text-to-speech clips, which are made once."""
    spoken = work / "spoken" / "spoken.csv"
    if not spoken.exists():
        from scripts.starter.speak import speak

        write_csv(spoken, list(speak(spoken.parent)))
    rows = []
    for table in (sounds / "sounds.csv", spoken):
        with table.open(newline="", encoding="utf-8") as file:
            kept = [row for row in csv.DictReader(file) if row["split"] != "test"]
        rows += [row | {"file": str(table.parent.resolve() / row["file"])} for row in kept]
    write_csv(work / "sounds.csv", rows)
    return work / "sounds.csv"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("sounds", type=Path)
    parser.add_argument(
        "--work", type=Path, default=ROOT / "data" / "starter", help="for scenes and features"
    )
    parser.add_argument("--jobs", type=int)
    arguments = parser.parse_args()
    if not (arguments.sounds / "sounds.csv").is_file():
        parser.error(f"{arguments.sounds} holds no sounds.csv")
    logging.basicConfig(format="%(message)s")
    logging.getLogger("vocevt").setLevel(logging.INFO)
    work, run = arguments.work, arguments.work / "run"
    table = write_table(arguments.sounds, work)
    paths = {"corpus.path": table, "cache": work / "cache", "output": run}
    vocevt.run(ROOT / "configs" / "starter.yaml", paths, jobs=arguments.jobs, force=True)
    for part in ("model", "filters"):
        shutil.rmtree(STARTER / part, ignore_errors=True)
        shutil.copytree(run / part, STARTER / part)
    dev = [
        row for row in read_csv(table) if row["split"] == "dev" and Path(row["file"]).parent.name != "spoken"
    ]
    with vocevt.workers(arguments.jobs):
        speech, bursts = ([row["file"] for row in dev if row["kind"] == kind] for kind in ("speech", "burst"))
        set_thresholds(STARTER, speech, bursts)


if __name__ == "__main__":
    main()
