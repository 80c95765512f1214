import pytest
from click.testing import CliRunner

from scripts.bench.formats import FORMATS, convert
from scripts.bench.harness import ROOT
from vocevt.cli import cli
from vocevt.corpus.formats.svc import Svc
from vocevt.drafting.draft import draft_config
from vocevt.store.tables import read_csv
from vocevt.synthesis.demo import write_demo_corpus


def run(config, work, name, *settings):
    """Returns the path of the run's metrics."""
    settings = [f"cache={work / 'cache'}", f"output={work / name}", *settings]
    options = [word for setting in settings for word in ("--set", setting)]
    result = CliRunner().invoke(cli, ["run", str(config), "--jobs", "1", *options], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return work / name / "reports/metrics.csv"


@pytest.fixture(scope="module")
def work(tmp_path_factory):
    work = tmp_path_factory.mktemp("conversion")
    write_demo_corpus(work / "svc", 10)
    run(ROOT / "configs/forest.yaml", work, "original", f"corpus.path={work / 'svc'}", "model.trees=5")
    return work


@pytest.fixture(scope="module")
def corpus(work):
    return Svc(path=work / "svc").load(work / "cache")


@pytest.mark.parametrize("kind", FORMATS)
def test_converted_corpus_gives_the_same_metrics(work, corpus, kind):
    settings = convert(corpus, kind, work / f"as-{kind}")
    metrics = run(ROOT / "configs/forest.yaml", work, kind, *settings, "model.trees=5")
    assert metrics.read_text() == (work / "original/reports/metrics.csv").read_text()


def test_drafted_config_runs(work, corpus):
    convert(corpus, "textgrid", work / "mine")
    (work / "my.yaml").write_text(draft_config(work / "mine", "file"))
    rows = read_csv(run(work / "my.yaml", work, "drafted", "model.trees=5"))
    assert [float(row["uaauc"]) > 0.7 for row in rows if row["filter"] == "best"] == [True, True]
