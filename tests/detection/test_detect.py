import json
import os
import pickle
import shutil
from dataclasses import replace
from pathlib import Path, PureWindowsPath

import numpy as np
import pytest
import soundfile
import soxr
from click.testing import CliRunner
from praatio import textgrid

import vocevt
from tests.audio.files import set_mp3_length, two_tracks
from tests.detection.files import near, put, read_events, rows
from vocevt.annotations import READERS, WRITERS
from vocevt.cli import cli
from vocevt.detection.decoding import load_decodings
from vocevt.detection.detector import STARTER, Detector
from vocevt.detection.inputs import name_outputs
from vocevt.errors import ConfigError, VocevtError
from vocevt.learners.stored import load_model, save_model
from vocevt.runtime.parallel import workers

STORED = Path(__file__).parents[1] / "stored" / "0.2.0"


def test_the_events_are_those_of_the_recording(clip, events):
    assert events == near([(a / 16_000, b / 16_000, label) for a, b, label in clip.events], 0.25)


def test_posteriors_are_those_that_the_run_reported(run, clip, detect):
    detect(clip.source, "--posteriors")
    reported = [row for row in rows(run / "posteriors/mean/test.csv") if row["recording"] == clip.name]
    assert rows(f"out/{clip.name}.posteriors.csv") == reported


def test_block_size_and_jobs_change_no_posterior(run, samples):
    detector, long = Detector.load(run), np.concatenate([samples, 0.2 * samples[::-1], samples[:100_077]])
    whole = detector.detect(long, 16_000)
    assert whole.posteriors.shape == (2825, 3) and whole.duration_s == len(long) / 16_000
    for block_frames, jobs in ((333, 1), (1024, 2)):
        with workers(jobs):
            cut = detector.detect(long, 16_000, block_frames=block_frames)
        np.testing.assert_array_equal(cut.posteriors, whole.posteriors)


def test_every_format_holds_the_same_events(detect, samples, events):
    detect(put("entretien à deux.wav", samples), *(f"--format={key}" for key in WRITERS))
    for suffix in (".csv", ".TextGrid", ".eaf", ".txt"):
        annotation = READERS[suffix.lower()](Path(f"out/entretien à deux{suffix}"))
        assert [span[:3] for span, _ in annotation.in_order()] == near(events, 1e-6)
    document = json.loads(Path("out/entretien à deux.json").read_text())
    assert (document["duration"], len(document["events"])) == (11, len(events))


@pytest.mark.parametrize("n_samples", [0, 100, 200, 80_000])
def test_an_all_zero_file_gives_the_header_alone(detect, n_samples):
    detect(put("a.wav", np.zeros(n_samples)), "--posteriors", "--clips", "-fcsv", "-ftextgrid")
    assert Path("out/a.csv").read_text() == "onset,offset,label,score\n"
    garbage = [float(row["garbage"]) for row in rows("out/a.posteriors.csv")]
    assert len(garbage) == n_samples // 160 and np.isfinite(garbage).all()


def test_stereo_that_cancels_gives_the_events_of_mono(detect, samples, events):
    detect(put("a.wav", np.stack([samples, -samples], axis=1)))
    assert read_events("out/a.csv") == events


def test_an_mp3_that_overstates_its_length_keeps_its_times(detect, samples, events):
    put("a.mp3", soxr.resample(np.stack([samples, samples], axis=1), 16_000, 44_100), 44_100)
    set_mp3_length(Path("a.mp3"), 5)
    detect("a.mp3", "--posteriors", "--jobs=2")
    assert read_events("out/a.csv") == near(events, 0.1)
    assert 1100 <= len(rows("out/a.posteriors.csv")) <= 1104


def test_channels_can_be_picked_or_treated_apart(detect, samples, events):
    put("call.wav", np.stack([0 * samples, samples], axis=1))
    detect("call.wav", "--each-channel", "--posteriors", "-fcsv", "-ftextgrid")
    assert read_events("out/call.csv") == events and {row["channel"] for row in rows("out/call.csv")} == {"2"}
    assert {row["recording"] for row in rows("out/call.posteriors.csv")} == {"call ch1", "call ch2"}
    assert "filler ch2" in textgrid.openTextgrid("out/call.TextGrid", False).tierNames
    detect("call.wav", "--channel=1")
    assert read_events("out/call.csv") == []
    assert "has no channel 3" in detect("call.wav", "--channel=3", status=1).stderr


