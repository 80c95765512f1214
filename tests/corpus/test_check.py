from pathlib import Path

import pytest

from tests.corpus.making import EVENTS, add_recordings
from tests.experiment.conftest import invoke


@pytest.fixture
def corpus(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("corpus").mkdir()
    Path("my.yaml").write_text("corpus: {format: folder, path: corpus}")
    return Path("corpus")


def test_an_empty_corpus_gives_its_cause_and_no_table(corpus):
    result = invoke("check my.yaml", status=1)
    assert not result.stdout and "corpus holds no recordings" in result.stderr


def test_a_sweep_that_would_not_run_is_a_wrong_config(corpus):
    add_recordings(corpus)
    assert "No problems" in invoke("check my.yaml").stdout
    assert "Did you mean model.trees?" in invoke("check my.yaml --set sweep.model.tres=[1]", status=2).stderr


def test_every_fold_is_checked(corpus):
    add_recordings(corpus)
    add_recordings(corpus, ["dora/1"], events=EVENTS[:1])
    result = invoke("check my.yaml --set corpus.folds=4", status=1)
    assert all(f"runs/my/folds/{fold}" in result.stdout for fold in range(4))
    assert all(
        f'The {split} split has no events of the class "filler"' in result.stderr for split in ("dev", "test")
    )


@pytest.mark.parametrize(
    ("n_frames", "extra", "cause"), [(499, [], "Frames are missing"), (500, ["zed"], 'no recording "zed"')]
)
def test_imported_posteriors_are_checked_against_the_corpus(corpus, n_frames, extra, cause):
    add_recordings(corpus, "abc")
    rows = (f"{name},{frame},0.1,0.2\n" for name in [*"abc", *extra] for frame in range(n_frames))
    Path("p.csv").write_text("recording,frame,laughter,filler\n" + "".join(rows))
    words = ["check", "my.yaml", "--set", "model={type: imported, posteriors: p.csv}"]
    assert cause in invoke(words, status=1).stderr
