"""RTTM and CTM."""

import pytest

from vocevt.annotations import READERS, ctm, rttm
from vocevt.annotations.tiers import Annotation, Span, Tier
from vocevt.errors import InputError

RICH = """\
;; a comment
SPKR-INFO talk 1 <NA> <NA> <NA> unknown anna <NA>
SPEAKER talk 1 0.5 9 <NA> <NA> anna <NA> <NA>
NON-LEX talk 1 1.0 0.25 {LAUGH} laugh anna <NA>
LEXEME talk 1 2.0 0.5 %UH fp anna 0.5
FILLER talk 1 2.0 0.5 <NA> filled_pause anna <NA>
IP talk 1 2.0 <NA> <NA> filler anna <NA>
NOSCORE talk 1 4 1 <NA> <NA> <NA> <NA>
"""


def put(folder, name, text):
    (folder / name).write_text(text)
    return folder / name


def spans(annotation):
    return [(*span[:3], channel) for span, channel in annotation.in_order()]


def test_each_type_of_line_is_a_tier(tmp_path):
    path = put(tmp_path, "talk.rttm", RICH)
    assert [
        (tier.name, tier.participant, span[:3]) for tier in rttm.read(path).tiers for span in tier.spans
    ] == [
        ("SPEAKER", "", (0.5, 9.5, "anna")),
        ("NON-LEX", "anna", (1, 1.25, "laugh")),
        ("LEXEME", "anna", (2, 2.5, "%UH")),
        ("FILLER", "anna", (2, 2.5, "filled_pause")),
        ("unscored", "", (4, 5, "unscored")),
    ]
    assert [(tier.participant, tier.spans[0][:2]) for tier in rttm.read_turns(path)] == [("anna", (0.5, 9.5))]


def test_pyannote_reads_what_is_written_and_writes_what_is_read(tmp_path):
    from pyannote.database.util import load_rttm

    events = [Span(0.5, 1.25, "laughter", 0.9), Span(1.0, 1234.5, "filler")]
    rttm.write(tmp_path / "talk.rttm", Annotation([Tier("a", events, 1), Tier("a", [], 2)]))
    theirs = load_rttm(tmp_path / "talk.rttm")["talk"]
    assert [(*segment, label) for segment, _, label in theirs.itertracks(True)] == [
        span[:3] for span in events
    ]
    assert spans(rttm.read(put(tmp_path, "b.rttm", theirs.to_rttm()))) == [
        (*span[:3], None) for span in events
    ]
    assert spans(rttm.read(tmp_path / "talk.rttm")) == [(*span[:3], 1) for span in events]
    assert not rttm.read_turns(tmp_path / "talk.rttm")


@pytest.mark.parametrize(
    ("written", "read"),
    [
        ("11", [None, None]),
        ("00", [None, None]),
        ("01", [1, 2]),
        ("12", [1, 2]),
        ("AA", [1, 1]),
        ("bA", [2, 1]),
    ],
)
def test_channels_count_from_one(tmp_path, written, read):
    text = "".join(f"talk {channel} {at} 1 uh\n" for at, channel in enumerate(written))
    assert [span[3] for span in spans(ctm.read(put(tmp_path, "a.ctm", text)))] == read


def test_the_first_alternative_counts(tmp_path):
    lines = ["* * <ALT_BEGIN>", "1 0.5 UM -6.7", "* * <ALT>", "1 0.5 UH", "* * <ALT_END>", "2 1 so NA lex NA"]
    path = put(tmp_path, "a.ctm", "".join(f"talk 1 {line}\n" for line in lines))
    assert spans(ctm.read(path)) == [(1, 1.5, "UM", None), (2, 3, "so", None)]


def test_the_audio_picks_its_lines(tmp_path):
    path = put(tmp_path, "all.ctm", "a 1 0 1 uh\nb 1 2 1 um\n")
    assert spans(ctm.read(path, tmp_path / "b.wav")) == [(2, 3, "um", None)]
    with pytest.raises(InputError, match=r"several files.*c\.wav"):
        ctm.read(path, tmp_path / "c.wav")


@pytest.mark.parametrize(
    ("suffix", "line", "cause"),
    [
        (".ctm", "talk 1 0 1", "CTM's fields"),
        (".ctm", "talk 1 0 1 you know", "CTM's fields"),
        (".ctm", "my talk 1 0 1 0.5", "where a channel should be"),
        (".ctm", "talk 1 0 -1 uh", "negative"),
        (".ctm", "talk 1 soon 1 uh", "where a time should be"),
        (".ctm", "talk 1 * * <ALT>", "has no <ALT_END>"),
        (".rttm", "SPEAKER talk 1 0 1 <NA> <NA> Anna Berg <NA>", "RTTM's fields"),
        (".ctm", "talk\t1\t0\t1\t\t0.9", "between two tabs"),
        (".rttm", "SPEAKER talk 1 9 <NA> <NA> anna <NA> <NA>", "lacks its onset"),
        (".rttm", "SPEAKER,talk,1,0,1", "type of RTTM"),
    ],
)
def test_a_bad_line_is_named(tmp_path, suffix, line, cause):
    with pytest.raises(InputError, match=rf"a{suffix}, line 2.*{cause}"):
        READERS[suffix](put(tmp_path, f"a{suffix}", f";; first\n{line}\n"))
