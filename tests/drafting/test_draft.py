import re

import pytest
import yaml
from click.testing import CliRunner

import vocevt
from tests.corpus.making import EVENTS, SAMPLES, add_audio, add_recordings, annotate
from vocevt.cli import cli
from vocevt.corpus import CORPORA
from vocevt.drafting.draft import draft_config
from vocevt.errors import InputError
from vocevt.synthesis.demo import write_demo_corpus


def drafted(folder):
    section = yaml.safe_load(draft_config(folder))["corpus"]
    return CORPORA[section["format"]](**section)


def load(folder):
    return drafted(folder).load(folder / ".cache")


def test_usual_labels_are_mapped_and_phones_and_verbs_are_not(tmp_path):
    folder = tmp_path / 'my: "corpus" #1'
    words = [(2 + n / 100, 2.01 + n / 100, f"word{n}") for n in range(0, 200, 2)]
    spoken = [(0.5, 1, "<Laugh>"), (1.5, 2, "Ähm "), *words, (4.5, 5, "laugh")]
    add_recordings(folder, words=spoken, phones=[(4, 5, "uh")], notes=[(0, 1, "a\nb: \x85\u2028c")])
    assert list(load(folder).recordings[0].events) == SAMPLES
    text = draft_config(folder)
    assert '"<laugh>" 3' in text and 'tier "phones"' in text and "and 83 more" in text


def test_a_tier_of_segments_holds_events_if_its_labels_are_no_phones(tmp_path):
    add_recordings(tmp_path, segments=[(0.5, 1, "laughs"), (1.5, 2, "um")])
    assert list(load(tmp_path).recordings[0].events) == SAMPLES


def test_svc_is_found_from_its_folder_its_labels_or_the_folder_above(tmp_path):
    write_demo_corpus(tmp_path / "svc", 3)
    assert '"laughter" 3' in (text := draft_config(tmp_path / "svc"))
    assert draft_config(tmp_path) == draft_config(tmp_path / "svc/labels.txt") == text
    with pytest.raises(InputError, match="Name the corpus's folder"):
        draft_config(tmp_path / "svc/data/S0001.wav")


@pytest.mark.parametrize("label", ["Loud laughter", "laugh (voiced)", "laughter_1"])
def test_a_kind_of_laughter_is_an_event_and_no_utterance(tmp_path, label):
    add_recordings(tmp_path, events=[(0.5, 1, label), EVENTS[1]])
    assert list(load(tmp_path).recordings[0].events) == SAMPLES


def test_two_speakers_go_without_a_test_split(tmp_path):
    add_recordings(tmp_path, ["anna/1", "bob/1"])
    assert {recording.split for recording in load(tmp_path).recordings} == {"train", "dev"}


def test_a_doubt_about_the_speakers_is_drafted_as_lines_to_choose_from(tmp_path):
    add_recordings(
        tmp_path,
        [f"{place}/{name}" for place in ("kitchen", "garden", "attic") for name in ("anna", "ben", "carl")],
    )
    with pytest.raises(InputError, match=r"Set corpus\.speaker to the rule"):
        load(tmp_path)
    text = draft_config(tmp_path).replace(
        "# speaker: 'word 2'  # 3 speakers: anna, ben, carl", "speaker: word 2"
    )
    section = yaml.safe_load(text)["corpus"]
    assert section == yaml.safe_load(vocevt.draft_config(tmp_path, speaker="word 2"))["corpus"]
    recordings = CORPORA["folder"](**section).load(tmp_path / ".cache").recordings
    assert len({(recording.name.split("/")[1], recording.split) for recording in recordings}) == 3


def test_init_takes_each_rule_that_it_offers_and_refuses_what_is_none(tmp_path):
    add_recordings(tmp_path, [f"s0{person}0{take}" for person in "123" for take in "123"])
    rules = re.findall(r"# speaker: '(.*)'  #", draft_config(tmp_path))
    assert r"^\D*(\d+)\d{1}" in rules
    for rule in rules:
        draft = CliRunner().invoke(cli, ["init", str(tmp_path), "--speaker", rule]).stdout
        section = yaml.safe_load(draft)["corpus"]
        assert section["speaker"] == rule
        assert len(CORPORA["folder"](**section).load(tmp_path / ".cache").recordings) == 9
    assert CliRunner().invoke(cli, ["init", str(tmp_path), "--speaker", "anna"]).exit_code == 2


