import os
import threading

import pytest
from hypothesis import given
from hypothesis import strategies as st

from vocevt.errors import InputError
from vocevt.text.files import read_text
from vocevt.text.rows import parse_time, read_text_table
from vocevt.text.strings import normalise


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("label", ["café", "äh", "é", "Zoë", "“laugh”", "risa ñ", "Gelächter"])
def test_short_file_with_accents_is_read_in_any_usual_encoding(tmp_path, encoding, label):
    (tmp_path / "a.txt").write_bytes(f"0.5\t1.0\t{label}\r\n".encode(encoding))
    assert read_text(tmp_path / "a.txt") == f"0.5\t1.0\t{label}\n"


@pytest.mark.parametrize(
    ("label", "encoding"), [("смех", "cp1251"), ("śmiech", "cp1250"), ("えーと", "cp932")]
)
def test_other_windows_encodings_are_read(tmp_path, label, encoding):
    (tmp_path / "a.txt").write_bytes(f"0.5\t1.0\t{label}\n".encode(encoding))
    assert label in read_text(tmp_path / "a.txt")


@pytest.mark.parametrize(("content", "cause"), [(b"x" * 101, "larger than"), (b"RIFF\0\0", "not plain text")])
def test_file_that_is_too_large_or_binary_is_refused(tmp_path, content, cause):
    (tmp_path / "a.txt").write_bytes(content)
    with pytest.raises(InputError, match=cause):
        read_text(tmp_path / "a.txt", limit_bytes=100)


def test_a_pipe_is_read_whole(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    threading.Thread(target=(tmp_path / "pipe").write_text, args=["ha\n" * 50_000], daemon=True).start()
    assert read_text(tmp_path / "pipe") == "ha\n" * 50_000


def test_labels_compare_without_case_spaces_or_unicode_form():
    assert normalise(" A\u0308hm\u00a0") == normalise("ähm")


@pytest.mark.parametrize(
    ("cell", "seconds"),
    [
        *[("12,5", 12.5), (".5", 0.5), ("1e-3", 0.001), ("1,234.5", 1234.5), ("1.234,5", 1234.5)],
        *[
            ("1\u00a0234,5", 1234.5),
            ("1:02.5", 62.5),
            ("01:02:03,5", 3723.5),
            ("500 ms", 0.5),
            ("\u22121", -1),
        ],
        *[(cell, None) for cell in ("", "nan", "inf", "1e999", "1_0", "1.2.3", "1:75", "about 3")],
    ],
)
def test_times_are_read_as_people_write_them(cell, seconds):
    assert parse_time(cell) == seconds


@given(st.floats(allow_nan=False, allow_infinity=False), st.sampled_from(".,"))
def test_any_number_is_read_with_either_decimal_mark(number, mark):
    assert parse_time(repr(number).replace(".", mark)) == number


@pytest.mark.parametrize("rows", ["1,234;2.5", "1.234;2,5", "1,200;950"])
def test_mark_that_may_mean_thousands_is_refused(tmp_path, rows):
    (tmp_path / "a.csv").write_text(rows)
    table = read_text_table(tmp_path / "a.csv")
    with pytest.raises(InputError, match=r"line 1: .* is ambiguous"):
        table.seconds(table.rows[0], 0)


def test_three_decimals_after_commas_are_decimals(tmp_path):
    (tmp_path / "a.csv").write_text("2,415;3,504")
    table = read_text_table(tmp_path / "a.csv")
    assert table.seconds(table.rows[0], 0) == 2.415


def test_rows_know_their_lines(tmp_path):
    (tmp_path / "a.csv").write_text('sep=;\n\n1;2;"two\nlines"\n;;\n3;4;b;\n')
    assert read_text_table(tmp_path / "a.csv").rows == [(3, ["1", "2", "two\nlines"]), (6, ["3", "4", "b"])]


@pytest.mark.parametrize("rest", ["3,4,b\n", '3,4,b"\n'])
def test_open_quote_swallows_no_rows(tmp_path, rest):
    (tmp_path / "a.csv").write_text('1,2,"a\n' + rest)
    with pytest.raises(InputError, match="line 1: a quotation mark is not closed"):
        read_text_table(tmp_path / "a.csv")
