"""Times are those that a player shows, and no sound is passed over without a word."""

import os
from fractions import Fraction

import av
import numpy as np
import pytest
import soundfile

from tests.audio.files import bursts, onsets_s, two_tracks
from vocevt import audio
from vocevt.errors import InputError

RATE = 48_000
CONTAINERS = [
    ("a.mp4", "aac"),
    ("a.mkv", "flac"),
    ("a.webm", "libopus"),
    ("a.ts", "mp2"),
    ("a.flv", "aac"),
    ("a.opus", "libopus"),
]


def retimed(path, codec, samples, move):
    """Encode the samples, and give each packet the time `move(its time)`; None drops it."""
    with av.open(str(path), "w") as container:
        track = container.add_stream(codec, RATE, layout="mono")
        frame = av.AudioFrame.from_ndarray(samples[None], "flt", "mono")
        frame.sample_rate, frame.time_base, frame.pts = RATE, Fraction(1, RATE), 0
        for packet in [*track.encode(frame), *track.encode()]:
            if packet.size and (at_s := move(float(packet.pts * packet.time_base))) is not None:
                packet.pts = packet.dts = round(at_s / packet.time_base)
                container.mux(packet)
    return path


@pytest.mark.parametrize(("name", "codec"), CONTAINERS)
def test_a_dropout_moves_no_later_sound(tmp_path, caplog, name, codec):
    path = retimed(tmp_path / name, codec, bursts([1, 5], 6, RATE), lambda s: None if 2 < s < 3.5 else s)
    samples = audio.read(path)
    first, second = onsets_s(samples)
    assert first == pytest.approx(1, abs=0.03) and second - first == pytest.approx(4, abs=0.003)
    assert audio.probe(path).n_samples == len(samples)
    assert caplog.text.count("taken as silence") == 1


def test_damage_at_the_start_moves_no_later_sound(tmp_path):
    whole = retimed(tmp_path / "a.mkv", "flac", bursts([2], 3, RATE), lambda at_s: at_s)
    with av.open(str(whole)) as container:
        first = [bytes(packet) for packet in container.demux()][:4]
    content = whole.read_bytes()
    for packet in first:
        content = content.replace(packet, b"\1" * len(packet), 1)
    whole.write_bytes(content)
    assert onsets_s(audio.read(whole)) == pytest.approx([2], abs=0.003)


