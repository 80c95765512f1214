"""A split as a run scored it, found from the run's posteriors and not from the corpus's speakers."""

import numpy as np

from vocevt.arrays import Posteriors
from vocevt.corpus.manifest import Split
from vocevt.corpus.reference import UNSCORED, Reference
from vocevt.corpus.speakers.rules import UserCorpus
from vocevt.experiment.config import Config
from vocevt.experiment.plan import Experiment
from vocevt.frames import count_frames
from vocevt.posteriors.imported import arrange, read_imported
from vocevt.report.results import read_table


def may_have_guessed_speakers(config: Config) -> bool:
    """Whether the config is like those of release 0.2.0, whose runs keep no record of their splits."""
    return isinstance(config.corpus, UserCorpus) and config.corpus.balance == "events"


def split_as_scored(experiment: Experiment, split: Split, name: str) -> tuple[Reference, Posteriors] | None:
    """Give the split's labels and that filter's posteriors, if they still make the run's confusion matrix."""
    settings, run = experiment.config.corpus, experiment.folder.path
    if not experiment.folder.is_finished(f"posteriors-{split}-{name}"):
        return None
    scored = read_imported((run / "posteriors" / name / f"{split}.csv",), settings.classes)
    without_speakers = settings.model_copy(update={"speaker": "file"})
    corpus, _ = without_speakers.inspect(
        experiment.config.cache, scored.lengths if experiment.imported else None
    )
    recordings = tuple(recording for recording in corpus.recordings if recording.name in scored.lengths)
    if {recording.name: count_frames(recording.n_samples) for recording in recordings} != scored.lengths:
        return None
    reference = Reference(corpus.classes, recordings)
    posteriors, labels = arrange(scored, reference), reference.labels
    n_columns = posteriors.shape[1]
    cells = (labels.astype(np.int64) * n_columns + posteriors.argmax(axis=1))[labels != UNSCORED]
    rows = read_table(run / "reports" / "confusion.csv")
    stored = [row["n_frames"] for row in rows if (row["split"], row["filter"]) == (split, name)]
    return (reference, posteriors) if np.bincount(cells, minlength=n_columns**2).tolist() == stored else None
