"""The tables that the review page saves, one for each sitting."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from vocevt.corpus.files import scan_folder
from vocevt.store.receipts import read_receipt

_NAME = re.compile(r".*\breviewed\b.*\.csv", re.IGNORECASE)


def find_reviews(paths: Iterable[Path]) -> list[Path]:
    """Pick the tables by their names, the newest first."""
    reviews = (path for path in paths if _NAME.fullmatch(path.name))
    return sorted(reviews, key=lambda path: (path.stat().st_mtime, len(path.name), path.name), reverse=True)


def folder_of_detected_audio(folder: Path) -> Path | None:
    """Find the folder that holds all the recordings whose detections lie in `folder`, by their receipts."""
    receipts = (read_receipt(path) for paths in scan_folder(folder).annotations.values() for path in paths)
    parents = [Path(receipt.source.path).parent for receipt in receipts if receipt]
    if not parents:
        return None
    common, here = Path(os.path.commonpath(parents)), Path.cwd()
    return common.relative_to(here) if common.is_relative_to(here) else common
