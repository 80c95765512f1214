import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.experiment.conftest import invoke
from vocevt.errors import ConfigError
from vocevt.experiment.config import load_config, parse_config
from vocevt.experiment.variants import expand
from vocevt.experiment.yaml_text import format_yaml, parse_yaml

BASE = "corpus: {format: svc, path: data}\n"


def load(tmp_path, text, *overrides, encoding="utf-8"):
    (tmp_path / "my.yaml").write_text(text, encoding=encoding)
    return load_config(tmp_path / "my.yaml", overrides)


@pytest.mark.parametrize(
    "path", sorted(Path(__file__).parents[2].glob("configs/*.yaml")), ids=lambda path: path.stem
)
def test_every_example_config_loads_and_survives_being_saved(path):
    config = load_config(path)
    assert parse_config(parse_yaml(format_yaml(config.values()), "saved"), "saved") == config


def test_defaults_are_the_papers_forest_in_a_folder_named_after_the_file(tmp_path):
    config = load(tmp_path, BASE + "select:\n")
    assert (config.model.trees, config.model.max_depth, config.model.frames_per_split) == (100, 141, 300)
    assert (config.output, config.features.energy, config.select.top) == (Path("runs/my"), "relative", 10)
    assert config.importance is None


def test_set_takes_dotted_keys_and_yaml_values(tmp_path):
    config = load(tmp_path, BASE, "model.trees=7", "corpus.classes=[no, on]", "filters.m={type: median}")
    assert (config.model.trees, config.corpus.classes, config.filters["m"].type) == (
        7,
        ("no", "on"),
        "median",
    )


def test_a_path_may_begin_at_home_or_be_a_number(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", "/home/ann")
    config = load(tmp_path, BASE + "output: 2024", "corpus.path=~/svc", "cache=~nobody-here")
    assert (config.corpus.path, config.output) == (Path("/home/ann/svc"), Path("2024"))
    assert config.cache == Path("~nobody-here")


def test_set_changes_one_of_two_sections_that_share_an_alias(tmp_path):
    text = BASE + "filters: {a: &same {type: moving-average, frames: 3}, b: *same}"
    assert [settings.frames for settings in load(tmp_path, text, "filters.a.frames=5").filters.values()] == [
        5,
        3,
    ]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_the_encoding_and_line_ends_do_not_matter(tmp_path, encoding):
    text = "corpus:\r\n  format: SVC\r\n  path: données\r\n"
    assert load(tmp_path, text, encoding=encoding).corpus.path == Path("données")


def test_a_config_may_be_pasted_from_a_web_page(tmp_path):
    text = "```yaml\ncorpus:\n\xa0\xa0format:\xa0svc\n  path: a\xa0b\n```\n"
    assert load(tmp_path, text).corpus.path == Path("a\xa0b")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (BASE + "model: {tres: 5}", "my.yaml: unknown key model.tres. Did you mean model.trees?"),
        (BASE + "filter: {}", "unknown key filter. Did you mean filters?"),
        (BASE + "select: {tpo: 1}", "unknown key select.tpo. Did you mean select.top?"),
        (BASE + "filters: {m: {type: median, frame: 3}}", "Did you mean filters.m.frames?"),
        (BASE + "model: {type: forest}", "Did you mean online-forest?"),
        (BASE + "filters: {m: {frames: 3}}", "filters.m: its type is missing"),
        (BASE + "model: {trees: 0}", "model.trees is '0': it should be greater than or equal to 1"),
        (BASE + "filters: {raw: median}", 'no filter may be named "raw"'),
        (BASE + "filters: {../up: median}", "use letters, digits"),
        (BASE + "detect: {filter: none}", "which is none of: raw"),
        ("corpus: {format: svc, path: x, classes: [frame]}", 'no class may be named "frame"'),
        ("corpus: {format: svc, path: x, unscored: [[noise]]}", "put quotation marks around it"),
        ("corpus: {format: svc, path: x, unscored: [@@]}", "Put quotation marks around text"),
        ("corpus: {format: svc, path: }", "corpus.path is empty: it should be a path"),
        ("seed: 1", "corpus is missing"),
        ("", "holds no settings"),
        (BASE + "seed: 1\nseed: 2", "line 3: cannot be read as YAML: the key seed is given twice"),
        (BASE + "model:\n\ttrees: 1", "line 3: .* Indent with spaces"),
        (BASE + "seed: !!python/object/apply:os.getpid []", "line 2: cannot be read"),
        ("a: " + "[" * 5000, "nested more than 30 deep"),
        ("a: &a [*a]", "more than 100000 values"),
        (
            "k0: &k0 [x]\n" + "".join(f"k{i + 1}: &k{i + 1} [*k{i}, *k{i}]\n" for i in range(60)),
            "more than 100000",
        ),
        ("#" * 1_000_001, "limit"),
    ],
    ids=lambda value: value[-30:],
)
def test_a_wrong_config_says_where_and_why(tmp_path, text, message):
    with pytest.raises(ConfigError, match=message):
        load(tmp_path, text)


def test_all_wrong_keys_are_listed_and_the_status_is_2(tmp_path):
    (tmp_path / "my.yaml").write_text(BASE + "sed: 1\nmodel: {tres: 5}")
    message = invoke(["run", str(tmp_path / "my.yaml")], status=2).stderr
    assert "model.trees?" in message and "seed?" in message


def test_two_configs_may_not_share_a_folder(tmp_path):
    paths = [tmp_path / "my.yaml", tmp_path / "my.yml"]
    for path in paths:
        path.write_text(BASE)
    assert "both write to runs/my" in invoke(["run", *map(str, paths)], status=2).stderr


@given(st.text("ab:-,[]{}&*!|>'\"#%@? \n01.<=", max_size=25))
def test_any_text_is_read_or_refused_with_a_message(text):
    try:
        values = parse_yaml(text, "text")
    except ConfigError as error:
        assert str(error).startswith("text")
    else:
        assert parse_yaml(format_yaml(values), "again") == values


def test_a_sweep_can_vary_whole_sections_and_its_names_are_safe(tmp_path):
    runs = expand(
        load(tmp_path, BASE + "sweep: {model: [linear-svm, {trees: 5}], corpus.path: [../a, ../b]}")
    )
    assert [run.model.type for run in runs] == ["linear-svm"] * 2 + ["online-forest"] * 2
    assert len({run.output for run in runs}) == 4
    assert {run.output.parent for run in runs} == {Path("runs/my/sweep")}


def test_help_imports_nothing_heavy_and_a_config_no_optional_library():
    code = (
        "import sys, vocevt.cli; print(sorted({'numpy', 'pydantic', 'rich'} & set(sys.modules)));"
        "import vocevt.api; print(sorted({'torch', 'sklearn', 'pandas', 'matplotlib', 'av'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == ["[]", "[]"]
