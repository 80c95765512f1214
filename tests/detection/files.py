"""Writing recordings, and reading what `detect` made of them."""

import csv
from pathlib import Path

import pytest
import soundfile


def rows(path):
    with Path(path).open(newline="") as file:
        return list(csv.DictReader(file))


def read_events(path):
    return [(float(row["onset"]), float(row["offset"]), row["label"]) for row in rows(path)]


def near(events, within_s):
    return [(pytest.approx(a, abs=within_s), pytest.approx(b, abs=within_s), label) for a, b, label in events]


def put(name, samples, rate=16_000):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(name, samples, rate)
    return Path(name)
