import shutil

import pandas as pd
import pympi
import pytest
from hypothesis import given
from hypothesis import strategies as st
from praatio import textgrid as praatio

from vocevt.annotations import READERS, WRITERS, provenance, textgrid
from vocevt.annotations.tiers import Annotation, Span, Tier
from vocevt.store.keys import digest_file

LAUGHS = [Span(1.62, 2.54, "laughter", 1.0), Span(7.0, 7.3, "laughter", 0.25)]
FILLERS = [Span(1.14, 1.59, "filler", 0.9997)]
KEYS = ["csv", "json", "textgrid", "eaf", "audacity", "rttm"]


def detections(laughs=LAUGHS, fillers=FILLERS, duration_s=11.0):
    return Annotation([Tier("laughter", laughs), Tier("filler", fillers)], duration_s)


def write(folder, key, annotation, *, is_marked=True):
    path = folder / f"a{WRITERS[key].suffix}"
    WRITERS[key].write(path, provenance.marked(annotation, path.suffix) if is_marked else annotation)
    return path


def read(path):
    return READERS[path.suffix.lower()](path)


def recognise(path):
    return provenance.recognise(path, read(path))


@pytest.mark.parametrize("key", KEYS)
@given(
    st.lists(
        st.tuples(st.integers(1, 400_000), st.integers(1, 300), st.floats(0, 1)), min_size=1, max_size=4
    ),
    st.sampled_from([None, 2]),
)
def test_any_detections_are_recognised_and_keep_their_values(tmp_path_factory, key, draws, channel):
    spans, at = {"laughter": [], "=é b": []}, 0
    for gap, length, score in draws:
        label = list(spans)[length % 2]
        spans[label].append(Span((at + gap) / 100, (at + gap + length) / 100, label, round(score, 4)))
        at += gap + length
    tiers = [Tier(f"{label} ch2" if channel else label, spans[label], channel) for label in spans]
    annotation = Annotation(tiers, at / 100)
    path = write(tmp_path_factory.getbasetemp(), key, annotation)
    assert recognise(path) == (tuple(range(len(read(path).tiers))), True)
    for (found, _), (due, _) in zip(read(path).in_order(), annotation.in_order(), strict=True):
        assert found[:2] == pytest.approx(due[:2], abs=5.1e-8, rel=0)
        assert found.score is None or (round(found.score, 4) == due.score and 0 <= found.score <= 1)


@pytest.mark.parametrize("key", KEYS)
@pytest.mark.parametrize(
    "edit",
    [
        lambda spans: spans[:1],
        lambda spans: spans[1:],
        lambda spans: [spans[0], spans[1]._replace(offset_s=7.31)],
        lambda spans: [span._replace(label="cough") for span in spans],
        lambda spans: [*spans, Span(9, 10, "laughter", 1.0)],
    ],
)
def test_any_correction_voids_the_mark(tmp_path, key, edit):
    marked = provenance.marked(detections(), WRITERS[key].suffix)
    laughs, fillers = marked.tiers
    edited = marked._replace(tiers=[laughs._replace(spans=edit(laughs.spans)), fillers])
    assert recognise(write(tmp_path, key, edited, is_marked=False)) is None


@pytest.mark.parametrize("key", ["textgrid", "audacity", "eaf"])
def test_a_users_file_with_round_times_is_not_taken_for_detections(tmp_path, key):
    assert recognise(write(tmp_path, key, detections(), is_marked=False)) is None


@pytest.mark.parametrize("key", ["textgrid", "eaf", "json"])
def test_a_result_without_events_is_recognised(tmp_path, key):
    assert recognise(write(tmp_path, key, detections([], []))).is_certain


def test_the_mark_outlasts_saving_by_other_programs(tmp_path):
    table, grid, eaf = (write(tmp_path, key, detections()) for key in ("csv", "textgrid", "eaf"))
    pd.read_csv(table).to_csv(table, index=False, lineterminator="\r\n")
    praatio.openTextgrid(grid, True).save(grid, "short_textgrid", True)
    document = pympi.Eaf(str(eaf))
    document.add_tier("words")
    document.add_annotation("words", 5, 99, "hello")
    document.to_file(str(eaf))
    assert recognise(table) == ((0,), True)
    assert recognise(grid) == recognise(eaf) == ((0, 1), True)


@pytest.mark.parametrize("start_s", [0, 1234.56789012345])
def test_added_tiers_are_told_from_the_users_until_they_are_corrected(tmp_path, start_s):
    grid, path = praatio.Textgrid(), tmp_path / "a.TextGrid"
    grid.addTier(
        praatio.IntervalTier("laughter", [(start_s + 1, start_s + 2, "laughter")], start_s, start_s + 11)
    )
    grid.addTier(praatio.IntervalTier("notes", [], start_s, start_s + 11))
    grid.save(tmp_path / "original.TextGrid", "long_textgrid", True)
    textgrid.add_tiers(
        tmp_path / "original.TextGrid", path, provenance.marked(detections(fillers=[]), ".TextGrid")
    )
    assert recognise(path) == ((2, 3), True)
    for tier, due in (("notes", ((2, 3), True)), ("filler", None)):
        grid = praatio.openTextgrid(path, False)
        grid.getTier(tier).insertEntry((start_s + 4, start_s + 5, "filler"))
        grid.save(path, "long_textgrid", True)
        assert recognise(path) == due


def test_outputs_of_the_last_release_are_known_by_their_receipts_or_their_form(tmp_path):
    words = Tier("words", [Span(1, 2, "hello")])
    grid = write(tmp_path, "textgrid", Annotation([words, *detections().tiers], 11), is_marked=False)
    (tmp_path / ".vocevt-written").mkdir()
    (tmp_path / ".vocevt-written" / digest_file(grid)).touch()
    (tmp_path / "deep").mkdir()
    assert (
        recognise(grid)
        == recognise(tmp_path / shutil.copy(grid, tmp_path / "deep/b.TextGrid"))
        == ((1, 2), True)
    )
    assert not recognise(write(tmp_path, "json", detections(), is_marked=False)).is_certain
    table = tmp_path / "a.csv"
    for rows, is_doubtful in (
        ("", True),
        ("1.14,1.59,filler,0.9997\n", True),
        ("1.14,1.59,filler,\n", False),
    ):
        table.write_text(f"onset,offset,label,score\n{rows}")
        verdict = recognise(table)
        assert (verdict is not None and not verdict.is_certain) if is_doubtful else verdict is None
