import gzip

import pytest
import yaml

from tests.corpus.making import SAMPLES, add_audio, by_name
from tests.corpus.releases import recording, supervision, write_calls, write_manifest
from vocevt.annotations import lhotse
from vocevt.corpus.formats.lhotse import LhotseCorpus
from vocevt.drafting.draft import draft_config
from vocevt.errors import InputError

LABELS = {"laughter": ["[laughter]"], "filler": ["uh"]}
SUPERVISED = {
    (0, 4000, "laughter"),
    (0, 4000, "filler"),
    (64_000, 80_000, "laughter"),
    (64_000, 80_000, "filler"),
}


def load(folder, **settings):
    return by_name(LhotseCorpus(path=folder, **{"labels": LABELS, **settings}).load(folder / ".cache"))


def load_with(folder, supervisions, recordings=None, **settings):
    """Load the usual calls and a further one, x."""
    write_calls(folder)
    add_audio(folder, "audio/x", n_channels=2)
    write_manifest(folder / "x_recordings.jsonl", recordings or [recording("x")])
    write_manifest(folder / "x_supervisions.jsonl", supervisions)
    return load(folder, **settings)


def test_each_side_is_its_speakers_and_only_supervised_audio_is_scored(tmp_path):
    found = load_with(tmp_path, [supervision("x", 0), supervision("x", 1)])
    left, right = found["x ch1"], found["x ch2"]
    assert (left.channel, left.speaker, right.channel, right.speaker) == (0, "x-0", 1, "x-1")
    assert left.split == right.split and list(right.events) == SAMPLES
    assert set(left.unscored) == SUPERVISED
    assert not load(tmp_path, gaps="garbage")["x ch1"].unscored


def test_a_laugh_that_the_aligner_skipped_is_not_garbage(tmp_path):
    found = load_with(tmp_path, [supervision("x", 1, text="[laughter] so [LAUGHTER] uh")])["x"]
    assert (found.channel, list(found.events)) == (1, SAMPLES)
    assert set(found.unscored) - SUPERVISED == {(4000, 64_000, "laughter")}


def test_phones_are_no_fillers_and_all_channels_are_mixed(tmp_path):
    found = load_with(tmp_path, [supervision("x", [0, 1], text="book", alignment={"phone": [["UH", 1, 1]]})])[
        "x"
    ]
    assert (found.channel, found.events) == (None, ())


def test_supervisions_that_are_events_leave_the_rest_garbage(tmp_path):
    write_calls(tmp_path)
    write_manifest(
        tmp_path / "supervisions_all.jsonl.gz",
        (
            supervision(name, 0, start=start, duration=0.5, text=text, alignment=None)
            for name in ("c1", "c2", "c3")
            for start, text in ((0.5, "[laughter]"), (1.5, "uh"))
        ),
    )
    assert (list(load(tmp_path)["c1"].events), load(tmp_path)["c1"].unscored) == (SAMPLES, ())


def test_each_headset_file_is_a_recording(tmp_path):
    sources = [{"type": "file", "channels": [n], "source": str(add_audio(tmp_path, f"h{n}"))} for n in (3, 5)]
    found = load_with(tmp_path, [supervision("x", 3), supervision("x", 5)], [recording("x", *sources)])
    first, second = found["x ch4"], found["x ch6"]
    assert (second.source.name, second.channel, second.speaker) == ("h5.wav", None, "x-5")
    assert first.split == second.split


def test_a_command_is_never_run_and_saved_audio_stands_in(tmp_path):
    source = {"type": "command", "channels": [0, 1], "source": f"touch {tmp_path}/ran"}
    with pytest.raises(InputError, match=r"x_recordings\.jsonl, line 1: .*runs no command"):
        load_with(tmp_path, [supervision("x", 0)], [recording("x", source)])
    assert load(tmp_path, audio=tmp_path / "audio")["x"].source.name == "x.wav"
    assert not (tmp_path / "ran").exists()


def test_a_url_is_refused(tmp_path):
    source = {"type": "url", "channels": [0], "source": (tmp_path / "audio/x.wav").as_uri()}
    with pytest.raises(InputError, match="opens no URL"):
        load_with(tmp_path, [supervision("x", 0)], [recording("x", source)])


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"start": "soon"}, "start: input should be a valid number"),
        ({"duration": -1}, "duration: input should be greater"),
        ({"channel": 7}, "x has no channel 7"),
        ({"recording_id": "y"}, 'has no recording "y"'),
        ({"start": 3, "duration": 2}, "outside its supervision"),
    ],
)
def test_a_bad_supervision_gets_its_file_and_line(tmp_path, fields, cause):
    with pytest.raises(InputError, match=rf"x_supervisions\.jsonl, line 2: .*{cause}"):
        load_with(tmp_path, [supervision("x", 0), {**supervision("x", 1), **fields}])


def test_a_recording_at_another_speed_is_refused(tmp_path):
    with pytest.raises(InputError, match='changed by "Speed"'):
        load_with(tmp_path, [supervision("x", 0)], [{**recording("x"), "transforms": [{"name": "Speed"}]}])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (gzip.compress(b" " * 10**6), "larger than"),
        (gzip.compress(b"{}")[:-9], "cut short"),
        (b"{}", "not gzipped"),
        (gzip.compress(b""), "is empty"),
    ],
    ids=range(4),
)
def test_a_packed_manifest_is_checked(tmp_path, monkeypatch, content, cause):
    monkeypatch.setattr(lhotse, "LIMIT_BYTES", 10**5)
    write_calls(tmp_path)
    (tmp_path / "supervisions_all.jsonl.gz").write_bytes(content)
    with pytest.raises(InputError, match=cause):
        load(tmp_path)


def test_splits_come_from_the_manifests_names(tmp_path):
    for name, part in (("c1", "train"), ("c2", "dev"), ("c3", "eval")):
        write_calls(tmp_path, [name], part)
    assert [found.split for _, found in sorted(load(tmp_path).items())][::2] == ["train", "dev", "test"]


def test_init_maps_the_aligned_words(tmp_path):
    load_with(tmp_path, [supervision("x", 0)])
    section = yaml.safe_load(draft_config(tmp_path))["corpus"]
    assert (section["format"], section["labels"]) == ("lhotse", LABELS)


def test_what_lhotse_writes_is_read_as_lhotse_reads_it(tmp_path):
    from lhotse import Recording, RecordingSet, SupervisionSegment, SupervisionSet, load_manifest
    from lhotse.supervision import AlignmentItem

    names = ("c1", "c2", "c3")
    audio = [Recording.from_file(add_audio(tmp_path, name, n_channels=2)) for name in names]
    RecordingSet.from_recordings(audio).to_file(tmp_path / "recordings.json")
    SupervisionSet.from_segments(
        SupervisionSegment(
            f"{name}{side}",
            name,
            1,
            3,
            side,
            speaker=f"{name}{side}",
            alignment={
                "word": [AlignmentItem("laughter", 1 + side, 0.25), AlignmentItem("filler", 3, 0.5, 0.9)]
            },
        )
        for name in names
        for side in (0, 1)
    ).to_file(tmp_path / "supervisions.jsonl.gz")
    due = {
        (one.speaker, one.channel, round(16_000 * item.start), round(16_000 * item.end), item.symbol)
        for one in load_manifest(tmp_path / "supervisions.jsonl.gz")
        for item in one.alignment["word"]
    }
    assert {
        (one.speaker, one.channel, *event) for one in load(tmp_path).values() for event in one.events
    } == due
