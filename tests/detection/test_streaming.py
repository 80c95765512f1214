import threading

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from vocevt.detection.streaming import Predictor
from vocevt.frames import BLOCK_FRAMES, GRID_FRAMES
from vocevt.runtime import parallel


class FirstSamples:
    """Feature 1 is the frame's first sample, which the tests set to the frame's number."""

    names, context_frames = ("negated", "first_sample"), 0

    def __init__(self):
        self.extracted = []

    def extract(self, excerpt):
        self.extracted += excerpt.frames
        values = excerpt.samples[(np.array(excerpt.frames) - excerpt.first_frame) * 160]
        return np.stack([-values, values], axis=1)


class Reach:
    """Posteriors that tell which frames were in view at both ends of the context."""

    def __init__(self, context_frames):
        self.context_frames = context_frames

    def predict(self, features):
        assert features[0, 0] % GRID_FRAMES == 0
        offsets = [-self.context_frames, 0, self.context_frames]
        return features[(np.arange(len(features))[:, None] + offsets).clip(0, len(features) - 1), 0]


@settings(max_examples=200)
@given(st.integers(0, 300), st.integers(1, 120), st.integers(0, 70), st.integers(1, 9))
def test_every_frame_is_extracted_once_and_predicted_with_its_whole_context(
    n_frames, block_frames, context_frames, n_pieces
):
    samples = (np.arange(160 * n_frames + 77) // 160).astype(np.float32)
    extractor = FirstSamples()
    predictor = Predictor(extractor, [1], Reach(context_frames), 3)
    recording = predictor.process(np.array_split(samples, n_pieces), block_frames)
    assert recording.n_samples == len(samples)
    found = predictor.posteriors([recording])
    due = (np.arange(n_frames)[:, None] + [-context_frames, 0, context_frames]).clip(0, n_frames - 1)
    np.testing.assert_array_equal(found, due)
    assert extractor.extracted == list(range(n_frames))


def test_a_long_recording_keeps_every_thread_busy_with_two_short_blocks_each_in_flight(monkeypatch):
    monkeypatch.setattr(parallel, "allowed_cpus", lambda: 12)
    threads = set()
    n_minutes, read, at_start, ended = 60, [], [], threading.Event()

    def minutes():
        for minute in range(n_minutes):
            read.append(minute)
            yield np.zeros(6000 * 160, np.float32)
        ended.set()

    class Stalling(FirstSamples):
        def extract(self, excerpt):
            """No block is finished until the reader has had time to run as far ahead as it may."""
            threads.add(threading.get_ident())
            ended.wait(0.5)
            at_start.append(len(read))
            ended.set()
            return np.zeros((len(excerpt.frames), 2), np.float32)

    with parallel.workers():
        found = Predictor(Stalling(), [1], Reach(0), 3).process(minutes(), BLOCK_FRAMES).rows
    assert len(found) == 6000 * n_minutes and at_start[0] <= 8 and len(threads) == 12
