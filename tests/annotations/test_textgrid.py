import shutil
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st
from praatio import textgrid as praatio

from vocevt.annotations import textgrid
from vocevt.annotations.tiers import Annotation, Span, Tier
from vocevt.errors import InputError

SHORT = """File type = "ooTextFile"
Object class = "TextGrid"
0 3 <exists> 2 ! two tiers, "of course"
"IntervalTier" "laughter" 0 3 2
0 1,5 ""
1.5 3 "say ""ha"" [2]!"
"TextTier" "bell" 0 3 1
2 "ding"
"""
FOUND = Annotation([Tier("laughter", [Span(0.5, 2, '=1+"é"\nb'), Span(1, 4, "x")]), Tier("filler", [])], 4)
LIST_TIERS = """form Tiers
    sentence folder
endform
files = Create Strings as file list: "files", folder$ + "/*.TextGrid"
n = Get number of strings
for file to n
    selectObject: files
    name$ = Get string: file
    Read from file: folder$ + "/" + name$
    tiers = Get number of tiers
    last$ = Get label of interval: tiers - 1, 2
    appendInfoLine: name$, " ", tiers, " ", last$
endfor
"""


def content(path):
    return [(tier.name, [span[:3] for span in tier.spans]) for tier in textgrid.read(path).tiers]


def saved(tmp_path, text):
    (tmp_path / "a.TextGrid").write_text(text)
    return tmp_path / "a.TextGrid"


def test_free_form_with_comments_is_read(tmp_path):
    assert content(saved(tmp_path, SHORT)) == [
        ("laughter", [(1.5, 3, 'say "ha" [2]!')]),
        ("bell", [(2, 2, "ding")]),
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "it is empty"),
        (SHORT.replace("TextGrid", "Pitch"), "not a TextGrid"),
        (SHORT.replace('""ha""', '"ha"'), 'line 6: found " \\[2\\]!" where "IntervalTier"'),
        (SHORT.replace("1.5 3", "1.5 1e999"), 'line 6: found "1e999" where a number'),
    ],
)
def test_damage_is_named(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        textgrid.read(saved(tmp_path, text))


def test_file_cut_short_anywhere_is_refused(tmp_path):
    for length in range(len(SHORT) - 1):
        with pytest.raises(InputError):
            textgrid.read(saved(tmp_path, SHORT[:length]))


@given(at=st.integers(0, len(SHORT)), n_cut=st.integers(0, 9), junk=st.text('"![]-.0e \n', max_size=4))
def test_any_edit_is_read_or_refused_clearly(tmp_path_factory, at, n_cut, junk):
    path = saved(tmp_path_factory.getbasetemp(), SHORT[:at] + junk + SHORT[at + n_cut :])
    try:
        assert all(span.label for tier in textgrid.read(path).tiers for span in tier.spans)
    except InputError as error:
        assert str(path) in str(error)


def test_overlapping_events_get_a_further_tier_and_gaps_are_filled(tmp_path):
    textgrid.write(tmp_path / "a.TextGrid", FOUND)
    grid = praatio.openTextgrid(str(tmp_path / "a.TextGrid"), includeEmptyIntervals=True)
    assert grid.tierNames == ("laughter", "laughter (2)", "filler")
    assert [tuple(e) for e in grid.tiers[0].entries] == [(0, 0.5, ""), (0.5, 2, '=1+"é"\nb'), (2, 4, "")]
    assert [tuple(e) for e in grid.tiers[2].entries] == [(0, 4, "")]


def test_added_tiers_go_below_the_users_own_under_new_names(tmp_path):
    original = saved(tmp_path, SHORT)
    textgrid.add_tiers(original, tmp_path / "b.TextGrid", FOUND)
    copy = content(tmp_path / "b.TextGrid")
    assert copy[:2] == content(original)
    assert [name for name, _ in copy[2:]] == ["annotated", "laughter (2)", "laughter (3)", "filler"]


def test_the_users_own_file_is_never_replaced(tmp_path):
    original = saved(tmp_path, SHORT)
    with pytest.raises(InputError, match="would replace"):
        textgrid.add_tiers(original, original, FOUND)
    assert original.read_text() == SHORT


def test_real_files_agree_with_praatio(shared, tmp_path):
    paths = sorted((shared / "formats/textgrid").iterdir())
    assert len(paths) > 10
    for path in paths:
        # praatio needs a final newline, "number" for a point's time, and no byte-order mark.
        raw = path.read_bytes()
        text = raw.decode("utf-16" if raw[0] >= 0xFE else "utf-8-sig").replace("time =", "number =")
        repaired = str(saved(tmp_path, text.replace("\r\n", "\n") + "\n"))
        grid = praatio.openTextgrid(repaired, False, "silence", duplicateNamesMode="rename")
        theirs = [[(e[0], e[-2], e[-1]) for e in tier.entries] for tier in grid.tiers]
        if "quotes" in path.name:  # praatio leaves the quotes of a point doubled
            theirs[1] = [(a, b, label.replace('""', '"')) for a, b, label in theirs[1]]
        ours = [[(a, b, label.strip()) for a, b, label in spans] for _, spans in content(path)]
        assert ours == theirs, path.name


def test_copies_of_real_files_lose_nothing(shared, tmp_path):
    for path in (shared / "formats/textgrid").iterdir():
        textgrid.add_tiers(path, tmp_path / path.name, FOUND)
        kept = [tier for tier in content(tmp_path / path.name)[:-3] if tier[0] != "annotated"]
        assert kept == content(path)


@pytest.mark.skipif(not shutil.which("praat"), reason="Praat is not installed")
def test_praat_opens_what_is_written(shared, tmp_path):
    textgrid.write(tmp_path / "new.TextGrid", FOUND)
    expected = {"new.TextGrid 3 x"}
    for path in (shared / "formats/textgrid").iterdir():
        textgrid.add_tiers(path, tmp_path / path.name, FOUND)
        expected.add(f"{path.name} {len(content(tmp_path / path.name))} x")
    (tmp_path / "list.praat").write_text(LIST_TIERS)
    command = ["praat", "--no-pref-files", "--run", tmp_path / "list.praat", tmp_path]
    assert (
        set(subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines())
        == expected
    )
