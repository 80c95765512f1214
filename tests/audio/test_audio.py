import struct
import tracemalloc
from fractions import Fraction

import av
import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from tests.audio.files import bursts, encode, onsets_s, packet_by_packet, set_mp3_length
from vocevt import audio
from vocevt.audio.files import decode
from vocevt.errors import InputError

BURSTS_S = [0.25, 5.5]


def level(samples):
    return float(np.sqrt(np.mean(samples**2)))


def test_every_shared_file_matches_an_outside_decoder(shared):
    paths = sorted((shared / "formats" / "audio").iterdir())
    assert len(paths) >= 19
    for path in paths:
        with av.open(str(path)) as container:
            resampler = av.AudioResampler("flt", rate=16_000)
            frames = [
                out for frame in [*container.decode(audio=0), None] for out in resampler.resample(frame)
            ]
        first = np.concatenate([[], *(f.to_ndarray().reshape(f.samples, -1)[:, 0] for f in frames)])
        ours = audio.read(path, 0)
        assert len(ours) == len(audio.read(path)) == audio.probe(path).n_samples, path
        assert abs(len(ours) - len(first)) < 40, path
        if (n := min(len(ours), len(first))) > 1000 and first.any():
            assert np.corrcoef(ours[:n], first[:n])[0, 1] > 0.9, path


@pytest.mark.parametrize(
    ("name", "rate", "subtype"),
    [
        ("a.wav", 8_000, "ULAW"),
        ("a.wav", 96_000, "PCM_24"),
        ("a.flac", 44_100, "PCM_16"),
        ("a.nist", 11_025, "PCM_16"),
        ("a.ogg", 22_050, "VORBIS"),
        ("a.ogg", 48_000, "OPUS"),
        ("a.mp3", 44_100, "MPEG_LAYER_III"),
    ],
)
def test_any_rate_and_depth_keeps_its_times(tmp_path, name, rate, subtype):
    soundfile.write(tmp_path / name, bursts(BURSTS_S, 6, rate), rate, subtype)
    samples = audio.read(tmp_path / name)
    assert len(samples) == audio.probe(tmp_path / name).n_samples == 96_000
    assert onsets_s(samples) == pytest.approx(BURSTS_S, abs=0.002)


@pytest.mark.parametrize(("name", "codec"), [("a.m4a", "aac"), ("a.mp4", "aac"), ("a.webm", "libopus")])
def test_ffmpeg_formats_keep_their_times(tmp_path, name, codec):
    encode(tmp_path / name, bursts(BURSTS_S, 6, 48_000), 48_000, codec)
    assert onsets_s(audio.read(tmp_path / name)) == pytest.approx(BURSTS_S, abs=0.002)


def test_sound_that_starts_late_in_a_video_is_timed_from_the_first_picture(tmp_path):
    with av.open(str(tmp_path / "a.mkv"), "w") as container:
        video = container.add_stream("mpeg4", 10, width=16, height=16)
        sound = container.add_stream("pcm_s16le", 16_000, layout="mono")
        frame = av.AudioFrame.from_ndarray(bursts([0.25], 1, 16_000)[None], "flt", "mono")
        frame.sample_rate, frame.time_base, frame.pts = 16_000, Fraction(1, 16_000), 32_000
        container.mux([*video.encode(av.VideoFrame(16, 16)), *video.encode(), *sound.encode(frame)])
    assert onsets_s(audio.read(tmp_path / "a.mkv")) == pytest.approx([2.25], abs=0.002)


@given(st.integers(0, 3000), st.sampled_from([1_000, 8_000, 11_025, 16_000, 32_000, 44_100, 192_000]))
def test_probe_foretells_the_streams_length(tmp_path_factory, n_samples, rate):
    path = tmp_path_factory.getbasetemp() / "length.wav"
    soundfile.write(path, np.zeros(n_samples), rate)
    assert len(audio.read(path)) == audio.probe(path).n_samples == int(n_samples * 16_000 / rate + 0.5)


@pytest.mark.parametrize("factor", [0.3, 4])
def test_mp3_is_read_whole_whatever_length_its_header_claims(tmp_path, factor):
    soundfile.write(tmp_path / "a.mp3", bursts(BURSTS_S, 6, 44_100), 44_100)
    set_mp3_length(tmp_path / "a.mp3", factor)
    samples = audio.read(tmp_path / "a.mp3")
    assert len(samples) == audio.probe(tmp_path / "a.mp3").n_samples == pytest.approx(96_000, abs=800)
    assert onsets_s(samples) == pytest.approx(BURSTS_S, abs=0.01)


@pytest.mark.parametrize("subtype", ["MPEG_LAYER_III", "VORBIS"])
def test_blocks_join_without_a_glitch(tmp_path, subtype):
    path, tone = tmp_path / ("a.ogg" if subtype == "VORBIS" else "a.mp3"), np.sin(np.arange(600_000) / 9) / 2
    soundfile.write(path, tone, 16_000, subtype)
    assert len(list(audio.stream(path))) > 2
    np.testing.assert_allclose(audio.read(path), soundfile.read(path)[0], atol=1e-4)


