from typing import Annotated

import pytest

from vocevt.experiment.config import load_config
from vocevt.features import EXTRACTORS
from vocevt.filters import FILTERS
from vocevt.learners import LEARNERS
from vocevt.settings import STORED, Formerly


@pytest.mark.parametrize("base", [*LEARNERS.values(), *FILTERS.values(), EXTRACTORS["log-mel"]])
def test_a_new_setting_is_in_the_identity_only_when_it_is_used(base):
    class Later(base):
        sharpness: float = 1.0

    assert Later().identity() == base().identity()
    assert Later(sharpness=2).identity() == {**base().identity(), "sharpness": 2}


class Later(EXTRACTORS["log-mel"]):
    window: Annotated[str, Formerly("hamming")] = "hann"


def test_stored_settings_get_the_former_value_and_keep_their_identity():
    earlier = EXTRACTORS["log-mel"]()
    stored = Later.model_validate(earlier.model_dump(), context=STORED)
    assert stored.window == "hamming" and stored.identity() == earlier.identity()
    assert Later().window == "hann" and Later().identity() != earlier.identity()
    assert Later.model_validate(Later().model_dump(), context=STORED) == Later()


@pytest.mark.parametrize(("versions", "window"), [("", "hann"), ("versions: {vocevt: 0.2.0}", "hamming")])
def test_a_runs_config_is_read_as_stored_and_a_users_is_not(tmp_path, monkeypatch, versions, window):
    monkeypatch.setitem(EXTRACTORS, "log-mel", Later)
    (tmp_path / "config.yaml").write_text(f"corpus: {{format: svc, path: a}}\nfeatures: log-mel\n{versions}")
    assert load_config(tmp_path / "config.yaml").features.window == window
