"""What `detect --posteriors` writes for a nested corpus, as a run's imported posteriors."""

import pytest
import yaml
from click.testing import CliRunner

from tests.corpus.making import EVENTS, add_audio
from vocevt.cli import cli
from vocevt.corpus.naming import match_names
from vocevt.errors import InputError
from vocevt.posteriors.finding import find_posterior_files

NAMES = ["day1/anna/talk", "day1/bob/talk", "day2/bob/talk", "day2/carl/story", "day2/dora/map"]


def vocevt(*words):
    result = CliRunner().invoke(cli, words, catch_exceptions=False)
    assert result.exit_code == 0, result.output


@pytest.mark.parametrize(("channels", "options"), [([""], []), ([1, 2], ["--each-channel"])])
def test_imported_detections_give_the_runs_own_figures(tmp_path, monkeypatch, channels, options):
    monkeypatch.chdir(tmp_path)
    for name in [*NAMES, "unlabelled"]:
        add_audio(tmp_path, f"corpus/{name}", n_channels=2)
    rows = [
        f"{name},{channel},{a},{b},{label}"
        for name in NAMES
        for channel in channels
        for a, b, label in EVENTS
    ]
    (tmp_path / "corpus/events.csv").write_text("\n".join(["file,channel,onset,offset,label", *rows]))
    corpus = {"format": "table", "path": "corpus", "speaker": "file", "dev_share": 0.4, "test_share": 0.4}

    def run(name, model):
        config = {
            "corpus": corpus,
            "features": {"type": "log-mel"},
            "model": model,
            "output": name,
            "cache": "cache",
        }
        (tmp_path / "my.yaml").write_text(yaml.safe_dump(config))
        vocevt("run", "my.yaml", "--jobs", "1")
        return (tmp_path / name / "reports/confusion.csv").read_text()

    trained = run("trained", {"type": "linear-svm"})
    vocevt(
        "detect", "corpus", "--model", "trained", "--out", "found", "--posteriors", "--jobs", "1", *options
    )
    assert (tmp_path / "found/story.posteriors.csv").exists()
    assert run("folder", {"type": "imported", "posteriors": "found"}) == trained
    assert run("pattern", {"type": "imported", "posteriors": "found/**/*.posteriors.csv"}) == trained


def test_a_name_means_one_recording_or_none(tmp_path):
    recordings = [("a/talk", None, None), ("b/talk", None, None), ("id7", tmp_path / "x/call.wav", 1)]
    assert match_names(["talk", "B/talk", "call ch1", "call ch2"], recordings) == {
        "B/talk": "b/talk",
        "call ch2": "id7",
    }
    assert match_names(["call", "x/call"], recordings) == {}


@pytest.mark.parametrize(("given", "cause"), [("", "holds no CSV files"), ("*.csv", "No file matches")])
def test_nothing_found_is_an_error(tmp_path, given, cause):
    with pytest.raises(InputError, match=cause):
        find_posterior_files([tmp_path / given])