@pytest.mark.parametrize("subtype", ["VORBIS", "OPUS"])
def test_a_lost_ogg_page_is_a_gap_but_the_time_before_tuning_in_is_not(tmp_path, subtype):
    noise = np.random.default_rng(0).uniform(-0.02, 0.02, 12 * RATE)
    soundfile.write(path := tmp_path / "a.ogg", bursts([0.5, 11], 12, RATE) + noise, RATE, subtype)
    pages = path.read_bytes().split(b"OggS")
    del pages[len(pages) // 2]
    path.write_bytes(b"OggS".join(pages))
    assert onsets_s(audio.read(path)) == pytest.approx([0.5, 11], abs=0.02)
    del pages[3:6]
    path.write_bytes(b"OggS".join(pages))
    samples = audio.read(path)
    assert len(samples) < 11.5 * 16_000
    assert onsets_s(samples) == pytest.approx([len(samples) / 16_000 - 1], abs=0.02)


def test_many_short_dropouts_do_not_add_up(tmp_path):
    def move(at_s):
        return None if 1.5 < at_s < 4.5 and round(at_s / 0.02) % 3 == 0 else at_s

    path = retimed(tmp_path / "a.webm", "libopus", bursts([1, 5], 6, RATE), move)
    assert onsets_s(audio.read(path)) == pytest.approx([1, 5], abs=0.003)


@pytest.mark.parametrize("speed", [0.97, 1.03])
def test_a_sound_card_that_runs_fast_or_slow_stays_in_step(tmp_path, speed):
    path = retimed(tmp_path / "a.mkv", "libopus", bursts([1, 19], 20, RATE), lambda at_s: at_s * speed)
    assert onsets_s(audio.read(path)) == pytest.approx([speed, 19 * speed], abs=0.025)


def test_timestamps_that_only_jitter_change_no_sample(tmp_path):
    def jitter(at_s):
        return at_s + 0.019 if round(at_s / 0.02) % 10 in (4, 5, 6) else at_s

    tone = np.sin(np.arange(3 * RATE, dtype=np.float32) / 20) / 2
    even = retimed(tmp_path / "a.mkv", "libopus", tone, lambda at_s: at_s)
    uneven = retimed(tmp_path / "b.mkv", "libopus", tone, jitter)
    np.testing.assert_array_equal(audio.read(uneven), audio.read(even))


def test_broadcasts_joined_end_to_end_are_both_read(tmp_path):
    path = retimed(tmp_path / "a.ts", "mp2", bursts([1], 3, RATE), lambda at_s: at_s)
    path.write_bytes(2 * path.read_bytes())
    assert onsets_s(audio.read(path)) == pytest.approx([1, 4], abs=0.05)


@pytest.mark.parametrize("subtype", ["VORBIS", "OPUS"])
@pytest.mark.parametrize("links", ["aaaaaaaa", "aba", "bca"])
def test_chained_ogg_is_read_whole_whatever_its_serial_numbers_rates_and_channels(tmp_path, subtype, links):
    for name, rate, n_channels in (("a", 48_000, 1), ("b", 16_000, 1), ("c", 16_000, 2)):
        samples = np.stack([bursts([1], 2, rate)] * n_channels, axis=1)
        soundfile.write(tmp_path / name, samples, rate, subtype, format="OGG")
    (path := tmp_path / "chain.ogg").write_bytes(b"".join((tmp_path / name).read_bytes() for name in links))
    samples = audio.read(path)
    assert onsets_s(samples) == pytest.approx(range(1, 2 * len(links), 2), abs=0.003)
    assert audio.probe(path).n_samples == len(samples) == 32_000 * len(links)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
@pytest.mark.parametrize("default", [1, 2])
def test_the_default_track_is_read_unless_another_is_picked(tmp_path, caplog, name, default):
    path = two_tracks(tmp_path / name, [bursts([1], 3, RATE), bursts([2], 3, RATE)], RATE, default)
    for track in (1, 2):
        assert onsets_s(audio.read(path, track=track)) == pytest.approx([track], abs=0.03)
    assert not caplog.text
    assert onsets_s(audio.read(path)) == pytest.approx([default], abs=0.03)
    assert audio.probe(path).track == default
    assert f"2 audio tracks, and only track {default}" in caplog.text


@pytest.mark.parametrize("name", ["a.wav", "a.mp3"])
@pytest.mark.parametrize("track", [0, 2])
def test_a_track_that_is_not_there_is_refused(tmp_path, name, track):
    soundfile.write(tmp_path / name, np.zeros(16_000), 16_000)
    assert audio.probe(tmp_path / name, 1).n_samples == 16_000
    with pytest.raises(InputError, match=rf"no audio track {track} \(it has 1"):
        audio.probe(tmp_path / name, track)


@pytest.mark.parametrize("subtype", ["PCM_16", "PCM_24", "FLOAT"])
def test_a_wav_is_read_past_the_length_that_its_recorder_last_noted(tmp_path, subtype):
    path, samples = tmp_path / "a.wav", np.random.default_rng(0).uniform(-0.5, 0.5, (40_000, 2))
    soundfile.write(path, samples, 16_000, subtype)
    whole, content = audio.read(path), path.read_bytes()
    soundfile.write(path, samples[:8000], 16_000, subtype)
    path.write_bytes(path.read_bytes() + content[path.stat().st_size :])
    np.testing.assert_array_equal(audio.read(path), whole)
    assert audio.probe(path) == (40_000, 2, 1)


@pytest.mark.parametrize("tail", [b"bext\0\x10\0\0" + b"x" * 4096, b"ID3\3" + b"x" * 4096, b"\1" * 100])
def test_what_follows_a_wavs_samples_is_not_taken_for_sound(tmp_path, tail):
    soundfile.write(path := tmp_path / "a.wav", np.zeros(16_001), 16_000, "PCM_U8")
    path.write_bytes(path.read_bytes() + tail)
    assert len(audio.read(path)) == 16_001


@pytest.mark.parametrize("name", ["a.wav", "a.flac"])
def test_lossless_files_joined_end_to_end_are_both_read(tmp_path, name):
    soundfile.write(path := tmp_path / name, bursts([1], 2, 16_000), 16_000)
    path.write_bytes(2 * path.read_bytes())
    assert onsets_s(audio.read(path)) == [1, 3]


@pytest.mark.parametrize("name", ["a.aiff", "a.au"])
def test_sound_past_another_formats_header_is_named(tmp_path, caplog, name):
    soundfile.write(path := tmp_path / name, np.zeros(32_000), 16_000)
    path.write_bytes(path.read_bytes() + bytes(9 * 32_000))
    audio.probe(path)
    assert "the 2.0 s that its header gives, but has room for 9.0 s more" in caplog.text


def test_media_with_unusual_extensions_are_named_and_other_files_are_not(tmp_path):
    soundfile.write(tmp_path / "take1", np.zeros(100), 16_000, format="WAV")
    for name in ("memo.dss", "notes.pdf"):
        (tmp_path / name).write_text("text")
    note = audio.skipped_note(tmp_path.iterdir())
    assert "take1" in note and "memo.dss" in note and "notes.pdf" not in note
    assert audio.skipped_note([tmp_path / "notes.pdf"]) is None


@pytest.mark.parametrize("name", ["会話 é.wav", "会話 é.mp3", "-"])
def test_no_descriptor_is_handed_to_a_library(tmp_path, monkeypatch, name):
    """On Windows, each library's C runtime has descriptors of its own."""
    monkeypatch.chdir(tmp_path)
    soundfile.write(tmp_path / name, bursts([1], 2, 16_000), 16_000, format="MP3" if "mp3" in name else "WAV")
    monkeypatch.delattr(os, "dup")
    assert onsets_s(audio.read((tmp_path / name).relative_to(tmp_path))) == pytest.approx([1], abs=0.002)
    monkeypatch.undo()
