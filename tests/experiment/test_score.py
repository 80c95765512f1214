import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import soundfile

import vocevt
from tests.experiment.conftest import invoke
from vocevt.experiment.scoring.folder import read_record
from vocevt.features.cache import FeatureCache
from vocevt.report.results import read_table
from vocevt.store.keys import digest_file
from vocevt.synthesis.demo import write_demo_corpus

TABLES = ("metrics", "confusion", "speakers", "curves")


def table(folder, name="metrics", split=None):
    return [
        row for row in read_table(Path(folder, "reports", f"{name}.csv")) if split in (None, row["split"])
    ]


@pytest.fixture(scope="module")
def other_clips(tmp_path_factory):
    folder = tmp_path_factory.mktemp("other")
    write_demo_corpus(folder, n_clips=4, seed=1)
    return folder


@pytest.fixture
def other(here, other_clips):
    """A folder of new recordings with Audacity labels, without splits and with names that tell no speaker."""
    Path("other").mkdir()
    for name, line in zip(
        ["a_x1", "a_y2", "b_x3", "b_y4"], (other_clips / "labels.txt").read_text().split()[1:], strict=True
    ):
        clip, *cells = line.split(",")
        shutil.copy(next(other_clips.rglob(f"{clip}.wav")), f"other/{name}.wav")
        spans = zip(cells[3::3], cells[4::3], cells[5::3], strict=True)
        Path(f"other/{name}.txt").write_text("".join(f"{on}\t{off}\t{label}\n" for label, on, off in spans))
    Path("other.yaml").write_text("corpus: {format: folder, path: other}\n")


def keep_only(label, folder):
    for path in Path(folder).glob("*.txt"):
        path.write_text("".join(line for line in path.read_text().splitlines(True) if label in line))


@pytest.mark.parametrize("split", ["test", "dev"])
def test_a_model_on_its_own_split_gives_its_runs_tables(here, split):
    invoke(f"score my.yaml --model runs/my --split {split} --out out -j 1 --set cache=fresh")
    for name in TABLES:
        assert table("out", name) == table("runs/my", name, split)
    assert list(table("out")[0]) == list(table("runs/my")[0])


@pytest.mark.parametrize("how", ["corpus.split_by=time", "corpus.folds=3"])
def test_splits_by_time_and_folds_give_their_runs_figures_too(here, how):
    shutil.rmtree("runs")
    options = f"--set {how} --set seed=3 --set model.trees=2 --set filters={{}} -j 1"
    if "time" in how:
        clips = [soundfile.read(path)[0] for path in sorted(Path("corpus").rglob("*.wav"))]
        rows = [line.split(",")[4:] for line in Path("corpus/labels.txt").read_text().split()[1:]]
        Path("one").mkdir()
        soundfile.write("one/talk.wav", np.concatenate(clips), 16000)
        Path("one/talk.txt").write_text(
            "".join(
                f"{11 * at + float(on)}\t{11 * at + float(off)}\t{label}\n"
                for at, cells in enumerate(rows)
                for label, on, off in zip(cells[::3], cells[1::3], cells[2::3], strict=True)
            )
        )
        options += " --set corpus.format=folder --set corpus.path=one"
    invoke(f"run my.yaml {options}")
    invoke(f"score my.yaml {options} --model runs/my --split test --out out")
    for within in ["folds/0", "folds/2"] if "folds" in how else [""]:
        assert table(f"out/{within}") == table(f"runs/my/{within}", split="test")
    assert "was trained on" in invoke(f"score my.yaml {options} --model runs/my --out all", 1).stderr


def test_a_corpus_needs_no_splits_speakers_or_valid_model_section(other):
    assert "speaker" in invoke("check other.yaml", 1).output
    shown = invoke("score other.yaml --model runs/my --out out -j 1 --set model.type=none").stdout
    assert "intervals resample recordings" in " ".join(shown.split())
    rows = table("out")
    assert [(row["split"], row["filter"]) for row in rows] == [
        ("all", "raw"),
        ("all", "mean13"),
        ("all", "fitted"),
    ]
    assert all(
        max(0.7, row["ci_low_uaauc"]) < row["uaauc"] and not row["thresholds_fitted_on_dev"] for row in rows
    )
    assert "Did you mean cache?" in invoke("score other.yaml -m runs/my -o out --set cahce=x", 2).stderr
    assert "up to date" in invoke("score other.yaml --model runs/my --out out").stderr