def test_a_podcasts_cover_and_tags_change_no_sample(tmp_path):
    soundfile.write(tmp_path / "a.mp3", bursts(BURSTS_S, 6, 44_100), 44_100)
    codec = av.CodecContext.create("png", "w")
    codec.width, codec.height, codec.pix_fmt = 4, 4, "rgb24"
    picture = b"\0image/png\0\3\0" + bytes(codec.encode(av.VideoFrame(4, 4, "rgb24"))[0])
    frame = b"APIC" + len(picture).to_bytes(4) + b"\0\0" + picture
    tag = b"ID3\3\0\0\0\0" + bytes(divmod(len(frame), 128)) + frame
    in_latin_1 = b"TAGCaf\xe9".ljust(128, b"\0")
    (tmp_path / "b.mp3").write_bytes(tag + (tmp_path / "a.mp3").read_bytes() + in_latin_1)
    with av.open(str(tmp_path / "b.mp3")) as container:
        assert container.streams.video
    np.testing.assert_array_equal(audio.read(tmp_path / "b.mp3"), audio.read(tmp_path / "a.mp3"))


def test_mp3s_joined_end_to_end_are_both_read(tmp_path):
    for name, rate in (("a.mp3", 44_100), ("b.mp3", 22_050)):
        soundfile.write(tmp_path / name, bursts([1.0], 2, rate), rate)
    (tmp_path / "c.mp3").write_bytes((tmp_path / "a.mp3").read_bytes() + (tmp_path / "b.mp3").read_bytes())
    samples = audio.read(tmp_path / "c.mp3")
    assert len(samples) == audio.probe(tmp_path / "c.mp3").n_samples
    assert onsets_s(samples) == pytest.approx([1, 3], abs=0.12)


@pytest.mark.parametrize("subtype", ["VORBIS", "OPUS"])
def test_ogg_streams_joined_end_to_end_are_both_read(tmp_path, subtype):
    for name in ("a.ogg", "b.ogg"):
        soundfile.write(tmp_path / name, bursts([1.0], 3, 48_000), 48_000, subtype)
    (tmp_path / "c.ogg").write_bytes((tmp_path / "a.ogg").read_bytes() + (tmp_path / "b.ogg").read_bytes())
    assert onsets_s(audio.read(tmp_path / "c.ogg")) == pytest.approx([1, 4], abs=0.02)


def test_a_damaged_stretch_of_mp3_leaves_later_times_nearly_right(tmp_path):
    path = tmp_path / "a.mp3"
    encode(path, bursts(BURSTS_S, 6, 44_100), 44_100, "libmp3lame")
    content = bytearray(path.read_bytes())
    content[len(content) // 2 : len(content) // 2 + 300] = bytes(300)
    path.write_bytes(content)
    assert onsets_s(audio.read(path)) == pytest.approx(BURSTS_S, abs=0.06)


@pytest.mark.parametrize("gain", [-1, -0.7])
def test_channels_that_cancel_are_not_lost(tmp_path, gain):
    left = np.concatenate([np.zeros(200_000), bursts([0.5, 9.0], 10, 16_000)])
    soundfile.write(tmp_path / "a.wav", np.stack([left, gain * left], 1), 16_000, "FLOAT")
    np.testing.assert_allclose(audio.read(tmp_path / "a.wav"), left * (1 - gain) / 2, atol=1e-6)


def test_unrelated_channels_are_averaged_or_picked(tmp_path):
    sides = np.random.default_rng(0).uniform(-0.5, 0.5, (300_000, 3)).astype(np.float32)
    soundfile.write(tmp_path / "a.wav", sides, 16_000, "FLOAT")
    np.testing.assert_allclose(audio.read(tmp_path / "a.wav"), sides.mean(axis=1), atol=1e-6)
    np.testing.assert_array_equal(audio.read(tmp_path / "a.wav", 2), sides[:, 2])
    with pytest.raises(InputError, match=r"no channel 4 \(it has 3\)"):
        audio.read(tmp_path / "a.wav", 3)


@pytest.mark.parametrize("claimed_bytes", [2000, 0, 10**9, 2**32 - 1])
def test_wav_with_an_18_byte_format_chunk_and_any_claimed_length(tmp_path, claimed_bytes):
    pcm = np.arange(-500, 500, dtype="<i2")
    chunks = b"fmt " + struct.pack("<IHHIIHHH", 18, 1, 1, 16_000, 32_000, 2, 16, 0)
    chunks += b"data" + struct.pack("<I", claimed_bytes) + pcm.tobytes()
    (tmp_path / "a.wav").write_bytes(b"RIFF" + struct.pack("<I", 4 + len(chunks)) + b"WAVE" + chunks)
    np.testing.assert_array_equal(audio.read(tmp_path / "a.wav"), pcm / 32768)
    assert audio.probe(tmp_path / "a.wav") == (1000, 1, 1)


@pytest.mark.parametrize("value", [np.nan, np.inf, -1e30])
@pytest.mark.parametrize("reader", [audio.read, audio.probe])
def test_samples_that_are_not_numbers_are_refused_with_their_time(tmp_path, reader, value):
    samples = np.zeros(400_000, np.float32)
    samples[320_000] = value
    soundfile.write(tmp_path / "a.wav", samples, 16_000, "FLOAT")
    with pytest.raises(InputError, match=r"a\.wav has NaN or infinite samples, from 20\.000 s"):
        reader(tmp_path / "a.wav")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "does not exist"),
        (b"", "is empty"),
        (b"Dear reader,\n" * 50, "not audio"),
        (b"RIFF", "damaged"),
    ],
)
@pytest.mark.parametrize("name", ["a.wav", "a.mp3", "a.raw"])
def test_what_is_no_audio_is_refused_with_the_cause(tmp_path, capfd, name, content, message):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=f"{name}.* {message}"):
        audio.read(tmp_path / name)
    assert not capfd.readouterr().err