def test_one_bad_file_is_named_and_the_rest_are_done(detect, samples, events):
    for name in ("in/a.wav", "in/deep/c.FLAC"):
        put(name, samples)
    for name in ("in/b.mp3", "in/notes.txt", "in/._a.wav"):
        Path(name).write_text("no audio")
    Path("empty").mkdir()
    result = detect("in", "gone.wav", "empty", "in/a.wav", status=1)
    assert "3 problems" in result.stderr and "in 2 files" in result.stdout
    assert all(part in result.stderr for part in ("b.mp3 is damaged", "gone.wav", "empty holds no audio"))
    assert {path.name: read_events(path) for path in Path("out").glob("[!.]*")} == {
        "a.csv": events,
        "c.csv": events,
    }


def test_files_of_one_name_keep_their_folders(detect, samples, events):
    detect(put("in/ann/talk.wav", samples), put("in/bob/talk.wav", 0 * samples))
    assert (read_events("out/ann/talk.csv"), read_events("out/bob/talk.csv")) == (events, [])


@pytest.mark.parametrize(
    "names",
    [
        {"/a/x.wav": "x", "/b/y.1.wav": "y.1"},
        {"/a/x.wav": "x.wav", "/a/x.mp3": "x.mp3", "/a/b/x.wav": "b/x"},
        {"/a/x.wav": "a/x", "/b/X.wav": "b/X"},
        {"/a/X.wav": "X.wav", "/a/x.wav": "x.wav (2)"},
        {"/a/x.posteriors.wav": "x.posteriors", "/a/x.wav": "x (2)"},
    ],
)
def test_outputs_never_share_a_name(names):
    assert name_outputs(list(map(Path, names))) == {Path(path): name for path, name in names.items()}


def test_outputs_are_the_same_for_any_number_of_jobs(detect, samples):
    for n in range(8):
        put(f"in/{n}.wav", np.tile(samples, 13) if n == 3 else samples[n * 10_000 :])
    for jobs in "12":
        detect("in", "--jobs", jobs, "-fcsv", "-feaf", out=jobs)
    first, second = ({path.name: path.read_bytes() for path in Path(jobs).glob("?.*")} for jobs in "12")
    assert len(first) == 16 and first == second


def test_python_writes_the_files_that_the_command_does(run, detect, samples):
    put("in/a.wav", samples)
    detect("in", "-fcsv", "-ftextgrid", "--label", "filler")
    written = vocevt.detect("in", model=run, formats=["csv", "textgrid"], labels="filler")
    assert [path.name for path in written] == ["a.TextGrid", "a.csv"]
    assert all(path.read_bytes() == Path("out", path.name).read_bytes() for path in written)
    for mistake, message in (({"formats": "xml"}, 'no format "xml"'), ({"labels": "cough"}, "cough")):
        with pytest.raises(ConfigError, match=message):
            vocevt.detect("in", model=run, **mistake)


def test_tiers_are_added_to_a_copy_of_the_users_textgrid(detect, samples, events):
    grid = textgrid.Textgrid()
    grid.addTier(textgrid.IntervalTier("words", [(1, 2, "hello")], 0, 11))
    put("in/a.wav", samples)
    grid.save("in/a.TextGrid", "long_textgrid", True)
    before = Path("in/a.TextGrid").read_bytes()
    detect("in", "--add-tiers")
    copy = textgrid.openTextgrid("out/a.TextGrid", False)
    assert copy.tierNames == ("words", "laughter", "filler")
    assert sum(len(tier.entries) for tier in copy.tiers) == 1 + len(events)
    assert "not replaced" in detect("in", "--add-tiers", out="in", status=1).stderr
    assert Path("in/a.TextGrid").read_bytes() == before


@pytest.mark.parametrize(
    ("name", "cause"),
    [("tlak.mp3", "tlak.mp3: No such file"), ("a" * 300, "too long"), ("", "holds no audio")],
)
def test_a_mistyped_name_is_noticed_before_any_model_is_loaded(tmp_path, monkeypatch, name, cause):
    monkeypatch.delattr(Detector, "load")
    result = CliRunner().invoke(cli, ["detect", str(tmp_path / name), "--out", str(tmp_path / "out")])
    assert result.exit_code == 1 and cause in result.stderr
    assert not (tmp_path / "out").exists()


