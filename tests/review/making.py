"""Recordings with given detections, written as `detect` writes them."""

import json
import re
import zlib
from pathlib import Path

import numpy as np
from click.testing import CliRunner

from tests.detection.files import put
from vocevt.cli import cli
from vocevt.detection.decoding import Detection, Rule
from vocevt.detection.detector import Findings
from vocevt.detection.outputs import Outputs

EVENTS = [
    (2, 2.5, "laughter", 0.99),
    (5, 5.3, "filler", 0.81),
    (8, 8.4, "filler", 0.95),
    (14, 15, "laughter", 0.85),
]
NEAR_MISSES = [(11, 11.3, "filler", 0.75), (17, 17.2, "filler", 0.41)]
ONSETS_BY_DOUBT = [5, 11, 14, 8, 2, 17]
RULE = Rule(low_threshold=0.5, threshold=0.8, max_gap_s=0, min_duration_s=0)


def detect(file, events=EVENTS, near_misses=NEAR_MISSES, *, name=None, form="csv", channels=(None,)):
    """Write 20 s of noise with a click at 5 s, and these detections into found/."""
    noise = np.random.default_rng(zlib.crc32(file.encode())).normal(0, 0.003, (320_000, len(channels)))
    noise[80_000] = 0.9
    audio = put(file, noise).absolute()
    events, near_misses = ([Detection(*event) for event in some] for some in (events, near_misses))
    found = {
        channel: Findings(events, np.zeros((0, 3)), 20.0, channel, None, near_misses) for channel in channels
    }
    rules = dict.fromkeys(["laughter", "filler", *(event.label for event in events)], RULE)
    Outputs(Path("found").absolute(), (form,)).write(name or audio.stem, audio, rules, found)


def review(*arguments, status=0):
    result = CliRunner().invoke(cli, ["review", "-j1", *map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output


def held_by_page():
    text = Path("review.html").read_text(encoding="utf-8")
    return json.loads(re.search(r'type="application/json">(.*?)</script>', text)[1])


def shown():
    return [event for event in held_by_page()["events"] if event["excerpt"]]
