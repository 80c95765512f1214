import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from vocevt.frames import count_frames, cut_excerpts, frames_within, widen


def test_eleven_seconds_are_1100_frames():
    assert count_frames(11 * 16000) == count_frames(11 * 16000 + 159) == 1100


@given(st.integers(-200, 3000), st.integers(0, 3000))
def test_a_frame_belongs_to_an_event_that_holds_its_centre(onset, length):
    expected = [i for i in range(60) if onset <= 160 * i + 80 < onset + length]
    assert list(range(60))[frames_within(onset, onset + length)] == expected


def test_widening_starts_on_the_grid_and_stays_in_the_recording():
    assert widen(range(100, 200), 10, 205) == range(80, 205)
    assert widen(range(0, 50), 10, 205) == range(0, 60)


@given(st.lists(st.integers(0, 4000), max_size=8), st.integers(0, 12), st.integers(1, 20))
def test_excerpts_cover_each_frame_once_with_its_context(lengths, context, block_frames):
    samples = np.arange(sum(lengths), dtype=np.float32)
    blocks = np.split(samples, np.cumsum(lengths)[:-1]) if lengths else []
    excerpts = list(cut_excerpts(blocks, context, block_frames))
    assert [frame for excerpt in excerpts for frame in excerpt.frames] == list(range(len(samples) // 160))
    for excerpt in excerpts:
        assert excerpt.first_frame == max(0, excerpt.frames.start - context)
        assert np.array_equal(
            excerpt.samples, samples[160 * excerpt.first_frame : 160 * (excerpt.frames.stop + context)]
        )
