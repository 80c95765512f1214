from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array
from scipy.sparse.csgraph import maximum_bipartite_matching

from tests.builders import make_reference
from vocevt.corpus.manifest import Event
from vocevt.corpus.reference import Reference
from vocevt.metrics.events import Spans, Targets, runs_above


def frames(drawing):
    """One character is a tenth of a second: # an event, ? unscored."""
    return np.repeat([{"#": 1, ".": 0, "?": -1}[mark] for mark in drawing], 10)


def counts(reference, detected):
    """Events found and false alarms, each by collar and by overlap."""
    if not isinstance(reference, Reference):
        reference = make_reference([frames(drawing) for drawing in reference.split("|")], ["laughter"])
    spans = runs_above(frames(detected.replace("|", "")), reference.starts, 1)
    _, is_found, is_false = Targets.of(reference, 0).match(spans)
    return is_found.sum(axis=1).tolist(), is_false.sum(axis=1).tolist()


@pytest.mark.parametrize(
    ("reference", "detected", "found", "false"),
    [
        ("..######....", "....######..", [1, 1], [0, 0]),
        ("..######....", ".....###....", [0, 1], [1, 0]),
        ("..######....", "..##.#.#....", [0, 1], [3, 0]),
        ("....#.......", "......#.....", [1, 0], [0, 1]),
        ("....#|.....", ".....|#....", [0, 0], [1, 1]),
        ("..###|###..", "..###|###..", [2, 2], [0, 0]),
        ("##...????...", "##..###...#.", [1, 1], [1, 1]),
    ],
)
def test_matching_by_collar_and_by_overlap(reference, detected, found, false):
    assert counts(reference, detected) == (found, false)


def test_overlapping_reference_events_count_as_one():
    events = (Event(1600, 8000, "laughter"), Event(3200, 4800, "laughter"), Event(6400, 14400, "laughter"))
    recording = replace(make_reference([frames("..........")]).recordings[0], events=events)
    reference = Reference(("laughter",), (recording,))
    assert len(Targets.of(reference, 0).events.onsets) == 1
    assert counts(reference, ".########.") == ([1, 1], [0, 0])


@given(*[st.lists(st.integers(1, 8) | st.integers(1, 150), min_size=2, max_size=24)] * 2)
def test_the_collar_matching_is_a_maximum_one(lengths, detected_lengths):
    labels, flags = (
        np.pad(np.repeat(np.arange(len(runs)) % 2, runs), (0, 3600 - sum(runs)))
        for runs in (lengths, detected_lengths)
    )
    reference = make_reference([labels], ["laughter"])
    targets, spans = Targets.of(reference, 0), runs_above(flags, reference.starts, 1)
    onsets, offsets = targets.events.onsets[:, None], targets.events.offsets[:, None]
    fits = (abs(spans.onsets - onsets) <= 3200) & (
        abs(spans.offsets - offsets) <= np.maximum(3200, (offsets - onsets) / 5)
    )
    assert targets.match(spans).is_found[0].sum() == (maximum_bipartite_matching(csr_array(fits)) >= 0).sum()


@pytest.mark.parametrize(
    ("reference", "detected", "n_pairs", "n_false"),
    [
        ("..######....", ".......##...", 1, 0),
        ("..######....", "........##..", 0, 1),
        ("..######....", "..##.#.#....", 1, 2),
        (".##..##..##.", "############", 1, 0),
        (".####.####..", "..#.###.....", 2, 0),
        ("....#|#....", "....#|.....", 1, 0),
        ("##...????...", ".##..###....", 1, 0),
    ],
)
def test_any_overlap_pairs_one_to_one(reference, detected, n_pairs, n_false):
    reference = make_reference([frames(drawing) for drawing in reference.split("|")], ["laughter"])
    spans = runs_above(frames(detected.replace("|", "")), reference.starts, 1)
    matches = Targets.of(reference, 0).match_by_every_rule(spans)
    assert (matches.is_found[2].sum(), matches.is_false[2].sum()) == (n_pairs, n_false)


@given(*[st.lists(st.integers(0, 40), unique=True, max_size=20).map(sorted)] * 2, st.data())
def test_the_matching_by_any_overlap_is_a_maximum_one(edges, detected_edges, data):
    def spans(edges, least):
        """Each span ends anywhere up to the next one's onset, so some touch, and some events are points."""
        ends = [data.draw(st.integers(first + least, stop)) for first, stop in pairwise(edges)]
        return Spans(np.array(edges[:-1], np.int64), np.array(ends, np.int64), np.ones(len(ends)))

    events, detected = spans(edges, 0), spans(detected_edges, 1)
    fits = np.zeros((len(events.onsets), len(detected.onsets)))
    for row, (onset, offset, _) in enumerate(zip(*events, strict=True)):
        for column, (first, stop, _) in enumerate(zip(*detected, strict=True)):
            fits[row, column] = bool({onset, *range(onset, offset)} & set(range(first, stop)))
    n_pairs = (maximum_bipartite_matching(csr_array(fits)) >= 0).sum()
    matches = Targets(events, spans([], 1)).match_by_every_rule(detected)
    assert matches.is_found[2].sum() == (~matches.is_false[2]).sum() == n_pairs
