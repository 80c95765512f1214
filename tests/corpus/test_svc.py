import os
from collections import Counter

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from vocevt import audio
from vocevt.corpus.formats.svc import Svc
from vocevt.corpus.manifest import Corpus, Event, Recording
from vocevt.corpus.splits import divide
from vocevt.corpus.summary import compare_with_svc, summarise
from vocevt.errors import InputError, VocevtError
from vocevt.store import file_cache
from vocevt.synthesis.demo import write_demo_corpus

HEADER = "Sample,original_spk,gender,original_time,type_voc,start_voc,end_voc\n"
BOTH = "laughter,0.10,0.50,filler,0.60,0.80"
TABLE = HEADER + "".join(
    f"S000{n},{speaker},female,12.5,{BOTH}\n"
    for n, speaker in enumerate(["F46-R", "F35-C", "F36-R", "F01-R"], 1)
)
EVENTS = (Event(1600, 8000, "laughter"), Event(9600, 12800, "filler"))


def write_clips(folder, n_clips=4, n_channels=1):
    folder.mkdir(exist_ok=True)
    for n in range(1, n_clips + 1):
        soundfile.write(folder / f"S{n:04}.wav", np.full((16_000, n_channels), n, np.int16), 16_000)


@pytest.fixture
def svc(tmp_path):
    write_clips(tmp_path / "data")
    (tmp_path / "labels.txt").write_text(TABLE)
    return tmp_path


def load(folder, lengths=None, **settings):
    return Svc(path=folder, **settings).load(folder / "cache", lengths)


def problems(folder, **settings):
    return Svc(path=folder, **settings).inspect(folder / "cache")[1]


def splits(corpus):
    return {recording.name: recording.split for recording in corpus.recordings}


def write_lists(folder, **lists):
    (folder / "lab").mkdir(exist_ok=True)
    for name, content in lists.items():
        (folder / "lab" / f"{name}.lst").write_text(content)


def test_the_split_is_by_call_and_not_by_clip_number(svc):
    corpus = load(svc)
    assert splits(corpus) == {"S0001": "test", "S0002": "train", "S0003": "dev", "S0004": "train"}
    assert {(r.events, r.n_samples) for r in corpus.recordings} == {(EVENTS, 16_000)}
    assert not corpus.is_svc and "2 / 1 / 1 clips" in corpus.notes[-1]
    assert summarise(corpus)[0] == {
        "scored_hours": 2 / 3600,
        **{"split": "train", "hours": 2 / 3600, "speakers": 2, "recordings": 2},
        **{"events_laughter": 2, "events_filler": 2},
    }


def test_lists_decide_the_split_where_present(svc):
    write_lists(svc, train="wav/S0001.wav\r\nS0003\n\n", devel="S0002.wav", test="S0004")
    assert splits(load(svc)) == {"S0001": "train", "S0003": "train", "S0002": "dev", "S0004": "test"}


@pytest.mark.parametrize(
    "saved",
    [
        TABLE.replace("\n", ",,,,,,\r\n").encode(),
        TABLE.replace(",", ";").replace(".", ",").encode("utf-8-sig"),
        TABLE.replace(",", "\t").encode("utf-16"),
        f"SVC labels, 2013\n\n{TABLE}\n,,,\n".encode(),
        TABLE.removeprefix(HEADER).encode(),
        f"{TABLE}Total,,,50,,0.4,2\n".encode(),
        TABLE.replace("\n", ",NA,NA,NA\n").encode(),
        TABLE.replace(",F", ".wav , F").encode(),
        TABLE.replace("end_voc", "end_voc,remark").replace("0.50", "0.50,checked").encode(),
        "".join(",".join(c[6::-1] + c[7:]) + "\n" for c in (r.split(",") for r in TABLE.split())).encode(),
        TABLE.lower().encode(),
        TABLE.upper().encode(),
        "".join(f"{n or ''},{line}\n" for n, line in enumerate(TABLE.splitlines())).encode(),
    ],
)
def test_labels_read_the_same_however_they_were_saved(svc, saved):
    clean = load(svc)
    (svc / "labels.txt").write_bytes(saved)
    assert load(svc) == clean