def test_class_of_one_speaker_and_file_without_the_tier_are_left_out(tmp_path):
    add_recordings(tmp_path, events=EVENTS[:1])
    add_recordings(tmp_path, ["dora/1"], events=[(1, 2, "um")])
    add_recordings(tmp_path, ["emil/1"], words=[(1, 2, "hello")])
    corpus = load(tmp_path)
    assert (corpus.classes, len(corpus.recordings)) == (("laughter",), 4)


def test_blank_spans_on_a_tier_named_for_a_class_are_drafted_as_its_events(tmp_path):
    add_recordings(tmp_path, kind="eaf", laughs=[(0.5, 1, "")])
    assert list(load(tmp_path).recordings[0].events) == SAMPLES[:1]


def test_other_labels_become_the_classes(tmp_path):
    add_recordings(tmp_path, kind="eaf", events=[(0, 1, "No"), (1, 2, '="x"')])
    assert load(tmp_path).classes == ("no", '="x"')


def test_tags_in_utterances_are_explained(tmp_path):
    add_recordings(tmp_path, text=[(0, 4, "well <laugh> yes")])
    assert "marked only by points, or by tags" in draft_config(tmp_path)
    with pytest.raises(InputError, match="give no event times"):
        load(tmp_path)


def test_tag_beside_timed_events_is_mapped(tmp_path):
    add_recordings(tmp_path, events=[*EVENTS, (3, 4, "well <giggles> yes")])
    assert load(tmp_path).recordings[0].unscored == ((48000, 64000, "laughter"),)


def test_draft_succeeds_where_files_are_broken_or_missing(tmp_path):
    add_audio(tmp_path, "a")
    assert "none of its 1 recordings" in draft_config(tmp_path).replace("\n# ", " ")
    annotate(tmp_path, "a").write_text("oops")
    assert "is not a TextGrid" in draft_config(tmp_path).replace("\n# ", " ")


def test_empty_folder_is_refused(tmp_path):
    with pytest.raises(InputError, match="holds no audio"):
        draft_config(tmp_path)


def test_layouts_are_recognised(tmp_path):
    write_demo_corpus(tmp_path / "svc", 3)
    (tmp_path / "arff").mkdir()
    (tmp_path / "arff/x.train.arff").touch()
    for name in "abc":
        add_audio(tmp_path, f"table/data/{name}")
    rows = (f"{name}.wav\t{onset}\t{offset}\t{label}\n" for name in "abc" for onset, offset, label in EVENTS)
    (tmp_path / "table/labels.txt").write_text("".join(rows))
    (tmp_path / "table/unscored.csv").write_text("file,onset,offset\na,3,4\n")
    assert [drafted(tmp_path / name).format for name in ("svc", "arff", "table")] == ["svc", "arff", "table"]
    assert load(tmp_path / "table").recordings[0].unscored == ((48000, 64000, ""),)


def test_one_recording_is_drafted_for_a_split_by_time_without_its_rare_class(tmp_path):
    add_audio(tmp_path, "talk", length_s=200)
    annotate(
        tmp_path,
        "talk",
        "audacity",
        events=[(3, 4, "laugh"), *((at, at + 1, "um") for at in range(5, 200, 10))],
    )
    assert "made by time" in draft_config(tmp_path).replace("\n# ", " ")
    corpus = load(tmp_path)
    assert (corpus.classes, corpus.is_split_by_time) == (("filler",), True)


@pytest.mark.parametrize(("article", "fillers"), [("die", ["äh"]), ("the", ["er", "um", "äh"])])
def test_um_and_er_are_fillers_only_in_an_english_transcript(tmp_path, article, fillers):
    texts = ["äh", "um", "Er", article, *(f"word{n}" for n in range(60))]
    add_recordings(tmp_path, words=[(n / 20, (n + 1) / 20, text) for n, text in enumerate(texts)])
    assert list(drafted(tmp_path).labels["filler"]) == fillers
    assert len(load(tmp_path).recordings[0].events) == len(fillers)