def test_detects_events_get_the_event_figures_of_their_model_and_no_others(other):
    invoke("detect other --model runs/my --filter raw --out found -j 1")
    [model], [events] = (
        vocevt.score("other.yaml", out=f"by-{name}", jobs=1, **{name: path})
        for name, path in (("model", "runs/my"), ("events", "found"))
    )
    [row] = events.metrics
    assert list(row) == list(model.metrics[0])
    for name, value in model.metrics[0].items():
        needs_posteriors = bool({"auc", "uaauc", "uar", "ap", "eer"} & set(name.split("_")))
        assert row[name] == (None if needs_posteriors else value), name

    compared = vocevt.compare(["by-model", "by-events", "runs/my"], filters=["raw"], plots="plots")
    assert (compared[1]["against_run"], compared[1]["diff_f1_overlap50"]) == ("by-model", 0)
    assert "event F1 gain" in invoke("compare by-events by-model").stdout
    assert Path("plots/f1_overlap50-test.pdf").is_file()
    pages = [vocevt.write_report(folder).read_text() for folder in ("by-model", "by-events")]
    assert "<audio" in pages[0] and "whole corpus" in pages[0] and "Confusion matrix" in pages[0]
    assert "without posteriors" in pages[1] and "UAAUC" not in pages[1]


def test_the_page_of_a_score_shows_no_mistakes_against_other_labels(other):
    invoke("score other.yaml --model runs/my --out out -j 1")
    Path("other/a_x1.txt").write_text("1\t2\tfiller\n")
    assert "the corpus has changed" in invoke("report out -j 1").stderr
    invoke("score other.yaml --model runs/my --out out -j 1")
    assert not Path("out/report.html").exists()


def test_training_recordings_are_refused_under_any_name(other):
    name = Path("corpus/lab/train.lst").read_text().split()[0]
    shutil.copy(next(Path("corpus").rglob(f"{name}.wav")), "other/b_y4.wav")
    for more in ("", "--set corpus.channel=1"):
        message = invoke(f"score other.yaml --model runs/my --out out {more}", 1).stderr
        assert "was trained on 1 of these recordings" in message and "b_y4" in message
    assert not Path("out").exists()


@pytest.mark.parametrize("keeps_fingerprints", [True, False])
def test_dev_recordings_mark_the_figures_that_they_shaped(other, keeps_fingerprints):
    name = Path("corpus/lab/devel.lst").read_text().split()[0]
    shutil.copy(next(Path("corpus").rglob(f"{name}.wav")), "other/b_y4.wav")
    Path("runs/my/corpus.json" if not keeps_fingerprints else "corpus/labels.txt").unlink()
    [outcome] = vocevt.score("other.yaml", model="runs/my", out="out", jobs=1)
    marks = [(row["fitted_on_dev"], row["thresholds_fitted_on_dev"]) for row in outcome.metrics]
    assert marks == [(0, 1), (0, 1), (1, 1)] and "on which it was tuned: b_y4" in outcome.speakers


def test_another_corpuss_dev_split_is_held_out_and_known_names_are_told(here, other_clips):
    [outcome] = vocevt.score("my.yaml", {"corpus.path": other_clips}, model="runs/my", split="dev", out="dev")
    assert not any(row["thresholds_fitted_on_dev"] for row in outcome.metrics)
    invoke(f"score my.yaml --set corpus.path={other_clips} --model runs/my --out out -j 1")
    assert "named like speakers that the model was trained on" in " ".join(
        invoke("compare out").stdout.split()
    )