def test_a_header_alone_is_a_corpus_without_recordings(svc):
    (svc / "labels.txt").write_text(HEADER)
    (problem,) = problems(svc)
    assert "holds no recordings" in problem


def test_compare_release_with_withheld_test_labels(tmp_path):
    write_clips(tmp_path / "wav")
    write_lists(tmp_path, train="S0001\nS0002", devel="S0003", test="S0004")
    body = "0 1000000 garbage\n1000000 5000000 laughter\n6000000 8000000 filler\n.\n"
    for split, names in (("train", ["S0001", "S0002"]), ("devel", ["S0003"])):
        text = "#!MLF!#\n" + "".join(f'"*/{name}.lab"\n{body}' for name in names)
        (tmp_path / "lab" / f"{split}.mlf").write_text(text)
    corpus = load(tmp_path)
    assert [(r.split, r.events, r.labelled) for r in corpus.recordings] == [
        *[("train", EVENTS, True)] * 2,
        ("dev", EVENTS, True),
        ("test", (), False),
    ]
    (tmp_path / "lab" / "devel.mlf").write_text(text.replace("6000000", "0.6"))
    assert "devel.mlf, line 5: expected" in problems(tmp_path)[0]


@pytest.mark.parametrize(("fillers", "is_svc"), [((1710, 556, 722), True), ((1710, 556, 721), False)])
def test_only_the_official_counts_make_it_svc(fillers, is_svc):
    recordings = [
        Recording(f"{split}{n}", "", split, 176_000, None, "", None, EVENTS[1:] * n_fillers * (n == 0))
        for split, n_clips, n_fillers in zip(("train", "dev", "test"), (1583, 500, 680), fillers, strict=True)
        for n in range(n_clips)
    ]
    assert compare_with_svc(Corpus(("laughter", "filler"), tuple(recordings)))[0] is is_svc
    assert compare_with_svc(Corpus(("laughter", "filler"), tuple(recordings[1583:])))[0] is is_svc


def test_an_event_a_little_past_the_end_is_cut_and_one_under_a_frame_is_kept(svc):
    (svc / "labels.txt").write_text(TABLE.rstrip() + ",filler,0.9,1.2,laughter,0.551,0.552\n")
    events = load(svc).recordings[-1].events
    assert (events[1], events[3]) == (Event(8816, 8832, "laughter"), Event(14_400, 16_000, "filler"))


def test_all_problems_are_listed_at_once(svc):
    write_clips(svc / "data", 9)
    rows = ["filler,0.5,0.4", "filler,3,4", "filler,0.5,x", "filler,0.5,900", "filler,-2,0.5"]
    extra = "".join(f"S000{n},F02-R,male,1,{row}\n" for n, row in enumerate(rows, 5))
    (svc / "labels.txt").write_text(f"{TABLE}{extra}S0001,F46-R,male,1\nS0011,F99-R,male,1\n")
    (svc / "data" / "S0002.wav").unlink()
    (svc / "data" / "S0003.wav").write_text("no audio")
    soundfile.write(svc / "data" / "S0004.wav", np.full(16_000, np.nan), 16_000, "FLOAT")
    with pytest.raises(InputError) as raised:
        load(svc)
    due = [
        "line 6: the filler from 0.5 to 0.4 s ends before it starts",
        "line 7: the filler from 3.0 to 4.0 s lies outside S0006",
        'line 8: column 7 holds "x"',
        "line 9: the filler from 0.5 to 900.0 s lies outside",
        "line 10: the filler from -2.0 to 0.5 s starts before the audio",
        "line 11: the recording S0001 is already given",
        'line 12: the speaker "F99-R"',
        "S0002.wav does not exist",
        "S0003.wav is damaged",
        "S0004.wav has NaN",
    ]
    assert [sum(part in problem for problem in raised.value.problems) for part in due] == [1] * len(due)
    assert len(raised.value.problems) == len(due)


