"""The page under real keys and touches, and what its table means to `count`, `cut` and training."""

from pathlib import Path

import numpy as np
import pytest

from tests.browser import press, save
from tests.detection.files import rows
from tests.review.making import detect, review, shown
from vocevt.corpus.formats.table import TableCorpus
from vocevt.events.lookup import find_events

PHONE = {"viewport": {"width": 360, "height": 640}, "has_touch": True, "is_mobile": True}


@pytest.fixture
def page(open_page):
    review("talk.wav", "--events", "found")
    return open_page()


def events_of(audio="talk.wav"):
    """What `count` and `cut` read."""
    [recording] = find_events([Path(audio)], Path("found"), [])
    return [(*event[:3], event.is_checked) for event in recording.events]


def training(table):
    """For each recording, its events and each class's scored stretches, in seconds."""
    found = {}
    for entry in TableCorpus(path=table, audio=".", speaker="file").list_entries(Path("cache")).entries:
        learnt = {"events": sorted(span[:3] for span in entry.spans if span.label in ("laughter", "filler"))}
        times_s = np.arange(2000) / 100 + 0.005
        for label in ("laughter", "filler"):
            is_scored = np.ones(2000, bool)
            unscored = [span for span in entry.unscored if span.label in ("", label)]
            for onset_s, offset_s, *_ in unscored + [
                span for span in entry.spans if span.label == "unscored"
            ]:
                is_scored &= (times_s < onset_s) | (times_s >= offset_s)
            edges_s = np.flatnonzero(np.diff(is_scored, prepend=False, append=False)) / 100
            learnt[label] = edges_s.reshape(-1, 2).tolist()
        found[entry.name] = learnt
    return found


def test_keys_accept_reject_relabel_and_move_and_a_reload_loses_nothing(page):
    press(page, "r a ArrowLeft ArrowLeft Shift+ArrowLeft 2")
    page.reload()
    assert page.inner_text("#progress") == "3 of 6 checked"
    assert page.inner_text("#edges").startswith("0:08.00")
    table = save(page, "found")
    assert table.name == "talk.reviewed.csv"
    assert events_of() == [
        (2, 2.5, "laughter", False),
        (8, 8.4, "filler", False),
        (11, 11.3, "filler", True),
        (13.96, 14.98, "filler", True),
    ]
    scored = [[5, 5.3], [11, 11.3], [13.96, 15]]
    events = [(11, 11.3, "filler"), (13.96, 14.98, "filler")]
    assert training(table) == {"talk": {"events": events, "laughter": scored, "filler": scored}}


def test_undo_takes_back_each_step_and_a_held_key_decides_once(page):
    page.keyboard.down("r")
    page.keyboard.down("r")
    page.keyboard.up("r")
    press(page, "a m u u")
    assert page.inner_text("#progress") == "1 of 6 checked"
    press(page, "Control+z s")
    assert page.inner_text("#notice") == "There is nothing to save yet."


def test_context_and_added_events_reach_training_but_open_events_do_not(open_page):
    detect("close.wav", [(5, 5.3, "filler", 0.81), (4.2, 4.4, "laughter", 0.99)], [(6.2, 6.5, "filler", 0.5)])
    review("close.wav", "--events", "found")
    page = open_page()
    page.uncheck("#autoplay")
    page.check("#context")
    press(page, "m 1 a")
    page.reload()
    assert training(save(page, "found"))["close"] == {
        "events": [(5, 5.3, "filler"), (5.65, 5.95, "laughter")],
        "laughter": [[4, 4.2], [4.4, 6.3]],
        "filler": [[4, 6.2]],
    }
    review("close.wav", "--events", "found")
    page.reload()
    assert page.inner_text("#progress") == "2 of 4 checked"


@pytest.mark.parametrize("key", ["a", "r"])
def test_a_verdict_does_not_settle_another_event_in_the_same_place(open_page, key):
    detect("both.wav", [(5, 5.3, "filler", 0.81), (4.5, 6, "laughter", 0.99)], [])
    review("both.wav", "--events", "found")
    press(page := open_page(), key)
    learnt = training(save(page, "found"))["both"]
    assert (4.5, 6, "laughter", False) in events_of("both.wav")
    assert (learnt["laughter"], learnt["events"]) == ([], [(5, 5.3, "filler")] if key == "a" else [])


def test_recordings_and_channels_that_nobody_looked_at_stay_detections(open_page):
    detect("call.wav", [(5, 5.3, "filler", 0.8)], [], channels=(0, 1))
    review("call.wav", "talk.wav", "--events", "found")
    press(page := open_page(), "a")
    learnt = training(save(page, "found"))
    assert list(learnt) == ["call ch1", "call ch2"]
    assert learnt["call ch2"] == {"events": [], "laughter": [], "filler": []}
    assert [is_checked for *_, is_checked in events_of("call.wav")] == [True, False]
    assert [is_checked for *_, is_checked in events_of()] == [False] * 4


