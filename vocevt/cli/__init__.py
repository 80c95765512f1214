"""The command line. Its modules import nothing slow until a command runs, so that help is instant."""

import click

from vocevt.cli import corpora, count, cut, detect, results, review, score, stages, upkeep
from vocevt.cli.process import Commands, prepare_process
from vocevt.version import __version__


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(__version__, prog_name="vocevt")
def cli() -> None:
    """Find laughter and fillers in speech, frame by frame.

    \b
    Events in a recording:  vocevt detect talk.mp3
    Train on your corpus:   vocevt init my-corpus > my.yaml && vocevt run my.yaml
    A first try:            vocevt examples && vocevt run configs/demo.yaml

    A corpus is split in three: the model learns from train, is tuned on dev and is judged on test. For every
    10 ms frame it gives each class a posterior: how sure it is, from 0 to 1. Filters smooth these over time.
    """


for _command in (
    detect.detect,
    review.review,
    count.count,
    cut.cut,
    corpora.init,
    corpora.check,
    *stages.COMMANDS,
    score.score,
    results.compare,
    results.report,
    upkeep.cache,
    upkeep.compile_kernels,
    upkeep.examples,
):
    cli.add_command(_command)


def main() -> None:
    prepare_process()
    cli(prog_name="vocevt")
