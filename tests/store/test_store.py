import csv
import json
import socket
import threading

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from vocevt.errors import VocevtError
from vocevt.posteriors.files import read_posteriors, write_posteriors
from vocevt.store import lock
from vocevt.store.atomic import replacing, write_text
from vocevt.store.bundle import DamagedError, read_bundle, write_bundle
from vocevt.store.checksummed import is_intact, map_checked, writing_with_checksum
from vocevt.store.run import RunFolder, Stage
from vocevt.store.tables import as_text, from_text, read_csv, write_csv


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    write_text(tmp_path / "a", "old")
    with (
        pytest.raises(VocevtError, match=r"Cannot write .*a: No space left"),
        replacing(tmp_path / "a") as partial,
    ):
        partial.write_text("half")
        raise OSError(28, "No space left on device")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"a": "old"}


@pytest.mark.parametrize("name", ["b.json", "b.safetensors"])
def test_any_changed_byte_or_cut_of_a_bundle_is_noticed(tmp_path, name):
    write_bundle(tmp_path / "b.json", 1, {"seed": 7}, {"x": np.arange(4)})
    whole = (tmp_path / name).read_bytes()
    assert read_bundle(tmp_path / "b.json", 1)[1]["x"].tolist() == [0, 1, 2, 3]
    for at in range(len(whole) - 1):
        for damaged in (whole[:at], whole[:at] + bytes([whole[at] ^ 0x40]) + whole[at + 1 :]):
            (tmp_path / name).write_bytes(damaged)
            with pytest.raises(DamagedError):
                read_bundle(tmp_path / "b.json", 1)


@pytest.mark.parametrize("parts", [[], [b"some ", b"features"]])
def test_any_changed_byte_or_cut_of_a_sealed_file_is_noticed(tmp_path, parts):
    with writing_with_checksum(tmp_path / "whole") as write:
        for part in parts:
            write(part)
    whole = (tmp_path / "whole").read_bytes()
    assert map_checked(tmp_path / "whole") == b"".join(parts)
    for at in range(len(whole)):
        (tmp_path / f"cut{at}").write_bytes(whole[:at])
        (tmp_path / f"changed{at}").write_bytes(whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :])
    assert [path.name for path in tmp_path.iterdir() if is_intact(path)] == ["whole"]


def test_a_newer_format_asks_for_an_upgrade(tmp_path):
    write_bundle(tmp_path / "b.json", 2, {}, {})
    with pytest.raises(VocevtError, match="Upgrade"):
        read_bundle(tmp_path / "b.json", 1)


@given(st.text("'=+-@\t\r\n\",a é", max_size=6))
def test_text_is_never_a_formula_and_comes_back_whole(tmp_path_factory, text):
    path = tmp_path_factory.getbasetemp() / "table.csv"
    write_csv(path, [{"name": text, "value": -1.5}])
    assert not as_text(text).startswith(tuple("=+-@\t\r"))
    assert read_csv(path) == [{"name": text, "value": "-1.5"}]


@pytest.mark.parametrize("names", [["S1", "empty", "é b"], ["=1+1", 'a"b', "c,\nd"]])
def test_posteriors_come_back_bit_for_bit(tmp_path, names):
    posteriors = (np.random.default_rng(0).random((60_003, 3)) ** 30).astype(np.float32)
    write_posteriors(
        tmp_path / "p.csv", ["laughter", "filler"], names, np.array([0, 3, 3, 60_003]), posteriors
    )
    assert np.array_equal(read_posteriors(tmp_path / "p.csv", 60_003, 3), posteriors)
    with (tmp_path / "p.csv").open(newline="", encoding="utf-8") as file:
        header, *rows = csv.reader(file)
    assert header == ["recording", "frame", "garbage", "laughter", "filler"]
    assert [(from_text(row[0]), row[1]) for row in (rows[2], rows[3], rows[-1])] == [
        (names[0], "2"),
        (names[2], "0"),
        (names[2], "59999"),
    ]
    assert not rows[0][0].startswith("=")


def test_a_second_job_is_refused_until_the_first_ends(tmp_path):
    with lock.locked(tmp_path), pytest.raises(VocevtError, match=f"in use .* on {socket.gethostname()}"):
        lock.locked(tmp_path).__enter__()
    with lock.locked(tmp_path):
        assert (tmp_path / ".holder").exists()


def test_a_job_on_another_host_blocks_only_while_it_lives(tmp_path, monkeypatch):
    """The other host's system lock is not seen here, as on a file system whose locks are local."""
    monkeypatch.setattr(lock, "BEAT_S", 0.05)
    dead = threading.Event()

    def beat(number):
        write_text(tmp_path / ".holder", json.dumps({"host": "node7", "process": 1, "beat": number}))

    def live():
        for number in range(1, 10_000):
            if dead.wait(0.01):
                return
            beat(number)

    beat(0)
    other = threading.Thread(target=live)
    other.start()
    try:
        with pytest.raises(VocevtError, match="process 1 on node7"):
            lock.locked(tmp_path).__enter__()
    finally:
        dead.set()
        other.join()
    with lock.locked(tmp_path):
        assert json.loads((tmp_path / ".holder").read_text())["host"] == socket.gethostname()


def make(run, stage):
    with run.making(stage):
        write_text(run.path / stage.files[0], stage.key)


MODEL = Stage("model", "k1", "train", ("model/m",))
METRICS = Stage("metrics", "k2", "evaluate", ("reports/r",), (MODEL,))


def test_a_missing_input_names_the_earliest_command(tmp_path):
    with pytest.raises(VocevtError, match=r"is missing\. Run `vocevt train` first"):
        RunFolder(tmp_path).require(METRICS)


def test_redoing_a_stage_removes_what_was_built_on_it(tmp_path):
    run = RunFolder(tmp_path)
    make(run, MODEL), make(run, METRICS)
    make(run, Stage("model", "other", "train", MODEL.files))
    assert not (tmp_path / "reports" / "r").exists()
    with pytest.raises(VocevtError, match="out of date"):
        run.require(METRICS)


def test_an_interrupted_or_changed_stage_is_not_current(tmp_path):
    with pytest.raises(KeyboardInterrupt), RunFolder(tmp_path).making(MODEL):
        write_text(tmp_path / "model" / "m", "k1")
        raise KeyboardInterrupt
    assert not RunFolder(tmp_path).is_current(MODEL)
    make(RunFolder(tmp_path), MODEL)
    assert RunFolder(tmp_path).is_current(MODEL)
    write_text(tmp_path / "model" / "m", "k9")
    assert not RunFolder(tmp_path).is_current(MODEL)


def test_a_record_cannot_remove_files_outside_the_outputs(tmp_path):
    write_text(tmp_path / "mine", "")
    files = ["../mine", "model/../../mine", str(tmp_path / "mine")]
    write_text(tmp_path / "run" / ".stages" / "model.json", json.dumps({"key": "x", "files": files}))
    (tmp_path / "run" / "model").mkdir()
    make(RunFolder(tmp_path / "run"), MODEL)
    assert (tmp_path / "mine").exists()


def test_posteriors_without_frames_come_back(tmp_path):
    write_posteriors(tmp_path / "p.csv", ["laughter"], ["S1"], np.array([0, 0]), np.empty((0, 2), np.float32))
    assert read_posteriors(tmp_path / "p.csv", 0, 2).shape == (0, 2)
