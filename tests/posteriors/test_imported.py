import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.builders import make_reference
from vocevt.corpus.manifest import Recording
from vocevt.errors import InputError
from vocevt.posteriors.imported import arrange, read_imported

CLASSES = ("laughter", "filler")
HEADER = "recording,frame,garbage,laughter,filler\n"
ROWS = ["dev0,0,0.5,0.25,0.25\n", "dev0,1,0,0.75,0.25\n", "dev0,2,1,0,0\n", "dev1,0,0.25,0.25,0.5\n"]
CLEAN = HEADER + "".join(ROWS)
EXPECTED = [[0.5, 0.25, 0.25], [0, 0.75, 0.25], [1, 0, 0], [0.25, 0.25, 0.5]]
REFERENCE = make_reference([[0, 0, 0], [0]])


def read(folder, *texts, encoding="utf-8"):
    paths = [folder / f"p{number}.csv" for number in range(len(texts))]
    for path, text in zip(paths, texts, strict=True):
        path.write_bytes(text.encode(encoding))
    return read_imported(paths, CLASSES)


@given(rows=st.permutations(ROWS), cut=st.integers(1, 3))
def test_rows_may_come_in_any_order_and_any_file(tmp_path_factory, rows, cut):
    imported = read(
        tmp_path_factory.getbasetemp(), HEADER + "".join(rows[:cut]), HEADER + "".join(rows[cut:])
    )
    assert arrange(imported, REFERENCE).tolist() == EXPECTED
    assert imported.lengths == {"dev0": 3, "dev1": 1}


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace(",", ";").replace(".", ",").replace("\n", "\r\n"),
        "Système 2\n\n" + CLEAN.replace(",", ", ").replace("\ndev1", "\n \n,,,,\ndev1.wav"),
        "Filler\tFRAME\tx\tRecording\tlaughter\n.25\t0\t\tdev0\t.25\n.25\t1.0\t\tdev0\t.75\n"
        "0\t2\t\tdev0\t0\n5e-1\t0\t\tdev1\t.25",
    ],
)
def test_file_reads_the_same_however_it_was_saved(tmp_path, text):
    posteriors = arrange(read(tmp_path, text, encoding="utf-16"), REFERENCE)
    assert (posteriors.dtype, posteriors.tolist()) == (np.float32, EXPECTED)


def test_name_guarded_for_spreadsheets_is_restored(tmp_path):
    assert list(read(tmp_path, HEADER + "'=a,0,1,0,0")) == ["=a"]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("dev0,2", "dev0,1", "line 5: frame 1 of dev0 is repeated"),
        ("dev0,2", "dev0,3", "line 5: dev0 has frame 3, but frame 2 is missing"),
        ("dev0,2", "dev0,2.5", 'line 5: frame is "2.5"'),
        ("dev0,2", ",2", "line 5: the recording's name is missing"),
        ("dev0,2", "dev0,2,0", "line 5 has 6 cells where 5"),
        *[
            ("0.75", value, f'line 4: laughter is "{value}"')
            for value in ("nan", "inf", "1.5", "-0.1", "n/a", "")
        ],
        ("filler", "um", 'line 1 has no column "filler"'),
    ],
)
def test_wrong_row_is_named(tmp_path, old, new, cause):
    with pytest.raises(InputError, match=f"p0.csv, {cause}"):
        read(tmp_path, CLEAN.replace("\ndev0,1", "\n\ndev0,1").replace(old, new))


def test_unknown_recording_is_named_with_its_row(tmp_path):
    imported = read(tmp_path, CLEAN, HEADER + "dev7,0,1,0,0")
    with pytest.raises(InputError, match=r'p1\.csv, line 2: the corpus has no recording "dev7"'):
        imported.take_names_of([Recording(name, name, "dev", 0, None, "") for name in ("dev0", "dev1")])


def test_frames_missing_at_the_end_and_whole_recordings_are_refused(tmp_path):
    with pytest.raises(InputError, match=r"(?s)no rows for dev2.*line 4: dev0 ends with frame 2"):
        arrange(read(tmp_path, CLEAN), make_reference([[0] * 4, [0], [0]]))
