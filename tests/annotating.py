"""The recordings of docs/annotating.md, and a stand-in for the person who checks their events."""

import json
import shutil
from pathlib import Path

from tests.browser import chromium, press, save
from vocevt.corpus.formats.svc import Svc
from vocevt.frames import SAMPLE_RATE


def copy_interviews():
    """Name the demo's recordings as the page does, and return each one's true events."""
    truth = {}
    for index, recording in enumerate(Svc(path="data/demo").load(Path("cache")).recordings):
        speaker = ["anna", "ben", "carl", "dora", "emil", "fay"][index % 6]
        path = Path("more-interviews" if index < 2 else "interviews", f"{speaker}_{index}.wav")
        path.parent.mkdir(exist_ok=True)
        shutil.copy(recording.source, path)
        truth[path.name] = [
            (onset / SAMPLE_RATE, offset / SAMPLE_RATE, label) for onset, offset, label in recording.events
        ]
    return truth


def check_by_ear(truth):
    """Decide on each event of review.html as the truth has it, and put the table into found/."""
    with chromium() as browser:
        page = browser.new_page()
        page.goto(Path("review.html").absolute().as_uri())
        page.get_by_label("For training").check()
        page.get_by_label("Play each event").uncheck()
        review = json.loads(page.text_content("#review"))
        for event in review["events"]:
            events = truth[review["recordings"][event["recording"]]["file"]]
            heard = [
                label
                for onset_s, offset_s, label in events
                if onset_s < event["offset"] and event["onset"] < offset_s
            ]
            press(page, str(1 + review["classes"].index(heard[0])) if heard else "r")
        save(page, "found")
