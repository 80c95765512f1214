"""The example configs and the demo corpus, for those who have no checkout."""

from pathlib import Path

from vocevt.drafting.methods import CONFIGS
from vocevt.store.atomic import write_bytes
from vocevt.synthesis.demo import write_demo_corpus


def write_examples(folder: Path, n_clips: int, seed: int) -> dict[Path, bool]:
    """Write the examples that are not there yet. Returns each one's path, and whether it was written."""
    is_new = {}
    for config in sorted(CONFIGS.glob("*.yaml")):
        target = folder / "configs" / config.name
        is_new[target] = not target.exists()
        if is_new[target]:
            write_bytes(target, config.read_bytes())
    demo = folder / "data" / "demo"
    is_new[demo] = not (demo / "labels.txt").exists()
    if is_new[demo]:
        write_demo_corpus(demo, n_clips, seed)
    return is_new
