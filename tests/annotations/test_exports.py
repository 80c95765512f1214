"""The tables that ELAN, Praat and other programs export for one recording."""

from contextlib import nullcontext, suppress
from itertools import combinations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from vocevt.annotations import audacity, json_events
from vocevt.errors import InputError

EVENTS = [("laughs", 200, 1500, "ha"), ("laughs", 62_500, 62_800, "ho"), ("words", 3000, 4250, "7")]
NOTATIONS = {
    "hh:mm:ss.ms": lambda ms: f"00:{ms // 60_000:02}:{ms % 60_000 / 1000:06.3f}",
    "ss.msec": lambda ms: str(ms / 1000),
    "msec": str,
    "PAL": lambda ms: f"00:{ms // 60_000:02}:{ms // 1000 % 60:02}:{ms % 1000 // 40:02}",
}
TICKED = [ticked for n in (1, 2, 3, 4) for ticked in combinations(NOTATIONS, n) if ticked != ("PAL",)]
TIMES = [("Begin Time", "End Time", "Duration"), ("Begin Time", "End Time"), ("Begin Time", "Duration")]


def read(tmp_path, rows):
    (tmp_path / "talk.txt").write_text("".join("\t".join(row) + "\n" for row in rows))
    return [
        (tier.name, round(1000 * span.onset_s), round(1000 * span.offset_s), span.label)
        for tier in audacity.read(tmp_path / "talk.txt").tiers
        for span in tier.spans
    ]


def cells(onset, offset, times, ticked):
    values = {"Begin Time": onset, "End Time": offset, "Duration": offset - onset}
    return [NOTATIONS[notation](values[time]) for time in times for notation in ticked]


@pytest.mark.parametrize("times", TIMES)
@pytest.mark.parametrize("participant", [["anna"], [""], ["01"], []])
def test_elan_export_is_read_whichever_times_were_ticked(tmp_path, times, participant):
    for ticked in TICKED:
        rows = [[tier, *participant, *cells(a, b, times, ticked), label] for tier, a, b, label in EVENTS]
        assert read(tmp_path, rows) == EVENTS, ticked


@pytest.mark.parametrize("times", [*TIMES, ("End Time", "Duration")])
def test_elan_export_with_a_column_for_each_tier(tmp_path, times):
    for ticked in TICKED:
        header = [*(f"{time} - {notation}" for time in times for notation in ticked), "laughs", "words"]
        rows = [
            [*cells(a, b, times, ticked), *([label] if tier == "laughs" else ["", label])]
            for tier, a, b, label in EVENTS
        ]
        assert read(tmp_path, [header, *rows]) == EVENTS, ticked


def test_ends_with_durations_are_told_by_their_overlap(tmp_path):
    rows = [["t", "", "5.0", "2.0", "a"], ["t", "", "6.0", "0.5", "b"]]
    assert read(tmp_path, rows) == [("t", 3000, 5000, "a"), ("t", 5500, 6000, "b")]


@pytest.mark.parametrize("ticked", [["ss.msec"], ["hh:mm:ss.ms", "msec"]])
@pytest.mark.parametrize("times", [("Begin Time", "Duration"), ("End Time", "Duration")])
def test_a_duration_after_what_may_be_the_begin_or_the_end_is_refused(tmp_path, times, ticked):
    rows = [["laughs", "anna", *cells(a, b, times, ticked), "ha"] for a, b in ((5000, 5500), (9000, 9800))]
    with pytest.raises(InputError, match=r"talk\.txt, line 1: .* begin or the end"):
        read(tmp_path, rows)


@given(
    st.lists(st.tuples(st.integers(0, 3000), st.integers(100, 2000)), min_size=1, max_size=6),
    st.sampled_from([*TIMES, ("End Time", "Duration")]),
)
def test_elan_export_is_read_right_or_refused(tmp_path_factory, gaps_and_lengths, times):
    events, at = [], 2001
    for gap, length in gaps_and_lengths:
        events.append(("laughs", at + gap, at + gap + length, "ha"))
        at += gap + length
    rows = [[tier, "", *cells(a, b, times, ["ss.msec"]), label] for tier, a, b, label in events]
    with suppress(InputError) if len(times) == 2 and "Duration" in times else nullcontext():
        assert read(tmp_path_factory.getbasetemp(), rows) == events


