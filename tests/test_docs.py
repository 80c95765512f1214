"""The manual's commands and examples run, its links lead somewhere, and its reference is the code's."""

import re
import runpy
import shlex
from pathlib import Path

import click
import pytest
import soundfile
from click.testing import CliRunner

from scripts import config_reference, reproduce
from tests.annotating import check_by_ear, copy_interviews
from vocevt.cli import cli
from vocevt.experiment.config import load_config
from vocevt.filters import FILTERS
from vocevt.synthesis.demo import write_demo_corpus

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S)


def vocevt(line):
    words = [
        str(path)
        for word in shlex.split(line, comments=True)
        for path in sorted(Path().glob(word) if "*" in word else []) or [word]
    ]
    target = None
    if ">" in words:
        *words, _, target = words
    assert words[0] == "vocevt"
    result = CliRunner().invoke(cli, words[1:], catch_exceptions=False)
    assert result.exit_code == 0, f"{line}\n{result.output}"
    if target:
        Path(target).write_bytes(result.stdout_bytes)
    return result.stdout


@pytest.fixture(scope="module")
def prepared(tmp_path_factory):
    """What `vocevt examples` writes, with a smaller corpus."""
    folder = tmp_path_factory.mktemp("examples")
    write_demo_corpus(folder / "data" / "demo", n_clips=20)
    vocevt(f"vocevt examples {shlex.quote(str(folder))}")
    return folder


@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page, "console")], ids=lambda page: page.name
)
def test_a_pages_commands_run_in_order(here, page, monkeypatch):
    lines = [
        line
        for block in blocks(page, "console")
        for line in re.findall(r"^\$ (.*)", block.replace("\\\n", ""), re.M)
    ]
    is_podcast, is_annotating = any("episode.mp3" in line for line in lines), page.name == "annotating.md"
    if is_podcast or is_annotating:  # the demo's model stands in for the starter's download
        vocevt("vocevt run configs/demo.yaml")
        monkeypatch.setattr("vocevt.detection.detector.STARTER", here / "runs/demo")
    if is_podcast:
        soundfile.write("episode.mp3", *soundfile.read("data/demo/data/S0003.wav"))
    truth = copy_interviews() if is_annotating else None
    assert lines
    for command in (command for line in lines for command in line.split(" && ")):
        printed = vocevt(command)
        if is_annotating and command.startswith("vocevt review"):
            check_by_ear(truth)
    if is_annotating:
        assert "anna" in printed and "checked" in printed and "detections" not in printed


@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page, "python")], ids=lambda page: page.name
)
def test_a_pages_python_runs(here, page):
    Path("example.py").write_text("\n".join(blocks(page, "python")), encoding="utf-8")
    if "runs/demo" in Path("example.py").read_text(encoding="utf-8"):
        vocevt("vocevt run configs/demo.yaml")
    try:
        runpy.run_path("example.py")
    finally:
        FILTERS.pop("power", None)
    assert list(Path("runs").glob("*/reports/metrics.csv"))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_and_headings(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(encoding="utf-8"), re.M)
            assert anchor in [
                re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings
            ]


def test_the_readme_lists_every_page_and_the_manual_every_command():
    assert [
        page.name for page in PAGES[1:] if f"(docs/{page.name})" not in PAGES[0].read_text(encoding="utf-8")
    ] == []
    manual = (ROOT / "docs" / "experiments.md").read_text(encoding="utf-8")
    assert [name for name in cli.list_commands(click.Context(cli)) if f"`{name}" not in manual] == []


def test_the_config_reference_is_true_to_the_code():
    assert config_reference.PAGE.read_text(encoding="utf-8") == config_reference.render()


def test_reproducing_on_another_corpus_says_that_it_is_not_comparable(here, capsys, monkeypatch):
    monkeypatch.setattr(reproduce.logging, "basicConfig", lambda **_: None)
    reproduce.main("data/demo", "forest")
    printed = capsys.readouterr().out
    assert "data/demo (synthetic) is not SVC, so its figures are not comparable" in printed
    assert re.search(r"Forest, smoothed +test +[\d.]+ +88.1 +[\d.]+ +86.8 +[\d.]+ +87.5", printed)
    assert len(Path("runs/reproduce/tables.csv").read_text().splitlines()) == 9


def test_every_published_row_has_its_filter_in_its_config():
    for _, config, _, name, *_ in (row for rows in reproduce.PUBLISHED.values() for row in rows):
        assert name in ("raw", *load_config(ROOT / "configs" / f"{config}.yaml").filters)


def test_the_shell_completes_commands():
    environment = {"_VOCEVT_COMPLETE": "bash_complete", "COMP_WORDS": "vocevt tu", "COMP_CWORD": "1"}
    assert CliRunner().invoke(cli, env=environment, prog_name="vocevt").stdout == "plain,tune-filter\n"
