import os
from xml.etree import ElementTree

import pympi
import pytest

from vocevt.annotations import eaf, eaf_copy, provenance
from vocevt.annotations.tiers import Annotation, Span, Tier
from vocevt.errors import InputError

LAUGHS, FILLERS = [Span(0.2, 0.4, "laughter"), Span(1.5, 2.5, "laughter")], [Span(3, 3.2, "filler")]


def add(original, copy, laughs=LAUGHS):
    found = Annotation([Tier("laughter", laughs), Tier("filler", FILLERS)], 9, original.with_suffix(".wav"))
    eaf_copy.add_tiers(original, copy, provenance.marked(eaf_copy.fit(original, found), ".eaf"))


def made_by_pympi(path, origin_ms=None):
    document = pympi.Eaf(author="")
    document.add_linked_file("file:///gone/a.wav", "./a.wav", "audio/x-wav", origin_ms)
    document.add_linguistic_type("event", "Symbolic_Association", timealignable=False)
    document.add_tier("laughter", part="anna")
    document.add_annotation("laughter", 100, 900, "ha\nha")
    document.add_tier("kind", "event", parent="laughter")
    document.add_ref_annotation("kind", "laughter", 500, "voiced")
    document.to_file(str(path))
    return path


def outline(path):
    """List all elements but those that a copy is meant to change."""
    elements = []
    for element in ElementTree.parse(path).iter():
        if element.get("NAME") != "lastUsedAnnotationId":
            attributes = {name: value for name, value in element.items() if not name.startswith("RELATIVE_")}
            elements.append((element.tag, attributes, (element.text or "").strip()))
    return elements


def assert_keeps_all(original, copy):
    rest = iter(outline(copy))
    assert all(element in rest for element in outline(original))
    before, after = (pympi.Eaf(str(path), suppress_version_warning=True) for path in (original, copy))
    assert {name: after.tiers[name] for name in before.tiers} == before.tiers
    assert before.timeslots.items() <= after.timeslots.items()
    laughs, fillers = list(after.tiers)[len(before.tiers) :]
    assert len(after.annotations) == len(before.annotations) + 3
    assert [len(after.get_annotation_data_for_tier(name)) for name in (laughs, fillers)] == [2, 1]
    n_tiers = len(before.tiers)
    assert provenance.recognise(copy, eaf.read(copy)).tiers == (n_tiers, n_tiers + 1)


def test_public_files_keep_all_that_they_hold(shared, tmp_path):
    originals = sorted((shared / "formats/eaf").glob("*.eaf"))
    assert originals
    for original in originals:
        add(original, tmp_path / original.name)
        assert_keeps_all(original, tmp_path / original.name)


def test_names_that_are_taken_comments_and_links_are_kept(tmp_path):
    original, copy = made_by_pympi(tmp_path / "a.eaf"), tmp_path / "found/a.eaf"
    text = original.read_text().replace("<ANNOTATION_DOCUMENT", "<!-- licence --><ANNOTATION_DOCUMENT")
    original.write_text(text.replace("<HEADER", "<!-- note --><HEADER"))
    add(original, copy)
    assert_keeps_all(original, copy)
    document = pympi.Eaf(str(copy))
    assert document.get_annotation_data_for_tier("laughter (2)") == [
        (200, 400, "laughter"),
        (1500, 2500, "laughter"),
    ]
    assert (
        document.linguistic_types[document.tiers["filler"][2]["LINGUISTIC_TYPE_REF"]]["TIME_ALIGNABLE"]
        == "true"
    )
    assert os.path.normpath(copy.parent / document.media_descriptors[0]["RELATIVE_MEDIA_URL"]) == str(
        tmp_path / "a.wav"
    )
    assert "<!-- licence -->" in copy.read_text() and "<!-- note -->" in copy.read_text()


def test_events_follow_the_offset_of_the_medium_and_stay_known_as_detections(tmp_path):
    add(made_by_pympi(tmp_path / "a.eaf", origin_ms="1995"), copy := tmp_path / "found/a.eaf")
    assert pympi.Eaf(str(copy)).get_annotation_data_for_tier("laughter (2)") == [(5, 505, "laughter")]
    assert [span[:3] for span in eaf.read(copy).tiers[-1].spans] == [(3, 3.2, "filler")]
    assert provenance.recognise(copy, eaf.read(copy)).tiers == (3, 4)


def test_earlier_detections_in_a_copy_are_not_taken_for_the_users(tmp_path):
    add(made_by_pympi(tmp_path / "a.eaf"), tmp_path / "b.eaf")
    add(tmp_path / "b.eaf", copy := tmp_path / "c.eaf", LAUGHS[:1])
    assert provenance.recognise(copy, eaf.read(copy)).tiers == (3, 4, 5, 6)


def test_a_damaged_file_is_named_and_no_file_is_replaced_by_its_copy(tmp_path):
    original = made_by_pympi(tmp_path / "a.eaf")
    with pytest.raises(InputError, match="would replace it"):
        add(original, original)
    original.write_text(original.read_text()[:300])
    with pytest.raises(InputError, match=r"a\.eaf, line .* not well-formed"):
        add(original, tmp_path / "b.eaf")