def test_a_second_review_in_another_browser_goes_on_past_the_limit(open_page):
    review("talk.wav", "--events", "found", "--limit", 2)
    press(page := open_page(), "r a")
    assert "All are checked" in page.inner_text("#notice")
    save(page, "found")
    review("talk.wav", "--events", "found", "--limit", 2)
    assert [event["onset"] for event in shown()] == [14, 8]
    press(page := open_page(), "a r")
    decided = [
        (row["onset"], row["label"], row["decision"], row["found_as"]) for row in rows(save(page, "found"))
    ]
    assert [row for row in decided if row[2]] == [
        ("2", "laughter", "unchecked", "laughter"),
        ("5", "garbage", "rejected", "filler"),
        ("8", "garbage", "rejected", "filler"),
        ("11", "filler", "accepted", "filler"),
        ("14", "laughter", "accepted", "laughter"),
    ]


def test_what_a_person_marked_in_their_file_stays_marked(open_page):
    Path("talk.txt").write_text("0\t10\tannotated\n2\t3\tum\n6\t7\tunscored\n15\t16\tuh\n")
    review("talk.wav")
    press(page := open_page(), "r")
    scored = [[0, 6], [7, 10], [15, 16]]
    assert training(save(page, ".")) == {
        "talk": {"events": [(2, 3, "filler")], "laughter": scored, "filler": scored}
    }


def test_a_phone_needs_no_keys_and_no_scrolling(open_page):
    review("talk.wav", "--events", "found")
    page = open_page(**PHONE)
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert page.locator("#next").bounding_box()["y"] < 640 - 44
    box, width = (
        page.locator("[data-edge=offset]").bounding_box(),
        page.locator("#sound").bounding_box()["width"],
    )
    screen = page.context.new_cdp_session(page)
    for kind, share in (("touchStart", 0), ("touchMove", 0.1), ("touchMove", 0.2), ("touchEnd", 0.2)):
        finger = {"x": box["x"] + 15 + share * width, "y": box["y"] + 50}
        screen.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [finger]})
    for button in ("#accept", "#reject", "text=It is filler"):
        page.tap(button)
    with page.expect_download() as download:
        page.tap("#save")
    download.value.save_as("found/talk.reviewed.csv")
    assert [event[:3] for event in events_of() if event[3]] == [
        (5, pytest.approx(5.3 + 0.2 * 2.3, abs=0.01), "filler"),
        (14, 15, "filler"),
    ]


def test_the_sound_is_in_step_with_the_times(page):
    page.evaluate("""() => {
        const start = AudioBufferSourceNode.prototype.start;
        AudioBufferSourceNode.prototype.start = function (when, from, length) {
            const samples = this.buffer.getChannelData(0);
            const peak = samples.reduce((best, sample, at) => (sample > samples[best] ? at : best), 0);
            window.played = [from, length, peak / this.buffer.sampleRate];
            start.call(this, when, from, length);
        };
    }""")
    for key, due in (("Space", [0, 2.3, 1]), ("e", [1, 0.3, 1])):
        page.evaluate("window.played = null")
        press(page, key)
        assert page.wait_for_function("() => window.played").json_value() == pytest.approx(due, abs=0.001)


def test_names_and_labels_stay_text(open_page):
    name, label = "=<img src=x onerror=a()>,&amp;'.wav", '=</script><b>"x",'
    detect(name, [(5, 5.3, label, 0.9)], [])
    review(name, "--events", "found")
    press(page := open_page(), "a")
    assert (page.inner_text("h1"), page.inner_text("#question")) == (name, label)
    [event, _] = rows(save(page, "found"))
    assert (event["file"], event["label"]) == (f"'{name}", f"'{label}")
    assert events_of(name) == [(5, 5.3, label, True)]


def test_a_browser_that_stores_nothing_says_so_and_still_saves(page):
    page.add_init_script("Storage.prototype.setItem = () => { throw new Error('full'); }")
    page.reload()
    press(page, "r")
    assert "does not keep your decisions" in page.inner_text("#notice")
    assert "garbage" in save(page, "found").read_text()


def test_a_page_without_events_says_so(open_page):
    detect("quiet.wav", [], [])
    assert "0 events" in review("quiet.wav", "--events", "found")
    press(page := open_page(), "a ArrowDown")
    assert page.inner_text("#notice") == "There are no events to check."