def test_a_speaker_in_two_splits_is_a_problem(svc):
    (svc / "labels.txt").write_text(TABLE.replace("F46-R", "F01-R"))
    write_lists(svc, train="S0004\nS0002", devel="S0003", test="S0001")
    assert problems(svc) == [
        "The speaker F01-R is in train (S0004) and test (S0001). Keep each speaker in one split."
    ]


def test_lists_that_disagree_with_the_labels_are_problems(svc):
    write_clips(svc / "data", 5)
    write_lists(svc, train="S0001\nS0005", devel="S0002\nS0001", test="S0003")
    corpus, found = Svc(path=svc).inspect(svc / "cache")
    assert "train.lst, line 2: S0005 has no labels" in found[0]
    assert "devel.lst, line 2: S0001 is already listed" in found[1]
    assert "left out: S0004" in corpus.notes[0]


@pytest.mark.parametrize("laugh", ["cough,0.10,0.50", "laughter,0.101,0.102"])
def test_a_class_absent_from_a_split_is_named(svc, laugh):
    (svc / "labels.txt").write_text(
        TABLE.replace("F36-R,female,12.5,laughter,0.10,0.50", f"F36-R,f,1,{laugh}")
    )
    (problem,) = problems(svc)
    assert problem.startswith('The dev split has no events of the class "laughter"')


def test_labels_are_mapped_and_the_unmapped_counted(svc):
    (svc / "labels.txt").write_text(
        TABLE.replace("laughter", "<Laugh>").replace("0.80", "0.80,Door,0,1,xx,0,0.5")
    )
    corpus = load(svc, labels={"laughter": [" <laugh>"]}, unscored=["XX"])
    assert (corpus.recordings[0].events, corpus.recordings[0].unscored) == (EVENTS, (Event(0, 8000, ""),))
    assert '"door" (4)' in corpus.notes[0]


@pytest.mark.parametrize(
    "settings",
    [
        {"classes": ["Garbage"]},
        {"classes": ["frame"]},
        {"classes": ["um", "Um"]},
        {"classes": []},
        {"labels": {"uh": ["filler"]}},
        {"labels": {"filler": ["laughter"]}},
        {"dev_share": 0.5, "test_share": 0.5},
        {"folds": 3, "fold": 3},
        {"fold": 0},
    ],
)
def test_settings_that_make_no_sense_are_refused(settings):
    with pytest.raises(ValidationError):
        Svc(path="x", **settings)


def test_the_channel_is_part_of_the_digest_and_must_exist(svc):
    write_clips(svc / "data", n_channels=2)
    firsts = [load(svc, channel=channel).recordings[0] for channel in (None, 1, 2)]
    assert [r.channel for r in firsts] == [None, 0, 1] and len({r.digest for r in firsts}) == 3
    assert "S0001.wav has no channel 3 (it has 2)" in problems(svc, channel=3)[0]


def test_the_same_audio_in_two_splits_is_refused(svc):
    (svc / "data" / "S0001.wav").write_bytes((svc / "data" / "S0002.wav").read_bytes())
    with pytest.raises(InputError, match=r"S0001 \(test\) and S0002 \(train\)"):
        load(svc)


def test_audio_is_read_again_only_once_it_changes(svc, monkeypatch):
    monkeypatch.setattr(file_cache, "_SETTLED_NS", 0)
    before, probed, probe = load(svc), [], audio.probe
    monkeypatch.setattr(audio, "probe", lambda path, track: probed.append(path.name) or probe(path, track))
    assert load(svc) == before and not probed
    path = svc / "data" / "S0002.wav"
    old = path.stat()
    while path.stat().st_ctime_ns == old.st_ctime_ns:
        soundfile.write(path, np.full(16_000, 77, np.int16), 16_000)
    os.utime(path, ns=(old.st_atime_ns, old.st_mtime_ns))
    changed = [new.name for new in load(svc).recordings if new not in before.recordings]
    assert (changed, probed) == (["S0002"], ["S0002.wav"])
    next((svc / "cache" / "corpora").iterdir()).write_text('{"format_version": 1, "fil')
    assert len(load(svc).recordings) == 4