def test_only_the_classes_that_both_have_are_scored(other):
    [both] = vocevt.score("other.yaml", model="runs/my", out="both")
    [turned] = vocevt.score(
        "other.yaml", {"corpus.classes": ["Filler", "laughter"]}, model="runs/my", out="out"
    )
    assert turned.metrics[1]["f1_overlap50_Filler"] == both.metrics[1]["f1_overlap50_filler"]
    keep_only("filler", "other")
    with Path("other/a_x1.txt").open("a") as file:
        file.write("0\t0.1\tcough\n")
    [one] = vocevt.score(
        "other.yaml", {"corpus.classes": ["cough", "laughter", "filler"]}, model="runs/my", out="out"
    )
    assert "no such class: cough" in one.speakers and "no such events: laughter" in one.speakers
    for row, whole in zip(one.metrics, both.metrics, strict=True):
        assert (row["uaauc"], row["f1_overlap50"]) == (whole["auc_filler"], whole["f1_overlap50_filler"])
        assert "auc_laughter" not in row
    assert (
        "no class to score"
        in invoke("score other.yaml -m runs/my -o out --set corpus.classes=[cough]", 1).stderr
    )


def test_a_score_and_a_run_never_replace_each_other(other):
    before = {path: digest_file(path) for path in Path("runs").rglob("*") if path.is_file()}
    shutil.copytree("runs/my", "grid/sweep/seed-0")
    shutil.copytree(
        "runs/my", "reports-only", ignore=shutil.ignore_patterns("model", "filters", "posteriors")
    )
    for out in ("runs/my", "grid", "reports-only"):
        assert "holds a run" in invoke(f"score other.yaml --model runs/my --out {out}", 2).stderr
    assert {path: digest_file(path) for path in Path("runs").rglob("*") if path.is_file()} == before
    invoke("score other.yaml --model grid --out out -j 1")
    assert "score of another run" in invoke("score other.yaml --model runs/my --out out", 2).stderr
    assert "`vocevt score` wrote" in invoke("run my.yaml --set output=out/sweep/seed-0", 2).stderr


@pytest.mark.parametrize("repeats", ["sweep.seed=[0,1,2]", "corpus.folds=3"])
def test_the_scores_of_repeated_runs_are_averaged(other, repeats):
    invoke(f"run my.yaml --set {repeats} --set filters={{}} --set model.trees=2 --set output=many -j 1")
    figures = [outcome.metrics[0]["uaauc"] for outcome in vocevt.score("other.yaml", model="many", out="out")]
    [mean] = vocevt.compare("out", means=True)
    assert len(set(figures)) == mean["n_runs"] == 3 and mean["uaauc"] == pytest.approx(np.mean(figures))


def test_a_later_format_is_refused(other):
    invoke("score other.yaml --events other --out out")
    record = Path("out/reports/score.json")
    record.write_text(json.dumps(json.loads(record.read_text()) | {"format_version": 99}))
    with pytest.raises(vocevt.VocevtError, match="Upgrade vocevt"):
        read_record(Path("out"))


