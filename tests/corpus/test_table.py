import pytest

from tests.corpus.making import EVENTS, SAMPLES, add_audio, by_name
from vocevt.corpus.formats.table import TableCorpus
from vocevt.errors import InputError


def load(folder, files, columns="", more="", **settings):
    """Each of `files` is the cells that come before the times."""
    rows = [f"{file},{onset},{offset},{label}\n" for file in files for onset, offset, label in EVENTS]
    (folder / "events.csv").write_text(f"file{columns},onset,offset,label\n{''.join(rows)}{more}")
    return TableCorpus(path=folder, **settings).load(folder / ".cache")


@pytest.fixture
def folder(tmp_path):
    for name in ("audio/a", "audio/b", "audio/c", "audio/d"):
        add_audio(tmp_path, name)
    return tmp_path


def test_files_are_found_however_they_are_named(folder):
    corpus = load(folder, ["a", "C:\\work\\audio\\B.WAV", "./audio/c.wav", folder / "audio/d.wav"])
    assert list(by_name(corpus)) == ["audio/a", "audio/b", "audio/c", "audio/d"]
    assert all(list(recording.events) == SAMPLES for recording in corpus.recordings)


def test_name_that_fits_two_files_or_another_folder_is_refused(folder):
    add_audio(folder, "more/a")
    with pytest.raises(InputError, match=r"(?s)line 2: \"a.wav\" may be any of.*no audio for other/d"):
        load(folder, ["a.wav", "b", "c", "other/d.wav"])


def test_unlisted_audio_is_left_out_unless_it_is_declared_free_of_events(folder):
    corpus = load(folder, "abc")
    assert len(corpus.recordings) == 3
    assert "does not list is left out (1): audio/d" in corpus.notes[0]
    assert by_name(load(folder, "abc", unlisted="no-events"))["audio/d"].events == ()
    assert by_name(load(folder, "abc", more="d.wav\n"))["audio/d"].events == ()


def test_columns_give_speakers_and_splits(folder):
    corpus = load(folder, ["a,Zoë,Train", "b,zoë,train", "c,bob,validation", "d,carl,test"], ",speaker,split")
    found = [(recording.speaker, recording.split) for recording in corpus.recordings]
    assert found == [("Zoë", "train"), ("Zoë", "train"), ("bob", "dev"), ("carl", "test")]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("a,anna,dev,3,4,filler", "line 8: audio/a is in dev here and in train above"),
        ("d,dora,fold1,3,4,filler", 'line 8: the split "fold1"'),
        ("d,,test,3,4,filler", "line 8: audio/d has no speaker"),
        ("a,anna,train,3,4,", r"Spans without a label \(1\).* line 8"),
        (",anna,train,3,4,filler", "line 8: the event has no file"),
        ("a,bob,train,3,4,filler", "anna.bob is in train"),
    ],
)
def test_wrong_row_is_named(folder, row, cause):
    with pytest.raises(InputError, match=cause):
        load(folder, ["a,anna,train", "b,bob,dev", "c,carl,test"], ",speaker,split", row)


def test_second_table_leaves_spans_out_for_one_class_or_all(folder):
    (folder / "unscored.csv").write_text("file,onset,offset,label\na.wav,3,4,Laughter\na.wav,4,9,\n")
    corpus = load(folder, "abc", unscored_table=folder / "unscored.csv")
    assert corpus.recordings[0].unscored == ((48000, 64000, "laughter"), (64000, 80000, ""))


def test_ami_excerpts(shared, tmp_path):
    ami = shared / "data/ami"
    settings = TableCorpus(
        path=ami, unscored_table=ami / "unscored.csv", speaker="part 2..3", unlisted="no-events"
    )
    recordings = settings.load(tmp_path).recordings
    labels = [event.label for recording in recordings for event in recording.events]
    assert (len(recordings), labels.count("laughter"), labels.count("filler")) == (13, 20, 21)


@pytest.mark.parametrize("channel", ["", "1"])
def test_a_number_is_one_speaker_however_a_spreadsheet_wrote_it(folder, channel):
    cells = ["a,01,train", "b,1.0,train", "c,10,dev", "d,2,test"]
    corpus = load(folder, [f"{row},{channel}" for row in cells], ",speaker,split,channel")
    assert [recording.speaker for recording in corpus.recordings] == ["01", "01", "10", "2"]
    with pytest.raises(InputError, match="speaker 01 is in train"):
        load(folder, [*cells[:3], "d,1,test"], ",speaker,split")


def test_a_missing_value_is_no_speaker(folder):
    with pytest.raises(InputError, match="audio/d has no speaker"):
        load(folder, ["a,anna", "b,bob", "c,Na", "d,NA"], ",speaker")
