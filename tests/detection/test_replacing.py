"""`detect` replaces its own unedited outputs for the same recording, and nothing else."""

import shutil
from pathlib import Path

import pytest

from tests.detection.files import put, read_events
from vocevt.annotations import READERS, WRITERS, provenance
from vocevt.detection import replacing
from vocevt.store.keys import digest_file

OPTIONS = [*(f"--format={key}" for key in WRITERS), "--posteriors", "--clips", "--timeline"]


def contents(folder="out"):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def output_of(option):
    patterns = {"--posteriors": "*.posteriors.csv", "--clips": "*.clips/*.wav", "--timeline": "*.png"}
    return min(Path("out").glob(patterns.get(option) or "*" + WRITERS[option.partition("=")[2]].suffix))


@pytest.mark.parametrize("key", WRITERS)
def test_earlier_outputs_are_replaced_but_a_users_file_is_not(detect, samples, key):
    path = put("a.wav", samples).with_suffix(WRITERS[key].suffix)
    detect("a.wav", "-f", key, out=".")
    first = path.read_text()
    detect("a.wav", "-f", key, "--threshold=1", out=".")
    assert path.read_text() != first
    path.write_text(theirs := first.replace("filler", "um"))
    assert f"{path.name} was not written" in detect("a.wav", "-f", key, out=".", status=1).stderr
    assert path.read_text() == theirs


def test_a_table_of_the_users_in_the_output_folder_is_not_replaced(detect, samples):
    for _ in range(2):
        detect(put("a.wav", samples), "--posteriors", "-fcsv", "-fjson")
    Path("out/a.csv").write_text("start,end\n1,2\n")
    assert "a.csv was not written" in detect("a.wav", status=1).stderr
    assert "a.csv was not written" in detect("a.wav", out="new/../out", status=1).stderr


@pytest.mark.parametrize("option", OPTIONS)
def test_a_corrected_output_is_kept_and_nothing_else_is_written(detect, samples, option):
    detect(put("a.wav", samples), option)
    path = output_of(option)
    path.write_bytes(path.read_bytes()[:-1])
    before = contents()
    assert (
        f"{path.name} was not written" in detect("a.wav", option, "-fjson", "--threshold=1", status=1).stderr
    )
    assert contents() == before


@pytest.mark.parametrize("option", OPTIONS)
@pytest.mark.parametrize("has_receipts", [True, False])
def test_the_result_for_another_recording_of_the_same_stem_is_kept(detect, samples, option, has_receipts):
    detect(put("ann/a.wav", samples), option)
    path = output_of(option)
    for other in Path("out").glob("a.*"):
        if other not in (path, path.parent):
            other.unlink()
    if not has_receipts:
        shutil.rmtree("out/.vocevt-written")
    before = contents()
    formats = [] if "format" in option else ["-fjson"]
    message = detect(put("bob/a.wav", samples[8000:]), option, *formats, status=1).stderr
    assert (str(Path("ann/a.wav")) if has_receipts else "no receipt") in message
    assert contents() == before
    detect("ann/a.wav", option)


def test_a_recording_may_be_moved_or_exported_again(detect, samples, events):
    detect(put("old/a.wav", samples), "--threshold=1", "--posteriors", "--clips")
    Path("old").rename("new")
    detect("new/a.wav", "--posteriors", "--clips")
    assert read_events("out/a.csv") == events
    detect(put("new/a.wav", 0 * samples), "--posteriors", "--clips")
    assert read_events("out/a.csv") == [] and not list(Path("out/a.clips").iterdir())


def test_a_deleted_output_frees_its_name(detect, samples):
    detect(put("ann/a.wav", samples))
    Path("out/a.csv").unlink()
    detect(put("bob/a.wav", 0 * samples))
    assert read_events("out/a.csv") == []


@pytest.mark.parametrize("key", [key for key in WRITERS if WRITERS[key].suffix.lower() in READERS])
def test_a_copy_beside_the_audio_is_recognised_and_may_be_replaced(detect, samples, key):
    detect(put("in/a.wav", samples), "-f", key)
    copy, read = Path(shutil.copy(output_of(f"--format={key}"), "in")), READERS[WRITERS[key].suffix.lower()]
    assert provenance.recognise(copy, read(copy)).is_certain
    detect("in/a.wav", "-f", key, "--threshold=1", out="in")
    assert not read(copy).in_order()


def test_notes_beside_unedited_events_are_kept(detect, samples):
    detect(put("a.wav", samples))
    header, *lines = Path("out/a.csv").read_text().splitlines()
    Path("a.csv").write_text(noted := "\n".join([f"{header},remark", *(f"{line},fine" for line in lines)]))
    detect("a.wav", "--threshold=1", out=".", status=1)
    assert Path("a.csv").read_text() == noted


def test_the_last_copy_of_a_users_tiers_is_kept(detect, samples):
    detect(put("a.wav", samples), "-ftextgrid")
    Path("a.TextGrid").write_text(Path("out/a.TextGrid").read_text().replace("filler", "words"))
    for _ in range(2):
        detect("a.wav", "--add-tiers")
    Path("a.TextGrid").unlink()
    detect("a.wav", "--add-tiers", status=1)
    assert "words" in Path("out/a.TextGrid").read_text()


@pytest.mark.parametrize("key", ["csv", "json", "textgrid", "audacity"])
def test_an_unmarked_output_of_the_last_release_is_replaced_by_the_same_events(
    detect, samples, monkeypatch, key
):
    with monkeypatch.context() as patch:
        patch.setattr(provenance, "marked", lambda annotation, suffix: annotation)
        detect(put("a.wav", samples), "-f", key)
    shutil.rmtree("out/.vocevt-written")
    path = output_of(f"--format={key}")
    if key in ("textgrid", "audacity"):
        Path("out/.vocevt-written").mkdir()
        Path("out/.vocevt-written", digest_file(path)).touch()
    detect(put("bob/a.wav", 0 * samples), "-f", key, status=1)
    detect("a.wav", "-f", key)
    detect("a.wav", "-f", key, "--threshold=1")


@pytest.mark.parametrize("has_links", [True, False])
@pytest.mark.parametrize(("rival", "status"), [("ann/a.wav", 0), ("bob/a.wav", 1)])
def test_a_job_that_is_overtaken_keeps_another_recordings_result(
    detect, samples, events, monkeypatch, has_links, rival, status
):
    put("ann/a.wav", samples)
    put("bob/a.wav", 0 * samples)
    create = replacing.Drafts._create

    def overtaken(*arguments):
        monkeypatch.setattr(replacing.Drafts, "_create", create)
        detect(rival)
        create(*arguments)

    def no_links(*_):
        raise PermissionError(1, "Operation not permitted")

    monkeypatch.setattr(replacing.Drafts, "_create", overtaken)
    if not has_links:
        monkeypatch.setattr(Path, "hardlink_to", no_links)
    detect("ann/a.wav", status=status)
    assert read_events("out/a.csv") == ([] if status else events)
    assert not list(Path("out").glob(".partial*"))