@pytest.mark.parametrize("times", [["1200.0", "1500.0"], ["1,234,500", "1,235,625"]])
def test_milliseconds_that_a_spreadsheet_rewrote_are_not_taken_for_seconds(tmp_path, times):
    rows = [["laughs", "anna", *pair, "ha"] for pair in (["200", "900"], times)]
    with pytest.raises(InputError, match="seconds or milliseconds"):
        read(tmp_path, rows)


def test_praats_table_with_line_numbers_and_empty_intervals(tmp_path):
    rows = ["line tmin tier text tmax", "1 0 laughter ? 0.2", "2 0.2 laughter ha 1.5"]
    assert read(tmp_path, map(str.split, rows)) == [("laughter", 200, 1500, "ha")]


def test_unknown_label_column_is_named(tmp_path):
    assert read(tmp_path, [["onset", "duration", "trial_type"], ["1", "2", "ha"]])[0][1:] == (
        1000,
        3000,
        "ha",
    )
    with pytest.raises(InputError, match=r'no column "label".*"Geräusch", "notes"'):
        read(tmp_path, [["onset", "offset", "Geräusch", "notes"], ["1", "2", "ha", "x"]])


@pytest.mark.parametrize(
    "first", [["1.0", "laugh"], ["1.0"], ["1.0 1.5 laugh"], ["oops", "um"], ["1.0,2.0,um"]]
)
def test_short_first_row_is_no_title(tmp_path, first):
    with pytest.raises(InputError, match="line 1"):
        read(tmp_path, [first, ["2", "3", "um"], ["4", "5", "um"]])


def test_title_above_a_table_without_a_header_is_skipped(tmp_path):
    assert len(read(tmp_path, [["Laughs of talk 2"], ["2", "3", "um"]])) == 1


@pytest.mark.parametrize(("cell", "cause"), [("0", "no channel 0"), ("phone", '"phone" is no channel')])
def test_wrong_channel_is_named(tmp_path, cell, cause):
    with pytest.raises(InputError, match=f"line 2.*{cause}"):
        read(tmp_path, [["onset", "offset", "label", "channel"], ["1", "2", "ha", cell]])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"events": [\n{"onset": 1,]}', "line 2: it is not valid JSON"),
        ("[" * 100_000, 'no list "events"'),
        ('{"format_version": 2, "events": []}', "Upgrade"),
        ('{"events": [{"onset": NaN, "offset": 1, "label": "a"}]}', "event 1: it needs"),
        ('{"events": [{"onset": 0, "offset": 1, "label": "a", "channel": 0}]}', "from 1"),
    ],
    ids=range(5),
)
def test_damaged_json_is_named(tmp_path, text, cause):
    (tmp_path / "a.json").write_text(text)
    with pytest.raises(InputError, match=cause):
        json_events.read(tmp_path / "a.json")


def test_elan_export_under_a_title_is_read_and_a_damaged_one_refused(tmp_path):
    rows = [[tier, "anna", *cells(a, b, TIMES[0], ["ss.msec"]), label] for tier, a, b, label in EVENTS]
    assert read(tmp_path, [["Exported today"], *rows]) == EVENTS
    for damage in ("", "n/a", "0.9"):
        with pytest.raises(InputError, match="line 1"):
            read(tmp_path, [[*rows[0][:2], damage, *rows[0][3:]], *rows[1:]])


def test_milliseconds_with_a_thousands_point_are_refused(tmp_path):
    header = ["start_ms", "end_ms", "label"]
    with pytest.raises(InputError, match="ambiguous"):
        read(tmp_path, [header, ["1.000", "1.500", "ha"]])
    assert read(tmp_path, [header, ["100.125", "1500.125", "ha"]]) == [("labels", 100, 1500, "ha")]


@pytest.mark.parametrize(
    "row",
    [
        "events,anna,1000,1500,ha",
        "events,,1000,1500,ha",
        "events;1000;1500;ha",
        "1000,1500,ha",
        "1000\t1500\tha",
        "talk.wav,1000,1500,ha",
    ],
)
def test_two_columns_of_milliseconds_never_pass_for_seconds(tmp_path, row):
    with pytest.raises(InputError, match=r"talk\.txt, line 1: .*seconds or milliseconds"):
        read(tmp_path, [[row]])
