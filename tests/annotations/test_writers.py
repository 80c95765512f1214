import csv
import json
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from vocevt.annotations import READERS, WRITERS
from vocevt.annotations.tiers import Annotation, Span, Tier

LABELS = st.text("=+'\",;<&é笑1 \t\n", min_size=1, max_size=6).map(str.strip).filter(bool)
EVENTS = st.lists(st.tuples(st.integers(0, 10**6), st.integers(1, 500), LABELS), max_size=6)


@pytest.mark.parametrize("name", [name for name in WRITERS if WRITERS[name].suffix.lower() in READERS])
@given(events=EVENTS)
def test_what_is_written_reads_back(tmp_path_factory, name, events):
    spans = [Span(onset / 100, (onset + length) / 100, label, 0.5) for onset, length, label in events]
    path = tmp_path_factory.getbasetemp() / f"written{WRITERS[name].suffix}"
    WRITERS[name].write(path, Annotation([Tier("events", spans)], 1.0))
    if name == "audacity":
        spans = [span._replace(label=" ".join(span.label.split())) for span in spans]
    read = [span[:3] for tier in READERS[path.suffix.lower()](path).tiers for span in tier.spans]
    assert sorted(read) == sorted(span[:3] for span in spans)


def test_a_registered_format_is_offered_by_detect():
    program = (
        "from vocevt.annotations import register; register('subrip', '.srt', write=print);"
        "from vocevt.cli import main; main()"
    )
    assert "|subrip|" in subprocess.check_output([sys.executable, "-c", program, "detect", "-h"], text=True)


def test_nothing_found_leaves_the_header(tmp_path):
    WRITERS["csv"].write(tmp_path / "a.csv", Annotation([Tier("laughter", [])]))
    assert (tmp_path / "a.csv").read_text() == "onset,offset,label,score\n"


@pytest.mark.parametrize(("name", "separator"), [("csv", ","), ("audacity", "\t")])
def test_formula_stays_text_in_a_spreadsheet(tmp_path, name, separator):
    WRITERS[name].write(tmp_path / "a", Annotation([Tier("a", [Span(0, 1, "=1+1", 0.5)])]))
    assert list(csv.reader((tmp_path / "a").read_text().splitlines(), delimiter=separator))[-1][2] == "'=1+1"


def test_channels_are_merged_in_order_of_time(tmp_path):
    tiers = [
        Tier("a ch1", [Span(2, 3, '="a"', 0.25)], 1),
        Tier("a ch2", [Span(0.1 + 0.2, 1, "a", 0.1235)], 2),
    ]
    WRITERS["json"].write(tmp_path / "a.json", Annotation(tiers, 5.0))
    assert json.loads((tmp_path / "a.json").read_text())["events"] == [
        {"onset": 0.3, "offset": 1, "label": "a", "score": 0.1235, "channel": 2},
        {"onset": 2, "offset": 3, "label": '="a"', "score": 0.25, "channel": 1},
    ]