def test_a_timeline_is_drawn_even_of_a_file_without_frames(detect, samples):
    detect(put("a.wav", samples), put("b.wav", samples[:50]), "--timeline")
    assert [Path(f"out/{name}.timeline.png").read_bytes()[1:4] for name in "ab"] == [b"PNG"] * 2


def test_clips_hold_each_events_sound_and_none_from_earlier_calls(detect, samples):
    long = np.tile(samples, 4)
    detect(put("in/a.wav", long), "--clips", out="in")
    found, paths = read_events("in/a.csv"), sorted(Path("in/a.clips").iterdir())
    assert found[-1][0] > 33
    for (onset_s, offset_s, label), path in zip(found, paths, strict=True):
        assert path.name == f"{onset_s:08.2f}s_{label}.wav"
        due = long[round(onset_s * 16_000) : round(offset_s * 16_000)]
        np.testing.assert_array_equal(soundfile.read(path, dtype="float32")[0], due)
    assert "in 1 file " in detect("in", "--clips", "--threshold=1", out="in").stdout
    assert not list(Path("in/a.clips").iterdir())


def test_options_override_the_decoding_for_all_classes_or_one(detect, clip, events):
    detect(clip.source, "--min-duration", "laughter=0", "--min-duration", "60")
    assert {label for *_, label in read_events(f"out/{clip.name}.csv")} == {"laughter"}
    for wrong in ("--threshold=2", "--threshold=nan", "--threshold=cough=0.5", "--max-gap=x", "--filter=no"):
        detect(clip.source, wrong, status=2)


def test_a_copy_of_model_and_filters_is_enough_but_they_must_match(run, clip, events, tmp_path):
    shutil.copytree(run / "model", tmp_path / "model")
    with pytest.raises(VocevtError, match="vocevt run"):
        Detector.load(tmp_path)
    shutil.copytree(run / "filters", tmp_path / "filters")
    assert [event[:3] for event in Detector.load(tmp_path).detect(clip.source).events] == events
    trained = load_model(run / "model")
    for changes, message in (
        ({"key": "other"}, "tuned for another model"),
        ({"extractor": None}, "ARFF"),
        ({"feature_identity": {**trained.feature_identity, "version": 0}}, "another version"),
    ):
        save_model(tmp_path / "model", replace(trained, **changes))
        with pytest.raises(VocevtError, match=message):
            Detector.load(tmp_path)


def test_a_run_of_folds_says_which_models_it_holds(run, clip, detect):
    shutil.copytree(run, "my/folds/0")
    message = detect(clip.source, model="my", status=2).stderr
    assert "such as my/folds/0" in message and "corpus.folds=null" in message
    detect(clip.source, model="my/folds/0/model")


def test_a_detector_travels_to_a_worker_as_its_path_and_overrides(run, clip):
    detector = Detector.load(run).overridden("filler", threshold=1.0)
    sent = pickle.dumps(detector)
    assert len(sent) < 2000
    assert {event.label for event in pickle.loads(sent).detect(clip.source).events} == {"laughter"}


def test_a_cluster_writes_the_same_files(detect, samples):
    distributed = pytest.importorskip("distributed")
    for n in range(3):
        put(f"in/{n}.wav", samples[n * 10_000 :])
    options = {
        "processes": False,
        "protocol": "tcp://",
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
    }
    with distributed.LocalCluster(n_workers=1, threads_per_worker=2, **options) as cluster:
        detect("in", "--scheduler", cluster.scheduler_address, out="far")
        assert cluster.workers[0].state.executed_count
    detect("in", out="near")
    assert [rows(f"far/{n}.csv") for n in range(3)] == [rows(f"near/{n}.csv") for n in range(3)]


def test_an_array_needs_its_rate(run, samples):
    with pytest.raises(ConfigError, match="sample rate"):
        Detector.load(run).detect(samples)


@pytest.mark.parametrize("learner", ["online-forest", "linear-svm", "adaboost-mh", "dnn", "sequence"])
def test_files_detected_together_get_what_each_gets_alone(run, samples, tmp_path, learner):
    detector = Detector.load(run if learner == "online-forest" else STORED / learner)
    paths = [tmp_path / f"{index}.wav" for index in range(7)]
    for path, n_samples in zip(paths[1:], (41_000, 100, 170, len(samples), 0, 70_000), strict=True):
        soundfile.write(path, samples[len(samples) - n_samples :], 16_000)
    missing, *together = detector.detect_each((path, None) for path in paths)
    assert "does not exist" in str(missing)
    for path, found in zip(paths[1:], together, strict=True):
        alone = detector.detect(path)
        assert (found.events, found.duration_s) == (alone.events, alone.duration_s)
        np.testing.assert_array_equal(found.posteriors, alone.posteriors)


