import pytest
import soundfile
from click.testing import CliRunner

from vocevt.cli import cli
from vocevt.corpus.formats.svc import Svc
from vocevt.detection.detector import Detector
from vocevt.experiment.commands import perform
from vocevt.experiment.config import parse_config
from vocevt.synthesis.demo import write_demo_corpus


@pytest.fixture(scope="package")
def run(tmp_path_factory):
    home = tmp_path_factory.mktemp("trained")
    write_demo_corpus(home / "demo", 20)
    config = {
        "corpus": {"format": "svc", "path": home / "demo"},
        "model": {"type": "online-forest", "trees": 20, "frames_per_split": 40},
        "filters": {"mean": {"type": "moving-average", "frames": 21}},
        "detect": {"filter": "mean"},
        "output": home / "run",
        "cache": home / "cache",
    }
    list(perform("run", parse_config(config, "the test's config")))
    return home / "run"


@pytest.fixture(scope="package")
def clip(run):
    """A recording of the test split."""
    return Svc(path=run.parent / "demo").load(run.parent / "cache").split("test")[0]


@pytest.fixture(scope="package")
def samples(clip):
    return soundfile.read(clip.source, dtype="float32")[0]


@pytest.fixture(scope="package")
def events(run, clip):
    found = Detector.load(run).detect(clip.source).events
    assert len(found) >= 2
    return [event[:3] for event in found]


@pytest.fixture
def detect(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def invoke(*arguments, status=0, out="out", model=run):
        words = ["detect", "--model", model, *(["--out", out] if out else []), *arguments]
        result = CliRunner().invoke(cli, list(map(str, words)), catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return invoke
