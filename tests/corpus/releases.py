"""Tiny corpora in the layouts of AMI, ICSI and lhotse."""

import gzip
import json

from tests.corpus.making import add_audio

AMI_WORDS = [
    '<vocalsound nite:id="a" starttime="0.5" endtime="1.0" type="laugh"/>',
    '<w nite:id="b" starttime="1.5" endtime="2.0">Um</w>',
    '<w nite:id="c" starttime="2.0" endtime="2.0" punc="true">,</w>',
    '<w nite:id="d" starttime="2.0" endtime="2.5">laughter</w>',
]


def write_nxt(path, lines):
    path.parent.mkdir(parents=True, exist_ok=True)
    head = [
        '<?xml version="1.0" encoding="ISO-8859-1"?>',
        '<nite:root xmlns:nite="http://nite.sourceforge.net/">',
    ]
    path.write_text("\n".join([*head, *lines, "</nite:root>"]), "latin-1")
    return path


def write_ami(folder, meetings=("ES1", "ES2", "ES3")):
    """Write meetings of two, in which agent A wears headset 1."""
    lines = []
    for meeting in meetings:
        lines.append(f'<meeting observation="{meeting}">')
        for agent, channel in (("A", 1), ("B", 0)):
            lines.append(f'<speaker nxt_agent="{agent}" channel="{channel}" global_name="{meeting}{agent}"/>')
            write_nxt(folder / f"manual/words/{meeting}.{agent}.words.xml", AMI_WORDS)
            add_audio(folder, f"{meeting}/audio/{meeting}.Headset-{channel}")
        add_audio(folder, f"{meeting}/audio/{meeting}.Mix-Headset")
        lines.append("</meeting>")
    write_nxt(folder / "manual/corpusResources/meetings.xml", lines)


def write_manifest(path, records):
    text = "".join(json.dumps(record) + "\n" for record in records).encode()
    path.write_bytes(gzip.compress(text) if path.suffix == ".gz" else text)


def recording(name, *sources):
    sources = sources or [{"type": "file", "channels": [0, 1], "source": f"audio/{name}.wav"}]
    return {"id": name, "sources": sources, "sampling_rate": 8000, "num_samples": 40_000, "duration": 5.0}


def supervision(name, channel, **fields):
    words = [["[laughter]", 0.5, 0.5, None], ["so", 1.0, 0.5, None], ["UH", 1.5, 0.5, None]]
    return {
        **{
            "id": f"{name}-{channel}",
            "recording_id": name,
            "start": 0.25,
            "duration": 3.75,
            "channel": channel,
        },
        **{"text": "[laughter] so, uh", "speaker": f"{name}-{channel}", "alignment": {"word": words}},
        **fields,
    }


def write_calls(folder, names=("c1", "c2", "c3"), part="all"):
    """Write two-sided calls whose aligned labels are the classes' own names."""
    events = {"word": [["laughter", 0.5, 0.5], ["so", 1.0, 0.5], ["filler", 1.5, 0.5]]}
    for name in names:
        add_audio(folder, f"audio/{name}", n_channels=2)
    write_manifest(folder / f"recordings_{part}.jsonl.gz", map(recording, names))
    write_manifest(
        folder / f"supervisions_{part}.jsonl.gz",
        (supervision(name, channel, text="so", alignment=events) for name in names for channel in (0, 1)),
    )
