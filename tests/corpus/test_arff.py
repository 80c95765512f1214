import numpy as np
import pytest

from vocevt.corpus.formats.arff import Arff, read_features
from vocevt.corpus.reference import Reference
from vocevt.errors import InputError

HEADER = """% made by a test
@RELATION 'features'

@attribute name string
@attribute frameIndex numeric
@attribute pcm_LOGenergy numeric
@ATTRIBUTE 'mfcc [1]' REAL
@attribute class { garbage, laughter, filler }

@data

"""
NAMES = {"G": "garbage", "L": "laughter", "F": "filler", "?": "?"}


def rows(name, labels):
    return "".join(f"'{name}.wav',{at},{at}.5,{name[1:]}e-1,{NAMES[c]}\n" for at, c in enumerate(labels))


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "arff").mkdir()
    bodies = {
        "train": rows("S1", "GLLGF") + rows("S2", "F?G"),
        "devel": rows("S3", "LF"),
        "test": rows("S4", "???"),
    }
    for split, body in bodies.items():
        (tmp_path / "arff" / f"ComParE2013_Voc.9.{split}.arff").write_text(HEADER + body)
    return tmp_path


def train_file(folder):
    return folder / "arff" / "ComParE2013_Voc.9.train.arff"


def test_corpus_keeps_its_own_rows_and_labels(folder):
    corpus = Arff(path=folder).load(folder / "cache")
    assert corpus.feature_names == ("pcm_LOGenergy", "mfcc [1]")
    assert [(r.name, r.split, r.n_samples, r.labelled) for r in corpus.recordings] == [
        ("S3", "dev", 320, True),
        ("S4", "test", 480, False),
        ("S1", "train", 800, True),
        ("S2", "train", 480, True),
    ]
    assert Reference(corpus.classes, corpus.split("train")).labels.tolist() == [0, 1, 1, 0, 2, 2, -1, 0]
    assert corpus.split("train")[0].source == train_file(folder)


def test_features_stream_by_recording_across_blocks(tmp_path):
    body = "".join(rows(f"S{n}", "G" * 50_000) for n in (1, 2, 3, 4))
    (tmp_path / "a.arff").write_bytes((HEADER + body + "% the end\n").replace("\n", "\r\n").encode())
    found = list(read_features(tmp_path / "a.arff"))
    assert [name for name, _ in found] == ["S1", "S2", "S3", "S4"]
    for number, (_, features) in enumerate(found, 1):
        assert features.dtype == np.float32 and features.flags.c_contiguous
        np.testing.assert_array_equal(features[:, 0], np.arange(50_000) + 0.5)
        np.testing.assert_array_equal(features[:, 1], np.float32(number / 10))


def test_other_labels_leave_the_digests_alone(folder):
    before = [r.digest for r in Arff(path=folder).load(folder / "cache").recordings]
    train_file(folder).write_text(HEADER + rows("S1", "LLGGF") + rows("S2", "FFG"))
    assert [r.digest for r in Arff(path=folder).load(folder / "cache").recordings] == before


def test_speakers_come_from_labels_txt(folder):
    (folder / "labels.txt").write_text("Sample,spk,gender,time\nS1,F01-R,male,1.0\nS2,F01-R,male,2.0\n")
    assert {r.speaker for r in Arff(path=folder).load(folder / "cache").split("train")} == {"F01-R"}


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("1,1.5,1e-1", "1,?,1e-1", "pcm_LOGenergy is missing or not finite in row 2 of S1"),
        ("1,1.5,1e-1", "1,inf,1e-1", "not finite in row 2 of S1"),
        ("1,1.5,1e-1", "1,one,1e-1", "row 2 after @data.*one"),
        ("1,1.5,1e-1", "1,1.5", "row 2 after @data.*Expected 5 columns"),
        ("1,1.5,1e-1", "7,1.5,1e-1", "frame 7 of S1 follows frame 0"),
        ("'S1.wav',2", "'S9.wav',2", "S1 is already given"),
        ("@data", "", "line 12: expected @attribute or @data"),
        ("pcm_LOGenergy", "energy", "other features"),
        ("name string", "name numeric", "attributes must be"),
    ],
)
def test_a_faulty_file_is_named_with_its_fault(folder, old, new, message):
    train_file(folder).write_text(train_file(folder).read_text().replace(old, new))
    with pytest.raises(InputError, match=rf"train\.arff.*{message}"):
        Arff(path=folder).load(folder / "cache")


def test_a_file_without_rows_is_refused(folder):
    train_file(folder).write_text(HEADER.rstrip() + "\n")
    with pytest.raises(InputError, match="no rows after @data"):
        Arff(path=folder).load(folder / "cache")
