import av
import pytest

from vocevt.annotations import WRITERS
from vocevt.annotations.tiers import Annotation, Span, Tier


def as_played(folder, key, tiers):
    """Write subtitles, and read each cue's start, length and text as FFmpeg shows it."""
    WRITERS[key].write(path := folder / f"a.{key}", Annotation(tiers))
    with av.open(path) as container:
        packets = [packet for packet in container.demux() if packet.size]
        return [
            (packet.pts, packet.duration, packet.decode()[0].ass.decode().split(",", 8)[8])
            for packet in packets
        ]


@pytest.mark.parametrize("key", ["srt", "vtt"])
def test_a_player_shows_each_event_at_its_time(tmp_path, key):
    tiers = [Tier("a", [Span(3599.9996, 3723.45, "笑い")], 1), Tier("b", [Span(0, 0.03, "filler")], 2)]
    assert as_played(tmp_path, key, tiers) == [(0, 30, "[filler ch2]"), (3_600_000, 123_450, "[笑い ch1]")]


@pytest.mark.parametrize(
    ("key", "text"),
    [
        ("srt", "[\uff1cb\uff1ea\uff06amp; 2 0:09.000 --\uff1e 0:10.000]"),
        ("vtt", "[<b>a&amp; 2 0:09.000 --> 0:10.000]"),
    ],
)
def test_a_label_is_never_markup_or_another_cue(tmp_path, key, text):
    label = "<b>a&amp;\n\n2\n0:09.000 --> 0:10.000"
    assert as_played(tmp_path, key, [Tier("a", [Span(1, 2, label)])]) == [(1000, 1000, text)]
