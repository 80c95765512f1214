import pytest

from tests.experiment.conftest import prepare

HOSTILE = "<img src=x onerror=document.title='run'>$x_{$&"

CONFIG = f"""
corpus:
  format: svc
  path: corpus
  classes: ["{HOSTILE}", filler]
  labels: {{"{HOSTILE}": [laughter]}}
model: {{type: online-forest, trees: 3, frames_per_split: 300}}
filters:
  tuned: {{type: genetic, population: 6, generations: 3}}
"""


@pytest.fixture(scope="package")
def prepared(tmp_path_factory):
    """With the run `runs/my`, which has a report. Its first class is HOSTILE."""
    lines = "run my.yaml", "importance my.yaml", "report runs/my --mistakes 2"
    return prepare(tmp_path_factory.mktemp("reported"), CONFIG, *lines)
