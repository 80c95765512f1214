import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from vocevt.editing.splicing import Splicer
from vocevt.editing.times import TimeMap
from vocevt.events.recording import Event

RATE, REACH, HALF = 1000, 50, 5


def edit(samples, spans, *, mute=False, block=97, rate=RATE):
    splicer = Splicer(rate)
    events = [Event(onset / rate, offset / rate, "filler") for onset, offset in spans]
    blocks = (samples[at : at + block] for at in range(0, len(samples), block))
    pieces = splicer.mute(blocks, events, None) if mute else splicer.cut(blocks, events)
    return np.concatenate([samples[:0], *pieces]), splicer.edits


def cover(spans, n_samples, margin=0):
    covered = np.zeros(n_samples, bool)
    for onset, offset in spans:
        covered[max(0, onset - margin) : max(0, offset + margin)] = True
    return covered


spans = st.lists(
    st.tuples(st.integers(-80, 2050), st.integers(1, 300)).map(lambda p: (p[0], sum(p))), max_size=8
)
noise = np.random.default_rng(0).integers(-(2**31), 2**31, (2000, 2), dtype=np.int32)


@given(spans, st.integers(1, 2500))
def test_cut_removes_the_events_and_changes_nothing_beyond_its_reach(spans, block):
    result, edits = edit(noise, spans, block=block)
    cuts = [edit[:2] for edit in edits]
    removed, changed = cover(cuts, 2000), cover(cuts, 2000, HALF)
    assert removed[cover(spans, 2000)].all()
    assert not changed[~cover(spans, 2000, REACH)].any()
    assert len(result) == (~removed).sum()
    np.testing.assert_array_equal(result[~changed[~removed]], noise[~changed])
    times = TimeMap(edits, RATE, 2000)
    assert [times.new_position(at) for at in range(0, 2000, 7)] == [
        (~removed[:at]).sum() for at in range(0, 2000, 7)
    ]
    np.testing.assert_array_equal(result, edit(noise, spans, block=2000)[0])


@given(spans, st.integers(1, 2500))
def test_mute_silences_the_events_and_keeps_the_length(spans, block):
    result, _ = edit(noise, spans, mute=True, block=block)
    beyond = ~cover(spans, 2000, REACH)
    assert not result[cover(spans, 2000)].any()
    np.testing.assert_array_equal(result[beyond], noise[beyond])


@pytest.mark.parametrize("mute", [False, True])
@pytest.mark.parametrize("span", [(-53, -52), (-27, -26), (-2, -1), (-9, 0)])
def test_event_just_before_the_audio_changes_nothing(span, mute):
    np.testing.assert_array_equal(edit(noise, [span], mute=mute)[0], noise)


def test_nothing_of_an_event_is_heard_in_its_join():
    samples = np.zeros((2000, 1))
    samples[700:900] = 1
    assert not edit(samples, [(700, 900)])[0].any()


def test_joins_fall_in_the_quiet_nearby_and_else_as_near_as_can_be():
    samples = noise.copy()
    samples[665:675] = samples[925:935] = 0
    assert edit(samples, [(700, 900)])[1][0][:2] == (670, 930)
    assert edit(0 * noise, [(700, 900)])[1][0][:2] == (695, 905)


@pytest.mark.parametrize("mute", [False, True])
@pytest.mark.parametrize("span", [(20_011, 30_140), (0, 10_037), (40_111, 48_000)])
def test_no_join_clicks_even_in_a_loud_tone(mute, span):
    """A click is a step. No step may be much larger than the tone's own, also from and to the silence outside."""
    tone = 0.9 * np.sin(2 * np.pi * 100 * np.arange(48_000) / 48_000)[:, None]
    result, _ = edit(tone, [span], mute=mute, rate=48_000, block=4096)
    assert np.abs(np.diff(result[:, 0], prepend=0, append=0)).max() < 1.3 * np.abs(np.diff(tone[:, 0])).max()