def test_a_flac_that_is_cut_short_is_refused(tmp_path):
    path = tmp_path / "a.flac"
    soundfile.write(path, np.random.default_rng(0).uniform(-1, 1, 50_000), 16_000)
    path.write_bytes(path.read_bytes()[:60_000])
    with pytest.raises(InputError, match=r"a\.flac is damaged"):
        audio.probe(path)


@pytest.mark.parametrize(
    "playlist",
    ["ffconcat version 1.0\nfile b.mp3\n", "#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\nb.mp3\n"],
)
@pytest.mark.parametrize("name", ["a.mp4", "a.m3u8"])
def test_a_playlist_is_not_followed(tmp_path, playlist, name):
    soundfile.write(tmp_path / "b.mp3", bursts([1.0], 2, 16_000), 16_000)
    (tmp_path / name).write_text(playlist)
    with pytest.raises(InputError, match="not audio"):
        audio.read(tmp_path / name)


@pytest.mark.parametrize("name", ["entretien à 2.flac", "concat:x.m4a", "%03d.wav"])
def test_a_name_is_only_a_name(tmp_path, name):
    encode(tmp_path / "a.m4a", bursts([0.25], 1, 16_000), 16_000, "aac")
    assert level(audio.read((tmp_path / "a.m4a").rename(tmp_path / name))) > 0.05


def test_a_long_file_streams_in_little_memory(tmp_path):
    soundfile.write(tmp_path / "a.wav", np.zeros((6_000_000, 2), np.int16), 48_000)
    tracemalloc.start()
    assert sum(map(len, audio.stream(tmp_path / "a.wav"))) == 2_000_000
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak_bytes < 8e6


def test_an_array_reads_like_its_file(tmp_path):
    pcm = np.random.default_rng(0).integers(-9000, 9000, (300_000, 2), np.int16)
    soundfile.write(tmp_path / "a.wav", pcm, 44_100)
    np.testing.assert_array_equal(
        np.concatenate([*audio.convert(pcm, 44_100)]), audio.read(tmp_path / "a.wav")
    )
    with pytest.raises(InputError, match="Transpose"):
        audio.convert(pcm.T, 44_100)


@pytest.mark.parametrize(
    ("name", "codec", "layout"),
    [
        ("a.mp3", "libmp3lame", "stereo"),
        ("a.m4a", "aac", "7.1"),
        ("a.webm", "libopus", "stereo"),
        ("a.mka", "flac", "stereo"),
        ("a.mov", "alac", "mono"),
        ("a.mka", "pcm_u8", "stereo"),
        ("a.mka", "pcm_s32le", "5.1"),
    ],
)
def test_a_flawless_file_is_decoded_in_blocks_with_the_samples_of_its_packets(tmp_path, name, codec, layout):
    n_channels = av.AudioLayout(layout).nb_channels
    samples = np.random.default_rng(0).uniform(-0.5, 0.5, (n_channels, 300_000 // n_channels))
    with av.open(str(tmp_path / name), "w") as container:
        track = container.add_stream(codec, 48_000, layout=layout)
        frame = av.AudioFrame.from_ndarray(samples.T.reshape(1, -1).astype(np.float32), "flt", layout)
        frame.sample_rate, frame.pts = 48_000, 0
        container.mux([*track.encode(frame), *track.encode()])
    blocks = [block for _, block in decode(tmp_path / name)]
    assert len(blocks) <= 2
    np.testing.assert_array_equal(np.concatenate(blocks), packet_by_packet(tmp_path / name))


def test_a_late_flaw_neither_repeats_nor_drops_the_samples_before_it(tmp_path):
    path = tmp_path / "a.mp3"
    encode(path, bursts([1, 20, 38], 40, 16_000), 16_000, "libmp3lame")
    whole, content = audio.read(path), path.read_bytes()
    at = len(content) * 7 // 8
    path.write_bytes(content[:at] + bytes(300) + content[at + 300 :])
    damaged = audio.read(path)
    np.testing.assert_array_equal(damaged[: 34 * 16_000], whole[: 34 * 16_000])
    assert onsets_s(damaged) == pytest.approx([1, 20, 38], abs=0.15)
