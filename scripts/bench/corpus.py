"""The benchmarks' corpus, in the layout and size of SVC, from the best material that is at hand."""

import shutil
import subprocess
import sys
from pathlib import Path

from scripts.bench.harness import DATA
from vocevt.corpus.formats.mix import Mix
from vocevt.runtime.parallel import workers
from vocevt.synthesis import SYNTHETIC_MARK
from vocevt.synthesis.demo import Clip, clip_name, write_demo_corpus, write_index

N_CLIPS, HOURS = 2763, 8.44

_BUILDER, _SOUNDS = DATA / "build_spliced_corpus.py", DATA / "sounds"
_MIXED_MARK = "MIXED.txt"


def build(folder: Path, *, scale: float = 1, seed: int = 0) -> None:
    """Make the corpus at `scale` times the size of SVC, unless the folder has one."""
    if (folder / "labels.txt").exists():
        return
    print(f"  Making a corpus of {scale * HOURS:.1f} hours in {folder}.", flush=True)
    if _SOUNDS.is_dir() and _BUILDER.is_file():
        subprocess.run(
            [sys.executable, _BUILDER, folder, "--scale", str(scale), "--seed", str(seed)], check=True
        )
        return
    with workers():
        if _SOUNDS.is_dir():
            _mix(folder, scale, seed)
        else:
            write_demo_corpus(folder, round(scale * N_CLIPS), seed)


def describe(folder: Path) -> str:
    caveat = "Times are comparable to those in the docs; accuracy and its bars are not."
    if (folder / _MIXED_MARK).exists():
        return f"mixed by vocevt from real sounds. {caveat}"
    if (folder / SYNTHETIC_MARK).exists():
        return f"synthesised by vocevt, as it is without the sounds in {_SOUNDS}. {caveat}"
    return "real voices, as in the spliced corpus of the docs."


def _mix(folder: Path, scale: float, seed: int) -> None:
    mix = Mix(path=_SOUNDS, hours=scale * HOURS, dev_share=0.18, test_share=0.25, mix_seed=seed)
    (folder / "data").mkdir(parents=True, exist_ok=True)
    clips = []
    for number, scene in enumerate(mix.list_entries(folder / "scenes").entries):
        scene.audio.replace(folder / "data" / f"{clip_name(number)}.wav")
        split = "devel" if scene.split == "dev" else scene.split
        clips.append(
            Clip(
                scene.speaker,
                split,
                [(label, onset_s, offset_s) for onset_s, offset_s, label, _ in scene.spans],
            )
        )
    shutil.rmtree(folder / "scenes")
    (folder / _MIXED_MARK).write_text(f"vocevt mixed this corpus from {_SOUNDS}.\n")
    write_index(folder, clips)
