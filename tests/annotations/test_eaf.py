from pathlib import Path, PurePosixPath, PureWindowsPath

import pympi
import pytest

from vocevt.annotations import eaf
from vocevt.annotations.tiers import Annotation, Span, Tier
from vocevt.errors import InputError

SLOTS = """<TIME_ORDER><TIME_SLOT TIME_SLOT_ID="t1" TIME_VALUE="1000"/><TIME_SLOT TIME_SLOT_ID="t2"/>
<TIME_SLOT TIME_SLOT_ID="t3" TIME_VALUE="3000"/></TIME_ORDER>"""


def annotation(kind, links, name, label):
    value = f"<ANNOTATION_VALUE>{label}</ANNOTATION_VALUE>"
    return f'<ANNOTATION><{kind} ANNOTATION_ID="{name}" {links}>{value}</{kind}></ANNOTATION>'


def aligned(name, first, last, label="laugh"):
    return annotation(
        "ALIGNABLE_ANNOTATION", f'TIME_SLOT_REF1="{first}" TIME_SLOT_REF2="{last}"', name, label
    )


def reference(name, parent, label="laugh"):
    return annotation("REF_ANNOTATION", f'ANNOTATION_REF="{parent}"', name, label)


def medium(url, mime_type, origin_ms):
    return f'<MEDIA_DESCRIPTOR MEDIA_URL="{url}" MIME_TYPE="{mime_type}" TIME_ORIGIN="{origin_ms}"/>'


def read(tmp_path, *tiers, header="", before="", audio="my talk.wav"):
    body = "".join(f'<TIER TIER_ID="tier">{tier}</TIER>' for tier in tiers)
    text = f"{before}<ANNOTATION_DOCUMENT><HEADER>{header}</HEADER>{SLOTS}{body}</ANNOTATION_DOCUMENT>"
    (tmp_path / "a.eaf").write_text(text)
    tiers = eaf.read(tmp_path / "a.eaf", Path(audio)).tiers
    return [[(span.onset_s, span.offset_s, span.aligned) for span in tier.spans] for tier in tiers]


def test_offset_of_the_recordings_own_medium_is_added(tmp_path):
    header = medium("file:///C:/my%20talk.mp4", "video/mp4", 9000) + medium(
        "my%20talk.wav", "audio/x-wav", 500
    )
    assert read(tmp_path, aligned("a", "t1", "t3"), header=header) == [[(1.5, 3.5, True)]]
    assert read(tmp_path, aligned("a", "t1", "t3"), header=header, audio="my talk.mp4") == [[(10, 12, True)]]


def test_offset_is_not_guessed_among_renamed_media(tmp_path):
    header = medium("left.wav", "audio/x-wav", 0) + medium("right.wav", "audio/x-wav", 500)
    with pytest.raises(InputError, match="different time offsets"):
        read(tmp_path, header=header)


def test_reference_has_its_parents_times_unless_it_divides_them(tmp_path):
    tiers = [reference("b", "a"), aligned("a", "t1", "t3"), reference("c", "a") + reference("d", "a")]
    whole, part = (1, 3, True), (1, 3, False)
    assert read(tmp_path, *tiers, reference("e", "c")) == [[whole], [whole], [part, part], [part]]


def test_unaligned_slot_gives_only_bounds(tmp_path):
    assert read(tmp_path, aligned("a", "t1", "t2") + aligned("b", "t2", "t3")) == [[(1, 3, False)] * 2]


@pytest.mark.parametrize(
    ("tier", "cause"),
    [
        (aligned("a", "t1", "t9"), "time slot that is missing"),
        (reference("a", "z"), "another that is missing"),
        (reference("a", "b") + reference("b", "a"), "circle"),
        ("<a>" * 101 + "</a>" * 101, "limit of 100"),
        ("<a>", "line 2: it is not well-formed"),
    ],
)
def test_damage_is_named(tmp_path, tier, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, tier)


