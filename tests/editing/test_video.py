"""The edit lists are read back by OpenTimelineIO."""

from fractions import Fraction

import av
import opentimelineio as otio
import pytest
import soundfile
from opentimelineio.opentime import RationalTime

import vocevt as api
from tests.audio.files import onsets_s
from tests.editing.media import label, video
from vocevt import audio
from vocevt.audio.source import Video
from vocevt.editing.edl import Timecodes, format_edls
from vocevt.editing.splicing import Edit
from vocevt.editing.times import TimeMap

NTSC, FILM = Fraction(30_000, 1001), Fraction(24_000, 1001)


def clips_in(text, frame_rate):
    timeline = otio.adapters.read_from_string(text, "cmx_3600", rate=float(frame_rate))
    assert [len(track) for track in timeline.tracks] == [
        len(timeline.tracks[0])
    ] * 3  # the picture and two channels
    assert all(isinstance(item, otio.schema.Clip) for item in timeline.tracks[0])
    return list(timeline.tracks[0])


def frames_of(clip):
    return clip.source_range.start_time.to_frames(), clip.source_range.end_time_exclusive().to_frames()


@pytest.mark.parametrize(
    ("name", "frame_rate", "timecode", "origin"),
    [
        ("talk.mp4", 25, None, 0),
        ("talk.mkv", FILM, None, 0),
        ("talk.mov", FILM, "01:00:00:00", 86_400),
        ("talk.mp4", NTSC, None, 0),
        ("talk.mov", NTSC, "00:00:58;00", 1740),
        ("talk.mov", NTSC, "01:00:00:00", 108_000),
        ("talk.mov", 2 * NTSC, "00:09:58;00", 35_844),
    ],
)
def test_list_plays_the_video_without_its_events_and_matches_the_sound(
    tmp_path, name, frame_rate, timecode, origin
):
    path = label(video(tmp_path / name, frame_rate, timecode=timecode), (1.5, 1.75), (2.31, 2.62))
    [edited] = api.cut(path, out=tmp_path / "clean", jobs=1)
    [edl] = edited.edls
    clips = clips_in(edl.read_text(), frame_rate)
    edges_s = [float((frame - origin) / frame_rate) for clip in clips for frame in frames_of(clip)]
    assert edges_s == pytest.approx([0, 1.47, 1.78, 2.28, 2.65, 4], abs=0.03)
    assert edges_s[1] >= 1.45 and edges_s[2] <= 1.8 and edges_s[3] >= 2.26 and edges_s[4] <= 2.67
    assert {clip.name for clip in clips} == {name}
    removed_s = edges_s[2] - edges_s[1] + edges_s[4] - edges_s[3]
    assert edited.old_duration_s - soundfile.info(edited.output).duration == pytest.approx(
        removed_s, abs=1e-4
    )


@pytest.mark.parametrize(("frame_rate", "n_dropped"), [(NTSC, 2), (2 * NTSC, 4), (FILM, 0), (25, 0)])
def test_timecodes_are_those_of_opentimelineio(frame_rate, n_dropped):
    timecodes = Timecodes(round(frame_rate), n_dropped)
    for frame in [*range(1790, 1810), *range(3590, 3605), *range(17_975, 17_990), *range(0, 700_000, 449)]:
        text = RationalTime(frame, float(frame_rate)).to_timecode(float(frame_rate), bool(n_dropped))
        assert timecodes.format(frame) == text
        assert timecodes.to_frame(*map(int, text.replace(";", ":").split(":"))) == frame


def test_long_list_is_divided_and_a_name_stays_one_line():
    edits = [Edit(1001 * (30 * n + 20), 1001 * (30 * n + 30), ("filler",), True) for n in range(1200)]
    name = "a\n002  AX       V     C        00:00:00:00 00:00:01:00 00:00:00:00 00:00:01:00"
    texts = format_edls(name, Video(NTSC, 36_010, 0.0, ""), TimeMap(edits, 30_000, 1001 * 36_010), 2)
    first, second = (clips_in(text, NTSC) for text in texts)
    assert len(first) == 999
    assert list(map(frames_of, first + second)) == [
        *((30 * n, 30 * n + 20) for n in range(1200)),
        (36_000, 36_010),
    ]


def test_muted_video_keeps_its_pictures(tmp_path):
    path = label(video(tmp_path / "talk.mp4", 25), (1.5, 1.75))
    [edited] = api.cut(path, out=tmp_path / "clean", mute=True, jobs=1)

    def pictures(path):
        with av.open(str(path)) as container:
            return [
                (packet.pts * packet.time_base, bytes(packet))
                for packet in container.demux(video=0)
                if packet.size
            ]

    assert pictures(edited.output) == pictures(path)
    assert onsets_s(audio.read(edited.output)) == pytest.approx([0.5, 3], abs=0.002)
