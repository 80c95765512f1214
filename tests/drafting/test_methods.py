from pathlib import Path

import pytest
import yaml
from click.testing import CliRunner

from tests.corpus.making import add_audio, add_recordings, annotate
from vocevt.cli import cli
from vocevt.corpus.formats.folder import FolderCorpus
from vocevt.drafting import methods
from vocevt.drafting.draft import draft_config
from vocevt.drafting.methods import choose_method
from vocevt.drafting.size import Size, estimate_size
from vocevt.errors import ConfigError
from vocevt.experiment.config import parse_config
from vocevt.synthesis.demo import write_demo_corpus


@pytest.fixture(autouse=True)
def may_download(monkeypatch):
    monkeypatch.delenv("VOCEVT_WEIGHTS", raising=False)
    monkeypatch.delenv("HF_HUB_OFFLINE", raising=False)


def parsed(draft):
    return parse_config({**yaml.safe_load(draft), "output": "run"}, "draft")


def add_talks(folder, labels):
    for name in ("anna/1", "bob/1", "carl/1"):
        add_audio(folder, name, length_s=50)
        spans = [(at + k, at + k + 0.8, label) for at in range(5, 50, 10) for k, label in enumerate(labels)]
        annotate(folder, name, "audacity", events=spans)


def test_minutes_of_fillers_get_whispers_last_layer_and_are_told_the_cost(tmp_path):
    add_talks(tmp_path, ["um"])
    draft = draft_config(tmp_path)
    config = parsed(draft)
    assert (config.features.layer, config.features.earlier_layers, config.model.type) == (6, (), "probe")
    assert "31 MB of cached features, and a download of 290 MB" in draft.replace("\n# ", " ")


def test_laughter_gets_a_middle_layer_and_a_longer_window(tmp_path):
    add_talks(tmp_path, ["laugh", "um"])
    config = parsed(draft_config(tmp_path))
    laughter, filler = config.model.classes["laughter"], config.model.classes["filler"]
    assert config.features.earlier_layers == (3,)
    assert (laughter.context_frames, laughter.units, filler.columns) == (25, 0, "whisper*")


def test_the_other_choice_works_once_uncommented(tmp_path):
    add_talks(tmp_path, ["um"])
    corpus, _, other = draft_config(tmp_path).split("\n\n")
    lines = other.partition("these lines:\n")[2].splitlines()
    edited = "\n".join([corpus, *(line.removeprefix("# ") for line in lines)])
    asked = CliRunner().invoke(cli, ["init", str(tmp_path), "--method", "forest"]).stdout
    assert parsed(edited) == parsed(asked)
    assert parsed(edited).model.type == "online-forest"


def test_seconds_of_audio_get_the_tuned_forest(tmp_path):
    add_recordings(tmp_path)
    tuned = yaml.safe_load((Path(__file__).parents[2] / "configs/forest-tuned.yaml").read_text())
    assert yaml.safe_load(draft_config(tmp_path))["model"] == tuned["model"]
    assert parsed(draft_config(tmp_path, method="whisper")).model.type == "probe"


def test_the_forests_cache_is_as_large_as_is_said(tmp_path):
    add_recordings(tmp_path)
    n_bytes = 4 * 360_000 * parsed(draft_config(tmp_path)).features.n_cached_columns
    assert n_bytes / 1e9 == pytest.approx(methods.FOREST_GB, rel=0.2)


def test_a_synthetic_corpus_gets_the_forest(tmp_path):
    write_demo_corpus(tmp_path, 12)
    assert "corpus is synthetic" in (draft := draft_config(tmp_path))
    assert parsed(draft).model.type == "online-forest"


def test_ready_made_features_get_the_forest_alone(tmp_path):
    (tmp_path / "x.train.arff").touch()
    assert yaml.safe_load(draft_config(tmp_path)).keys() == {"corpus", "model", "filters", "seed"}
    with pytest.raises(ConfigError, match="Whisper needs audio"):
        draft_config(tmp_path, method="whisper")


@pytest.mark.parametrize(("hours", "learner"), [(30, "probe"), (50, "online-forest")])
def test_whisper_is_not_drafted_where_its_cache_would_be_huge(hours, learner):
    size = Size(3600 * hours, 3600 * hours, {"filler": [0.3]})
    assert choose_method(size, is_synthetic=False).chosen.sections["model"]["type"] == learner


def test_weights_that_may_not_be_downloaded_are_not_drafted(tmp_path, monkeypatch):
    add_talks(tmp_path, ["um"])
    monkeypatch.setenv("VOCEVT_WEIGHTS", str(tmp_path))
    assert parsed(draft_config(tmp_path)).model.type == "online-forest"
    monkeypatch.delenv("VOCEVT_WEIGHTS")
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    for cached, learner in ((None, "online-forest"), ("model.safetensors", "probe")):
        monkeypatch.setattr("huggingface_hub.try_to_load_from_cache", lambda *_, found=cached, **__: found)
        assert parsed(draft_config(tmp_path)).model.type == learner


def test_only_what_is_annotated_counts_towards_the_size(tmp_path):
    add_audio(tmp_path, "talk", length_s=600)
    annotate(tmp_path, "talk", "audacity", events=[(100, 160, "annotated"), (110, 111, "filler")])
    settings = FolderCorpus(path=tmp_path, classes=["filler"])
    size = estimate_size(settings.list_entries(tmp_path).entries, settings)
    assert size == Size(60, 176 - 84, {"filler": [1]})
