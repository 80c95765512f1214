import io
import subprocess
import sys
from fractions import Fraction

import av
import numpy as np
import pytest
import soundfile
from PIL import Image

import vocevt as api
from tests.audio.files import bursts, onsets_s
from tests.editing.media import add_sound, label, vocevt
from vocevt import audio
from vocevt.store.tables import read_csv

RATE = 8000


@pytest.fixture
def talk(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    soundfile.write("talk.wav", np.random.default_rng(0).uniform(-0.5, 0.5, (4 * RATE, 2)), RATE)
    return label(tmp_path / "talk.wav", (1, 1.5))


def exact(path):
    return np.concatenate([block for _, block in audio.decode_exact(path)])


def assert_kept_stretches_are_unchanged(edited, before, after, rate):
    kept = [row for row in read_csv(edited.times) if row["action"] == "kept"]
    assert len(kept) == 2
    for row in kept:
        old_start, old_end, new_start, new_end = (
            round(float(cell) * rate) for cell in list(row.values())[:4]
        )
        half = rate // 200
        np.testing.assert_array_equal(
            after[new_start + half : new_end - half], before[old_start + half : old_end - half]
        )
    assert len(after) == new_end


@pytest.mark.parametrize("mute", [False, True])
@pytest.mark.parametrize(
    ("suffix", "subtype", "n_channels"),
    [
        *(
            (".wav", subtype, 2)
            for subtype in ("PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE", "ULAW")
        ),
        *((".flac", subtype, 2) for subtype in ("PCM_S8", "PCM_16", "PCM_24")),
        (".flac", "PCM_24", 3),
        (".flac", "PCM_16", 1),
        (".aiff", "PCM_24", 1),
        (".caf", "ALAC_24", 2),
        (".w64", "PCM_32", 6),
    ],
)
def test_lossless_file_keeps_its_format_and_its_samples(tmp_path, suffix, subtype, n_channels, mute):
    path = label(tmp_path / f"talk{suffix}", (0.5, 0.8))
    soundfile.write(path, np.random.default_rng(0).uniform(-1, 1, (2 * 44_100, n_channels)), 44_100, subtype)
    content = path.read_bytes()
    [edited] = api.cut(path, out=tmp_path / "clean", mute=mute, jobs=1)
    before, after = soundfile.info(path), soundfile.info(edited.output)
    assert edited.output == tmp_path / "clean" / path.name
    for field in ("samplerate", "channels", "format", "subtype", *(["frames"] if mute else [])):
        assert getattr(after, field) == getattr(before, field)
    assert_kept_stretches_are_unchanged(
        edited, soundfile.read(path)[0], soundfile.read(edited.output)[0], 44_100
    )
    assert path.read_bytes() == content


@pytest.mark.parametrize(
    ("name", "codec", "sample_format", "n_bits"),
    [
        ("talk.m4a", "alac", "s16p", 16),
        ("talk.m4a", "alac", "s32p", 24),
        ("talk.wv", "wavpack", "s32p", 32),
        ("talk.flac", "flac", "s32", 32),
        ("talk.mka", "pcm_s32le", "s32", 32),
    ],
)
def test_lossless_codecs_of_ffmpeg_keep_every_bit(tmp_path, name, codec, sample_format, n_bits):
    path, dtype = label(tmp_path / name, (0.5, 0.8)), np.int16 if n_bits == 16 else np.int32
    samples = np.random.default_rng(0).integers(-(2 ** (n_bits - 3)), 2 ** (n_bits - 3), (1, 2 * RATE), dtype)
    samples <<= 8 * samples.itemsize - n_bits
    with av.open(str(path), "w") as container:
        track = container.add_stream(
            codec, RATE, {"strict": "experimental"}, layout="mono", format=sample_format
        )
        track.codec_context.bits_per_raw_sample = n_bits
        frame = av.AudioFrame.from_ndarray(samples, sample_format, "mono")
        frame.sample_rate, frame.pts = RATE, 0
        container.mux([*track.encode(frame), *track.encode()])
    [edited] = api.cut(path, out=tmp_path / "clean", jobs=1)
    assert_kept_stretches_are_unchanged(edited, samples.T, exact(edited.output), RATE)


def lossy(path, codec, rate):
    with av.open(str(path), "w") as container:
        container.metadata["title"] = "Folge 7: Größe"
        add_sound(container, codec, rate)()
    return label(path, (1.5, 1.7))


def format_of(path):
    with av.open(str(path)) as container:
        track = container.streams.audio[0]
        title = {key.lower(): text for key, text in (container.metadata | track.metadata).items()}.get(
            "title"
        )
        return (
            container.format.name,
            track.name,
            track.codec_context.rate,
            track.codec_context.channels,
            title,
        )


@pytest.mark.parametrize("mute", [False, True])
@pytest.mark.parametrize(
    ("name", "codec", "rate"),
    [
        ("talk.mp3", "libmp3lame", 44_100),
        ("talk.mp3", "libmp3lame", 16_000),
        ("talk.m4a", "aac", 44_100),
        ("talk.opus", "libopus", 48_000),
        ("talk.webm", "libopus", 48_000),
        ("talk.ac3", "ac3", 48_000),
        ("talk.mp2", "mp2", 48_000),
        ("talk.ogg", None, 22_050),
    ],
)
def test_lossy_file_keeps_its_format_its_title_and_its_timing(tmp_path, name, codec, rate, mute):
    path = tmp_path / name
    if codec:
        lossy(path, codec, rate)
    else:
        with soundfile.SoundFile(label(path, (1.5, 1.7)), "w", rate, 1) as sound:
            sound.title = "Folge 7"
            sound.write(bursts([0.5, 1.5, 3], 4, rate))
    [edited] = api.cut(path, out=tmp_path / "clean", mute=mute, jobs=1)
    assert format_of(edited.output) == format_of(path)
    assert codec in ("ac3", "mp2") or format_of(path)[-1].startswith("Folge 7")
    before, after = audio.read(path), audio.read(edited.output)
    removed_s = edited.old_duration_s - edited.new_duration_s
    assert (removed_s == 0) if mute else (0.2 < removed_s < 0.3)
    assert codec != "libmp3lame" or len(before) == 4 * 16_000
    first_s, _, last_s = onsets_s(before)
    # AC-3 and MP2 record neither their encoder's delay nor its padding.
    assert onsets_s(after) == pytest.approx(
        [first_s, last_s - removed_s], abs=0.011 if codec in ("ac3", "mp2") else 0.002
    )
    assert len(after) / 16_000 == pytest.approx(
        edited.new_duration_s, abs=0.04 if codec in ("ac3", "mp2") else 0.001
    )


@pytest.mark.parametrize(("name", "codec"), [("talk.mp3", "libmp3lame"), ("talk.m4a", "aac")])
def test_episode_keeps_its_cover_and_its_chapters_move(tmp_path, name, codec):
    path, picture = label(tmp_path / name, (1.5, 1.7)), io.BytesIO()
    Image.new("RGB", (8, 8), "red").save(picture, "png")
    chapters = [
        {
            "id": n,
            "start": 2000 * n,
            "end": 2000 * (n + 1),
            "time_base": Fraction(1, 1000),
            "metadata": {"title": "x"},
        }
        for n in range(2)
    ]
    with av.open(str(path), "w", "mp4" if codec == "aac" else None) as container:
        mux_sound = add_sound(container, codec, 44_100, bit_rate=96_000)
        cover = container.add_stream("png", width=8, height=8, pix_fmt="rgb24")
        cover.disposition = av.stream.Disposition.attached_pic
        container.set_chapters(chapters)
        packet = av.Packet(picture.getvalue())
        packet.stream, packet.pts, packet.dts = cover, 0, 0
        container.mux(packet)
        mux_sound()
    [edited] = api.cut(path, out=tmp_path / "clean", jobs=1)
    with av.open(str(edited.output)) as container:
        second = container.chapters()[1]
        removed_s = edited.old_duration_s - edited.new_duration_s
        assert second["start"] * float(second["time_base"]) == pytest.approx(2 - removed_s, abs=0.001)
        assert bytes(next(container.demux(container.streams.video[0]))) == picture.getvalue()
        assert codec == "aac" or container.streams.audio[0].codec_context.bit_rate == 96_000


def test_file_with_nothing_to_cut_is_copied(tmp_path):
    path = label(lossy(tmp_path / "talk.mp3", "libmp3lame", 44_100), (1, 2, "laughter"))
    result = vocevt("cut", path, "--out", tmp_path / "clean")
    assert "nothing to cut" in result.stdout
    assert (tmp_path / "clean/talk.mp3").read_bytes() == path.read_bytes()


def test_format_without_an_encoder_becomes_a_wav(tmp_path):
    path = label(tmp_path / "talk.avi", (1.5, 1.7))
    with av.open(str(path), "w") as container:
        add_sound(container, "adpcm_ms", RATE)()
    assert "so it writes a WAV" in vocevt("cut", path, "--out", tmp_path / "clean").stderr
    assert 0.2 < len(exact(path)) / RATE - soundfile.info(tmp_path / "clean/talk.wav").duration < 0.3


def test_events_that_overlap_or_touch_the_ends_give_a_table_of_the_whole_recording(talk):
    label(talk, (-0.05, 0.3), (1, 1.5), (1.2, 1.4, "um"), (1.45, 2), (3.8, 4.6), (2.5, 3, "laughter"))
    assert "cut 5 events (checked)" in vocevt("cut", talk, "--out", "clean").stdout
    rows = read_csv(talk.parent / "clean/talk.times.csv")
    assert [row["action"] for row in rows] == ["cut", "kept", "cut", "kept", "cut"]
    assert [float(row["old_end_s"]) for row in rows] == pytest.approx(
        [0.325, 0.975, 2.025, 3.775, 4], abs=0.021
    )
    assert float(rows[-1]["new_end_s"]) == soundfile.info("clean/talk.wav").duration


@pytest.mark.parametrize(
    ("spans", "message"),
    [
        ([(1, 2), (7, 8)], "line 2: the event from 7 to 8 s lies outside"),
        ([(-3, -2)], "lies outside"),
        ([(0, 4)], "nothing is left"),
        ([(2, 1)], "before it begins"),
        ([(1, 2, "F"), (2, 3, "L")], 'none of the labels "f" (1), "l" (1) is known'),
        ([(1, 2, "filler ch3")], "has no channel 3"),
    ],
)
def test_events_that_do_not_fit_are_refused_and_nothing_is_written(talk, spans, message):
    result = vocevt("cut", label(talk, *spans), "--out", "clean")
    assert (result.exit_code, message in result.stderr) == (1, True)
    assert not list(talk.parent.glob("clean/*"))


def test_events_without_audio_and_audio_without_events_are_named(talk):
    talk.with_name("gone.txt").write_text("1\t2\tfiller\n")
    soundfile.write("new.wav", np.zeros(RATE), RATE)
    assert "gone.wav: No such file" in vocevt("cut", "gone.wav", "--out", "clean").stderr
    assert "is a file of events" in vocevt("cut", "gone.txt", "--out", "clean").stderr
    result = vocevt("cut", ".", "--out", "clean")
    assert result.exit_code == 1
    assert (
        "without audio are left out (1)" in result.stderr and "new.wav has no file of events" in result.stderr
    )
    assert (talk.parent / "clean/talk.wav").exists()


def test_only_an_untouched_result_is_replaced(talk):
    content, output = talk.read_bytes(), talk.parent / "clean/talk.wav"
    assert "is the recording itself" in vocevt("cut", talk, "--out", "clean/..").stderr
    assert (
        vocevt("cut", ".", "--out", "clean").exit_code
        == vocevt("cut", ".", "--out", "clean", "--mute").exit_code
        == 0
    )
    assert soundfile.info(output).duration == 4
    output.write_bytes(b"mastered")
    assert "edited since" in vocevt("cut", talk, "--out", "clean").stderr
    (talk.parent / "mine").mkdir()
    (talk.parent / "mine/talk.times.csv").write_text("notes")
    assert "not written by vocevt" in vocevt("cut", talk, "--out", "mine").stderr
    assert (talk.read_bytes(), output.read_bytes()) == (content, b"mastered")


def test_checked_only_leaves_in_what_nobody_looked_at(talk):
    talk.with_suffix(".txt").rename("notes")
    talk.with_name("talk.reviewed.csv").write_text(
        "file,onset,offset,label,decision\ntalk.wav,1,1.5,filler,accepted\ntalk.wav,1,1.5,annotated,\n"
        "talk.wav,2,2.5,garbage,rejected\ntalk.wav,2,2.5,annotated,\ntalk.wav,3,3.5,filler,\n"
    )
    assert "cut 2 events (1 not checked)" in vocevt("cut", talk, "--out", "clean").stdout
    assert "cut 1 event (checked)" in vocevt("cut", talk, "--out", "clean", "--checked-only").stdout


def test_filler_under_the_other_channels_talk_is_muted_and_that_talk_is_kept(talk):
    samples = np.stack([bursts([1, 2], 4, RATE), bursts([2], 4, RATE)], axis=1)
    soundfile.write(label(talk, (1, 1.2, "filler ch1"), (2, 2.2, "filler ch1")), samples, RATE, "FLOAT")
    [edited] = api.cut(talk, out="clean")
    after = soundfile.read(edited.output, dtype="float32")[0]
    assert (edited.n_cut, edited.n_muted) == (1, 1)
    assert not after[:, 0].any()
    np.testing.assert_array_equal(np.trim_zeros(after[:, 1]), np.trim_zeros(samples[:, 1]))


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no limit on a file's size")
@pytest.mark.parametrize("suffix", [".wav", ".flac", ".ogg"])
def test_full_disk_is_an_error_that_keeps_the_earlier_result(talk, suffix):
    import resource

    soundfile.write(path := talk.with_suffix(suffix), *soundfile.read(talk))
    [edited] = api.cut(path, out="clean")
    before = {path: path.read_bytes() for path in edited.output.parent.iterdir() if path.is_file()}
    n_bytes = len(before[edited.output]) - 100  # so that it fails as the file is closed
    result = subprocess.run(
        [sys.executable, "-m", "vocevt", "cut", path, "--out", "clean"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (n_bytes, n_bytes)),
        capture_output=True,
        text=True,
    )
    assert (result.returncode, result.stderr) == (
        1,
        f"Error: Cannot write {edited.output}: File too large.\n",
    )
    assert {path: path.read_bytes() for path in edited.output.parent.iterdir() if path.is_file()} == before