def test_imported_posteriors_need_no_audio_but_yield_to_it(svc):
    for n in (1, 2, 4):
        (svc / "data" / f"S000{n}.wav").unlink()
    corpus = load(svc, {"S0001": 90, "S0003": 95})
    assert [(r.name, r.n_samples, r.source is None) for r in corpus.recordings] == [
        ("S0001", 14_400, True),
        ("S0003", 16_000, False),
    ]
    with pytest.raises(InputError, match=r"no rows for S0001 \(test\)"):
        load(svc, {"S0003": 100})


@pytest.fixture
def unsplit(tmp_path):
    write_clips(tmp_path / "data", 40)
    (tmp_path / "labels.txt").write_text("".join(f"S{n:04},p{n % 20},x,0,{BOTH}\n" for n in range(1, 41)))
    return tmp_path


def test_a_made_split_has_its_shares_and_follows_only_its_own_seed(unsplit):
    made = splits(load(unsplit))
    assert Counter(made.values()) == {"train": 24, "dev": 8, "test": 8}
    assert splits(load(unsplit, split_seed=1)) != made
    assert Counter(splits(load(unsplit, test_share=0)).values()) == {"train": 32, "dev": 8}
    table = unsplit / "labels.txt"
    table.write_text("\n".join(reversed(table.read_text().splitlines())))
    assert splits(load(unsplit)) == made


def test_a_made_split_keeps_copies_of_the_same_audio_together(unsplit):
    for n in (2, 3, 4, 5):
        (unsplit / "data" / f"S{n:04}.wav").write_bytes((unsplit / "data" / "S0001.wav").read_bytes())
    for seed in range(4):
        made = splits(load(unsplit, split_seed=seed))
        assert len({made[f"S{n:04}"] for n in (1, 2, 3, 4, 5, 21, 25)}) == 1


def test_each_speaker_is_tested_in_exactly_one_fold(unsplit):
    tested = [r.name for fold in range(5) for r in load(unsplit, folds=5, fold=fold).split("test")]
    assert sorted(tested) == [f"S{n:04}" for n in range(1, 41)]
    assert "21 parts by speaker need as many speakers, and there are 20" in problems(unsplit, folds=21)[0]


def test_both_sides_of_a_call_share_a_fold(unsplit):
    rows = (f"S{n + 1:04},F{n // 2 + 1:02}-{'RC'[n % 2]},x,0,{BOTH}\n" for n in range(40))
    (unsplit / "labels.txt").write_text("".join(rows))
    assert len({(r.speaker[:3], r.split) for r in load(unsplit, folds=4).recordings}) == 20


def test_dev_is_taken_from_train_where_none_is_given(svc):
    write_lists(svc, train="S0002\nS0003\nS0004", test="S0001")
    made = splits(load(svc))
    assert made.pop("S0001") == "test" and Counter(made.values()) == {"train": 2, "dev": 1}


@given(
    st.lists(st.tuples(st.integers(1, 50), st.integers(0, 200)), min_size=3, max_size=30), st.integers(0, 9)
)
def test_a_class_that_three_speakers_have_reaches_all_three_splits(counts, seed):
    parts = divide({str(n): row for n, row in enumerate(counts)}, [0.6, 0.2, 0.2], seed)
    with_events = [parts[str(n)] for n, (_, n_events) in enumerate(counts) if n_events]
    assert set(parts.values()) == {0, 1, 2}
    assert len(set(with_events)) == min(3, len(with_events))


def test_demo_corpus_loads_as_synthetic_and_repeats(tmp_path):
    corpora = []
    for name in "ab":
        write_demo_corpus(tmp_path / name, 3)
        corpora.append(load(tmp_path / name))
    assert corpora[0].is_synthetic and list(splits(corpora[0]).values()) == ["train", "dev", "test"]
    first, second = ([(r.digest, r.events) for r in corpus.recordings] for corpus in corpora)
    assert first == second


def test_demo_corpus_replaces_no_other_corpus(svc):
    with pytest.raises(VocevtError, match="other files"):
        write_demo_corpus(svc, 3)
    assert (svc / "labels.txt").read_text() == TABLE