class TestEvents:
    @pytest.fixture(autouse=True)
    def second(self, other):
        shutil.copytree("other", "second", ignore=shutil.ignore_patterns("*.wav"))

    def score(self, **overrides):
        return vocevt.score("other.yaml", overrides, events="second", out="out")[0]

    def test_agreement_is_the_same_from_either_side(self):
        assert self.score().metrics[0]["f1_collar200ms"] == 1
        Path("second/a_x1.txt").write_text("0\t5\tfiller\n6\t11\tlaughter\n")
        forth = self.score().metrics[0]["f1_anyoverlap"]
        Path("second/a_x1.txt").replace("swap")
        Path("other/a_x1.txt").replace("second/a_x1.txt")
        Path("swap").replace("other/a_x1.txt")
        assert self.score().metrics[0]["f1_anyoverlap"] == forth < 1

    def test_a_missing_file_is_an_error_and_an_empty_one_holds_no_events(self):
        Path("second/b_x3.txt").unlink()
        assert "b_x3.wav has no file of events" in invoke("score other.yaml --events second -o out", 1).stderr
        Path("second/b_x3.txt").touch()
        [row] = self.score().metrics
        assert row["recall_overlap50"] < row["precision_overlap50"] == 1

    def test_a_system_that_found_nothing_scores_nothing(self):
        for path in Path("second").iterdir():
            path.write_text("")
        [row] = self.score().metrics
        assert row["recall_overlap50_laughter"] == row["recall_overlap50_filler"] == row["f1_overlap50"] == 0

    def test_compare_says_which_score_lacks_a_class(self):
        invoke("score other.yaml --events second -o both")
        keep_only("filler", "second")
        invoke("score other.yaml --events second -o one")
        text = " ".join(invoke("compare both one").stdout.split())
        assert "for one: not scored" in text and text.count("without known speakers") == 1

    def test_times_beyond_the_recording_are_refused(self):
        Path("second/b_x3.txt").write_text("1500\t1900\tfiller\n")
        assert "b_x3.txt, line 1" in invoke("score other.yaml --events second -o out", 1).stderr

    def test_labels_mean_what_the_config_says(self):
        for path in Path("second").iterdir():
            path.write_text(path.read_text().replace("filler", "zz"))
        assert "no such class: filler" in self.score().speakers
        assert self.score(**{"corpus.labels": {"filler": ["zz"]}}).metrics[0]["f1_overlap50_filler"] == 1

    def test_only_the_stretch_that_an_annotator_marked_is_scored(self):
        lines = Path("second/a_x1.txt").read_text().splitlines(True)
        early = [line for line in lines if float(line.split()[1]) <= 4]
        assert len(early) < len(lines)
        Path("second/a_x1.txt").write_text("".join([*early, "0\t4\tannotated\n"]))
        assert self.score().metrics[0]["f1_overlap50"] == 1
        assert table("out", "speakers")[0]["scored_s"] == 4

    def test_each_side_of_a_call_gets_its_channels_events(self):
        Path("calls").mkdir()
        soundfile.write("calls/call.wav", np.random.default_rng(0).normal(0, 0.1, (80_000, 2)), 16000)
        rows = "file,channel,onset_s,offset_s,label\ncall.wav,1,1,2,filler\ncall.wav,2,3,4,filler\n"
        Path("calls/events.csv").write_text(rows)
        Path("other.yaml").write_text("corpus: {format: table, path: calls/events.csv}")
        Path("second/call.csv").write_text(rows.replace(",2,3,4", ",1,3,4"))
        [row] = self.score().metrics
        assert (row["precision_overlap50"], row["recall_overlap50"]) == (0.5, 0.5)
        Path("second/call.csv").write_text("onset_s,offset_s,label\n1,2,filler\n")
        assert "names no channel" in invoke("score other.yaml --events second -o out", 1).stderr


def test_a_config_that_divides_the_models_corpus_otherwise_is_sent_to_the_runs_own(here):
    message = invoke(
        "score my.yaml --set corpus.folds=3 --set corpus.fold=0 --model runs/my --split test --out out", 1
    ).stderr
    assert "was trained on" in message and str(Path("runs/my/config.yaml")) in message
    invoke("score runs/my/config.yaml --model runs/my --split test --out out -j 1")
    assert table("out") == table("runs/my", split="test")


def test_large_is_the_larger_starter_unless_a_run_has_that_name(other, monkeypatch):
    # Whisper's weights are not at hand, so constant posteriors stand in for the model's.
    monkeypatch.setattr(FeatureCache, "fill", lambda *_: None)
    monkeypatch.setattr(FeatureCache, "frameset", lambda _, reference, names: reference)
    monkeypatch.setattr(
        "vocevt.experiment.scoring.model.predict_frames",
        lambda model, reference, _: np.full((reference.n_frames, 3), 1 / 3, np.float32),
    )
    assert "not known" not in invoke("score other.yaml --model large --out out -j 1").stdout
    assert read_record(Path("out")).system == "the large starter"
    shutil.copytree("runs/my", "large")
    vocevt.score("other.yaml", model="large", out="out", jobs=1)
    assert read_record(Path("out")).system == "large"
    assert "no run folder" in invoke("score other.yaml --model lager --out out", 2).stderr