def test_an_annotation_is_placed_by_its_tier_and_number(tmp_path):
    read(tmp_path, aligned("a", "t1", "t3", " ") + aligned("b", "t1", "t3", "<![CDATA[<ha>]]> &amp; ho"))
    [span] = eaf.read(tmp_path / "a.eaf").tiers[0].spans
    assert (span.label, span.place) == ("<ha> & ho", 'tier "tier", annotation 2')


def test_entities_are_not_expanded(tmp_path):
    with pytest.raises(InputError, match="entities are never expanded"):
        read(tmp_path, aligned("a", "t1", "t3", "&ha;"), before='<!DOCTYPE d [<!ENTITY ha "laugh">]>')


def test_a_doctype_is_refused_whatever_stands_before_it(tmp_path):
    with pytest.raises(InputError, match="has a DOCTYPE"):
        read(tmp_path, before="<!-- <ANNOTATION_DOCUMENT --><!DOCTYPE d>")


def test_pympi_reads_what_is_written(tmp_path):
    spans = [Span(0.5, 2, '=<a> & "é"'), Span(1, 4, "x")]
    eaf.write(tmp_path / "out/a.eaf", Annotation([Tier("laughter", spans)], 4, tmp_path / "a.wav"))
    theirs = pympi.Eaf(str(tmp_path / "out/a.eaf"), suppress_version_warning=True)
    assert theirs.get_annotation_data_for_tier("laughter") == [(500, 2000, '=<a> & "é"')]
    assert theirs.get_annotation_data_for_tier("laughter (2)") == [(1000, 4000, "x")]
    assert theirs.media_descriptors[0]["RELATIVE_MEDIA_URL"] == "../a.wav"


def test_real_files_agree_with_pympi(shared):
    n_compared = 0
    for path in (shared / "formats/eaf").iterdir():
        theirs = pympi.Eaf(str(path), suppress_version_warning=True)
        for tier in eaf.read(path).tiers:
            # pympi's own look-up fails on references, so they are followed here.
            alignable, references, *_ = theirs.tiers[tier.name]
            expected = [
                (theirs.timeslots[a], theirs.timeslots[b], text) for a, b, text, _ in alignable.values()
            ]
            for parent, text, *_ in references.values():
                while parent in (there := theirs.tiers[theirs.annotations[parent]])[1]:
                    parent = there[1][parent][0]
                expected.append((*(theirs.timeslots[slot] for slot in there[0][parent][:2]), text))
            for span, (onset, offset, text) in zip(
                tier.spans, (e for e in expected if e[2].strip()), strict=True
            ):
                assert span.label == text
                if None in (onset, offset):
                    assert not span.aligned
                else:
                    assert span[:2] == (onset / 1000, offset / 1000)
                n_compared += 1
    assert n_compared > 400


@pytest.mark.parametrize(
    ("audio", "folder", "url", "relative"),
    [
        (r"C:\my talks\a.wav", r"c:\My Talks\out", "file:///C:/my talks/a.wav", "../a.wav"),
        (r"C:\talks\a.wav", r"D:\out", "file:///C:/talks/a.wav", None),
        (r"\\server\share\a.wav", r"C:\out", "file://server/share/a.wav", None),
        ("/talks/day 1/a.wav", "/talks", "file:///talks/day 1/a.wav", "./day 1/a.wav"),
    ],
)
def test_media_are_linked_on_any_drive(audio, folder, url, relative):
    kind = PurePosixPath if audio.startswith("/") else PureWindowsPath
    link = eaf.describe_medium(kind(audio), kind(folder))
    assert (link["MEDIA_URL"], link.get("RELATIVE_MEDIA_URL")) == (url, relative)


@pytest.mark.parametrize(
    ("name", "mime_type"), [("a.MOV", "video/quicktime"), ("a.mkv", "video/*"), ("a.mp3", "audio/*")]
)
def test_a_video_is_linked_as_one(name, mime_type):
    assert eaf.describe_medium(PurePosixPath("/", name), PurePosixPath("/"))["MIME_TYPE"] == mime_type
