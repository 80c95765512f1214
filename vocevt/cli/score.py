"""The command that scores a finished model, or files of events, on any labelled corpus."""

from pathlib import Path
from typing import Any

import click

from vocevt.cli.options import CONFIG_FILE, FOLDER, SPLIT, computes, set_option, wait_option
from vocevt.cli.stages import show_outcomes


@click.command()
@click.argument("config", type=CONFIG_FILE)
@click.option(
    "--model",
    "-m",
    type=FOLDER,
    metavar="RUN",
    help="Score this run's model, or each of a sweep or of folds. By default the starter; large is the larger one.",
)
@click.option(
    "--events",
    type=click.Path(exists=True, path_type=Path),
    metavar="DIR",
    help="Score the events in this folder, from another system or annotator, in place of a model.",
)
@click.option("--split", type=SPLIT, help="Score only this split; by default all of the corpus.")
@click.option("--out", "-o", type=FOLDER, required=True, metavar="DIR", help="Write reports/ in this folder.")
@set_option
@wait_option
@computes
def score(config: Path, overrides: tuple[str, ...], out: Path, **choices: Any) -> None:
    """Score a model, or files of events, on a labelled corpus.

    Nothing is fitted: a model keeps its own filters and thresholds. Of CONFIG, only `corpus` and `cache` are read.
    `compare` and `report` take the folder as they take a run.
    """
    from vocevt.experiment.config import load_corpus_config
    from vocevt.experiment.score import score as score_corpus

    show_outcomes(score_corpus(load_corpus_config(config, overrides), out, sources=[config], **choices))
