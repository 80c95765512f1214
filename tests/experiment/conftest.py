import contextlib

import pytest
from click.testing import CliRunner

from vocevt.cli import cli
from vocevt.synthesis.demo import write_demo_corpus

CONFIG = """
corpus: {format: svc, path: corpus}
model: {type: online-forest, trees: 11, frames_per_split: 100}
filters:
  mean13: {type: moving-average, frames: 13}
  fitted: {type: least-squares}
"""


def invoke(line, status=0):
    result = CliRunner().invoke(cli, line.split() if isinstance(line, str) else line, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def prepare(folder, config, *lines):
    """Fill a folder with `corpus`, `my.yaml` and what these commands make of them."""
    write_demo_corpus(folder / "corpus", n_clips=20)
    (folder / "my.yaml").write_text(config)
    with contextlib.chdir(folder):
        for line in lines:
            invoke(f"{line} --jobs 1")
    return folder


@pytest.fixture(scope="session")
def prepared(tmp_path_factory):
    """With the cache and the finished run `runs/my`."""
    return prepare(tmp_path_factory.mktemp("finished"), CONFIG, "run my.yaml")