def test_results_go_to_found_by_default_and_are_named(detect, samples, events):
    lines = detect(put("talk.wav", samples), "-fcsv", "-faudacity", "--clips", out=None).stdout.splitlines()
    assert lines[1:] == [f"Wrote {Path('found', name)}" for name in ("talk.clips", "talk.csv", "talk.txt")]
    assert read_events("found/talk.csv") == events


def test_labels_pick_the_kinds_of_event(detect, samples, events):
    result = detect(put("a.wav", samples), "--label=filler", "-fcsv", "-ftextgrid", "--clips", "--timeline")
    fillers = [event for event in events if event[2] == "filler"]
    assert read_events("out/a.csv") == fillers != events and "laughter" not in result.stdout
    assert textgrid.openTextgrid("out/a.TextGrid", False).tierNames == ("filler",)
    assert len(list(Path("out/a.clips").iterdir())) == len(fillers)
    detect("a.wav", "--label=filler", "--label=laughter")
    assert read_events("out/a.csv") == events
    assert "it has: laughter, filler" in detect("a.wav", "--label=fillers", status=2).stderr


def test_the_help_quotes_the_starters_defaults():
    text = " ".join(CliRunner().invoke(cli, ["detect", "--help"]).stdout.split())
    decodings = load_decodings(STARTER / "filters")
    rules = decodings.by_filter[decodings.detect_filter].rules
    assert f"[default: {', '.join(rules)}]" in text
    for option, field in (
        ("--threshold", "threshold"),
        ("--low-threshold", "low_threshold"),
        ("--max-gap", "max_gap_s"),
        ("--min-duration", "min_duration_s"),
    ):
        quoted = text.partition(f"{option} [")[2].partition("[default: ")[2].partition("]")[0]
        values = {label: float(value) for label, value in map(str.split, quoted.split(", "))}
        assert values == pytest.approx(
            {label: getattr(rule, field) for label, rule in rules.items()}, abs=0.0051
        )


def test_a_videos_second_track_can_be_picked(run, detect, samples, events):
    two_tracks("a.mp4", [0 * samples, samples], 16_000)
    assert "--track N" in detect("a.mp4").stderr and read_events("out/a.csv") == []
    detect("a.mp4", "--track=2", "--each-channel", "--clips")
    assert read_events("out/a.csv") == near(events, 0.1)
    assert all(soundfile.read(path)[0].std() > 0.001 for path in Path("out/a.clips").iterdir())
    assert [event[:3] for event in Detector.load(run).detect("a.mp4", track=2).events] == near(events, 0.1)
    assert "no audio track 3" in detect("a.mp4", "--track=3", status=1).stderr


def test_a_looping_link_or_unreadable_folder_fails_alone_and_skipped_audio_is_named(
    detect, samples, monkeypatch
):
    put("in/a.wav", samples)
    put("in/locked/b.wav", samples)
    shutil.copy("in/a.wav", "in/take.001")
    for name in ("in/loop", "in/loop.wav"):
        Path(name).symlink_to(Path(name).name)
    Path("in/up").symlink_to(".")
    scandir = os.scandir

    def unless_locked(folder):  # permissions do not bind root
        if Path(folder).name == "locked":
            raise PermissionError(13, "Permission denied")
        return scandir(folder)

    monkeypatch.setattr(os, "scandir", unless_locked)
    result = detect("in", "in/loop/../c.wav", status=1)
    assert "in 1 file" in result.stdout
    assert all(
        part in result.stderr for part in ("loop.wav", "locked: Permission denied", "take.001", "c.wav")
    )


def test_recordings_on_two_drives_get_names_within_the_output_folder():
    names = {r"C:\talks\a.wav": "C/talks/a", r"D:\a.wav": "D/a", r"\\nas\audio\a.wav": "nas/audio/a"}
    assert list(name_outputs(list(map(PureWindowsPath, names))).values()) == list(names.values())
