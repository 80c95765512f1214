"""What any release stored opens in this one, and gives what it gave then."""

import json
import shutil

import numpy as np
import pytest

import vocevt
from tests.builders import planted
from tests.stored.make import CLIP, FOLDER, POSTERIORS, SCORE, STEP_FRAMES
from vocevt.detection.decoding import DECODING_VERSION
from vocevt.detection.detector import STARTER
from vocevt.experiment.report import write_report
from vocevt.experiment.scoring import folder as score_folder
from vocevt.features import EXTRACTORS
from vocevt.filters import FILTERS
from vocevt.filters import stored as stored_filters
from vocevt.learners import LEARNERS
from vocevt.learners import stored as stored_models
from vocevt.learners.base import Training
from vocevt.report.results import RESULTS_VERSION, read_table
from vocevt.store import run
from vocevt.store.scratch import Scratch

RELEASES = sorted(path.parent for path in FOLDER.glob(f"*/{POSTERIORS}"))
WITH_REPORTS = [release for release in RELEASES if any(release.glob("*/config.yaml"))]
CASES = [(release.name, case) for release in RELEASES for case in np.load(release / POSTERIORS).files]


@pytest.mark.parametrize(("release", "case"), CASES)
def test_a_stored_model_and_filter_give_their_posteriors(release, case):
    model, name = case.split(".")
    found = vocevt.Detector.load(FOLDER / release / model, name).detect(FOLDER / release / CLIP)
    expected = np.load(FOLDER / release / POSTERIORS)[case]
    assert np.ptp(expected, axis=0).min() > 0.01
    np.testing.assert_allclose(found.posteriors[::STEP_FRAMES], expected, rtol=0, atol=1e-4)


@pytest.mark.parametrize("path", sorted(FOLDER.glob("0.2.0/*/model")), ids=lambda path: path.parent.name)
def test_stored_settings_still_stand_for_themselves_in_keys(path):
    """Otherwise the runs of that release would count as out of date. Its keys held every setting."""
    stored, trained = json.loads((path / "model.json").read_bytes()), stored_models.load_model(path)
    assert trained.learner.identity() == stored["model"]
    assert trained.extractor.identity() == stored["feature_identity"]
    for file in path.parent.glob("filters/*.json"):
        fitted = stored_filters.load_filter(file.parent, file.stem)
        assert fitted.settings.identity() == json.loads(file.read_bytes())["settings"]


@pytest.mark.parametrize("release", WITH_REPORTS, ids=lambda path: path.name)
def test_stored_reports_can_be_compared(release):
    runs = sorted(path.parent for path in release.glob("*/config.yaml"))
    rows = vocevt.compare(runs, split="test")
    assert [row["uaauc"] for row in rows] == [
        read_table(folder / "reports/metrics.csv")[-1]["uaauc"] for folder in runs
    ]
    assert rows[1]["diff_low_uaauc"] <= rows[1]["diff_uaauc"] <= rows[1]["diff_high_uaauc"]


@pytest.mark.parametrize("release", WITH_REPORTS, ids=lambda path: path.name)
def test_stored_reports_give_a_page(release, tmp_path):
    folder = shutil.copytree(release / "linear-svm", tmp_path / "run")
    ap = read_table(folder / "reports/metrics.csv")[-1]["ap_filler"]
    assert f"{ap:.3f}" in write_report(folder).read_text()


@pytest.mark.parametrize("sample", sorted(FOLDER.glob(f"*/{SCORE}")), ids=lambda path: path.parent.name)
def test_a_stored_score_can_be_compared_and_gives_a_page(sample, tmp_path):
    folders = [shutil.copytree(sample, tmp_path / name) for name in ("a", "b")]
    [stored] = read_table(sample / "reports/metrics.csv")
    rows = vocevt.compare(folders)
    assert [(row["split"], row["uaauc"]) for row in rows] == [("all", stored["uaauc"])] * 2
    assert rows[1]["diff_uaauc"] == 0
    assert f"{stored['ap_filler']:.3f}" in write_report(folders[0]).read_text()


@pytest.mark.parametrize("sample", ["0.2.0/online-forest", "0.3.0/stacked-forests"])
def test_a_stored_forest_goes_on_learning(sample, tmp_path):
    trained = stored_models.load_model(FOLDER / sample / "model")
    frames = planted(tmp_path, "train", n_recordings=4, n_features=len(trained.feature_names))
    arrays = trained.learner.learn_more(Training(frames, frames, 0, Scratch(tmp_path / "s")), trained.arrays)
    assert arrays.keys() == trained.arrays.keys()
    assert (arrays["class_totals"] > trained.arrays["class_totals"]).all()
    assert trained.learner.load(arrays).predict(frames.features(0)).shape == (300, 3)


def test_every_version_that_is_stored_today_has_a_sample():
    """If this fails, add samples with `python -m tests.stored.make NAME`, and keep the earlier ones."""

    def read(pattern, *more):
        return [json.loads(path.read_bytes()) for path in (*FOLDER.glob(f"*/*/{pattern}"), *more)]

    models, filters = read("model/model.json"), read("filters/*.json")
    features = [
        sample["feature_identity"] for sample in read("model/model.json", STARTER / "model/model.json")
    ]
    for registry, sampled in (
        (LEARNERS, {(sample["model"]["type"], sample["model_version"]) for sample in models}),
        (FILTERS, {(sample["settings"]["type"], sample["filter_version"]) for sample in filters}),
        (EXTRACTORS, {(sample["type"], sample["version"]) for sample in features}),
    ):
        built_in = {name: kind for name, kind in registry.items() if kind.__module__.startswith("vocevt.")}
        assert {(name, kind.version) for name, kind in built_in.items()} <= sampled
    for version, samples in (
        (stored_models._VERSION, models),
        (stored_filters._FORMAT_VERSION, filters),
        (DECODING_VERSION, read("filters/decoding/rules.json")),
        (RESULTS_VERSION, read("reports/tallies.json")),
        (score_folder._VERSION, read("reports/score.json")),
        (run._VERSION, read(".stages/*.json")),
    ):
        assert version in {sample["format_version"] for sample in samples}
