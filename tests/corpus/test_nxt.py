import pytest
import yaml

from tests.corpus.making import SAMPLES, add_audio, by_name
from tests.corpus.releases import AMI_WORDS, write_ami, write_nxt
from vocevt.corpus.formats.nxt import NxtCorpus
from vocevt.drafting.draft import draft_config
from vocevt.errors import InputError

FIRST = "ES1/audio/ES1.Headset-1"


def load(folder, **settings):
    return by_name(NxtCorpus(path=folder, **settings).load(folder / ".cache"))


def in_seconds(spans):
    return [(onset / 16_000, offset / 16_000, label) for onset, offset, label in spans]


def test_each_headset_has_its_wearer_and_a_meeting_one_split(tmp_path):
    write_ami(tmp_path)
    write_nxt(tmp_path / "manual/words/ES1.B.words.xml", AMI_WORDS[:1])
    found = load(tmp_path, test_share=0)
    a, b = found[FIRST], found["ES1/audio/ES1.Headset-0"]
    assert (a.speaker, list(a.events)) == ("es1a", SAMPLES)  # without the spoken word "laughter"
    assert (b.speaker, list(b.events)) == ("es1b", SAMPLES[:1])
    assert len(found) == 6 and len({(name[:3], one.split) for name, one in found.items()}) == 3


@pytest.mark.parametrize(
    ("times", "unscored"),
    [
        ('starttime="3" endtime="3"', (2, 4)),
        ('starttime="3"', (2, 4)),
        ('starttime="3.5" endtime="3"', (3, 3.5)),
        ("", (2.5, 5)),
        ('starttime="0.75" endtime="0.75"', (0, 1.75)),  # within the timed laugh, which is another
    ],
)
@pytest.mark.parametrize(("microphone", "name"), [("headset", FIRST), ("mix", "ES1/audio/ES1.Mix-Headset")])
def test_a_laugh_without_a_length_is_neither_event_nor_garbage(tmp_path, times, unscored, microphone, name):
    write_ami(tmp_path)
    write_nxt(tmp_path / "manual/words/ES1.A.words.xml", [*AMI_WORDS, f'<vocalsound {times} type="laugh"/>'])
    recording = load(tmp_path, microphone=microphone)[name]
    assert set(recording.events) == set(SAMPLES)
    assert in_seconds(recording.unscored) == [(*unscored, "laughter")]


def write_icsi(folder):
    words = [
        '<vocalsound nite:id="v.1" starttime="" endtime="" description="laugh"/>',
        '<comment nite:id="c.1" starttime="" endtime="" description="softly"/>',
        '<w nite:id="w.1,000" starttime="1.5" endtime="2.0" c="W">uh</w>',
        '<vocalsound nite:id="v.2" starttime="" endtime="" description="breath-laugh"/>',
        '<w nite:id="w.2" starttime="3.1" endtime="3.4" c="W">no</w>',
        '<comment nite:id="c.2" starttime="" endtime="" description="while laughing"/>',
        '<vocalsound nite:id="v.3" starttime="" endtime="" description="cough-laugh"/>',
    ]
    segments = [
        (0.5, 1, "id(v.1)..id(c.1)"),
        (1.5, 2.5, "id(w.1,000)..id(v.2)"),
        (3, 3.5, "id(w.2)..id(c.2)"),
        (4, 4.5, "id(v.3)"),
    ]
    preambles = []
    for meeting in ("Bed1", "Bed2", "Bed3"):
        write_nxt(folder / f"Words/{meeting}.A.words.xml", words)
        write_nxt(
            folder / f"Segments/{meeting}.A.segs.xml",
            (
                f'<segment starttime="{onset}" endtime="{offset}" participant="me{meeting}">'
                f'<nite:child href="{meeting}.A.words.xml#{ids}"/></segment>'
                for onset, offset, ids in segments
            ),
        )
        preambles.append(
            f'<Meeting Session="{meeting}"><Participant Name="me{meeting}" Channel="chanB"/></Meeting>'
        )
        add_audio(folder, f"{meeting}/chanB")
        add_audio(folder, f"Signals/{meeting}.interaction")
    write_nxt(folder / "transcripts/preambles.mrt", preambles)


def test_icsis_laughs_have_times_only_in_a_segment_to_themselves(tmp_path):
    write_icsi(tmp_path)
    recording = load(tmp_path)["Bed1/chanB"]
    assert (recording.speaker, list(recording.events)) == ("mebed1", SAMPLES)
    assert in_seconds(recording.unscored) == [
        (1.5, 2.5, "laughter"),
        (3, 3.5, "laughter"),
        (4, 4.5, "laughter"),
    ]


def test_icsis_mix_needs_no_preambles_and_its_headsets_do(tmp_path):
    write_icsi(tmp_path)
    (tmp_path / "transcripts/preambles.mrt").unlink()
    assert list(load(tmp_path, microphone="mix")["Signals/Bed1.interaction"].events) == SAMPLES
    with pytest.raises(InputError, match=r"preambles\.mrt"):
        load(tmp_path)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('<w starttime="soon" endtime="2">uh</w>', 'starttime is "soon"'),
        ("<w>R&D</w>", "it is not well-formed"),
    ],
)
def test_a_bad_file_gets_its_name_and_line(tmp_path, line, cause):
    write_ami(tmp_path)
    write_nxt(tmp_path / "manual/words/ES1.A.words.xml", [AMI_WORDS[0], line])
    with pytest.raises(InputError, match=rf"ES1\.A\.words\.xml, line 4: {cause}"):
        load(tmp_path)


def test_entities_are_not_expanded(tmp_path):
    write_ami(tmp_path)
    (tmp_path / "manual/words/ES1.A.words.xml").write_text(
        '<!DOCTYPE root [<!ENTITY a "uh">]><root><w>&a;</w></root>'
    )
    with pytest.raises(InputError, match="line 1: its DOCTYPE"):
        load(tmp_path)


def test_init_proposes_the_microphone_that_there_is_audio_for(tmp_path):
    write_ami(tmp_path)
    assert yaml.safe_load(draft_config(tmp_path))["corpus"]["microphone"] == "headset"
    for path in list(tmp_path.rglob("*.Headset-*")):
        path.unlink()
    section = yaml.safe_load(draft_config(tmp_path))["corpus"]
    assert len(NxtCorpus(**section).load(tmp_path / ".cache").recordings) == 3
    with pytest.raises(InputError, match=r'no audio for the microphone "headset".*mix-headset'):
        load(tmp_path)


def test_a_meeting_without_audio_is_left_out_with_a_note(tmp_path):
    write_ami(tmp_path, ("ES1", "ES2", "ES3", "ES4"))
    for path in list(tmp_path.rglob("ES4.*.wav")):
        path.unlink()
    corpus = NxtCorpus(path=tmp_path).load(tmp_path / ".cache")
    assert len(corpus.recordings) == 6 and "lack of headset audio (1): ES4" in corpus.notes[0]
